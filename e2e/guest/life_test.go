//go:build linux

package guest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const mainPID = "systemctl show --value --property MainPID etcd"

// life is one cluster, whose every guest has the same user_data. The service speaks HTTPS, and etcd has managed TLS.
type life struct {
	*service
	stub      string
	clusterID uint64
	members   []*guest
	who       map[*guest]identity
	writer    *rig.Writer
	endpoints atomic.Pointer[[]string] // of the members as they last settled, for the writer
}

func TestClusterIsFoundedGrownAndRepaired(t *testing.T) {
	t.Parallel()
	l := &life{service: newNetwork(t).startService(true), who: map[*guest]identity{}}
	standbys := l.found()
	l.grow(standbys)
	l.renew()
	l.reboot()
	l.replaceFounders(l.pauseBriefly())
	l.returnAfterRemoval()
	l.wipe()
	l.move()
	l.retire()
}

func (l *life) boot(number int) *guest {
	return l.newGuest(fmt.Sprint("i-", number), number, l.stub).powerOn()
}

// settle waits until the service and every member agree on the members, and checks what must always hold.
func (l *life) settle() {
	l.t.Helper()
	var endpoints []string
	for _, g := range l.members {
		endpoints = append(endpoints, g.clientURL())
		l.who[g] = g.identify(l.members...)
		if l.clusterID == 0 {
			l.clusterID = l.who[g].cluster
		}
		testenv.Equal(l.t, "cluster ID of "+g.id, l.who[g].cluster, l.clusterID)
		testenv.Equal(l.t, "hostname of "+g.id, g.run("hostname"), l.who[g].name)
		g.checkNoStray()
	}
	l.awaitHealthy(l.members...)
	l.endpoints.Store(&endpoints)
	if l.writer == nil {
		l.writer = rig.StartWriter(l.t, func() []string { return *l.endpoints.Load() })
	}
	l.writer.AwaitWrites()
	l.writer.Check(endpoints)
}

// checkNoStray looks for the data of Debian's own unit, which is enabled in the image.
func (g *guest) checkNoStray() {
	g.t.Helper()
	testenv.Equal(g.t, "the distribution's unit has run on "+g.id, g.has("/var/lib/etcd/default"), false)
}

// resize applies the spec anew, which must not change user_data.
func (l *life) resize(size int, replaceAfter string, more ...string) {
	l.t.Helper()
	l.applyEtcd(append(more, fmt.Sprint("size: ", size), "replace_after: "+replaceAfter)...)
	if l.stub != "" {
		testenv.Equal(l.t, "user_data", l.userData("stub"), l.stub)
	}
}

func (l *life) found() (standbys []*guest) {
	l.step("five guests ask for three seats, the first while the service is down")
	l.resize(3, "1h")
	l.stub = l.userData("stub")
	l.stop()
	guests := []*guest{l.boot(10)}
	guests[0].awaitConsole("waiting for the loader")
	l.start()
	for number := 11; number < 15; number++ {
		guests = append(guests, l.boot(number))
	}
	l.awaitHealthy()
	seated := l.status().Members
	for _, g := range guests {
		if slices.ContainsFunc(seated, func(m member) bool { return m.InstanceID == g.id }) {
			l.members = append(l.members, g)
		} else {
			standbys = append(standbys, g)
		}
	}
	testenv.Equal(l.t, "founders", len(l.members), 3)
	l.settle()

	const told = "grep -E '^MUSTER_(STATE|INITIAL_CLUSTER|CLUSTER_TOKEN)=' /etc/muster/facts.env"
	for _, g := range l.members {
		testenv.Equal(l.t, "what "+g.id+" was told", g.run(told), l.members[0].run(told))
		testenv.Equal(l.t, "its state", g.run(". /etc/muster/facts.env; echo $MUSTER_STATE"), "new")
		testenv.Equal(l.t, "its state on disk", g.run("grep INITIAL_CLUSTER /etc/muster/etcd.env"), "ETCD_INITIAL_CLUSTER_STATE=existing")
		g.await("cloud-init status", "status: done")
		testenv.Equal(l.t, "a schema warning", g.printed("Invalid cloud-config"), false)
	}
	for _, g := range standbys {
		l.awaitWaiting(g, "standby")
		testenv.Equal(l.t, g.id+" has a config", g.has("/etc/muster"), false)
	}
	return standbys
}

var configuration = regexp.MustCompile(`switched to configuration voters=\(([0-9 ]*)\)(?: learners=\(([0-9 ]*)\))?`)

func (l *life) grow(newcomers []*guest) {
	l.step("3 to 5: the two that wait join one at a time, as learners")
	pids := map[*guest]string{}
	for _, g := range l.members {
		pids[g] = g.run(mainPID)
	}
	l.resize(5, "1h")
	l.members = append(l.members, newcomers...)
	l.settle()
	for g, pid := range pids {
		testenv.Equal(l.t, "etcd's process on "+g.id, g.run(mainPID), pid)
	}
	for _, g := range newcomers {
		testenv.Equal(l.t, g.id+" heard existing", g.printed("state existing") && !g.printed("state new"), true)
	}

	l.members[0].run("journalctl --sync")
	var steps []string
	for _, match := range configuration.FindAllStringSubmatch(l.members[0].journal("--unit=etcd"), -1) {
		steps = append(steps, fmt.Sprintf("%d+%d", len(strings.Fields(match[1])), len(strings.Fields(match[2]))))
	}
	steps = slices.Compact(steps)
	testenv.Equal(l.t, "voters+learners in raft's log", fmt.Sprint(steps[max(0, len(steps)-5):]), "[3+0 3+1 4+0 4+1 5+0]")
}

func (l *life) renew() {
	l.step("a member renews its certificate by check-in, with no restart")
	const certificate = "/etc/muster/tls/member.pem"
	g := l.members[0]
	first, pid := g.read(certificate), g.run(mainPID)
	l.eventually(func() error {
		if g.read(certificate) == first {
			return errors.New("it has not been renewed")
		}
		return nil
	})
	l.settle()
	testenv.Equal(l.t, "its owner and mode", g.run("stat -c '%U %a' "+certificate), "etcd 600")
	testenv.Equal(l.t, "etcd's process", g.run(mainPID), pid)
}

func (l *life) reboot() {
	l.step("a founder and a joiner reboot while the service is down")
	l.stop()
	rebooted := []*guest{l.members[0], l.members[4]}
	for _, g := range rebooted {
		g.reboot()
	}
	for _, g := range rebooted {
		testenv.Equal(l.t, "member ID of "+g.id, g.identify(l.members...).member, l.who[g].member)
		g.await("cloud-init status", "status: done")
		testenv.Equal(l.t, g.id+" waited", g.printed("muster: waiting"), false)
	}
	l.start()
	l.settle()
}

func (l *life) pauseBriefly() (standby *guest) {
	l.step("a member that is paused for less than replace_after keeps its seat from a newcomer")
	paused, before := l.members[1], l.who[l.members[1]]
	paused.pause(true)
	standby = l.boot(20)
	l.awaitWaiting(standby, before.name)
	paused.pause(false)
	l.settle()
	testenv.Equal(l.t, "member ID", l.who[paused].member, before.member)
	return standby
}

// replace puts heir in the place of a member, and checks that it is a new member with the old one's name.
func (l *life) replace(old, heir *guest) {
	l.t.Helper()
	before := l.who[old]
	old.powerOff()
	l.members[slices.Index(l.members, old)] = heir
	if heir.boot == nil {
		heir.powerOn()
	}
	l.settle()
	testenv.Equal(l.t, "name of "+heir.id, l.who[heir].name, before.name)
	testenv.Equal(l.t, "it has a new member ID", l.who[heir].member != before.member, true)
	testenv.Equal(l.t, "it heard new", heir.printed("state new"), false)
}

// lead makes g the leader. Only the present leader grants that, so each member is asked.
func (l *life) lead(g *guest) {
	l.eventually(func() error {
		for _, asked := range l.members {
			_, _ = rig.OnEtcd(asked.clientURL(), func(ctx context.Context, client *clientv3.Client) (*clientv3.MoveLeaderResponse, error) {
				return client.MoveLeader(ctx, l.who[g].member)
			})
		}
		if !g.identify(l.members...).leader {
			return fmt.Errorf("%s does not lead", g.id)
		}
		return nil
	})
}

func (l *life) replaceFounders(standby *guest) {
	founders := slices.Clone(l.members[:3])
	l.step("the leader dies, and the standby replaces it at a new address")
	l.lead(founders[0])
	founders[0].powerOff()
	l.resize(5, "2s")
	l.replace(founders[0], standby)

	l.step("a founder is replaced at its own address and id, with an empty disk")
	l.resize(5, "1h")
	l.replace(founders[1], l.newGuest(founders[1].id, founders[1].number, l.stub))

	l.step("the last founder is replaced by a guest with neither etcd nor curl")
	archive, err := exec.Command("tar", "-c", "-f", "-", "-C", l.image+"/usr", "bin/etcd", "--use-compress-program", "gzip -1").Output()
	l.must(err)
	url := l.serveFiles(map[string]string{"/etcd.tar.gz": string(archive)}) + "/etcd.tar.gz"
	l.resize(5, "2s", fmt.Sprintf("install: {url: %q, sha256: %x}", url, sha256.Sum256(archive)))
	bare := l.newGuest("i-22", 22, l.stub).without("etcd-server", "curl")
	l.replace(founders[2], bare)
	testenv.Equal(l.t, "its programs", bare.run("which -a etcd curl || true"), "/usr/local/bin/etcd")
}

func (l *life) returnAfterRemoval() {
	l.step("a member that returns after it was replaced waits, and rejoins by itself when a seat is free")
	l.resize(5, "2s")
	away := l.members[3]
	disk, oldName := away.read("/var/lib/muster/disk"), l.who[away].name
	l.replace(away, l.newGuest("i-23", 23, l.stub))
	l.resize(5, "1h")
	away.powerOn()
	l.awaitWaiting(away, "standby")
	l.resize(6, "1h")
	l.members = append(l.members, away)
	l.settle()
	testenv.Equal(l.t, "it has a new name", l.who[away].name != oldName, true)
	testenv.Equal(l.t, "it has a new disk", away.read("/var/lib/muster/disk") != disk, true)
	testenv.Equal(l.t, "its old data is kept", away.has("/var/lib/etcd/member.*/wal/*.wal"), true)

	l.step("it keeps its new name when it reboots")
	name := l.who[away].name
	away.reboot()
	away.await("cloud-init status", "status: done")
	l.settle()
	testenv.Equal(l.t, "name", l.who[away].name, name)
}

func (l *life) wipe() {
	l.step("a member whose data folder is wiped rejoins")
	g := l.members[4]
	before := l.who[g]
	g.run("systemctl stop etcd; rm -r /var/lib/etcd; systemctl start --no-block etcd")
	l.settle()
	testenv.Equal(l.t, "name", l.who[g].name, before.name)
	testenv.Equal(l.t, "it has a new member ID", l.who[g].member != before.member, true)
}

func (l *life) move() {
	l.step("a member that boots at another address rejoins there")
	l.resize(6, "2s")
	g := l.members[0]
	name := l.who[g].name
	g.powerOff()
	g.number = 30
	g.powerOn()
	l.settle()
	testenv.Equal(l.t, "name", l.who[g].name, name)
	testenv.Equal(l.t, "its old data is kept", g.has("/var/lib/etcd/member.*/wal/*.wal"), true)
}

func (l *life) retire() {
	l.step("a retired member stops, and stays stopped when it reboots")
	g := l.members[5]
	l.members = l.members[:5]
	l.resize(5, "1h")
	l.eventually(func() error { _, err := l.try(http.MethodDelete, cluster+"/members/"+l.who[g].name, ""); return err })
	l.settle()
	g.awaitConsole("retired:")
	const stopped = "systemctl is-active etcd | grep -cEx 'inactive|failed'"
	g.await(stopped, "1")
	g.reboot()
	g.await("cloud-init status", "status: done")
	testenv.Equal(l.t, "starts since the reboot", g.run("systemctl show --value --property InactiveExitTimestampMonotonic etcd"), "0")
	testenv.Equal(l.t, "its data is kept", g.has("/var/lib/etcd/member/wal/*.wal"), true)
	l.settle()
}
