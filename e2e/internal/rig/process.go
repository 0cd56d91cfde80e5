package rig

import (
	"fmt"
	"net/netip"
	"os"
	"testing"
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
	if err := s.process.Process.Signal(signal); err != nil {
		s.T.Fatal(err)
	}
}
