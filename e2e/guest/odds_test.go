//go:build linux

package guest

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestBootGoesOnWithoutTheService is the short form of TestImagesBootAgainstTheOdds.
func TestBootGoesOnWithoutTheService(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 2", "founders: 2", `templates: [{content: "#cloud-config\nruncmd: [echo ran >>/root/ran]"}]`)
	var proxied atomic.Value
	local, noexec := s.newGuest("i-10", 10, s.userData("stub-v2")), s.newGuest("i-11", 11, s.userData("stub"))
	local.write("/etc/cloud/cloud.cfg.d/91-local.cfg", "datasource: {NoCloud: {dsmode: local}}\n")
	noexec.write("/etc/fstab", "/var /var none bind,noexec\n")
	proxy := s.serve(s.endpoint(1, "0"), func(_ http.ResponseWriter, r *http.Request) { proxied.Store(r.Method + " " + r.Host) })
	local.write("/etc/systemd/system.conf.d/proxy.conf", "[Manager]\nDefaultEnvironment=http_proxy="+proxy+"\n")
	s.stop()
	local.powerOn().awaitConsole("muster: waiting for the loader")
	local.await("systemctl is-active basic.target", "active")

	s.step("it is cut off while it waits for a seat, and waits in the same way after that")
	s.start()
	local.awaitConsole("1 of 2 founders")
	s.stop()
	local.reboot()
	local.await("systemctl is-active basic.target", "active")
	s.start()
	s.awaitHealthy(local, noexec.powerOn())
	local.await("cloud-init status", "status: done")
	local.checkNoStray()
	testenv.Contains(t, local.run("systemctl show-environment"), proxy)
	if request := proxied.Load(); request != nil {
		t.Fatalf("the image's proxy got %s", request)
	}
	testenv.Equal(t, "what the template's command wrote", local.read("/root/ran"), "ran\n")
	noexec.awaitConsole("muster: /var/lib/cloud is mounted noexec")
	noexec.await("systemctl is-active muster-checkin.timer", "active")

	s.step("it reboots with the service down, and asks nothing")
	s.stop()
	local.reboot()
	local.identify(local, noexec)
	local.await("cloud-init status", "status: done")
	testenv.Equal(t, "it waited", local.printed("muster: waiting"), false)
	testenv.Equal(t, "what the template's command wrote", local.read("/root/ran"), "ran\n")
}

// TestIPv6OnlyInstanceFindsItsMetadataService has a mock at that address, on a bridge that leads nowhere else.
func TestIPv6OnlyInstanceFindsItsMetadataService(t *testing.T) {
	t.Parallel()
	const metadata = "fd00:ec2::254"
	s := (&network{t: t, ipv6: true, patience: patience}).lay().newService()
	s.apply("kind: group", "size: 1", "admission: aws", fmt.Sprintf("aws: {accounts: [123456789012], certificates: %q}", pki.NewAuthority("aws", time.Now()).Certificate))
	g := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	g.awaitConsole("or set aws.metadata_url")

	s.host("ip", "addr", "add", metadata, "dev", s.bridge(), "nodad")
	s.serve("["+metadata+"]:80", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "dW5zaWduZWQ=") })
	g.run("ip route add " + metadata + " dev eth0")
	g.awaitConsole("403 identity:")
	testenv.Equal(t, "the document that it sent", g.read("/var/lib/muster/identity"), "dW5zaWduZWQ=")
}
