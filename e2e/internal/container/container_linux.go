// Package container boots the Debian root of `make guest-root` under its own systemd, in namespaces of its own.
package container

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

//go:embed power-on.sh
var powerOn string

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

// MountDisk mounts a fresh overlay on the image at dir/root, and returns that. The caller unmounts it, and gives it its meta-data.
func MountDisk(t testing.TB, image, dir string, serial int, userData string) (root string) {
	for _, name := range []string{"root", "upper", "work"} {
		testenv.Must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	root = dir + "/root"
	testenv.Must(t, unix.Mount("overlay", root, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", image, dir)))
	for path, content := range map[string]string{
		"/etc/machine-id":                       fmt.Sprintf("%032x\n", serial),
		"/etc/hostname":                         "image\n",
		"/etc/hosts":                            "127.0.0.1 localhost\n", // Debian's own etcd needs it to start a cluster of one, which the tests look for
		"/etc/resolv.conf":                      "",
		"/etc/apt/sources.list":                 "",
		"/etc/cloud/cloud.cfg.d/90-test.cfg":    cloudSettings,
		"/var/lib/cloud/seed/nocloud/user-data": userData,
	} {
		Write(t, root+path, content)
	}
	for _, unit := range masked {
		testenv.Must(t, os.Symlink("/dev/null", root+"/etc/systemd/system/"+unit))
	}
	return root
}

// Write makes a file with the folders above it.
func Write(t testing.TB, path, content string) {
	testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Boot is one life of a machine, from power on to power off.
type Boot struct {
	Root string
	// Console is the path of a terminal or a pipe, and Stderr gets what goes wrong before that is in place.
	Console string
	Stderr  io.Writer
	// Cgroup is an empty one, for its systemd to manage.
	Cgroup string
	// Cable is the name for the host's end of its eth0.
	Cable, Bridge, MAC, Prefix string

	systemd *exec.Cmd
}

// PowerOn returns once the machine is plugged in.
func (b Boot) PowerOn(t testing.TB) *Boot {
	t.Helper()
	cgroup, err := os.Open(b.Cgroup)
	testenv.Must(t, err)
	defer cgroup.Close()

	b.systemd = exec.Command("sh", "-c", powerOn, "power-on.sh", b.Root, b.Console, b.Prefix)
	b.systemd.Stderr = b.Stderr
	b.systemd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:      true,
		UseCgroupFD: true,
		CgroupFD:    int(cgroup.Fd()),
		Cloneflags:  unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		// Unshared once the process is in its cgroup, which so becomes the root of all that it sees.
		Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP,
	}
	plugged, err := b.systemd.StdinPipe()
	testenv.Must(t, err)
	testenv.Must(t, b.systemd.Start())
	testenv.Run(t, exec.Command("ip", "link", "add", b.Cable, "up", "master", b.Bridge, "type", "veth",
		"peer", "name", "eth0", "address", b.MAC, "netns", strconv.Itoa(b.systemd.Process.Pid)))
	_, err = fmt.Fprintln(plugged)
	testenv.Must(t, err)
	return &b
}

// PowerOff pulls the cable first, so that peers hear silence and not the kernel's resets.
func (b *Boot) PowerOff() {
	_ = exec.Command("ip", "link", "delete", b.Cable).Run() // gone already if the machine died
	_ = b.systemd.Process.Kill()
	_ = b.systemd.Wait()
}

// Run runs a shell script in the machine. Call it only once systemd has taken over: until then, the machine's root is the host's.
func (b *Boot) Run(limit time.Duration, script string, env ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	command := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(b.systemd.Process.Pid),
		"--mount", "--uts", "--ipc", "--net", "--pid", "sh", "-ec", script)
	command.Env, command.WaitDelay = append([]string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin"}, env...), limit
	return command.CombinedOutput()
}

// Journal reads the disk, so it also works on a machine that is off.
func Journal(root string, args ...string) string {
	out, _ := exec.Command("chroot", append([]string{root, "journalctl", "--directory=/var/log/journal", "--no-hostname"}, args...)...).CombinedOutput()
	return string(out)
}
