package roster

// Which change a Raft cluster gets next. This file has the reasons for a change; the gate says whether it is safe.

import (
	"fmt"
	"slices"
	"time"
)

// decide picks at most one change. It runs only on a fresh list from a cluster with quorum, with no intent open.
// What was begun is finished before anything new begins, and members go before others come.
func (r raft) decide(now time.Time) *Action {
	r.blocker = ""
	action := r.removeFormer()
	if action == nil {
		action = r.finishJoin()
	}
	if action == nil {
		action = r.shrink(now)
	}
	if action == nil {
		action = r.grow(now)
	}
	if action == nil {
		action = r.spareLeasedLeader()
	}
	if action == nil {
		r.failure = ""
	}
	return action
}

// finishJoin promotes the learner, or gives it up.
func (r raft) finishJoin() *Action {
	for _, l := range r.observed.seatless {
		// Nobody was told to start as this learner, and it would block every later add.
		if l.Learner && r.isUnsettled(l) && r.mayRemove(l.ID) == nil {
			return r.intend(Action{Kind: Remove, MemberID: l.ID}, noSeat, "a learner that was added late")
		}
	}
	s := r.learner()
	if s == nil {
		return nil
	}
	stalled := s.watch.learning >= time.Duration(r.spec.JoinTimeout)
	if s.answers() && (stalled || r.dead(s)) {
		r.failedJoin = failedJoin{s.Name, r.joinCause(s), r.observed.ended}
	}
	if s.Member.Retiring || r.replaceable(s) || stalled {
		return r.removeIfSafe(s)
	}
	action, no := r.promote(s)
	if no == nil || !s.up() {
		return action
	}
	// Removing a dead voter gives back the margin that the promotion waits for.
	r.blocker = no.Reason
	if dead := r.firstMember(r.replaceable); dead != nil {
		return r.removeIfSafe(dead)
	}
	return nil
}

func (r *Roster) learner() *seat {
	return r.firstSeat(func(s *seat) bool { return s.state() == joining })
}

// shrink removes retiring members, and dead ones while seats outnumber size.
func (r raft) shrink(now time.Time) *Action {
	if s := r.learner(); s != nil && !s.Member.Started {
		// It starts from the peer list that it was given, which any change would make wrong.
		r.blocker = fmt.Sprintf("members join one at a time, and %s has been added but has not started", s.Name)
		return nil
	}
	for _, s := range slices.Backward(r.seats) {
		if s.Member == nil {
			continue
		}
		r.keepLastVoter(s, now)
		if s.Member.Retiring || r.isSurplus(s) {
			if action := r.removeIfSafe(s); action != nil {
				return action
			}
		}
	}
	return nil
}

// isSurplus reports whether the seat's member is dead, and nobody is to follow it.
func (r *Roster) isSurplus(s *seat) bool {
	spokenFor := s.Newcomer != nil || s.Lease != nil
	return len(r.seats) > r.spec.Size && !spokenFor && r.dead(s)
}

// grow serves the first newcomer in the queue. It always removes before it adds: etcd adds nothing while a voter is down.
func (r raft) grow(now time.Time) *Action {
	next, w := r.nextToJoin(now)
	// Nobody is removed for a newcomer whose version may not join, or on probes from before it asked.
	if next == nil || !r.fresh(w.Mark, now) || r.mayJoin(w.Version) != nil {
		return nil
	}
	// A joiner's peer list must match the cluster's exactly, so a second add would spoil the first one's answer.
	if s := r.learner(); s != nil {
		r.blocker = fmt.Sprintf("members join one at a time, and %s is joining", s.Name)
		return nil
	}
	for _, s := range slices.Concat([]*seat{next}, r.seats) {
		if s.Member != nil && r.replaceable(s) {
			return r.removeIfSafe(s)
		}
	}
	r.blocker = r.whyUnfit()
	switch {
	case r.blocker != "":
		return nil
	case next.Member != nil:
		// It is healthy, so it has a replace lease: reviewNewcomers has unseated the successor of any other.
		return r.removeIfSafe(next)
	case len(r.observed.members) >= r.spec.MaxSize:
		r.unseat(next, expired, "the cluster has max_size members", now)
		return nil
	default:
		return r.add(next, now)
	}
}

// nextToJoin returns the seated newcomer that has waited longest on /start. One that has stopped asking would not hear its answer.
func (r *Roster) nextToJoin(now time.Time) (next *seat, first *waiter) {
	for _, s := range r.seats {
		if s.Newcomer == nil {
			continue
		}
		w := r.waiters.at(s.Newcomer.Address, now)
		if w == nil || !w.queued {
			continue
		}
		if first == nil || w.since.Before(first.since) {
			next, first = s, w
		}
	}
	return next, first
}

// replaceable reports whether the member may be removed to make way for a newcomer. One that is up never is.
func (r *Roster) replaceable(s *seat) bool {
	if r.dead(s) {
		return true
	}
	// There is no point in waiting for a machine that was given up, or whose address a machine without its data has.
	wontReturn := s.awaitsReplacement() || s.hasSuccessorAtAddress()
	return wontReturn && s.watch.health != unknown && !s.answers()
}

// whyUnfit says why the cluster is not fit to take a learner or spare a member, or returns "".
func (r *Roster) whyUnfit() string {
	if s := r.firstMember(func(s *seat) bool { return !s.up() }); s != nil {
		return r.downReason(s)
	}
	if len(r.observed.seatless) > 0 {
		return r.seatlessReason(r.observed.seatless[0])
	}
	return ""
}

// removeIfSafe is the only way in which muster takes a seated member off a cluster's list.
func (r raft) removeIfSafe(s *seat) *Action {
	if s.Member.Awaited {
		// It is on no list. Should it join after all, removeFormer sees to it.
		r.release(s, r.uptime.last)
		return nil
	}
	if no := r.mayRemove(s.Member.MemberID); no != nil {
		r.blocker = no.Reason
		return nil
	}
	return r.remove(s)
}
