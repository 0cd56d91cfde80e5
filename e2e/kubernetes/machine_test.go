//go:build linux

package kubernetes_test

// Machines with real systemd and cloud-init. They start as the guests of ../guest do, from an image that also has Kubernetes and etcd.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Without a list of datasources, cloud-init would probe the metadata addresses of real clouds.
const cloudSettings = `datasource_list: [NoCloud]
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
locale: C.UTF-8
`

// masked units would act on the host's kernel, or only cost time.
var masked = strings.Fields(`systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount
	systemd-modules-load.service systemd-pstore.service systemd-journald-audit.socket dev-hugepages.mount
	sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
	getty.target console-getty.service systemd-logind.service e2scrub_reap.service e2scrub_all.timer fstrim.timer
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer`)

type machine struct {
	*site
	id, address, root string
	console           testenv.Transcript
	systemd           *exec.Cmd // nil once it is off
}

// boot starts a machine for each host, with the cluster's user_data.
func (s *site) boot(cluster string, hosts ...int) (machines []*machine) {
	for _, host := range hosts {
		m := &machine{site: s, id: fmt.Sprint("i-", host), address: s.Address(host).String()}
		m.makeDisk(cluster)
		m.powerOn()
		machines = append(machines, m)
	}
	return machines
}

func (m *machine) mount(source, target, kind string, flags uintptr, options string) {
	testenv.Must(m.T, unix.Mount(source, target, kind, flags, options))
	m.T.Cleanup(func() { testenv.Must(m.T, unix.Unmount(target, unix.MNT_DETACH)) })
}

func (m *machine) makeDisk(cluster string) {
	dir := m.T.TempDir()
	m.mount("tmpfs", dir, "tmpfs", 0, "")
	for _, name := range []string{"root", "upper", "work"} {
		testenv.Must(m.T, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	m.root = dir + "/root"
	m.mount("overlay", m.root, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", m.image, dir))

	m.write("/etc/machine-id", fmt.Sprintf("%032x\n", m.id))
	m.write("/etc/hosts", "127.0.0.1 localhost\n")
	m.write("/etc/resolv.conf", "")
	m.write("/etc/apt/sources.list", "")
	m.write("/etc/cloud/cloud.cfg.d/90-test.cfg", cloudSettings)
	m.write("/var/lib/cloud/seed/nocloud/meta-data", fmt.Sprintf("instance-id: %s\nlocal-hostname: %[1]s\n", m.id))
	m.write("/var/lib/cloud/seed/nocloud/user-data", m.userData[cluster])
	for _, unit := range masked {
		m.link("/dev/null", "/etc/systemd/system/"+unit)
	}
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
	m.mount(m.kubernetes, m.root+"/opt/kubernetes", "", unix.MS_BIND, "")
	for _, program := range []string{"kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		m.link("/opt/kubernetes/bin/"+program, "/usr/local/bin/"+program)
	}
	m.install("testdata/kubeadm.sh", "/usr/local/bin/kubeadm")
	m.install("testdata/kubelet.py", "/usr/local/bin/kubelet.py")
	m.host("cp", "testdata/kubelet.service", m.root+"/etc/systemd/system")
}

func (m *machine) write(path, content string) {
	testenv.Must(m.T, os.MkdirAll(filepath.Dir(m.root+path), 0o755))
	testenv.Must(m.T, os.WriteFile(m.root+path, []byte(content), 0o644))
}

func (m *machine) install(from, path string) { m.host("install", from, m.root+path) }

func (m *machine) link(target, path string) { testenv.Must(m.T, os.Symlink(target, m.root+path)) }

// release lets the kubelet's stand-in start the pods.
func (m *machine) release() { testenv.Must(m.T, os.Remove(m.root+"/hold")) }

func (m *machine) powerOn() {
	cgroup := m.makeCgroup()
	defer cgroup.Close()
	command := exec.Command("sh", "../guest/testdata/power-on.sh", m.root, m.openConsole(), m.address+"/24")
	command.Stderr = &m.console
	command.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true, UseCgroupFD: true, CgroupFD: int(cgroup.Fd()),
		Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP,
	}
	plugged, err := command.StdinPipe()
	testenv.Must(m.T, err)
	testenv.Must(m.T, command.Start())
	m.systemd = command
	m.T.Cleanup(func() {
		if m.powerOff(); m.T.Failed() {
			m.report()
		}
	})
	m.host("ip", "link", "add", m.id, "up", "master", bridge, "type", "veth", "peer", "name", "eth0", "netns", strconv.Itoa(command.Process.Pid))
	_, err = fmt.Fprintln(plugged)
	testenv.Must(m.T, err)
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

// makeCgroup makes one below the test's own, for systemd to manage.
func (m *machine) makeCgroup() *os.File {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	testenv.Must(m.T, err)
	_, own, _ := strings.Cut("\n"+string(memberships), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	mount := "/sys/fs/cgroup"
	if _, err := os.Stat(mount + "/unified"); err == nil {
		mount += "/unified"
	}
	top, err := os.MkdirTemp(filepath.Join(mount, own), "muster-kubernetes-")
	testenv.Must(m.T, err)
	m.T.Cleanup(func() {
		var groups []string
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return err
		})
		for _, group := range slices.Backward(groups) {
			err = errors.Join(err, os.Remove(group))
		}
		testenv.Must(m.T, err)
	})
	cgroup, err := os.Open(top)
	testenv.Must(m.T, err)
	return cgroup
}

func (m *machine) powerOff() {
	if m.systemd != nil {
		_ = m.systemd.Process.Kill() // it may have died
		_ = m.systemd.Wait()
		m.systemd = nil
	}
}

// try runs a shell command in the machine. It waits for cloud-init to start: until the machine has booted, its root is the host's.
func (m *machine) try(script string) (string, error) {
	m.awaitFile("/var/lib/cloud/data/instance-id")
	ctx, cancel := context.WithTimeout(m.T.Context(), deadline)
	defer cancel()
	command := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(m.systemd.Process.Pid), "--mount", "--uts", "--ipc", "--net", "--pid", "sh", "-ec", script)
	command.Env, command.WaitDelay = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "KUBECONFIG=/etc/kubernetes/admin.conf"}, deadline
	output, err := command.CombinedOutput()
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
	// These read the disk of a machine that is off. What is missing is left out.
	output, _ := exec.Command("tail", "-n30", m.root+"/var/log/cloud-init-output.log").Output()
	journal, _ := exec.Command("chroot", m.root, "journalctl", "--directory=/var/log/journal", "--no-hostname", "-n30").Output()
	m.T.Logf("==== %s\n---- console\n%s\n---- cloud-init\n%s\n---- journal\n%s", m.id, &m.console, output, journal)
}
