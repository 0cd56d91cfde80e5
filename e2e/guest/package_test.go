//go:build linux

package guest

import (
	"runtime"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestPackageInstallsAndFoundsACluster(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	testenv.Program(t, "dpkg-deb", "dpkg")
	host := n.newGuest("server", 2, "#cloud-config\n").without("etcd-server")
	// The modules are at hand, since muster was built before the network was taken away.
	n.host("env", "VERSION=v1.2.3-rc1", "GOPROXY=off", "../../scripts/dist.sh", host.root+"/root/dist", "linux/"+runtime.GOARCH)
	host.powerOn().await("systemctl is-active multi-user.target", "active")

	n.step("it starts unprivileged, and only root finds its token")
	const install = "dpkg --install /root/dist/*.deb"
	host.run(install)
	const empty = "No cluster is declared. Declare one with `muster apply -f FILE`."
	host.await("muster status", empty)
	testenv.Equal(t, "the package's version", host.run("dpkg-query --show --showformat '${Version}' muster"), "1.2.3~rc1")
	testenv.Equal(t, "the program's version", host.run("muster version | cut -d ' ' -f 2"), "v1.2.3-rc1")
	testenv.Equal(t, "the unit", host.run("systemctl is-enabled muster"), "enabled")
	testenv.Equal(t, "the server's user", host.run("ps -o user= -p $(systemctl show --value -p MainPID muster)"), "muster")
	testenv.Equal(t, "another user's exit code", host.run("runuser -u nobody muster status 2>/dev/null || echo $?"), "6")
	t.Log(host.run("systemd-analyze security --threshold 20 muster | tail -n 1"))

	n.step("opened to the network, it founds a cluster")
	url := "https://" + host.ip() + ":7480"
	host.write("/etc/default/muster", "MUSTER_LISTEN="+host.ip()+":7480\nMUSTER_TLS_AUTO=true\n")
	host.run("systemctl restart muster")
	muster := "MUSTER_URL=" + url + " muster "
	host.await(muster+"status", empty)
	host.run(`printf 'name: prod\nkind: etcd\nsize: 1\n' | ` + muster + "apply -f -")
	n.newGuest("i-1", 3, host.run(muster+"user-data prod")+"\n").powerOn()
	host.await(muster+"wait prod --timeout 5s >/dev/null && echo healthy", "healthy")
	if report := host.run(muster + "doctor prod"); strings.Count("\n"+report, "\nok ") != 5 {
		t.Errorf("the doctor says:\n%s", report)
	}

	n.step("installed again it keeps its settings, and purged it keeps its store")
	host.run(install)
	host.await(muster+"wait prod --timeout 5s >/dev/null && echo healthy", "healthy")
	host.run("dpkg --purge muster")
	testenv.Equal(t, "what is left", host.run("pgrep -c -u muster || ls /var/lib/muster-server/store-key"), "0\n/var/lib/muster-server/store-key")
}
