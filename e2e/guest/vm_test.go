//go:build linux

package guest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// testShell lets the test run commands in a virtual machine, also while cloud-init holds up its boot.
const (
	testShellSocket  = "[Unit]\nDefaultDependencies=no\n[Socket]\nListenStream=2323\nAccept=yes\n"
	testShellService = "[Unit]\nDefaultDependencies=no\nCollectMode=inactive-or-failed\n[Service]\nExecStart=-/bin/sh\nStandardInput=socket\nLogLevelMax=notice\n"
)

// The releases. Each test has machines of both, in one cluster.
const debian12, debian13 = "bookworm", "trixie"

func needImages(t *testing.T) {
	if os.Getenv("MUSTER_TEST_IMAGES") == "" {
		t.Skip("`make images` runs this")
	}
}

// newVMService starts a service with TLS, on a network whose waits allow for emulation.
func newVMService(t *testing.T, ipv6 bool) *service {
	needImages(t)
	s := (&network{t: t, ipv6: ipv6, patience: 10 * time.Minute}).lay().startService(true)
	s.lifetime = "24h"
	return s
}

// vm is a virtual machine under QEMU. It is a guest, but for how it is switched on and how its disk is written.
type vm struct {
	*guest
	image, dir string
	cable      string
	kernelLine string
	options    []string // for QEMU
	unplugged  bool
	qemu       *exec.Cmd
}

// newVM makes a machine with a fresh disk, switched off. It gets its user_data from a second disk, as on Proxmox or libvirt.
func (n *network) newVM(release string, number int, userData string) *vm {
	image := filepath.Dir(testenv.Cached(n.t, "image-"+release+"/.packages", "run `make images`"))
	m := &vm{guest: &guest{network: n, id: fmt.Sprint("i-", number), number: number, console: &console{}}, image: image, dir: n.t.TempDir()}
	m.shell = m.dial
	n.t.Cleanup(func() {
		m.powerOff()
		if n.t.Failed() {
			n.t.Logf("==== %s\n%s", m.id, lastLines(m.console.String(), 70))
		}
	})
	n.host("cp", "--sparse=always", image+"/disk", m.dir+"/disk")
	m.write("/etc/cloud/cloud.cfg.d/90-test.cfg", "datasource_list: [NoCloud]\nlocale: C.UTF-8\nresize_rootfs: false\n")
	// In emulation a check-in takes longer than the 15 s between two.
	m.write("/etc/systemd/system/muster-checkin.timer.d/slow.conf", "[Timer]\nOnUnitActiveSec=\nOnActiveSec=1\nOnUnitInactiveSec=120\n")
	m.write("/etc/apt/sources.list", "")
	m.write("/etc/systemd/system/test-shell.socket", testShellSocket)
	m.write("/etc/systemd/system/test-shell@.service", testShellService)
	n.must(os.Mkdir(m.dir+"/seed", 0o700))
	m.seed("user-data", userData)
	m.seed("meta-data", fmt.Sprintf("instance-id: %s\nlocal-hostname: host-%d\n", m.id, number))
	m.configureNetwork("")
	return m
}

func (m *vm) seed(name, content string) {
	m.must(os.WriteFile(m.dir+"/seed/"+name, []byte(content), 0o600))
}

func (m *vm) configureNetwork(more string) {
	m.seed("network-config", fmt.Sprintf("{version: 2, ethernets: {eth0: {addresses: [%q], %s}}}\n", m.prefix(m.number), more))
}

// write puts a file on the disk of a machine that is switched off.
func (m *vm) write(path, content string) {
	m.must(os.WriteFile(m.dir+"/file", []byte(content), 0o644))
	debugfs := exec.Command("debugfs", "-w", "-f", "-", m.dir+"/disk")
	debugfs.Stdin = strings.NewReader(fmt.Sprintf("mkdir %s\ncd %[1]s\nrm %s\nwrite %s/file %[2]s\n", filepath.Dir(path), filepath.Base(path), m.dir))
	testenv.Contains(m.t, testenv.Run(m.t, debugfs), "Allocated inode")
}

func (m *vm) powerOn() *vm {
	m.t.Helper()
	m.cable, m.console = fmt.Sprint("cable", serial.Add(1)), &console{}
	m.host("ip", "tuntap", "add", m.cable, "mode", "tap")
	if !m.unplugged {
		m.plugIn()
	}
	m.qemu = exec.Command("qemu-system-x86_64", append([]string{
		"-accel", "tcg", "-m", "1024", "-nodefaults", "-display", "none", "-serial", "stdio", "-device", "virtio-rng-pci",
		"-kernel", m.image + "/kernel", "-initrd", m.image + "/initrd",
		"-append", "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off quiet systemd.wants=test-shell.socket " + m.kernelLine,
		"-drive", "if=virtio,format=raw,cache=unsafe,file=" + m.dir + "/disk",
		"-drive", "if=virtio,format=raw,readonly=on,file.driver=vvfat,file.label=CIDATA,file.dir=" + m.dir + "/seed",
		"-nic", "tap,model=virtio-net-pci,script=no,downscript=no,ifname=" + m.cable + ",mac=" + m.mac(m.number),
	}, m.options...)...)
	m.qemu.Stdout, m.qemu.Stderr = m.console, m.console
	m.must(m.qemu.Start())
	return m
}

func (m *vm) plugIn() { m.host("ip", "link", "set", m.cable, "up", "master", m.bridge()) }

func (m *vm) powerOff() {
	if m.qemu != nil {
		_ = m.qemu.Process.Kill()
		_ = m.qemu.Wait()
		m.qemu = nil
		m.host("ip", "link", "delete", m.cable)
	}
}

// dial runs a command in the test's shell.
func (m *vm) dial(command string) ([]byte, error) {
	connection, err := net.DialTimeout("tcp", m.endpoint(m.number, "2323"), patience)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	m.must(connection.SetDeadline(time.Now().Add(patience)))
	if _, err := fmt.Fprintf(connection, "(set -e; %s) </dev/null 2>&1; printf 'exit %%s' $?; exit\n", command); err != nil {
		return nil, err
	}
	out, err := io.ReadAll(connection)
	out, succeeded := bytes.CutSuffix(out, []byte("exit 0"))
	if err == nil && !succeeded {
		err = fmt.Errorf("the command failed on %s", m.id)
	}
	return out, err
}
