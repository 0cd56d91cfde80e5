//go:build linux

package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/container"
)

// guest is a machine whose disk is an overlay on the image.
type guest struct {
	*network
	id     string
	number int // the last byte of its address
	root   string

	// These are those of its last boot.
	console *console
	boot    *container.Boot // nil while it is switched off

	shell func(command string) ([]byte, error)
}

// newGuest makes a guest with a fresh disk, switched off.
func (n *network) newGuest(id string, number int, userData string) *guest {
	disk := serial.Add(1)
	dir := fmt.Sprint(workDir, "/disks/", disk)
	g := &guest{network: n, id: id, number: number, root: container.MountDisk(n.t, n.image, dir, int(disk), userData), console: &console{}}
	g.shell = g.enter
	n.t.Cleanup(func() {
		g.powerOff()
		if n.t.Failed() {
			g.report()
		}
		n.must(unix.Unmount(g.root, unix.MNT_DETACH))
		n.must(os.RemoveAll(dir))
	})
	g.setID(id)
	return g
}

func (g *guest) ip() string { return g.address(g.number) }

func (g *guest) write(path, content string) { container.Write(g.t, g.root+path, content) }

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
	cable := fmt.Sprint("cable", serial.Add(1))
	cgroup := filepath.Join(cgroupDir, cable)
	g.must(os.Mkdir(cgroup, 0o755))
	g.console = g.newConsole()
	g.boot = container.Boot{
		Root: g.root, Console: g.console.path, Stderr: g.console, Cgroup: cgroup,
		Cable: cable, Bridge: g.bridge(), MAC: g.mac(g.number), Prefix: g.prefix(g.number),
	}.PowerOn(g.t)
	return g
}

func (g *guest) powerOff() {
	if g.boot != nil {
		g.boot.PowerOff()
		g.boot = nil
	}
}

func (g *guest) reboot() {
	g.powerOff()
	g.powerOn()
}

func (g *guest) pause(paused bool) {
	g.must(os.WriteFile(g.boot.Cgroup+"/cgroup.freeze", []byte(map[bool]string{true: "1", false: "0"}[paused]), 0))
}

func (g *guest) enter(command string) ([]byte, error) {
	g.awaitConsole("Welcome to Debian")
	return g.boot.Run(patience, command)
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

// runBetweenCheckIns is run, with the timer stopped and no check-in under way.
func (g *guest) runBetweenCheckIns(command string) string {
	g.t.Helper()
	g.run("systemctl stop muster-checkin.timer")
	g.await("systemctl show --value --property ActiveState muster-checkin.service", "inactive")
	printed := g.run(command)
	g.run("systemctl start muster-checkin.timer")
	return printed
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

func (g *guest) journal(args ...string) string { return container.Journal(g.root, args...) }

func (g *guest) report() {
	g.t.Logf("==== %s at %s\n---- console\n%s\n---- journal\n%s", g.id, g.ip(), lastLines(g.console.String(), 40),
		lastLines(g.journal("--identifier=etcd", "--identifier=consul", "--identifier=checkin", "--identifier=systemd", "--identifier=guard"), 60))
}
