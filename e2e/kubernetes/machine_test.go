//go:build linux

package kubernetes_test

// Machines with real systemd and cloud-init. Their disks also have Kubernetes and etcd.

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/container"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

type machine struct {
	*site
	number            int
	id, address, root string
	console           testenv.Transcript
	running           *container.Boot // nil once it is off
}

// boot starts a machine for each host, with the cluster's user_data.
func (s *site) boot(cluster string, hosts ...int) (machines []*machine) {
	for _, host := range hosts {
		m := &machine{site: s, number: host, id: fmt.Sprint("i-", host), address: s.Address(host).String()}
		m.makeDisk(cluster)
		m.powerOn()
		machines = append(machines, m)
	}
	return machines
}

func (m *machine) mount(source, target, kind string, flags uintptr) {
	testenv.Must(m.T, unix.Mount(source, target, kind, flags, ""))
	m.T.Cleanup(func() { testenv.Must(m.T, unix.Unmount(target, unix.MNT_DETACH)) })
}

func (m *machine) makeDisk(cluster string) {
	dir := m.T.TempDir()
	m.mount("tmpfs", dir, "tmpfs", 0) // the disk is unmounted with it
	m.root = container.MountDisk(m.T, m.image, dir, m.number, m.userData[cluster])
	m.write("/var/lib/cloud/seed/nocloud/meta-data", fmt.Sprintf("instance-id: %s\nlocal-hostname: %[1]s\n", m.id))
	if cluster == etcdCluster {
		m.install(m.etcd, "/usr/local/bin/etcd")
		return
	}
	m.link("/dev/null", "/etc/systemd/system/etcd.service")
	m.installKubernetes()
	if cluster == controlPlane {
		m.write("/hold", "")
	}
}

func (m *machine) installKubernetes() {
	testenv.Must(m.T, os.MkdirAll(m.root+"/opt/kubernetes", 0o755))
	m.mount(m.kubernetes, m.root+"/opt/kubernetes", "", unix.MS_BIND)
	for _, program := range []string{"kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.link("/opt/kubernetes/bin/"+program, "/usr/local/bin/"+program)
	}
	m.install("testdata/kubeadm.sh", "/usr/local/bin/kubeadm")
	m.install("testdata/kubelet.py", "/usr/local/bin/kubelet.py")
	m.host("cp", "testdata/kubelet.service", m.root+"/etc/systemd/system")
}

func (m *machine) write(path, content string) { container.Write(m.T, m.root+path, content) }

func (m *machine) install(from, path string) { m.host("install", from, m.root+path) }

func (m *machine) link(target, path string) { testenv.Must(m.T, os.Symlink(target, m.root+path)) }

// release lets the kubelet's stand-in start the pods.
func (m *machine) release() { testenv.Must(m.T, os.Remove(m.root+"/hold")) }

func (m *machine) powerOn() {
	cgroup, err := container.MakeCgroup()
	testenv.Must(m.T, err)
	m.T.Cleanup(func() { testenv.Must(m.T, container.RemoveCgroup(cgroup)) })
	m.running = container.Boot{
		Root: m.root, Console: m.openConsole(), Stderr: &m.console, Cgroup: cgroup,
		Cable: m.id, Bridge: bridge, MAC: fmt.Sprintf("02:00:00:00:00:%02x", m.number), Prefix: m.address + "/24",
	}.PowerOn(m.T)
	m.T.Cleanup(func() {
		if m.powerOff(); m.T.Failed() {
			m.report()
		}
	})
}

// openConsole returns the path of a pipe, which is console enough for muster's scripts.
func (m *machine) openConsole() string {
	path := filepath.Join(m.T.TempDir(), "console")
	testenv.Must(m.T, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	testenv.Must(m.T, err)
	m.T.Cleanup(func() { pipe.Close() })
	go func() { _, _ = io.Copy(&m.console, pipe) }() // until it is closed
	return path
}

func (m *machine) powerOff() {
	if m.running != nil {
		m.running.PowerOff()
		m.running = nil
	}
}

// try runs a shell command in the machine, once cloud-init has started.
func (m *machine) try(script string) (string, error) {
	m.awaitFile("/var/lib/cloud/data/instance-id")
	output, err := m.running.Run(deadline, script, "HOME=/root", "KUBECONFIG=/etc/kubernetes/admin.conf")
	if err != nil {
		err = fmt.Errorf("%s: %s: %w\n%s", m.id, script, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (m *machine) run(script string) string {
	m.T.Helper()
	output, err := m.try(script)
	testenv.Must(m.T, err)
	return output
}

// await waits until a shell command in the machine prints want.
func (m *machine) await(script, want string) {
	m.T.Helper()
	testenv.Eventually(m.T, deadline, func() error {
		if got, _ := m.try(script); got != want {
			return fmt.Errorf("%s: %s prints %q, not %q", m.id, script, got, want)
		}
		return nil
	})
}

func (m *machine) awaitConsole(text string) {
	m.T.Helper()
	testenv.Eventually(m.T, deadline, func() error {
		if !strings.Contains(m.console.String(), text) {
			return fmt.Errorf("%s has not printed %q", m.id, text)
		}
		return nil
	})
}

func (m *machine) awaitFile(path string) string {
	m.T.Helper()
	var content []byte
	testenv.Eventually(m.T, deadline, func() (err error) {
		content, err = os.ReadFile(m.root + path)
		return err
	})
	return string(content)
}

// awaitFirstBoot waits for cloud-init to end, which it must do without an error. So kubeadm has succeeded.
func (m *machine) awaitFirstBoot() {
	m.T.Helper()
	if result := m.awaitFile("/var/lib/cloud/data/result.json"); !strings.Contains(result, `"errors": []`) {
		m.T.Fatalf("cloud-init failed on %s: %s", m.id, result)
	}
}

func (m *machine) report() {
	output, _ := exec.Command("tail", "-n30", m.root+"/var/log/cloud-init-output.log").Output() // it may not have got that far
	m.T.Logf("==== %s\n---- console\n%s\n---- cloud-init\n%s\n---- journal\n%s", m.id, &m.console, output, container.Journal(m.root, "-n30"))
}
