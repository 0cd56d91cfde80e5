package rig

import "testing"

// StartInstalledService is StartService for a muster that the test has installed itself.
func StartInstalledService(t testing.TB, program string) *Service {
	t.Helper()
	return startService(t, program)
}

// Upgrade stops the service, and starts this checkout's program on the same data folder. The CLI is then the new one too.
func (s *Service) Upgrade() {
	s.T.Helper()
	s.Stop()
	s.program = Program(s.T)
	s.Start()
}
