//go:build linux

package chaos_test

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// The process ID names the network namespace of the main thread, so no test may borrow that thread.
func init() { runtime.LockOSThread() }

// host is a machine in a network namespace of its own, with a cable to the bridge.
type host struct {
	*machine.Machine
	t       *testing.T
	number  int
	network *os.File
	frozen  atomic.Bool
}

// elsewhere runs task on a thread that move has taken to another network namespace. Sockets and processes that it makes stay there.
func elsewhere(move, task func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer home.Close()
	if err := move(); err != nil {
		return err
	}
	defer func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(err)
		}
	}()
	return task()
}

func bootHost(t *testing.T, c *rig.Cluster, number int) *host {
	t.Helper()
	h := &host{Machine: c.Machine(number), t: t, number: number}
	testenv.Must(t, elsewhere(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		h.network, err = os.Open("/proc/thread-self/ns/net")
		return err
	}))
	h.Inside = func(task func() error) error {
		if h.frozen.Load() {
			return errors.New("the host is frozen")
		}
		return elsewhere(func() error { return unix.Setns(int(h.network.Fd()), unix.CLONE_NEWNET) }, task)
	}
	h.run("ip link add eth0 type veth peer name cable%d netns %d", number, os.Getpid())
	h.run("ip address add %s/24 dev eth0", h.Address)
	h.run("ip link set eth0 up")
	h.run("ip link set lo up")
	testenv.Must(t, run("ip link set cable%d master bridge0 up", number))
	h.Boot()
	return h
}

func (h *host) run(format string, args ...any) {
	h.t.Helper()
	testenv.Must(h.t, h.Inside(func() error { return run(format, args...) }))
}

// cutOff drops every packet both ways, so that nobody is told.
func (h *host) cutOff() {
	h.run("nft add table inet cut ; add chain inet cut in { type filter hook input priority 0 ; policy drop ; } ; " +
		"add chain inet cut out { type filter hook postrouting priority 0 ; policy drop ; }")
}

func (h *host) reconnect() { h.run("nft delete table inet cut") }

// freeze stops the daemon and the check-ins. The kernel still accepts connections.
func (h *host) freeze() {
	h.frozen.Store(true)
	testenv.Must(h.t, h.Signal(unix.SIGSTOP))
}

func (h *host) thaw() {
	testenv.Must(h.t, h.Signal(unix.SIGCONT))
	h.frozen.Store(false)
}

func (h *host) destroy() {
	h.t.Helper()
	h.PowerOff()
	testenv.Must(h.t, run("ip link delete cable%d", h.number))
	testenv.Must(h.t, h.network.Close())
	testenv.Must(h.t, os.RemoveAll(h.DataDir()))
}
