//go:build linux

package guest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// cloudSettings name NoCloud alone: without a list, cloud-init probes the metadata addresses of real clouds.
const cloudSettings = `datasource_list: [NoCloud]
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
locale: C.UTF-8
`

// masked units would act on the host's kernel, or only cost time. Debian's etcd.service stays enabled.
var masked = strings.Fields(`systemd-sysctl.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount
	systemd-modules-load.service systemd-pstore.service systemd-journald-audit.socket dev-hugepages.mount
	sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
	getty.target console-getty.service systemd-logind.service e2scrub_reap.service e2scrub_all.timer fstrim.timer
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer`)

// guest is a machine whose disk is an overlay on the image.
type guest struct {
	*network
	id     string
	number int // the last byte of its address
	root   string

	// These are those of its last boot.
	console *console
	cgroup  string
	cable   string
	systemd *exec.Cmd // nil while it is switched off

	shell func(command string) ([]byte, error)
}

// newGuest makes a guest with a fresh disk, switched off.
func (n *network) newGuest(id string, number int, userData string) *guest {
	disk := serial.Add(1)
	dir := fmt.Sprint(workDir, "/disks/", disk)
	g := &guest{network: n, id: id, number: number, root: dir + "/root", console: &console{}}
	g.shell = g.enter
	for _, name := range []string{"root", "upper", "work"} {
		n.must(os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	n.must(unix.Mount("overlay", g.root, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", n.image, dir)))
	n.t.Cleanup(func() {
		g.powerOff()
		if n.t.Failed() {
			g.report()
		}
		n.must(unix.Unmount(g.root, unix.MNT_DETACH))
		n.must(os.RemoveAll(dir))
	})

	g.write("/etc/machine-id", fmt.Sprintf("%032x\n", disk))
	g.write("/etc/hostname", "image\n")
	g.write("/etc/hosts", "127.0.0.1 localhost\n") // without it Debian's own unit could not start a stray cluster anyway
	g.write("/etc/resolv.conf", "")
	g.write("/etc/apt/sources.list", "")
	g.write("/etc/cloud/cloud.cfg.d/90-test.cfg", cloudSettings)
	g.setID(id)
	g.write("/var/lib/cloud/seed/nocloud/user-data", userData)
	for _, unit := range masked {
		n.must(os.Symlink("/dev/null", g.root+"/etc/systemd/system/"+unit))
	}
	return g
}

func (g *guest) ip() string { return g.address(g.number) }

func (g *guest) write(path, content string) {
	g.must(os.MkdirAll(filepath.Dir(g.root+path), 0o755))
	g.must(os.WriteFile(g.root+path, []byte(content), 0o644))
}

func (g *guest) read(path string) string {
	content, _ := os.ReadFile(g.root + path)
	return string(content)
}

func (g *guest) has(pattern string) bool {
	found, _ := filepath.Glob(g.root + pattern)
	return len(found) > 0
}

// without purges packages from a guest that is switched off.
func (g *guest) without(packages ...string) *guest {
	g.t.Helper()
	// The policy keeps the packages' scripts from looking for daemons to stop.
	policy := g.root + "/usr/sbin/policy-rc.d"
	g.must(os.WriteFile(policy, []byte("#!/bin/sh\nexit 101\n"), 0o755))
	g.host("chroot", append([]string{g.root, "dpkg", "--purge"}, packages...)...)
	g.must(os.Remove(policy))
	return g
}

func (g *guest) powerOn() *guest {
	g.t.Helper()
	g.cable, g.console = fmt.Sprint("cable", serial.Add(1)), g.newConsole()
	g.cgroup = filepath.Join(cgroupDir, g.cable)
	g.must(os.Mkdir(g.cgroup, 0o755))
	cgroup, err := os.Open(g.cgroup)
	g.must(err)
	defer cgroup.Close()

	cmd := exec.Command("sh", "testdata/power-on.sh", g.root, g.console.path, g.prefix(g.number))
	cmd.Stderr = g.console
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:      true,
		UseCgroupFD: true,
		CgroupFD:    int(cgroup.Fd()),
		Cloneflags:  unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		// Unshared once the process is in its cgroup, which so becomes the root of all that it sees.
		Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP,
	}
	plugged, err := cmd.StdinPipe()
	g.must(err)
	g.must(cmd.Start())
	g.systemd = cmd
	g.host("ip", "link", "add", g.cable, "up", "master", g.bridge(), "type", "veth",
		"peer", "name", "eth0", "address", g.mac(g.number), "netns", strconv.Itoa(cmd.Process.Pid))
	_, err = fmt.Fprintln(plugged)
	g.must(err)
	return g
}

// powerOff pulls the cable first, so that peers hear silence and not the kernel's resets.
func (g *guest) powerOff() {
	if g.systemd == nil {
		return
	}
	_ = exec.Command("ip", "link", "delete", g.cable).Run() // gone already if the guest died
	_ = g.systemd.Process.Kill()
	_ = g.systemd.Wait()
	g.systemd = nil
}

func (g *guest) reboot() {
	g.powerOff()
	g.powerOn()
}

func (g *guest) pause(paused bool) {
	g.must(os.WriteFile(g.cgroup+"/cgroup.freeze", []byte(map[bool]string{true: "1", false: "0"}[paused]), 0))
}

// enter runs a command in the guest's namespaces. Until systemd has taken over, the guest's root is still the host's.
func (g *guest) enter(command string) ([]byte, error) {
	g.awaitConsole("Welcome to Debian")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(g.systemd.Process.Pid),
		"--mount", "--uts", "--ipc", "--net", "--pid", "sh", "-ec", command)
	cmd.Env, cmd.WaitDelay = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}, patience
	return cmd.CombinedOutput()
}

// try runs a shell command in the guest.
func (g *guest) try(command string) (string, error) {
	g.t.Helper()
	out, err := g.shell(command)
	if err != nil {
		err = fmt.Errorf("%s: %s: %w\n%s", g.id, command, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func (g *guest) run(command string) string {
	g.t.Helper()
	out, err := g.try(command)
	g.must(err)
	return out
}

// await waits until a shell command in the guest prints want.
func (g *guest) await(command, want string) {
	g.t.Helper()
	g.eventually(func() error {
		if out, _ := g.try(command); out != want {
			return fmt.Errorf("%s: %s prints %q, not %q", g.id, command, out, want)
		}
		return nil
	})
}

// printed reports whether the console has shown text since the guest was last switched on.
func (g *guest) printed(text string) bool {
	return strings.Contains(g.console.String(), text)
}

func (g *guest) awaitConsole(text string) {
	g.t.Helper()
	g.eventually(func() error {
		if !g.printed(text) {
			return fmt.Errorf("%s has not printed %q", g.id, text)
		}
		return nil
	})
}

// journal reads the disk, so it also works on a guest that is switched off.
func (g *guest) journal(args ...string) string {
	out, _ := exec.Command("chroot", append([]string{g.root, "journalctl", "--directory=/var/log/journal", "--no-hostname"}, args...)...).CombinedOutput()
	return string(out)
}

func (g *guest) report() {
	g.t.Logf("==== %s at %s\n---- console\n%s\n---- journal\n%s", g.id, g.ip(), lastLines(g.console.String(), 40),
		lastLines(g.journal("--identifier=etcd", "--identifier=consul", "--identifier=checkin", "--identifier=systemd", "--identifier=guard"), 60))
}
