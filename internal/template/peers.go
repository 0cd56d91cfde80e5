package template

import "github.com/muster-boot/muster/internal/spec"

// ReadsPeers reports whether a config may depend on muster.peers.
func ReadsPeers(s *spec.Spec) bool {
	set, err := Of(s)
	return err != nil || set.peers
}
