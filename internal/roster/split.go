package roster

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Telling one cluster from two that run under its ID. This is part of the gate: `make mutants` takes out each `case`.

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
		return r.mayRun(s, now) && !witness.lists(r.observed.probes[s.Member.Address].MemberID)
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
			// One that no list has had yet is missing for that reason.
			m := e.seat.Member
			dropped, explained = append(dropped, e.seat), explained && (m.Awaited || r.mayYetApply(m, Remove))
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

// splitBetween sorts the members that serve by whether they agree with the witness.
func (r *Roster) splitBetween(witness account, accounts []account) *split {
	found := &split{proven: true}
	for _, a := range accounts {
		side := 0
		if witness.excludes(a) || a.excludes(witness) {
			side = 1
		}
		found.sides[side] = append(found.sides[side], r.nameAt(a.address))
	}
	// The witness is whoever leads, and a finding must read the same from one round to the next.
	slices.SortFunc(found.sides[:], slices.Compare)
	return found
}

// splitFrom is the split between the members that serve and those that their list has dropped.
func (r *Roster) splitFrom(accounts []account, dropped []*seat, now time.Time) *split {
	found := new(split)
	for _, a := range accounts {
		found.sides[0] = append(found.sides[0], r.nameAt(a.address))
	}
	for _, s := range dropped {
		found.sides[1] = append(found.sides[1], s.Name)
		heardSinceDropped := r.heardLately(s, now) && s.watch.contact.mark > r.observed.agreed+1
		found.proven = found.proven || r.answersProbe(s.Member) || heardSinceDropped
	}
	return found
}

func (r *Roster) nameAt(address netip.Addr) string {
	if s := r.memberSeat(address); s != nil {
		return s.Name
	}
	return "the instance at " + address.String()
}

func (s *split) String() string {
	if s.proven {
		return fmt.Sprintf("the cluster is split: %s on one side and %s on the other have different member lists, and each side may take writes", some(s.sides[0]), some(s.sides[1]))
	}
	return fmt.Sprintf("the cluster may be split: the member list of %s has dropped %s, which could have quorum by themselves", some(s.sides[0]), some(s.sides[1]))
}

func (s *split) mend() string {
	if s.proven {
		return "save what is needed of the side that is not wanted, and power its instances off; muster then follows the other"
	}
	return fmt.Sprintf("nothing: muster follows that list once they have been silent for %s", checkinLife)
}
