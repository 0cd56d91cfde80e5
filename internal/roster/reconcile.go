package roster

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// reconcile makes the seats agree with the cluster's own membership, and so learns the outcome of the intent.
// It is the same whoever made a change: this leader, an earlier one, or an operator by hand.
func (r *Roster) reconcile(now time.Time) {
	unclaimed := slices.Clone(r.observed.members)
	for _, s := range slices.Clone(r.seats) {
		if s.Member == nil {
			continue
		}
		at := slices.IndexFunc(unclaimed, func(l Listed) bool {
			if s.Member.MemberID == "" { // a founder, at the first list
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
	r.observed.seatless = slices.DeleteFunc(unclaimed, func(l Listed) bool { return r.seatVoterAddedByHand(l, now) })
}

func (r *Roster) noteListed(s *seat, l Listed, now time.Time) {
	m, role := s.Member, Voter
	if l.Learner {
		role = Learner
	}
	if m.Role != role {
		r.emit(now, "promoted", s.Name, "%s is a %s", s.Name, role)
	}
	listed := *m
	listed.MemberID, listed.Role, listed.Started, listed.Awaited = l.ID, role, m.Started || l.Started, false
	if listed != *m {
		s.noteStart()
		r.edit(s, func() { *m = listed })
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
	dropped := s.Member.instance
	r.edit(s, func() { s.Member, s.watch = nil, watch{} })
	if r.formers.wasRemoved(dropped.Disk) {
		r.remember(&dropped, s.Index, removed) // that removal was of data that it had before it joined again, and must not be its latest record
	}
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

// seatVoterAddedByHand gives a seat to a voter that was added by hand, if muster may probe it.
func (r *Roster) seatVoterAddedByHand(l Listed, now time.Time) bool {
	if r.isFormer(l) {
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
		if s.serving() {
			r.endLeaseIfReplaced(s, now)
		}
		if s.Newcomer == nil {
			continue
		}
		if w := r.waiters.byAddress[s.Newcomer.Address]; w == nil || !w.queued {
			s.idle += elapsed
		}
		// Only a replace lease lets a newcomer follow a member that works, and never at that member's own address.
		mayFollowHealthy := s.awaitsReplacement() && !s.hasSuccessorAtAddress()
		switch {
		case s.up() && !mayFollowHealthy:
			r.unseat(s, expired, "the seat's member is healthy", now)
		case s.idle >= time.Duration(r.spec.JoinTimeout):
			r.unseat(s, expired, "it did not ask to start within join_timeout", now)
		}
	}
}

// seatListed gives a seat to a voter that muster did not add, under its own name, if muster may probe it.
func (r *Roster) seatListed(l Listed, now time.Time) *seat {
	address, how := r.place(l, netip.Addr{})
	if !l.isStartedVoter() || !address.IsValid() || r.memberSeat(address) != nil {
		return nil
	}
	if holder := r.byAddress[address]; holder != nil {
		// If the newcomer is this voter, as after a backup, its next check-in gives it the seat back.
		r.unseat(holder, expired, "the cluster lists a voter at its address", now)
	}
	s, name := r.seatFor(l, address, now)
	if s != nil {
		who := instance{Address: address, Source: address, Name: name, Seated: now, Adopted: true, Reach: how}
		r.install(s, member{instance: who, MemberID: l.ID, NodeName: l.Name, Role: Voter, Started: true})
		s.watch.contact.at = r.uptime.at(now) // muster may have booted it, and has yet to hear it check in
	}
	return s
}

// seatFor returns a vacant or new seat for a listed member, and its name there.
func (r *Roster) seatFor(l Listed, address netip.Addr, now time.Time) (*seat, string) {
	l.Name = r.seatName(l)
	s := cmp.Or(r.firstSeat((*seat).vacant), &seat{Index: r.lowestFreeIndex()})
	if own := r.byName[l.Name]; own != nil && own.vacant() {
		s = own
	} else if index := r.formerIndex(l.Name, address); index >= 0 && r.seatAt(index) == nil {
		s = &seat{Index: index}
	}
	if other := r.byName[l.Name]; spec.IsHostname(l.Name) && (other == nil || other == s) {
		return s, l.Name
	}
	who, no := r.named(&waiter{Request: Request{Source: address, Address: address, Hostname: "member-" + l.ID}}, s, now)
	if no != nil {
		return nil, ""
	}
	if l.Name != "" {
		r.emitOnce(now, "renamed", who.Name, "member %s calls itself %s, which is another seat's name, so muster calls it %s", l.ID, l.Name, who.Name)
	}
	return s, who.Name
}

// formerIndex returns the index that a member's name or its check-in says that it had, or -1.
func (r *Roster) formerIndex(seatName string, address netip.Addr) int {
	// The name goes first: an instance that rejoined in another seat has that seat's name, and its first index.
	if !r.spec.MemberName.UsesHostname() && seatName != "" {
		for index := range r.spec.Traits().MaxSize {
			if name, err := r.spec.MemberName.For(index, ""); err == nil && name == seatName {
				return index
			}
		}
	}
	if q := r.search.checkIns[address]; q.Seat != nil {
		return q.Seat.Index
	}
	return -1
}
