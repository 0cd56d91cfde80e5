package roster

import "time"

// doubtLife is for how long a call of unknown outcome is expected to be applied after all, in time watched with quorum.
// etcd cannot cancel a proposal, nor say that one is lost. With a leader it commits within seconds, or never.
const doubtLife = time.Minute

// noteDoubt takes an intent that the list does not show as done. Repeating a removal could cost a member that has
// revived its seat, so muster goes on instead, and decides only what is safe whichever way the call turns out.
func (r *Roster) noteDoubt(in *intent) {
	s := r.seatAt(in.Index)
	if s == nil || s.Member == nil || s.Member.MemberID != in.MemberID || (in.Kind == Promote && s.Member.Role == Voter) {
		return
	}
	s.watch.doubted = 0
	if m := s.Member; m.Doubt != Remove && m.Doubt != in.Kind {
		r.edit(s, func() { m.Doubt = in.Kind })
	}
}

func (r *Roster) outwaitDoubt(s *seat, elapsed time.Duration) {
	if s.Member.Doubt == "" {
		return
	}
	if s.watch.doubted += elapsed; s.watch.doubted > doubtLife {
		r.edit(s, func() { s.Member.Doubt = "" })
	}
}
