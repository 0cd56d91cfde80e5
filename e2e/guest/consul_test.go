//go:build linux

package guest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// consulCLI uses the member's own certificate.
const consulCLI = `export CONSUL_HTTP_ADDR=https://127.0.0.1:8501 CONSUL_CACERT=/etc/muster/tls/ca.pem \
	CONSUL_CLIENT_CERT=/etc/muster/tls/member.pem CONSUL_CLIENT_KEY=/etc/muster/tls/member.pem; consul `

// consulRelease packs Consul as its makers do, but for the compression.
func (n *network) consulRelease() (install string) {
	program, err := os.ReadFile(testenv.Consul(n.t))
	n.must(err)
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	file, err := packer.CreateHeader(&zip.FileHeader{Name: "consul"})
	n.must(err)
	_, err = file.Write(program)
	n.must(err)
	n.must(packer.Close())
	return fmt.Sprintf("install: {url: %s/consul.zip, sha256: %x}", n.serveFiles(map[string]string{"/consul.zip": archive.String()}), sha256.Sum256(archive.Bytes()))
}

// awaitConsul waits until muster and each of the members agree that exactly they are the voters, and each has the key.
func (s *service) awaitConsul(members ...*guest) {
	s.t.Helper()
	s.awaitHealthy(members...)
	var want []string
	for _, g := range members {
		want = append(want, g.ip()+":8300 true")
	}
	slices.Sort(want)
	for _, g := range members {
		g.await(consulCLI+`operator raft list-peers | awk 'NR > 1 { print $3, $5 }' | sort`, strings.Join(want, "\n"))
		g.await(consulCLI+"kv get -stale kept", "value")
	}
}

func TestConsulIsFoundedGrownAndReplaced(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	install := s.consulRelease()
	declare := func(size int, replaceAfter string) {
		s.apply("kind: consul", install, fmt.Sprint("size: ", size), "replace_after: "+replaceAfter, "certificates: {lifetime: 2m}", `settings:
  disable_update_check: true
  performance: {raft_multiplier: 1, leave_drain_time: 100ms}
  autopilot: {server_stabilization_time: 1s, last_contact_threshold: 2s}`)
	}
	declare(3, "1h")
	stub := s.userData("stub")
	boot := func(number int) *guest { return s.newGuest(fmt.Sprint("i-", number), number, stub).powerOn() }
	const founding = "grep -l bootstrap /etc/muster/consul.json /run/muster/consul.env /proc/$(systemctl show --value --property MainPID consul)/cmdline | wc -l"

	s.step("three guests install Consul and found the cluster")
	members := []*guest{boot(10), boot(11), boot(12)}
	s.awaitHealthy(members...)
	members[0].await(consulCLI+"kv put kept value", "Success! Data written to: kept")
	s.awaitConsul(members...)
	testenv.Equal(t, "the places with bootstrap_expect", members[0].run(founding), "2")
	testenv.Equal(t, "the settings' owner and mode", members[0].run("stat -c '%U %a' /etc/muster/consul.json"), "consul 600")

	s.step("it grows to five, while a founder reboots and asks nothing")
	declare(5, "1h")
	members[0].run("sync")
	members[0].reboot()
	members = append(members, boot(13), boot(14))
	s.awaitConsul(members...)
	testenv.Equal(t, "the founder asked to start again", members[0].printed("starting as"), false)
	members[0].await("{ "+founding+"; } 2>/dev/null", "0")

	s.step("a renewed certificate makes Consul reload")
	members[1].await("journalctl -u consul | grep -q signal=hangup && ! journalctl -u consul | grep -q 'Reload config failed' && systemctl show --value --property NRestarts consul", "0")

	s.step("a member that leaves by hand comes back as a newcomer")
	// A check-in meanwhile would stop Consul, which is then no member, before it has answered the command.
	members[1].runBetweenCheckIns(consulCLI + "leave")
	members[1].awaitConsole("the old data is kept in /var/lib/consul/member.")
	s.awaitConsul(members...)

	s.step("each is replaced in turn, the last while it runs")
	for i, old := range members {
		seat := old.run("hostname")
		s.eventually(func() error {
			_, err := s.try(http.MethodPost, cluster+"/leases?wait=5", fmt.Sprintf(`{"member": %q, "reason": "replace"}`, seat))
			return err
		})
		if i < len(members)-1 {
			old.powerOff()
		}
		members[i] = boot(20 + i)
		s.awaitHealthy(members[i])
		testenv.Equal(t, "the hostname of "+members[i].id, members[i].run("hostname"), seat)
		if i == len(members)-1 {
			old.awaitConsole("was retired")
			old.await("systemctl show --value --property MainPID,NRestarts consul", "0\n0")
		}
	}
	s.awaitConsul(members...)
	s.step("the five successors are the raft peers, and have the data")
}
