package rig

// Upgrade stops the service, and starts this checkout's program on the same data folder. The CLI is then the new one too.
func (s *Service) Upgrade() {
	s.T.Helper()
	s.Stop()
	s.program = Program(s.T)
	s.Start()
}
