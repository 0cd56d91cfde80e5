package roster

// The tally is the only place that counts a quorum. Health, leases, removals, reset and restore all read it.
// It has every member on the cluster's own list, seated or not, since a voter that muster never heard of votes all the same.
//
// Each `case` in this file is a condition of the gate: `make mutants` takes it out, and the simulation must notice.

// entry is one member: what the cluster says of it, what muster saw, and what may yet become of it.
type entry struct {
	id, name string
	seat     *seat // nil for a member that has none
	voter    bool
	// serving is set if it passed the latest probe, which for a learner is to answer.
	serving bool
	// mayStop is set if it has a lease or was told to leave, and so may go down at any moment.
	mayStop bool
	// mayBeRemoved is set if its removal was called and may yet be applied. A retirement is no order yet: its removal passes the gate first.
	mayBeRemoved bool
	// promotable is set for a learner that may become a voter with no further word from muster.
	promotable bool
}

// tally is the membership as of the latest list. Without quorum that is the last one that muster could read.
type tally []entry

func (r *Roster) tally() tally {
	t := make(tally, 0, len(r.seats)+len(r.observed.seatless))
	for _, s := range r.seats {
		if m := s.Member; m != nil {
			t = append(t, entry{
				id: m.MemberID, name: s.Name, seat: s, voter: m.Role != Learner,
				serving:      s.up() && !m.Awaited, // one that is not listed has yet to reach the leader
				mayStop:      s.Lease != nil || m.ToldToStop,
				mayBeRemoved: r.mayYetApply(m, Remove),
				promotable:   r.promotesItself() || r.mayYetApply(m, Promote),
			})
		}
	}
	for _, l := range r.observed.seatless {
		t = append(t, entry{id: l.ID, name: "member " + l.ID, voter: !l.Learner, serving: r.votes(l), promotable: r.promotesItself()})
	}
	return t
}

func (e entry) reliable() bool { return e.serving && !e.mayStop }

// weight is what the member adds to the margin, if everything that is undecided about it turns out for the worse.
func (e entry) weight() int {
	switch {
	case !e.voter && e.promotable && !e.reliable():
		return -1 // it would enlarge the majority, and not help to reach it
	case !e.voter:
		return 0
	case !e.serving:
		return -1
	case e.mayStop:
		return -1 // an order that was given counts as obeyed
	case e.mayBeRemoved:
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

func (e entry) answers() bool { return e.serving || (e.seat != nil && e.seat.answers()) }

// groupHasQuorum stands in for a quorum where there is none: as many members are healthy as founded the group.
func (r *Roster) groupHasQuorum() bool {
	return r.founded() && r.countServing() >= min(r.head.Formation.Founders, r.spec.Size)
}
