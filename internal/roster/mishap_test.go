package roster_test

import (
	"net/netip"
)

// mishapCommand stages what makes muster's picture thin or wrong.
func (s *story) mishapCommand(command string) bool {
	switch command {
	case "hide", "show":
		if s.etcd.hidden == nil {
			s.etcd.hidden = map[netip.Addr]bool{}
		}
		for _, word := range s.words {
			s.etcd.hidden[address(word)] = command == "hide"
		}
	case "member-update":
		from, to := address(s.words[0]), address(s.words[1])
		s.etcd.members[s.etcd.find(s.etcd.running[from])].PeerURLs = []string{s.roster.Spec().PeerURL(to)}
		s.recoveryCommand("move", "")
		return true
	case "cut-off":
		s.etcd.cutOff = address(s.words[0])
	case "force-new-cluster":
		s.etcd.forced = s.etcd.running[address(s.words[0])]
	case "version":
		s.etcd.version = s.words[0]
	case "unknown-token":
		for _, word := range s.words {
			s.roster.NoteUnknownToken(address(word), s.now)
		}
	default:
		return false
	}
	s.settle()
	return true
}
