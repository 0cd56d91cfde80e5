package consul

import (
	"cmp"
	"regexp"

	"github.com/muster-boot/muster/internal/spec"
)

var (
	datacenterPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)
	aclTokenPattern   = regexp.MustCompile(`^[A-Za-z0-9._~+/=-]{16,128}$`)
)

func completeSpec(s *spec.Spec) *spec.Error {
	s.Datacenter = cmp.Or(s.Datacenter, "dc1")
	s.Ports.Gossip = cmp.Or(s.Ports.Gossip, s.Traits().Ports.Gossip)
	switch token := s.Auth.Token; {
	case !datacenterPattern.MatchString(s.Datacenter):
		return spec.Fault("datacenter", "%q must be 1 to 63 lower-case letters, digits and inner _ -", spec.Shorten(s.Datacenter))
	case s.Ports.Gossip == s.Ports.Client || s.Ports.Gossip == s.Ports.Peer:
		return spec.Fault("ports", "gossip must differ from client and peer, and is %d", s.Ports.Gossip)
	case token != "" && !spec.IsMask(token) && !aclTokenPattern.MatchString(token):
		return spec.Fault("auth.token", "must be 16 to 128 letters, digits and . _ ~ + / = -, such as a UUID")
	}
	return nil
}
