//go:build linux

package guest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestFailedJoinAndRebootFoundNothing(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1", "max_size: 2")
	founder := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	s.awaitHealthy(founder)

	s.step("a newcomer is admitted, but cannot reach its peer")
	joiner := s.newGuest("i-11", 11, s.userData("stub"))
	joiner.write("/etc/systemd/system/etcd.service.d/no-route.conf", "[Service]\nExecStartPre=-+ip route add prohibit "+founder.ip()+"\n")
	joiner.powerOn()
	joiner.await("journalctl --unit etcd | grep -c -m1 'cannot fetch cluster info'", "1")

	s.step("it reboots with the service down, and waits")
	s.stop()
	joiner.powerOff()
	testenv.Equal(t, "the failed join left a database", joiner.has("/var/lib/etcd/member/snap/db"), true)
	s.must(os.RemoveAll(joiner.root + "/etc/systemd/system/etcd.service.d"))
	joiner.powerOn()
	joiner.awaitConsole("waiting to start")
	testenv.Equal(t, "the unit", joiner.run("systemctl show --value --property SubState etcd"), "start-pre")
	// Not even past the guard do the settings on disk found a cluster.
	_, err := joiner.try("set -a; . /etc/muster/etcd.env; etcd")
	testenv.Equal(t, "etcd exits", strings.Contains(fmt.Sprint(err), "cannot fetch cluster info"), true)
	testenv.Equal(t, "it has a raft log", joiner.has("/var/lib/etcd/member/wal/*.wal"), false)

	s.step("it joins when the service is back")
	s.start()
	testenv.Equal(t, "cluster ID", joiner.identify(founder, joiner).cluster, founder.identify(founder, joiner).cluster)
}

func TestIncludeOnceBootsAndThePackageStartsNoStray(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1", "install: {package: etcd-server}", "data_dir: /srv/kv/etcd", "settings: {snapshot-count: 5000}",
		"member_name: ${hostname}", "networks: [192.0.2.0/24, "+s.address(0)+"/24]")
	g := s.newGuest("i-10", 10, s.userData("include")).without("etcd-server")
	g.write("/etc/apt/sources.list", "deb [trusted=yes] "+s.servePackage("etcd-server")+" /\n")
	g.powerOn()
	before := g.identify(g)
	testenv.Equal(t, "name", before.name, "host-10")
	testenv.Equal(t, "its data is in data_dir", g.has("/srv/kv/etcd/member/wal/*.wal"), true)
	g.await("journalctl --unit etcd | grep -c 'snapshot count = 5000'", "1")
	g.checkNoStray()

	s.stop()
	g.await("cloud-init status", "status: done")
	testenv.Equal(t, "a schema warning", g.printed("Invalid cloud-config"), false)
	g.reboot()
	testenv.Equal(t, "member ID after a reboot", g.identify(g).member, before.member)
	g.await("cloud-init status", "status: done")
}

// servePackage serves an apt repository with one of the packages that the image was made from.
func (n *network) servePackage(name string) string {
	found, _ := filepath.Glob(n.image + "/var/cache/apt/archives/" + name + "_*.deb")
	if len(found) != 1 {
		n.t.Fatalf("the image keeps %d archives of %s", len(found), name)
	}
	archive, err := os.ReadFile(found[0])
	n.must(err)
	control := n.host("chroot", n.image, "dpkg-deb", "--field", strings.TrimPrefix(found[0], n.image))
	return n.serveFiles(map[string]string{
		"/Packages":    fmt.Sprintf("%s\nFilename: package.deb\nSize: %d\nSHA256: %x\n", control, len(archive), sha256.Sum256(archive)),
		"/package.deb": string(archive),
	})
}

// withOwnUnit is user_data in two parts: the stub, and a cloud-config that brings the daemon's unit under another name.
const withOwnUnit = `Content-Type: multipart/mixed; boundary="part"
MIME-Version: 1.0

--part
Content-Type: text/part-handler

%s
--part
Content-Type: text/cloud-config

#cloud-config
write_files:
- path: /etc/systemd/system/kv.service
  content: |
    [Service]
    EnvironmentFile=/etc/muster/etcd.env
    EnvironmentFile=-/run/muster/etcd.env
    ExecStartPre=+/opt/muster/guard
    ExecStart=/usr/bin/etcd
    TimeoutStartSec=0
    Restart=always
runcmd:
- systemctl start --no-block kv
--part--
`

func TestOwnUnitIsGuardedAndStopsAtAReset(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1", "service: guard")
	g := s.newGuest("i-10", 10, fmt.Sprintf(withOwnUnit, s.userData("stub"))).powerOn()
	testenv.Equal(t, "name", g.identify(g).name, "prod-0")
	g.await("systemctl is-enabled etcd", "masked")
	g.checkNoStray()

	s.call(http.MethodPost, cluster+"/reset?force=true", "")
	g.awaitConsole("past:")
	g.await("systemctl is-active kv", "inactive")
}

func TestGroupMemberThatMovesKeepsItsName(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.apply("kind: group", "size: 1", "member_name: web${index + 1}")
	g := s.newGuest("i-10", 10, s.userData("stub")).without("etcd-server").powerOn()
	g.await("cloud-init status", "status: done")
	s.awaitHealthy(g)
	testenv.Equal(t, "hostname", g.run("hostname"), "web1")

	g.powerOff()
	g.number = 11
	g.powerOn()
	g.awaitConsole("seated as web1")
	testenv.Equal(t, "members", fmt.Sprint(s.status().Members), fmt.Sprint([]member{{"web1", g.id, g.ip()}}))
}
