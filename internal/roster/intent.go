package roster

// The life of a membership call: it is stored as the intent, it is made, and the next member list shows what became of it.
// The call's own answer is not enough, since it may be lost, and since a call that timed out may still be applied.

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

const (
	// pendingLife is for how long a call of unknown outcome is expected to be applied after all, in time watched with quorum.
	// etcd cannot cancel a proposal, nor say that one is lost. With a leader it commits within seconds, or never.
	pendingLife = time.Minute
	// maxUnsettled bounds the adds of unknown outcome that are remembered.
	maxUnsettled = 16
	// noSeat is the index in an intent that is about a member with no seat.
	noSeat = -1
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

// intent is an action that is on disk, so that the next leader knows of it if this one dies during the call.
type intent struct {
	Action
	Index int    `json:"index"`
	Name  string `json:"name"`
}

// Outcome is how a call ended. The zero value is success.
type Outcome struct {
	Error string
	// Refused is set only where the cluster said no, so that the change can never be applied.
	Refused bool
}

func (r *Roster) intend(action Action, index int, name string) *Action {
	for _, s := range r.seats {
		canTakeCall := s.serving() && s.Member.MemberID != action.MemberID
		if canTakeCall && (!action.Via.IsValid() || r.leads(s)) {
			action.Via = s.Member.Address
		}
	}
	r.head.Intent = &intent{action, index, name}
	r.dirty[headKey] = true
	return &action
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

// mayYetApply reports whether such a call on the member is under way, or timed out and may still be applied.
func (r *Roster) mayYetApply(m *member, kind ActionKind) bool {
	in := r.head.Intent
	underWay := in != nil && in.Kind == kind && in.MemberID == m.MemberID
	return underWay || m.Pending == kind
}

// settle ends the intent, whatever became of it, and returns the entries of the list that still have no seat.
// A change that did not happen is decided afresh, on what is true now.
func (r *Roster) settle(unclaimed []Listed, now time.Time) []Listed {
	in := r.head.Intent
	if in == nil {
		return unclaimed
	}
	r.head.Intent = nil
	r.dirty[headKey] = true
	if in.Kind != Add {
		r.notePending(in)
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

// notePending takes a removal or a promotion, if the list does not show it as done. The call is not replayed, which could
// cost a member that has revived its seat. decide chooses afresh, and only what is safe whichever way the call turns out.
func (r *Roster) notePending(in *intent) {
	s := r.seatOf(in.MemberID)
	if s == nil || (in.Kind == Promote && s.hasVoter()) {
		return
	}
	s.watch.pendingFor = 0
	if m := s.Member; m.Pending != Remove && m.Pending != in.Kind {
		r.edit(s, func() { m.Pending = in.Kind })
	}
}

func (r *Roster) agePending(s *seat, elapsed time.Duration) {
	if s.Member.Pending == "" {
		return
	}
	s.watch.pendingFor += elapsed
	if s.watch.pendingFor > pendingLife {
		r.edit(s, func() { s.Member.Pending = "" })
	}
}
