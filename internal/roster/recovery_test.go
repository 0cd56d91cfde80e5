package roster_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
)

func (s *story) resolve(names []string) map[string][]netip.Addr {
	resolved := map[string][]netip.Addr{}
	for _, name := range names {
		resolved[name] = s.dns[name]
	}
	return resolved
}

func (s *story) claim() *roster.Claim {
	index, err := strconv.Atoi(s.options["index"])
	if err != nil {
		return nil
	}
	return &roster.Claim{Index: index, Name: s.options["seat"]}
}

func (s *story) recoveryCommand(command, input string) bool {
	switch command {
	case "running":
		s.etcd = model{id: "by-hand", running: map[netip.Addr]string{}}
		for line := range strings.Lines(input) {
			words := strings.Fields(line)
			s.etcd.add(words[2], false)
			m := &s.etcd.members[len(s.etcd.members)-1]
			m.Name, m.ClientURLs, m.Started, s.etcd.running[address(words[0])] = words[1], words[3:], true, m.ID
		}
	case "dns":
		if s.dns == nil {
			s.dns = map[string][]netip.Addr{}
		}
		s.dns[s.words[0]] = []netip.Addr{address(s.words[1])}
	case "move":
		from, to := address(s.words[0]), address(s.words[1])
		s.etcd.running[to] = s.etcd.running[from]
		delete(s.etcd.running, from)
	case "dials":
		round := s.roster.BeginRound(s.now)
		for _, at := range round.Addresses {
			own := round.SpecFor(at)
			s.say("%s", strings.TrimSpace(fmt.Sprint(own.ClientURL(at), " ", own.DNSName)))
		}
	case "lose-store":
		again := *s.roster.Status(s.now).Spec
		s.roster, s.stored, s.shown = roster.Empty(s.world), map[string][]byte{}, 0
		if slices.Contains(s.words, "and-token") {
			again.BootToken, again.FoundAfter = "", nil
		}
		if _, no := s.roster.Apply(&again, s.now); no != nil {
			s.t.Fatal(no)
		}
	case "complain":
		s.etcd.complaint = strings.TrimPrefix(s.words[0], "-")
	case "approve":
		_, no := s.roster.Approve(s.words[0], s.now)
		s.tell(command, no, "ok")
	case "snapshot":
		from, no := s.roster.SnapshotFor(s.request(s.words[0]))
		s.tell(s.words[0], no, from.SHA256)
	case "load":
		founder, due := s.roster.LoadDue(s.now)
		if s.say("due=%t to=%q", due, founder.Name); due {
			s.roster.NoteLoad(s.roster.Formation(), strings.Join(s.words, " "), s.now)
			s.settle()
		}
	case "restore":
		s.tell(command, s.holdForSilence(func(mark roster.Mark) *roster.Refusal {
			no := s.roster.MayRestore(slices.Contains(s.words, "force"), mark, s.now)
			if no == nil {
				s.roster.BeginRestore(roster.Restore{Snapshot: "monday", SHA256: "abc"}, s.now)
				s.etcd = model{running: map[netip.Addr]string{}}
			}
			return no
		}), "ok")
	default:
		return false
	}
	return true
}
