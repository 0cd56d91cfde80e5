//go:build linux

package guest

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// emulated gives etcd the time that a machine needs whose processor is a program.
const emulated = "settings: {heartbeat-interval: 500, election-timeout: 5000}"

// settleVMs waits until the machines are one healthy cluster whose first boots are over, and returns who each is.
func (s *service) settleVMs(machines ...*vm) (who []identity) {
	s.t.Helper()
	var guests []*guest
	for _, m := range machines {
		guests = append(guests, m.guest)
	}
	s.awaitHealthy(guests...)
	for _, g := range guests {
		who = append(who, g.identify(guests...))
		testenv.Equal(s.t, "the cluster of "+g.id, who[len(who)-1].cluster, who[0].cluster)
		testenv.Equal(s.t, "what Debian's own unit wrote on "+g.id, g.run("find /var/lib/etcd -maxdepth 1 -name default"), "")
		g.await("systemctl is-active ssh", "active")
	}
	return who
}

// TestImagesLiveAClustersLife uses the first stub and muster's own CA, which Debian 13's Python checks strictly.
func TestImagesLiveAClustersLife(t *testing.T) {
	s := newVMService(t, false)
	s.applyEtcd("size: 3", "replace_after: 1h", emulated)
	boot := func(release string, number int) *vm { return s.newVM(release, number, s.userData("stub")).powerOn() }

	s.step("three machines with one user_data form a cluster")
	a, b, c := boot(debian13, 10), boot(debian12, 11), boot(debian12, 12)
	before := s.settleVMs(a, b, c)
	rig.AwaitCallAt(t, a.clientURL(), func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, "first", "kept")
	})
	for _, m := range []*vm{a, b} {
		m.await("cloud-init status", "status: done")
		t.Log(m.run("dpkg-query --show cloud-init python3 systemd etcd-server; uname -r"))
	}

	s.step("one reboots, and comes back as itself")
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	firstBoot := a.run(bootID)
	_, _ = a.try("systemctl reboot") // the shell may go down with it
	a.await(bootID+" | grep -vc "+firstBoot, "1")
	testenv.Equal(t, "its member ID", s.settleVMs(a, b, c)[0].member, before[0].member)

	s.step("one is destroyed, and a fresh one takes its place")
	b.powerOff()
	s.applyEtcd("size: 3", "replace_after: 2s", emulated)
	heir := boot(debian13, 13)
	testenv.Equal(t, "its name", s.settleVMs(a, heir, c)[1].name, before[1].name)
	kept := rig.AwaitCallAt(t, heir.clientURL(), func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
		return client.Get(ctx, "first", clientv3.WithSerializable())
	})
	testenv.Contains(t, fmt.Sprint(kept.Kvs), "kept")
}

func TestImagesBootAgainstTheOdds(t *testing.T) {
	s := newVMService(t, false)
	s.applyEtcd("size: 3", emulated, `templates: [{content: "#cloud-config\nruncmd: [echo ran >>/root/ran]"}]`)
	stub := s.userData("stub-v2")
	s.stop()

	local := s.newVM(debian13, 10, stub)
	local.kernelLine = "ds=nocloud"
	late := s.newVM(debian12, 11, stub)
	late.unplugged = true
	hardened := s.newVM(debian12, 12, stub) // two of Debian 13 would form a cluster that the late one's etcd 3.4 may not join
	hardened.write("/etc/fstab", "/var /var none bind,noexec\n")
	var proxied atomic.Int32
	proxy := s.serve(s.endpoint(1, "0"), func(http.ResponseWriter, *http.Request) { proxied.Add(1) })
	hardened.kernelLine = "systemd.setenv=http_proxy=" + proxy + " systemd.setenv=https_proxy=" + proxy
	outage := time.After(2 * time.Minute)
	for _, m := range []*vm{local, late, hardened} {
		m.powerOn()
	}

	s.step("with no network or no service, each machine says what it waits for, and boots on")
	for _, m := range []*vm{local, late, hardened} {
		m.awaitConsole("muster: waiting for the loader")
		m.awaitConsole("login:")
	}
	<-outage
	s.step("the service comes, and then the last network")
	s.start()
	local.awaitConsole("2 of 3 founders")
	late.plugIn()
	s.settleVMs(local, late, hardened)

	for _, m := range []*vm{local, late} {
		m.await("cloud-init status", "status: done")
		testenv.Equal(t, "the template's command on "+m.id, m.run("cat /root/ran"), "ran")
	}
	testenv.Equal(t, "requests to the image's proxy", proxied.Load(), 0)
	testenv.Contains(t, hardened.run("findmnt /var; systemctl show-environment"), "noexec", proxy)
	hardened.awaitConsole("muster: /var/lib/cloud is mounted noexec")
	hardened.await("systemctl is-active muster-checkin.timer", "active")
}

// TestImagesOnIPv6 has two members, because etcd holds a peer's source address against its certificate.
func TestImagesOnIPv6(t *testing.T) {
	s := newVMService(t, true)
	s.applyEtcd("size: 2", "founders: 2", emulated)
	var machines []*vm
	for number, release := range []string{debian13, debian12} {
		m := s.newVM(release, 10+number, s.userData("stub-v2"))
		// No router is here to advertise the prefix from which the kernel would make temporary addresses.
		m.configureNetwork("accept-ra: false")
		m.write("/etc/systemd/network/10-netplan-eth0.network.d/privacy.conf", fmt.Sprintf(
			"[Network]\nIPv6PrivacyExtensions=yes\nAddress=\n[Address]\nAddress=%s\nManageTemporaryAddress=yes\n", m.prefix(m.number)))
		machines = append(machines, m)
	}
	wrong := machines[1]
	wrong.options = []string{"-rtc", "base=2001-01-01"} // systemd moves that up to the day of its own build
	machines[0].powerOn()
	wrong.powerOn()

	s.step("the machine whose clock is wrong says so, and joins once that is set")
	wrong.awaitConsole("the clock says")
	testenv.Contains(t, wrong.console.String(), "certificate is not yet valid")
	testenv.Contains(t, wrong.run("ip -o route get "+s.address(1)+" | grep -vc 'src "+wrong.ip()+" '"), "1")
	wrong.run(fmt.Sprint("date -s @", time.Now().Unix()))

	s.step("both are members at their stable addresses")
	s.settleVMs(machines...)
	for _, m := range machines {
		testenv.Contains(t, m.run("ip -o addr show eth0"), " temporary ")
	}
}
