package roster

// The words for a cluster that has no quorum. A command that destroys data is named only once waiting has been tried.

import (
	"fmt"
	"slices"
	"time"
)

func (r *Roster) gatheringReason(now time.Time) string {
	switch _, no := r.foundingObstacle(now); {
	case no == nil:
		return "the founders have arrived, and are fixed when one of them asks again"
	case r.Restoring() != nil:
		return fmt.Sprintf("to restore snapshot %s: %s", r.Restoring().Snapshot, no.Reason)
	default:
		return no.Reason
	}
}

func (r *Roster) stillForming() string { return "the cluster is still forming: " + r.formingProgress() }

// formingIsOverdue reports whether the founders have had as long to start as any member gets.
func (r *Roster) formingIsOverdue() bool {
	return r.withoutQuorumFor() >= time.Duration(r.spec.JoinTimeout)
}

func (r *Roster) formingProgress() string {
	if r.Restoring() != nil && r.founded() {
		return r.restoreProgress()
	}
	t := r.tally()
	absent, members := t.absent(), t.voters()
	text := fmt.Sprintf("%d of %d members are running%s", members-len(absent), members, r.observed.complaint)
	switch {
	case len(absent) == 0:
		return text + ", and have yet to elect a leader; check that they reach each other, and that muster reaches their client port"
	case !r.formingIsOverdue():
		return fmt.Sprintf("%s (waiting for: %s)", text, some(absent))
	case r.promotesItself():
		return fmt.Sprintf("%s (missing: %s); it takes every founder to elect the first leader, so if one is gone for good, run `muster reset %s`", text, some(absent), r.spec.Name)
	default:
		return fmt.Sprintf("%s (missing: %s); if most founders are gone for good, run `muster reset %s`", text, some(absent), r.spec.Name)
	}
}

func (r *Roster) noQuorumReason() string {
	switch {
	case !r.formed():
		return r.stillForming()
	case r.observed.mark == 0:
		return "muster has only just started, and has yet to probe the members"
	case r.electing():
		return "no member passes a linearizable read just now, as during an election"
	case r.observed.verdict == divided:
		return r.observed.split.String() + "; muster changes nothing meanwhile"
	case len(r.tally().absent()) == 0:
		return r.quorumCount() + "; muster changes nothing until one does"
	default:
		return r.quorumCount() + "; muster changes nothing until they are back" + r.lastResort()
	}
}

func (r *Roster) quorumCount() string {
	t := r.tally()
	absent, members := t.absent(), t.voters()
	text := fmt.Sprintf("the cluster has no quorum: %d of %d voters answer%s", members-len(absent), members, r.observed.complaint)
	if len(absent) == 0 {
		return text + ", but none passes a linearizable read"
	}
	return fmt.Sprintf("%s (missing: %s)", text, some(absent))
}

// lastResort is empty until most voters have been gone for longer than a reboot: they neither answer nor check in with data,
// or they check in from other addresses, or with a daemon that fails on its data.
func (r *Roster) lastResort() string {
	isThere := func(s *seat) bool { return s.alive() || r.heardLately(s, r.uptime.last) }
	mayRun := func(e entry) bool { return e.seat != nil && isThere(e.seat) && !e.seat.cannotServe() }
	if r.withoutQuorumFor() < time.Duration(r.spec.ReplaceAfter) || r.tally().isMajority(mayRun) {
		return ""
	}
	if r.firstMember(func(s *seat) bool { return isThere(s) && slices.Contains(s.word.orders, Salvage) }) != nil {
		return fmt.Sprintf(", and if they cannot come back as they were, `muster recover %s --dry-run` shows what the survivors can bring back", r.spec.Name)
	}
	return fmt.Sprintf(", and if their data is gone for good, `muster restore` starts from a snapshot, and `muster reset %s --force` from nothing", r.spec.Name)
}

// cannotServe reports whether the member's own check-in shows that waiting will not bring it back.
func (s *seat) cannotServe() bool {
	hasMoved := s.word.from.IsValid() && s.word.from != s.Member.Address
	return hasMoved || damagePattern.MatchString(s.word.problem)
}
