//go:build linux

// Package guest boots real systemd and cloud-init against `muster serve`.
//
// The tests run in a second process that has network, mount and PID namespaces of its own. So nothing that they
// start can reach the host's network, and however they end, the kernel takes their processes and mounts with them.
package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/container"
	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// These tell the second process what the first made for it.
const (
	workVariable   = "MUSTER_GUEST_WORK"
	cgroupVariable = "MUSTER_GUEST_CGROUP"
)

var (
	workDir   = os.Getenv(workVariable)
	cgroupDir = os.Getenv(cgroupVariable)
	// unfit is why this machine cannot boot guests.
	unfit error
)

func TestMain(m *testing.M) {
	var err error
	if workDir != "" {
		err = furnish()
	} else if cgroupDir, unfit = makeCgroup(); unfit == nil {
		if err = errors.Join(runIsolated(), container.RemoveCgroup(cgroupDir)); err == nil {
			return
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// guestRoot returns the image, or skips the test where guests cannot boot.
func guestRoot(t *testing.T) string {
	t.Helper()
	root := testenv.GuestRoot(t)
	testenv.Program(t, "ip", "iproute2")
	testenv.Program(t, "nsenter", "util-linux")
	if unfit != nil {
		testenv.Missing(t, "namespaces and a writable cgroup2", fmt.Sprintf("run as root on a host or in a privileged container (%v)", unfit))
	}
	return root
}

func runIsolated() error {
	work, err := os.MkdirTemp("", "muster-guest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	// Built here, where Go can still fetch modules.
	if out, err := exec.Command("go", "build", "-o", work+"/muster", "../../cmd/muster").CombinedOutput(); err != nil {
		return fmt.Errorf("building muster: %w\n%s", err, out)
	}

	cmd := rig.Isolated("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), workVariable+"="+work, cgroupVariable+"="+cgroupDir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// Pdeathsig comes when the parent thread ends.
	runtime.LockOSThread()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Process.Signal(<-interrupts) }()
	return cmd.Wait()
}

// furnish gives the second process a /proc of its own, and memory for the guests' disks.
func furnish() error {
	return errors.Join(
		unix.Mount("proc", "/proc", "proc", 0, ""),
		os.Mkdir(workDir+"/disks", 0o700),
		unix.Mount("tmpfs", workDir+"/disks", "tmpfs", 0, ""),
	)
}

// makeCgroup fails where there are no namespaces to be had, too.
func makeCgroup() (string, error) {
	if err := rig.Isolated("true").Run(); err != nil {
		return "", err
	}
	return container.MakeCgroup()
}
