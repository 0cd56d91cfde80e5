package roster

// A rebuild has one member set its data aside. From there it is any member that has lost its data: it is removed, and added again.

import (
	"cmp"
	"regexp"
	"time"
)

// damagePattern finds, in what a daemon said as it failed, the signs of a damaged log or database.
var damagePattern = regexp.MustCompile(`(?i)\bwal|\bcrc|checksum|corrupt|bolt|invalid database|snapshot file|raft log`)

// BeginRebuild needs a cluster that has quorum without the member, since that is where its data comes from.
func (r *Roster) BeginRebuild(word string, mark Mark, now time.Time) *Refusal {
	s, no := r.find(word)
	if no == nil && r.isRunning(Rebuilding) && s.Order != nil {
		return nil
	}
	if no := cmp.Or(no, r.mayBegin()); no != nil {
		return no
	}
	switch {
	case !s.hasVoter():
		return refuse(Unsafe, "%s is not a voter, so there is nothing to rebuild", s.Name)
	case !s.Member.Started:
		return refuse(Unsafe, "%s has never started, so it has no data to set aside", s.Name)
	case r.updateObstacle(s.Member, nil) != "":
		return refuse(Unsafe, "%s cannot be rebuilt in place, so replace its machine: %s", s.Name, r.updateObstacle(s.Member, nil))
	case !r.fresh(mark, now):
		return needProbe()
	case !r.quorate():
		return refuse(NoQuorum, "a member is rebuilt from the others, and %s", r.noQuorumReason())
	case r.tally().voters() < minLeaseVoters:
		return refuse(Unsafe, "a cluster of fewer than %d voters loses quorum without %s; raise size to %[1]d first", minLeaseVoters, s.Name)
	}
	if no := r.mayJoin(s.version()); no != nil {
		return refuse(Unsafe, "%s could not join again: %s", s.Name, no.Reason)
	}
	r.begin(operation{Kind: Rebuilding, Total: 1}, now, "%s is to set its data aside, and join again", s.Name)
	r.giveOrder(s, Rebuild)
	return nil
}

// hasBegunRebuild reports whether the member has asked to join again. Whatever data it has from then on is the new member's.
func (s *seat) hasBegunRebuild() bool {
	return s.Member == nil || s.Member.MemberID != s.Order.MemberID || (s.Newcomer != nil && s.Newcomer.Disk == s.Order.Disk)
}

func (r *Roster) followRebuild(s *seat, now time.Time) {
	if !s.Order.Done {
		r.takeResult(s, Result{}, now)
	}
	isBack, failure := r.watchComeback(s, time.Duration(r.spec.JoinTimeout), now)
	switch cause := cmp.Or(s.Order.Failure, failure); {
	case isBack && s.Member.MemberID != s.Order.MemberID:
		r.passTurn(s, now)
	case isBack && cause == "":
		r.endSoon(Failed, "%s serves on as the same member, so it has not set its data aside", s.Name)
		r.endTurn(s, now)
	case cause != "":
		r.endSoon(Failed, "%s did not join again: %s", s.Name, cause)
		r.endTurn(s, now)
	default:
		r.await("%s has set its data aside, and is joining again%s", s.Name, r.underWay())
	}
}

func (r *Roster) endRebuild(now time.Time) {
	if len(r.head.Operation.Through) == 0 {
		r.end(Cancelled, now, "the member has left its seat meanwhile")
		return
	}
	r.end(Done, now, "the member has the cluster's data again; its old data is still in its data_dir")
}
