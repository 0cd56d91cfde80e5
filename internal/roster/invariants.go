package roster

import (
	"errors"
	"fmt"
	"slices"
)

// CheckInvariants returns the first thing that must hold between any two calls, and does not. It changes nothing.
func (r *Roster) CheckInvariants() error {
	if r.spec == nil {
		return nil
	}
	switch {
	case r.stage() == gathering && len(r.seats) > 0:
		// The first seats are made in the commit that fixes the token, and endFormation drops them all.
		return errors.New("a cluster that is not founded has seats")
	case r.formed() && r.isHeld():
		// Both ways into formed end the hold, and nothing sets one afterwards. It would stop every repair.
		return errors.New("a cluster that has formed is held")
	case r.isPastToken(r.head.Formation.Token):
		// Tokens are random, and a past one is never adopted. Every member would be told to stop.
		return errors.New("the formation in force is also a past one")
	case r.head.Intent != nil && (!r.hasVoters() || !r.formed()):
		// Only decide makes one, on a list that was read with quorum.
		return errors.New("a membership call is intended where no quorum was ever seen")
	case r.hasVoters() && len(r.Leases()) > 1:
		// mayLease allows one, and no lease ends by a timer.
		return errors.New("two members of a cluster with a quorum may go down at once")
	}
	for at, s := range r.seats {
		if err := r.checkSeat(s, r.seats[:at]); err != nil {
			return fmt.Errorf("seat %d (%s): %w", s.Index, s.Name, err)
		}
	}
	return nil
}

func (r *Roster) checkSeat(s *seat, earlier []*seat) error {
	// Whoever takes a name or an address looks it up first, and edit keeps these maps. Each key leads to one seat, so no two share one.
	for who := range s.instances {
		if r.byAddress[who.Address] != s || r.byName[who.Name] != s {
			return fmt.Errorf("the address or the name of %s is another seat's", who)
		}
	}
	m := s.Member
	isFounder := m != nil && m.Founder && s.Newcomer == nil
	hasSameID := func(other *seat) bool { return other.Member != nil && other.Member.MemberID == m.MemberID }
	switch {
	case len(earlier) > 0 && earlier[len(earlier)-1].Index >= s.Index:
		return errors.New("it is out of order")
	case r.hasVoters() && r.stage() == forming && !isFounder:
		// Each founder was told the whole peer list, from which the daemon derives the cluster's identity. Nobody else gets a seat without quorum.
		return errors.New("it is not a founder's, and the cluster is still forming")
	case !r.hasVoters() && s.Newcomer != nil:
		return errors.New("it has a newcomer, and a group seats its members at once")
	case s.Order != nil && !r.head.Operation.running():
		// An operation ends only between two turns, or takes its orders back. Nothing would release the lease.
		return errors.New("it has an order, and no operation is under way")
	case m == nil:
		return nil
	case r.hasVoters() == (m.Role == Plain):
		// The kind cannot change once there are seats.
		return fmt.Errorf("its member is a %s, which this cluster cannot have", m.Role)
	case m.MemberID != "" && slices.ContainsFunc(earlier, hasSameID):
		// reconcile gives each entry of the list to one seat. The tally would count this member twice.
		return errors.New("its member ID is another seat's")
	case m.Awaited && m.Role != Learner:
		// Only a list makes a voter, and the same list ends the wait. One that is awaited is given up with no check of quorum.
		return errors.New("its member is a voter that the cluster has never listed")
	default:
		return nil
	}
}

// Check returns an error unless the phase and the findings tell the same story.
func (s Status) Check() error {
	switch fault := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Fault }); {
	case s.Phase == Healthy && fault >= 0:
		return fmt.Errorf("it is healthy in spite of a fault: %s", s.Findings[fault])
	case (s.Phase == Degraded || s.Phase == Quorumless) && len(s.Findings) == 0:
		return fmt.Errorf("it is %s, and no finding says why: %s", s.Phase, s.Reason)
	default:
		return nil
	}
}
