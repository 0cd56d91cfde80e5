package roster

import (
	"net/netip"
	"slices"
	"time"
)

// raft is what the two memberships with a quorum share. A seat is given at once, so that newcomers install side by side,
// and the membership changes later, in decide, one step at a time.
type raft struct {
	*Roster
	raftCalls
}

func (r raft) offer(w *waiter, now time.Time) (*seat, *Refusal) {
	s, mayStart := r.byAddress[w.Address], r.mayJoin
	if s != nil && r.keepsData(s, w.Address) {
		mayStart = r.mayRunBeside // it is not added
	}
	if no := mayStart(w.Version); no != nil {
		w.notCompeting = true
		return nil, no
	}
	if s != nil {
		if r.keepsData(s, w.Address) && r.isMoving(s) {
			return nil, notYet("the cluster lists %s at another address, where it may still have its data", s.Name)
		}
		if no := r.addressObstacle(s, w, s.memberAt(w.Address) && s.answers(), now); no != nil || r.keepsData(s, w.Address) {
			return s, no
		}
		return s, r.changeObstacle(s)
	}
	s, no := r.chooseFree(w, now)
	switch {
	case no != nil && r.quorate():
		return nil, no // a standby's turn comes with the regular rounds
	case !r.fresh(w.Mark, now):
		return nil, needProbe()
	case no == nil && s.vacant() && len(r.observed.members) >= r.spec.MaxSize:
		return nil, notYet("standby: the cluster has %d members (max_size is %d)", len(r.observed.members), r.spec.MaxSize)
	case no == nil:
		return s, r.changeObstacle(s)
	case !r.formed() && len(r.seats) >= r.spec.MaxSize:
		return nil, notYet("%s; %s", r.full(), r.stillForming())
	default:
		return nil, notYet("%s", r.noQuorumReason())
	}
}

// changeObstacle keeps a seat as it is without quorum, and while a call that is about it has no outcome yet.
func (r raft) changeObstacle(s *seat) *Refusal {
	switch {
	case !r.quorate():
		return notYet("%s", r.noQuorumReason())
	case r.changing(s):
		return notYet("%s", r.progress())
	default:
		return nil
	}
}

// keepsData reports whether a new machine at this address inherits the member's data, and with it the member ID.
func (r raft) keepsData(s *seat, address netip.Addr) bool {
	if !r.spec.PersistentData || !s.memberAt(address) {
		return false
	}
	// Without quorum a removal cannot end, and this data may be what quorum waits for.
	return !r.quorate() || (!s.Member.Retiring && !r.changing(s))
}

// isMoving reports whether the member is listed elsewhere than at its seat's address. The seat follows it there with the next round.
func (r raft) isMoving(s *seat) bool {
	m := s.Member
	if m.Adopted || s.watch.peerURLs == nil || r.dead(s) {
		return false
	}
	return r.quorate() && !slices.Contains(s.watch.peerURLs, m.Reach.over(r.spec).PeerURL(m.Address))
}

func (r raft) take(s *seat, who instance, now time.Time) {
	defer r.findOpenings()
	if !r.keepsData(s, who.Address) {
		r.propose(s, who, now)
		r.emit(now, "seated", who.Name, "%s has the seat %s, and joins when it is ready to start", &who, who.Name)
		return
	}
	old, heir := s.Member, *s.Member
	heir.instance, heir.Started = who, true
	r.edit(s, func() { s.Member, s.Name, s.watch.downFor, s.watch.learning = &heir, who.Name, 0, 0 })
	r.remember(&old.instance, s.Index, superseded)
	r.noteSuccession(s)
	r.emit(now, "seated", who.Name, "%s takes over %s with its data", &who, who.Name)
}

func (r raft) observe(round Round, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) *Action {
	r.observed.loopback = slices.ContainsFunc(round.Addresses, func(a netip.Addr) bool { return a.IsLoopback() && probes[a].Answers })
	r.observed.probes = r.ids.attribute(probes)
	if r.seeking() {
		r.adoptIfFound(round, now)
		return nil
	}
	before := r.observed.before
	r.watchCluster(round.Addresses, now)
	// Without quorum every member seems down, through no fault of its own.
	if !r.quorate() || before != quorate {
		elapsed = 0
	}
	for _, s := range r.seats {
		if s.Member != nil {
			r.watchMember(s, elapsed, now)
			r.agePending(s, elapsed)
		}
	}
	r.reportQuorum(now)
	if r.mayDecide(0, now) != nil {
		return nil
	}
	r.reviewNewcomers(elapsed, now)
	r.dropVacant()
	return r.decide(now)
}

func (r raft) checkIn(s *seat, q *Request, now time.Time) (string, *Refusal) {
	m := s.Member
	if q.Started || m.Started {
		s.watch.contact = r.contactNow(now) // one that has never had data shows no daemon
	}
	if m.Address != q.Address {
		return r.movedCheckIn(s, q, now)
	}
	if m.ToldToStop {
		// It never got the order: an instance that obeys makes a new disk before it checks in again.
		r.edit(s, func() { m.ToldToStop = false })
	}
	r.noteRequest(s, &m.instance, q, now)
	if r.stage() == forming && m.Version != "" {
		r.noteFounderVersion(s, q.Version)
	}
	s.noteStored(q.StoredKiB)
	s.watch.checkedIn = true
	return checkinOK, nil
}

// movedCheckIn waits for the member to be dead at its old address, which it might still get back.
// If the cluster comes to list it at the new one, the seat follows it there instead.
func (r raft) movedCheckIn(s *seat, q *Request, now time.Time) (string, *Refusal) {
	if !r.dead(s) {
		r.noteCaller(q, nil, now) // if all have moved, this is the only way to the cluster
		r.reportOtherAddress(s, q, now)
		return checkinOK, nil
	}
	m := s.Member
	line, no := r.orderStop(q, s, checkinMoved, nil, now)
	if line == checkinMoved && !m.ToldToStop {
		r.edit(s, func() { m.ToldToStop = true })
		r.remember(&m.instance, s.Index, removed) // so that it finds this seat again
		r.emit(now, "moved", s.Name, "%s (%s) checks in from %s, and was told to join again from there", s.Name, &m.instance, q.Address)
	}
	return line, no
}

// recall takes a check-in only as a hint of where to probe. The cluster's own list says who is a member.
func (r raft) recall(q *Request, now time.Time) {
	switch {
	case r.seeking():
		r.noteCheckInToSeek(*q, now)
	case r.hasOriginalToken(q) && r.passesAdmission(q, now):
		r.head.Formation.Token = q.Formation
		r.dirty[headKey] = true
	}
	r.reclaim(q, now)
}

// retire only marks the member. decide removes it, and asks the gate again then.
func (r raft) retire(s *seat, mark Mark, now time.Time) *Refusal {
	if s.Member.Retiring {
		return nil
	}
	r.operatorTakesCharge(now)
	if no := r.mayDecide(mark, now); no != nil {
		if !no.NeedsRound && !r.quorate() {
			no.Code = NoQuorum
		}
		return no
	}
	if no := r.mayRemove(s.Member.MemberID); no != nil {
		return no
	}
	if r.firstSeat(func(other *seat) bool { return other != s && other.staying() }) == nil {
		return refuse(Unsafe, "every other healthy voter is being retired, so %s would be the last", s.Name)
	}
	if n := s.Newcomer; n != nil && n.sameMachine(&s.Member.instance) {
		r.unseat(s, expired, "it is being retired", now)
	}
	r.edit(s, func() { s.Member.Retiring = true })
	r.emit(now, "retiring", s.Name, "%s (%s) is being retired", s.Name, &s.Member.instance)
	return nil
}
