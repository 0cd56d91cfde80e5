package rig

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// unfit is why this machine gives no namespaces.
var unfit error

// MainIsolated is Main in a second process that has network, mount and PID namespaces of its own.
// However the tests end, the kernel takes their processes, mounts and firewall rules with them.
func MainIsolated(m *testing.M) {
	if inNamespaces() {
		Main(m)
	} else if unfit = Isolated("true").Run(); unfit != nil {
		Main(m)
	} else if err := runIsolated(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// MainIsolatedAtOnce is MainAtOnce in the namespaces of MainIsolated, with loopback up.
// Where there are none to be had, the tests that do not call NeedIsolation still run.
func MainIsolatedAtOnce(m *testing.M, tests int) {
	runAtOnce(tests)
	if inNamespaces() {
		if err := raiseLoopback(); err != nil {
			panic(err)
		}
	}
	MainIsolated(m)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func inNamespaces() bool { return os.Getpid() == 1 && os.Getenv(programVariable) != "" }

// NeedIsolation skips the test unless it runs in the namespaces of MainIsolated.
func NeedIsolation(t testing.TB) {
	t.Helper()
	if !inNamespaces() {
		testenv.Missing(t, "namespaces", fmt.Sprintf("run as root on a host or in a privileged container (%v)", unfit))
	}
}

// Isolated returns a command that runs in network, mount and PID namespaces of its own.
func Isolated(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.SysProcAttr = &unix.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWNET | unix.CLONE_NEWPID,
		Unshareflags: unix.CLONE_NEWNS, // Go also makes the mounts private
		Pdeathsig:    unix.SIGKILL,
	}
	return command
}

func runIsolated() error {
	defer openProgramDir()()
	// Both are built here, where Go can still fetch modules.
	for folder, option := range map[string]string{"race": "-race", "plain": "-race=false"} {
		if output, err := compile(folder, option); err != nil {
			return fmt.Errorf("building muster: %w\n%s", err, output)
		}
	}
	command := Isolated("/proc/self/exe", os.Args[1:]...)
	command.Env = append(os.Environ(), programVariable+"="+programDir)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	runtime.LockOSThread() // Pdeathsig comes when the parent thread ends
	return command.Run()
}
