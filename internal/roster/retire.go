package roster

import "time"

// Retire sends a member away for good. For a group it is done at once. Otherwise it returns the member ID
// that Step will remove, and Retired tells when that has happened.
func (r *Roster) Retire(word string, mark Mark, now time.Time) (memberID string, no *Refusal) {
	s, no := r.find(word)
	if no != nil {
		return "", no
	}
	defer r.reviseOpenings(s)
	switch {
	case r.changing(s) && (s.Member == nil || !s.Member.Retiring):
		return "", &Refusal{Code: NotYet, Reason: r.progress(), NeedsRound: true}
	case s.namesNewcomer(word):
		r.unseat(s, retired, "it was retired", now)
	case s.vacant():
		r.emit(now, "dropped", s.Name, "the vacant seat %s was given up", s.Name)
	default:
		memberID = s.Member.MemberID
		no = r.membership.retire(s, mark, now)
	}
	if s.vacant() && s.Lease == nil {
		r.drop(s)
	}
	return memberID, no
}

// namesNewcomer reports whether the operator means the seat's newcomer. A word that fits both means the member.
func (s *seat) namesNewcomer(word string) bool {
	n, m := s.Newcomer, s.Member
	if n == nil || m == nil {
		return n != nil
	}
	byID := word == n.ID && word != m.ID
	byAddress := word == n.Address.String() && n.Address != m.Address
	return byID || byAddress
}

// keepLastVoter calls off a retirement that can never end, as the other voters have gone since it began.
func (r *Roster) keepLastVoter(s *seat, now time.Time) {
	if s.Member.Retiring && s.hasVoter() && r.tally().voters() == 1 {
		r.edit(s, func() { s.Member.Retiring = false })
		r.emit(now, "noticed", s.Name, "%s is the last voter, so it is not retired after all", s.Name)
	}
}

// Occupant identifies the machine in the seat that an operator names, or returns "".
func (r *Roster) Occupant(word string) string {
	switch s, _ := r.find(word); {
	case s == nil || s.vacant():
		return ""
	case s.state() == reserved:
		return s.Newcomer.String() + s.Newcomer.Disk
	default:
		return s.Member.String() + s.Member.Disk
	}
}

// Retired waits for the member that Retire returned to be gone.
func (r *Roster) Retired(memberID string) *Refusal {
	switch s := r.seatOf(memberID); {
	case s == nil:
		return nil
	case !s.Member.Retiring:
		return refuse(Unsafe, "%s is the last voter, so it is not retired after all", s.Name)
	default:
		return notYet("%s", r.progress())
	}
}
