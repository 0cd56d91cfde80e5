package roster

import (
	"slices"
	"time"
)

// maxPast bounds the past formations that are remembered.
const maxPast = 100

// Retire sends a member away for good. For a group it is done at once. Otherwise it returns the member ID
// that Step will remove, and Retired tells when that has happened.
func (r *Roster) Retire(word string, mark Mark, now time.Time) (string, *Refusal) {
	s, no := r.find(word)
	if no != nil {
		return "", no
	}
	defer r.survey()
	n := s.Newcomer
	meansNewcomer := n != nil && (s.Member == nil || (word == n.ID && word != s.Member.ID) || (word == n.Address.String() && !s.memberAt(n.Address)))
	switch {
	case r.changing(s) && (s.Member == nil || !s.Member.Retiring):
		return "", &Refusal{Code: NotYet, Reason: r.progress(), Look: true}
	case meansNewcomer:
		r.unseat(s, retired, "it was retired", now)
	case s.Member == nil:
		r.emit(now, "dropped", s.Name, "the vacant seat %s was given up", s.Name)
	case !r.raft():
		r.vacate(s, retired, now)
	default:
		return s.Member.MemberID, r.beginRetiring(s, mark, now)
	}
	if s.vacant() && s.Lease == nil {
		r.drop(s)
	}
	return "", nil
}

func (r *Roster) beginRetiring(s *seat, mark Mark, now time.Time) *Refusal {
	if s.Member.Retiring {
		return nil
	}
	r.operatorTakesCharge(now)
	if no := r.mayDecide(mark, now); no != nil {
		if !no.Look && !r.sight.quorum {
			no.Code = NoQuorum
		}
		return no
	}
	if no := r.mayRemove(s.Member.MemberID); no != nil {
		return no
	}
	if !slices.ContainsFunc(r.seats, func(other *seat) bool { return other != s && other.serving() && !other.Member.Retiring }) {
		return refuse(Unsafe, "every other healthy voter is being retired, so %s would be the last", s.Name)
	}
	if n := s.Newcomer; n != nil && n.sameMachine(&s.Member.instance) {
		r.unseat(s, expired, "it is being retired", now)
	}
	r.edit(s, func() { s.Member.Retiring = true })
	r.emit(now, "retiring", s.Name, "%s (%s) is being retired", s.Name, &s.Member.instance)
	return nil
}

// keepLastVoter calls off a retirement that can never end, as the other voters have gone since it began.
func (r *Roster) keepLastVoter(s *seat, now time.Time) {
	if m := s.Member; m.Retiring && m.Role == Voter && r.tally().voters() == 1 {
		r.edit(s, func() { m.Retiring = false })
		r.emit(now, "noticed", s.Name, "%s is the last voter, so it is not retired after all", s.Name)
	}
}

// Occupant identifies the machine in the seat that an operator names, or returns "".
func (r *Roster) Occupant(word string) string {
	switch s, _ := r.find(word); {
	case s == nil || s.vacant():
		return ""
	case s.Member != nil:
		return s.Member.String() + s.Member.Disk
	default:
		return s.Newcomer.String() + s.Newcomer.Disk
	}
}

// Retired waits for the member that Retire returned to be gone.
func (r *Roster) Retired(memberID string) *Refusal {
	at := slices.IndexFunc(r.seats, func(s *seat) bool { return s.Member != nil && s.Member.MemberID == memberID })
	switch {
	case memberID == "" || at < 0:
		return nil
	case !r.seats[at].Member.Retiring:
		return refuse(Unsafe, "%s is the last voter, so it is not retired after all", r.seats[at].Name)
	default:
		return notYet("%s", r.progress())
	}
}

// Reset ends the formation. Its instances are turned away from now on, and the next to arrive found another.
// Unless it is forced, MayReset must have allowed it.
func (r *Roster) Reset(forced bool, now time.Time) {
	var next *hold
	if r.givesWayToStrays(now) {
		next, r.head.Hold = &hold{Address: r.strays.address}, nil
	}
	strays, overruled := r.strays, forced && len(r.unknownTokens.senders) > 0
	r.endFormation()
	if next != nil {
		r.head.Hold, r.strays = next, strays
		r.emit(now, "reset", "", "the cluster was reset; the formation of the instance at %s is left running, to be adopted", next.Address)
		return
	}
	if overruled {
		r.head.Formation.IgnoresUnknownTokens, r.head.UnknownTokens = true, false
	}
	r.emit(now, "reset", "", "the cluster was reset; the next instances to arrive found formation %d", r.head.Formation.Number)
}

func (r *Roster) endFormation() {
	r.head.Formation.MemberIDs, r.head.Inherited = r.gossipersIDs(), nil
	if r.founded() || len(r.search.running) > 0 {
		r.head.AdoptUsed = slices.Clone(r.spec.Adopt)
	}
	for _, s := range slices.Backward(slices.Clone(r.seats)) {
		var left []instance
		for who := range s.instances {
			left = append(left, *who)
		}
		r.edit(s, func() { s.Member, s.Newcomer = nil, nil })
		r.drop(s)
		for _, who := range left {
			r.remember(&who, s.Index, past)
			r.waiters.leave(who.Address)
		}
	}
	old := r.head
	if r.founded() {
		old.Formation.GossipKey = ""
		r.head.Past = append(r.head.Past, old.Formation)
	}
	if old.Hold != nil {
		for _, token := range old.Hold.Formations {
			r.head.Past = append(r.head.Past, formation{Token: token})
		}
	}
	for _, probe := range r.search.running {
		if f, known := r.formationOf(probe); known && !r.isPast(probe) {
			r.head.Past = append(r.head.Past, f)
		}
	}
	for w := range r.waiters.all {
		if who := w.instance(); w.Started {
			// It would bring the hold straight back.
			r.remember(&who, 0, past)
			r.waiters.leave(w.Address)
		} else if r.formers.byDisk[w.Disk] != nil {
			// It has had a seat in this formation, and so must not be made a founder of the next.
			r.waiters.leave(w.Address)
		}
	}
	r.head.Past = r.head.Past[max(0, len(r.head.Past)-maxPast):]
	r.head.Formation = formation{Number: old.Formation.Number + 1}
	r.head.Hold, r.head.Intent, r.head.Unsettled, r.head.Approved = nil, nil, nil, nil
	r.head.Outdated, r.head.DroppedMajority, r.head.Regathering = false, false, false
	r.head.UnknownTokens = len(r.unknownTokens.senders) > 0
	r.dirty[headKey] = true
	r.sight, r.blocker, r.failure = sight{}, "", ""
	r.search, r.callers, r.strays, r.silence, r.unknownTokens.waiting = search{}, callers{}, strays{}, silence{}, nil
	r.survey()
}
