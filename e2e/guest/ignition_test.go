//go:build linux

package guest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// zincati has the user and the order of Zincati's own unit. It reads its settings and asks for the lock as Zincati would.
const zincati = `[Unit]
After=multi-user.target
[Service]
Type=oneshot
User=zincati
ExecStart=/bin/sh -c 'curl -fsS --cacert $$SSL_CERT_FILE -H "fleet-lock-protocol: true" -d @/etc/lock.json "$$(sed -n "s/^base_url = .//p" /run/zincati/config.d/*.toml | tr -d \\")v1/pre-reboot"'
`

// ignite runs the real Ignition on a guest that has no cloud-init, and boots what that has written with /usr read-only.
func (g *guest) ignite(userData string) *guest {
	g.host("cp", testenv.Ignition(g.t), g.root+"/root/ignition")
	g.write("/root/user-data", userData)
	// Debian's build always relabels.
	g.write("/etc/selinux/config", "SELINUXTYPE=targeted\n")
	g.must(os.WriteFile(g.root+"/usr/sbin/setfiles", []byte("#!/bin/sh\ncat >/dev/null\n"), 0o755))
	g.write("/etc/cloud/cloud-init.disabled", "")
	return g.powerOn()
}

const runIgnition = `export IGNITION_CONFIG_FILE=/root/user-data
mkdir /sysroot; mount --bind / /sysroot; mount -o bind,ro /usr /sysroot/usr
for stage in fetch files; do /root/ignition -platform file -stage $stage -root /sysroot -log-to-stdout >/dev/console -state-file /run/ignition.state -config-cache /run/ignition.json; done
sed -n 's/^enable //p' /etc/systemd/system-preset/*.preset | xargs systemctl --root=/ enable
# Not in fstab: systemd would remount /usr by that, and with it the whole overlay.
mkdir /etc/systemd/system/systemd-remount-fs.service.d
printf '[Service]\nExecStartPost=mount -o bind,ro /usr /usr\n' >/etc/systemd/system/systemd-remount-fs.service.d/usr.conf`

// TestImagesWithIgnition stands in for Flatcar and Fedora CoreOS with roots that have their layout. It has no SELinux.
func TestImagesWithIgnition(t *testing.T) {
	needImages(t)
	s := newNetwork(t).startService(true)
	archive, err := exec.Command("tar", "-c", "-f", "-", "-C", s.image+"/usr", "bin/etcd").Output()
	s.must(err)
	url := s.serveFiles(map[string]string{"/etcd.tar": string(archive)}) + "/etcd.tar"
	s.applyEtcd("size: 3", "founders: 1", fmt.Sprintf("install: {url: %q, sha256: %x}", url, sha256.Sum256(archive)))

	var guests []*guest
	for number := 10; number < 13; number++ {
		g := s.newGuest(s.address(number), number, "").without("etcd-server")
		if isCoreOS := number > 10; isCoreOS {
			g.host("chroot", g.root, "sh", "-ec", "useradd --system zincati; mv /opt /var/opt; ln -s var/opt /opt; cp -a /usr/local /var/usrlocal; rm -r /usr/local; ln -s ../var/usrlocal /usr/local")
			g.write("/etc/systemd/system/zincati.service", zincati)
			g.write("/etc/lock.json", `{"client_params": {"id": "node", "group": "default"}}`)
			g.must(os.MkdirAll(g.root+"/etc/pki/ca-trust/extracted", 0o755))
			g.write("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "")
		}
		g.ignite(s.userData("ignition")).run(runIgnition)
		g.reboot()
		g.await("systemctl is-active etcd", "active")
		guests = append(guests, g)
	}
	s.awaitHealthy(guests...)
	const program = "findmnt -no OPTIONS /usr | cut -c1-2; readlink /proc/$(" + mainPID + ")/exe"
	testenv.Equal(t, "on Flatcar's layout", guests[0].run(program), "ro\n/opt/bin/etcd")
	testenv.Equal(t, "on Fedora CoreOS's", guests[1].run(program), "ro\n/var/usrlocal/bin/etcd")

	s.step("the update agent takes the lease")
	guests[1].run("systemctl start zincati || journalctl -u zincati")
	testenv.Contains(t, s.call(http.MethodGet, cluster, ""), `"holder":"fleetlock:node"`)
	testenv.Equal(t, "the file with the boot token", guests[1].run("stat -c '%U %a' /run/zincati/config.d/20-muster.toml"), "zincati 600")
}
