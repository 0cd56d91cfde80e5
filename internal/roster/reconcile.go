package roster

import (
	"slices"
	"time"
)

// maxUnsettled bounds the adds of unknown outcome that are remembered.
const maxUnsettled = 16

// reconcile makes the seats agree with the cluster's own membership, and so learns the outcome of the intent.
func (r *Roster) reconcile(now time.Time) {
	unclaimed := slices.Clone(r.sight.members)
	for _, s := range slices.Clone(r.seats) {
		if s.Member == nil {
			continue
		}
		at := slices.IndexFunc(unclaimed, func(l Listed) bool {
			if s.Member.MemberID == "" {
				return l.has(r.spec.PeerURL(s.Member.Address))
			}
			return l.ID == s.Member.MemberID
		})
		if at < 0 {
			if !s.Member.Awaited {
				r.noteRemoval(s, now)
			}
			continue
		}
		r.noteListed(s, unclaimed[at], now)
		unclaimed = slices.Delete(unclaimed, at, at+1)
	}
	unclaimed = r.settle(unclaimed, now)
	r.sight.strangers = slices.DeleteFunc(unclaimed, func(l Listed) bool { return r.seatStranger(l, now) })
}

func (r *Roster) noteListed(s *seat, l Listed, now time.Time) {
	m, role := s.Member, Voter
	if l.Learner {
		role = Learner
	}
	if m.Role != role {
		r.emit(now, "promoted", s.Name, "%s is a %s", s.Name, role)
	}
	if m.MemberID != l.ID || m.Role != role || (l.Started && !m.Started) || m.Awaited {
		s.noteStart()
		r.edit(s, func() { m.MemberID, m.Role, m.Started, m.Awaited = l.ID, role, m.Started || l.Started, false })
	}
	s.watch.peerURLs = l.PeerURLs
	r.follow(s, l, now)
}

// noteRemoval also takes a removal that was applied late, or that somebody made by hand.
func (r *Roster) noteRemoval(s *seat, now time.Time) {
	if in := r.head.Intent; (in == nil || in.MemberID != s.Member.MemberID) && !s.Member.Retiring {
		r.emit(now, "noticed", s.Name, "the cluster no longer lists %s", s.Name)
	}
	r.release(s, now)
}

// forgetDropped frees the seat of one of a majority that the list has dropped. Its data may hold writes that no other has,
// so muster keeps no record of a removal, on which the gate would let it be told to set that data aside.
func (r *Roster) forgetDropped(s *seat, now time.Time) {
	r.emit(now, "noticed", s.Name, "the cluster no longer lists %s (%s), nor most of the others; its instance is left alone", s.Name, &s.Member.instance)
	r.edit(s, func() { s.Member, s.watch = nil, watch{} })
	r.head.DroppedMajority, r.dirty[headKey] = true, true
}

// release frees the seat of a member that the cluster does not list.
func (r *Roster) release(s *seat, now time.Time) {
	retiring := s.Member.Retiring
	r.vacate(s, r.departureFor(s, s.Newcomer), now)
	if retiring && s.vacant() && s.Lease == nil {
		r.drop(s)
	}
}

// settle ends the intent, whatever became of it, and returns the entries that still have no seat.
// A change that did not happen is decided afresh, on what is true now.
func (r *Roster) settle(unclaimed []Listed, now time.Time) []Listed {
	in := r.head.Intent
	if in == nil {
		return unclaimed
	}
	r.head.Intent = nil
	r.dirty[headKey] = true
	if in.Kind != Add {
		r.noteDoubt(in)
		return unclaimed
	}
	at := slices.IndexFunc(unclaimed, func(l Listed) bool { return l.has(in.PeerURL) && l.Learner })
	s := r.seatAt(in.Index)
	if at < 0 || s == nil || s.Newcomer == nil {
		if !slices.Contains(r.head.Unsettled, in.PeerURL) {
			r.head.Unsettled = append(r.head.Unsettled, in.PeerURL)
			r.head.Unsettled = r.head.Unsettled[max(0, len(r.head.Unsettled)-maxUnsettled):]
		}
		return unclaimed
	}
	who := *s.Newcomer
	who.Seated = now
	r.install(s, member{instance: who, MemberID: unclaimed[at].ID, Role: Learner})
	r.emit(now, "added", s.Name, "%s (%s) was added as a learner", s.Name, &who)
	return slices.Delete(unclaimed, at, at+1)
}

// seatStranger gives a seat to a voter that was added by hand, if muster may probe it.
func (r *Roster) seatStranger(l Listed, now time.Time) bool {
	if r.trespasses(l) {
		return false
	}
	s := r.seatListed(l, now)
	if s != nil {
		r.emit(now, "noticed", s.Name, "the member at %s was added by hand, and has the seat %s", s.Member.Address, s.Name)
	}
	return s != nil
}

// reviewNewcomers unseats those whose seat is not to be had after all, and those who never came to start.
func (r *Roster) reviewNewcomers(elapsed time.Duration, now time.Time) {
	for _, s := range r.seats {
		if s.Member != nil && s.Member.Role == Voter && s.watch.healthy {
			r.endLeaseIfReplaced(s, now)
		}
		if s.Newcomer == nil {
			continue
		}
		if w := r.waiters.byAddress[s.Newcomer.Address]; w == nil || !w.queued {
			s.idle += elapsed
		}
		switch {
		case s.Member != nil && s.watch.healthy && (!s.awaitsReplacement() || s.memberAt(s.Newcomer.Address)):
			r.unseat(s, expired, "the seat's member is healthy", now)
		case s.idle >= time.Duration(r.spec.JoinTimeout):
			r.unseat(s, expired, "it did not ask to start within join_timeout", now)
		}
	}
}
