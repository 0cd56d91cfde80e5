package roster

// The tally is the only place that counts members. Health, leases, removals, reset and restore all read it.
// It counts the cluster's own member list and not the seats, since a voter that muster never heard of votes all the same.
//
// Each `case` in this file is a condition of the gate: `make mutants` takes it out, and the simulation must notice.

import (
	"net/netip"
	"slices"
	"time"
)

// entry is one member: what the cluster says of it, what muster saw, and what may yet become of it.
type entry struct {
	id, name string
	seat     *seat // nil for a member that has none
	voter    bool
	// serving is set if it passed the latest probe, which for a learner is to answer.
	serving bool
	// stopping is set if it has a lease or was told to leave, and so may go down at any moment.
	stopping bool
	// leaving is set if its removal was called and may yet be applied. A retirement is no order yet: its removal passes the gate first.
	leaving bool
	// promotable is set for a learner that may become a voter with no further word from muster.
	promotable bool
}

// tally is the membership as of the latest list. Without quorum that is the last one that muster could read.
type tally []entry

func (r *Roster) tally() tally {
	t := make(tally, 0, len(r.seats)+len(r.sight.strangers))
	for _, s := range r.seats {
		if m := s.Member; m != nil {
			t = append(t, entry{
				id: m.MemberID, name: s.Name, seat: s, voter: m.Role != Learner,
				serving:    s.watch.healthy && !m.Awaited, // one that is not listed has yet to reach the leader
				stopping:   s.Lease != nil || m.ToldToLeave,
				leaving:    r.pending(m, Remove),
				promotable: r.gossips() || r.pending(m, Promote),
			})
		}
	}
	for _, l := range r.sight.strangers {
		t = append(t, entry{id: l.ID, name: "member " + l.ID, voter: !l.Learner, serving: r.votes(l), promotable: r.gossips()})
	}
	return t
}

// pending reports whether such a call on the member is under way, or timed out and may still be applied.
func (r *Roster) pending(m *member, kind ActionKind) bool {
	in := r.head.Intent
	return m.Doubt == kind || (in != nil && in.Kind == kind && in.MemberID == m.MemberID)
}

// weight is what the member adds to the margin, if everything that is undecided about it turns out for the worse.
func (e entry) weight() int {
	switch {
	case !e.voter && e.promotable && (!e.serving || e.stopping):
		return -1 // it would enlarge the majority, and not help to reach it
	case !e.voter:
		return 0
	case !e.serving:
		return -1
	case e.stopping:
		return -1 // an order that was given counts as obeyed
	case e.leaving:
		return 0
	default:
		return 1
	}
}

// marginWithout is by how many the voters that can be counted on outnumber the rest, once this member is removed.
// Quorum needs a margin of 1.
func (t tally) marginWithout(id string) (margin int) {
	for _, e := range t {
		if e.id != id {
			margin += e.weight()
		}
	}
	return margin
}

// marginIfDown is the margin while this member has a vote and does not use it.
func (t tally) marginIfDown(id string) int { return t.marginWithout(id) - 1 }

func (t tally) count(match func(entry) bool) (n int) {
	for _, e := range t {
		if match(e) {
			n++
		}
	}
	return n
}

func (t tally) voters() int { return t.count(func(e entry) bool { return e.voter }) }

// isMajority reports whether the voters that match could have quorum.
func (t tally) isMajority(match func(entry) bool) bool {
	return t.count(func(e entry) bool { return e.voter && match(e) }) > t.voters()/2
}

// tolerance is how many more voters can fail today. Leases and pending calls are not held against it.
func (t tally) tolerance() int {
	return max(0, t.count(func(e entry) bool { return e.voter && e.serving })-(t.voters()/2+1))
}

// absent names the voters that do not answer.
func (t tally) absent() (names []string) {
	for _, e := range t {
		if e.voter && !e.answers() {
			names = append(names, e.name)
		}
	}
	return names
}

func (e entry) answers() bool { return e.serving || (e.seat != nil && e.seat.watch.answers) }

// groupHasQuorum stands in for a quorum where there is none: as many members are healthy as founded the group.
func (r *Roster) groupHasQuorum() bool {
	return r.founded() && r.countServing() >= min(r.head.Formation.Founders, r.spec.Size)
}

// account is the membership as one member gave it, after a linearizable read.
type account struct {
	address netip.Addr
	Probe
}

func (a account) lists(id string) bool {
	return slices.ContainsFunc(a.Members, func(l Listed) bool { return l.ID == id })
}

// excludes reports whether b votes, by its own account, in a cluster of which a says that it is no member.
func (a account) excludes(b account) bool {
	return !a.lists(b.MemberID) && slices.ContainsFunc(b.Members, func(l Listed) bool { return l.ID == b.MemberID && !l.Learner })
}

// split is evidence that two clusters may be running under one identity, as after --force-new-cluster.
// While it lasts muster believes neither, and so stops, removes and adds nobody.
type split struct {
	sides [2][]string
	// proven is clear while the second side is only suspected: it has not been silent for long enough to be taken for gone.
	proven bool
}

// findSplit returns nil if the witness's account can be taken as the truth.
func (r *Roster) findSplit(witness account, accounts []account, now time.Time) *split {
	rival := slices.IndexFunc(accounts, func(a account) bool { return witness.excludes(a) || a.excludes(witness) })
	dropped := r.droppedMajority(witness)
	// One whose address another member has taken is not running there, whatever its instance says.
	mayRun := func(s *seat) bool {
		return r.mayRun(s, now) && !witness.lists(r.sight.probes[s.Member.Address].MemberID)
	}
	switch {
	case rival >= 0:
		return r.splitBetween(witness, accounts)
	case slices.ContainsFunc(dropped, mayRun):
		return r.splitFrom(accounts, dropped, now)
	default:
		return nil
	}
}

// droppedMajority returns the members that the account leaves out, if they could have quorum by themselves and muster did not remove them.
// Raft removes one member at a time, with a majority's consent. A list that drops most at once may have been forced,
// and those that it drops may be running on, out of muster's reach.
func (r *Roster) droppedMajority(witness account) (dropped []*seat) {
	voters, explained := 0, true
	for _, e := range r.tally() {
		// A founder has no ID before its first list. A learner that is dropped may have been promoted since the last.
		gone := e.seat != nil && e.id != "" && !witness.lists(e.id)
		if gone {
			dropped, explained = append(dropped, e.seat), explained && r.pending(e.seat.Member, Remove)
		}
		if gone || e.voter {
			voters++
		}
	}
	if explained || len(dropped) <= voters/2 {
		return nil
	}
	return dropped
}

// mayRun is false only for a member that neither answers nor has checked in of late.
func (r *Roster) mayRun(s *seat, now time.Time) bool {
	return r.answers(s.Member) || r.heardLately(s, now)
}

// heardLately reports whether the member's instance may have checked in within checkinLife, with its data.
func (r *Roster) heardLately(s *seat, now time.Time) bool {
	m := s.Member
	w := r.waiters.byAddress[m.Address]
	// Only a guard that finds no data asks to start.
	emptied := r.raft() && w != nil && w.Start && w.Disk == m.Disk && now.Before(w.until)
	return !emptied && r.recent(s.watch.contact, now)
}

// signs are what muster knows of the daemons that a reset, a restore or a delete would give up.
type signs struct {
	// answering are reached by muster's probes.
	answering []string
	// calling are out of reach, and have checked in since the command was given.
	calling []string
	// fading are out of reach, and have not been silent for long enough to be taken for gone.
	fading []string
}

// addUnreached takes an instance for calling if it has checked in after the command was given.
func (s *signs) addUnreached(name string, c contact, command Mark) {
	if c.mark > command {
		s.calling = append(s.calling, name)
	} else {
		s.fading = append(s.fading, name)
	}
}

func (s *signs) outOfReach() bool { return len(s.calling)+len(s.fading) > 0 }

// addMembers covers the members that have a seat.
func (r *Roster) addMembers(found *signs, since Mark, now time.Time) {
	for _, s := range r.seats {
		switch {
		case s.Member != nil && s.watch.alive():
			found.answering = append(found.answering, s.Name)
		case s.Member != nil && r.heardLately(s, now):
			found.addUnreached(s.Name, s.watch.contact, since)
		}
	}
}

// addCallers covers this formation's instances that have data, and no seat where they are.
func (r *Roster) addCallers(found *signs, since Mark, now time.Time) {
	for _, address := range r.callers.addresses() {
		switch c := r.callers[address]; {
		case c.hasData && r.recent(c.contact, now):
			r.addInstance(found, address, c.contact, since)
		}
	}
}

// addStrays covers the instances of formations that the store does not know.
func (r *Roster) addStrays(found *signs, since Mark, now time.Time) {
	for _, address := range r.search.addresses() {
		switch l := r.search.leads[address]; {
		case l.Started && r.recent(l.heard, now):
			r.addInstance(found, address, l.heard, since)
		}
	}
	for _, address := range r.unknownTokens.addresses() {
		switch {
		case r.awaitsUnknownTokens():
			found.addUnreached("the instance at "+address.String()+", whose boot token is not known", r.unknownTokens.senders[address].contact, since)
		}
	}
	switch {
	case r.strays.unprobed != nil && r.recent(*r.strays.unprobed, now):
		found.addUnreached(r.unprobedName(), *r.strays.unprobed, since)
	case r.head.Hold != nil && r.recent(contact{}, now):
		// The hold is stored, and the addresses to probe are not.
		found.addUnreached("the instances that founding is held for", contact{}, since)
	}
}

func (r *Roster) addInstance(found *signs, address netip.Addr, c contact, since Mark) {
	name := "the instance at " + address.String()
	if probe, probed := r.sight.probes[address]; probe.MemberID != "" {
		found.answering = append(found.answering, name)
	} else if probed {
		found.addUnreached(name, c, since)
	} else {
		found.fading = append(found.fading, name) // the next look tries it
	}
}
