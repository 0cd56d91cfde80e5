package rig

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// programVariable names a folder in which race/muster and plain/muster have been built already, as `make test` does.
const programVariable = "MUSTER_RIG_PROGRAM"

// NewService is StartService, but leaves the start to the caller.
func NewService(t testing.TB) *Service {
	t.Helper()
	return newService(t, Program(t))
}

// MoveTo gives a service that has not started a /24 that is not loopback, whose first address the caller has set up.
func (s *Service) MoveTo(subnet netip.Addr) {
	s.subnet = subnet.As4()
	s.URL, s.Flags = fmt.Sprintf("http://%s:7480", s.Address(1)), append(s.Flags, "--insecure-http")
}

// Sibling returns a service at another address of the subnet, with the same admin token. It is not started.
func (s *Service) Sibling(host int) *Service {
	other := NewService(s.T)
	other.subnet, other.Token, other.secrets = s.subnet, s.Token, []string{s.Token}
	other.Frugal = s.Frugal
	other.URL = fmt.Sprintf("http://%s:7480", s.Address(host))
	return other
}

// Signal sends a signal to the process.
func (s *Service) Signal(signal os.Signal) {
	s.T.Helper()
	testenv.Must(s.T, s.process.Process.Signal(signal))
}

// ByHand starts a daemon in dir that muster knows nothing of, and that nothing restarts. It returns how to kill it.
func ByHand(t testing.TB, dir, program string, args ...string) (kill func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, "log"))
	testenv.Must(t, err)
	defer log.Close()
	daemon := exec.Command(program, args...)
	daemon.Dir, daemon.Env, daemon.Stdout, daemon.Stderr = dir, []string{}, log, log
	machine.DieWithParent(daemon)
	testenv.Must(t, daemon.Start())
	kill = func() {
		_ = daemon.Process.Kill() // it may have ended
		_ = daemon.Wait()
	}
	t.Cleanup(func() {
		kill()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%q ended with:\n%s", args, text[max(0, len(text)-2500):])
		}
	})
	return kill
}
