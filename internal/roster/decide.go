package roster

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// ActionKind is a call that changes a cluster.
type ActionKind string

// The calls. Add always adds a learner.
const (
	Add        ActionKind = "add"
	Promote    ActionKind = "promote"
	Remove     ActionKind = "remove"
	MoveLeader ActionKind = "move-leader"
)

// Action is a call to make, once the changes that came with it are durable.
type Action struct {
	Kind     ActionKind `json:"kind"`
	MemberID string     `json:"member_id,omitempty"`
	PeerURL  string     `json:"peer_url,omitempty"`
	// Via is the member to call: the leader, where muster reaches it.
	Via netip.Addr `json:"via"`
	// Leaver is the member to remove, where it runs and has to be asked to leave.
	Leaver netip.Addr `json:"leaver,omitzero"`
}

// intent is an action that is on disk, and whose outcome the next membership list will show.
type intent struct {
	Action
	Index int    `json:"index"` // -1 for a member with no seat
	Name  string `json:"name"`
}

// Outcome is how a call ended. The zero value is success.
type Outcome struct {
	Error string
	// Refused is set only where the cluster said no, so that the change can never be applied.
	Refused bool
}

// Finish takes the outcome of the action that Step returned. Success is not believed until a list shows it.
func (r *Roster) Finish(action Action, outcome Outcome, now time.Time) {
	r.failure = ""
	if outcome.Error == "" {
		return
	}
	r.failure = fmt.Sprintf("the outcome of %q is not known: %s", action.Kind, outcome.Error)
	if outcome.Refused {
		r.failure = fmt.Sprintf("the cluster refuses %q for now: %s", action.Kind, outcome.Error)
		if in := r.head.Intent; in != nil && in.Action == action {
			r.head.Intent = nil
			r.dirty[headKey] = true
		}
	}
	r.emitOnce(now, "refused", "", "%s", r.failure)
}

func (r *Roster) changing(s *seat) bool {
	return r.head.Intent != nil && r.head.Intent.Index == s.Index
}

// progress says what the next membership change is waiting for.
func (r *Roster) progress() string {
	switch in := r.head.Intent; {
	case r.failure != "":
		return r.failure
	case in != nil:
		return fmt.Sprintf("a membership change is under way: %s %s", in.Kind, in.Name)
	case r.blocker != "":
		return r.blocker
	default:
		return "it is next to join"
	}
}

// decide picks at most one change. It runs only on a fresh list from a cluster with quorum, with no intent open.
func (r *Roster) decide(now time.Time) *Action {
	r.blocker = ""
	action := r.removeTrespasser()
	if action == nil {
		action = r.mendLearners()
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

// mendLearners finishes the join that is under way, one way or the other.
func (r *Roster) mendLearners() *Action {
	for _, l := range r.sight.strangers {
		if l.Learner && slices.ContainsFunc(r.head.Unsettled, l.has) && r.mayRemove(l.ID) == nil {
			return r.intend(Action{Kind: Remove, MemberID: l.ID}, -1, "a learner that was added late")
		}
	}
	s := r.learner()
	switch {
	case s == nil:
		return nil
	case s.Member.Retiring || r.forfeit(s) || s.watch.learning >= time.Duration(r.spec.JoinTimeout):
		return r.remove(s)
	case r.gossips():
		if s.watch.healthy {
			r.blocker = fmt.Sprintf("%s is running, and has yet to be promoted by autopilot", s.Name)
		}
		return nil
	}
	no := r.mayPromote(s)
	if no == nil {
		return r.intend(Action{Kind: Promote, MemberID: s.Member.MemberID}, s.Index, s.Name)
	}
	if !s.watch.healthy {
		return nil
	}
	// Removing a dead voter gives back the margin that the promotion waits for.
	r.blocker = no.Reason
	if at := slices.IndexFunc(r.seats, func(s *seat) bool { return s.Member != nil && r.forfeit(s) }); at >= 0 {
		return r.remove(r.seats[at])
	}
	return nil
}

func (r *Roster) learner() *seat {
	if at := slices.IndexFunc(r.seats, func(s *seat) bool { return s.Member != nil && s.Member.Role == Learner }); at >= 0 {
		return r.seats[at]
	}
	return nil
}

// shrink removes retiring members, and dead ones while seats outnumber size.
func (r *Roster) shrink(now time.Time) *Action {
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
		if s.Member.Retiring || (len(r.seats) > r.spec.Size && s.Newcomer == nil && s.Lease == nil && r.dead(s)) {
			if action := r.remove(s); action != nil {
				return action
			}
		}
	}
	return nil
}

// grow serves the first newcomer in the queue. It always removes before it adds: etcd adds nothing while a voter is down.
func (r *Roster) grow(now time.Time) *Action {
	next, w := r.nextToJoin(now)
	if next == nil || !r.fresh(w.Mark, now) || r.mayJoin(w.Version) != nil {
		return nil
	}
	if s := r.learner(); s != nil {
		r.blocker = fmt.Sprintf("members join one at a time, and %s is joining", s.Name)
		return nil
	}
	for _, s := range slices.Concat([]*seat{next}, r.seats) {
		if s.Member != nil && r.forfeit(s) {
			return r.remove(s)
		}
	}
	if r.blocker = r.unsoundness(); r.blocker != "" {
		return nil
	}
	switch {
	case next.Member != nil:
		return r.remove(next) // healthy, so it is here only by its replace lease
	case len(r.sight.members) >= r.spec.MaxSize:
		r.unseat(next, expired, "the cluster has max_size members", now)
		return nil
	case r.gossips():
		r.letJoin(next, now)
		return nil
	default:
		return r.intend(Action{Kind: Add, PeerURL: r.spec.PeerURL(next.Newcomer.Address)}, next.Index, next.Newcomer.Name)
	}
}

// nextToJoin returns the seated newcomer that has waited longest to be admitted.
func (r *Roster) nextToJoin(now time.Time) (next *seat, first *waiter) {
	for _, s := range r.seats {
		if s.Newcomer == nil {
			continue
		}
		w := r.waiters.byAddress[s.Newcomer.Address]
		if w != nil && w.queued && now.Before(w.until) && (first == nil || w.since.Before(first.since)) {
			next, first = s, w
		}
	}
	return next, first
}

// forfeit reports whether the member may be removed to make way for a newcomer. A healthy one never is.
func (r *Roster) forfeit(s *seat) bool {
	if r.dead(s) {
		return true
	}
	claimed := s.awaitsReplacement() || (s.Newcomer != nil && s.memberAt(s.Newcomer.Address))
	return claimed && s.watch.probed && !s.watch.answers
}

// unsoundness says why the cluster is not fit to take a learner or spare a member, or returns "".
func (r *Roster) unsoundness() string {
	for _, s := range r.seats {
		if s.Member != nil && !s.watch.healthy {
			return r.downFor(s)
		}
	}
	if len(r.sight.strangers) > 0 {
		return r.strangerReason(r.sight.strangers[0])
	}
	return ""
}

func (r *Roster) remove(s *seat) *Action {
	if s.Member.Awaited {
		r.release(s, r.uptime.last) // should it join after all, it trespasses
		return nil
	}
	if no := r.mayRemove(s.Member.MemberID); no != nil {
		r.blocker = no.Reason
		return nil
	}
	if r.gossips() {
		return r.dismiss(s)
	}
	if s.Member.MemberID != r.sight.leaderID {
		return r.intend(Action{Kind: Remove, MemberID: s.Member.MemberID}, s.Index, s.Name)
	}
	// Removing the leader would stall writes for an election. Moving it changes no membership, so it needs no intent.
	r.blocker = fmt.Sprintf("leadership is being moved away from %s", s.Name)
	var heir *member
	for _, other := range r.seats {
		if m := other.Member; other != s && m != nil && m.Role == Voter && other.watch.healthy && (heir == nil || heir.Retiring) {
			heir = m
		}
	}
	if heir == nil {
		return nil
	}
	return &Action{Kind: MoveLeader, MemberID: heir.MemberID, Via: s.Member.Address}
}

func (r *Roster) intend(action Action, index int, name string) *Action {
	for _, s := range r.seats {
		m := s.Member
		if m != nil && m.Role == Voter && s.watch.healthy && m.MemberID != action.MemberID && (!action.Via.IsValid() || m.MemberID == r.sight.leaderID) {
			action.Via = m.Address
		}
	}
	r.head.Intent = &intent{action, index, name}
	r.dirty[headKey] = true
	return &action
}
