package roster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// joinsByItself is a Raft cluster that takes in any server that gossips with it, and promotes it.
// So the answer to /start is itself the admission, and nothing keeps a removed server that has the gossip key from coming back.
type joinsByItself struct{ *Roster }

// add needs no call. The commit that precedes the newcomer's answer is the intent.
func (r joinsByItself) add(s *seat, now time.Time) *Action {
	who := *s.Newcomer
	who.Seated = now
	r.install(s, r.ids.enrol(member{instance: who, Role: Learner, Awaited: true}))
	r.emit(now, "added", s.Name, "%s (%s) may join as a learner", s.Name, &who)
	return nil
}

func (r joinsByItself) promote(s *seat) (*Action, *Refusal) {
	if s.up() {
		r.blocker = fmt.Sprintf("%s is running, and has yet to be promoted by autopilot", s.Name)
	}
	return nil, nil
}

// remove asks a server that runs to leave, as it would otherwise join again.
func (r joinsByItself) remove(s *seat) *Action {
	action := Action{Kind: Remove, MemberID: s.Member.MemberID}
	if s.watch.presence == answering {
		action.Leaver = s.Member.Address
	}
	return r.intend(action, s.Index, s.Name)
}

// spareLeasedLeader has no call to make. A leader that leaves gives up its leadership by itself.
func (joinsByItself) spareLeasedLeader() *Action { return nil }

// describe gives an instance that is not admitted yet an ID too, so that isFormer knows it should it start on old data.
func (r joinsByItself) describe(facts *Facts, who *instance) {
	facts.Gossip, facts.Node = r.gossip(facts.Peers, who.Address), newNode(facts.Token, who, 0)
	if s := r.seatAt(facts.Index); s != nil && s.isMember(who) {
		facts.Node = Node{NodeID: s.Member.MemberID, NodeName: cmp.Or(s.Member.NodeName, who.Name)}
	}
	if facts.State == New {
		facts.BootstrapExpect = len(facts.Peers)
	}
}

// isFormer reports whether an entry with no seat is a server that muster has on record as gone, or never admitted.
// That muster does not know an ID proves nothing: the store may have come from a backup.
func (r *Roster) isFormer(l Listed) bool {
	token := r.head.Formation.Token
	if !wasIssued(l.ID, token) {
		return false
	}
	return r.formers.byMemberID[l.ID] != nil || l.ID == newNode(token, &instance{Address: l.address()}, 0).NodeID
}

// hasFormerVoter reports whether a former member votes again. The tally counts on it, but it may have been told to stop long ago, and obey at any moment.
func (r *Roster) hasFormerVoter() bool {
	return slices.ContainsFunc(r.observed.seatless, func(l Listed) bool { return r.isFormer(l) && r.votes(l) })
}

// formerAddress returns where a former member that came back is, if it is one and muster may call that address.
func (r *Roster) formerAddress(l Listed) netip.Addr {
	if r.isFormer(l) && r.spec.MayDial(l.address()) {
		return l.address()
	}
	return netip.Addr{}
}

// votes reports whether a member with no seat is a voter that serves. Were a former member always taken for down,
// one of them beside a dead member would keep both from ever being removed.
func (r *Roster) votes(l Listed) bool {
	probe := r.observed.probes[r.formerAddress(l)]
	return !l.Learner && probe.Serves && probe.MemberID == l.ID
}

// removeFormer removes again a former member that came back. Those that do not serve go first, as quorum may rest on the others.
func (r raft) removeFormer() *Action {
	for _, serving := range []bool{false, true} {
		for _, l := range r.observed.seatless {
			if r.isFormer(l) && r.votes(l) == serving && r.mayRemove(l.ID) == nil {
				return r.intend(Action{Kind: Remove, MemberID: l.ID, Leaver: r.formerAddress(l)}, noSeat, "a former member that came back")
			}
		}
	}
	if !slices.ContainsFunc(r.observed.seatless, r.isFormer) {
		return nil
	}
	// None can be spared while a member is dead, and no newcomer may come to have that one removed.
	if s := r.firstSeat(func(s *seat) bool { return s.hasVoter() && r.dead(s) }); s != nil {
		return r.removeIfSafe(s)
	}
	return nil
}

// hasNoVoteToLose reports whether the member is a learner that the cluster would promote by itself, but cannot, because it is not running.
// Each of two such learners counts against the margin, so they would otherwise wait for each other to go.
func (r *Roster) hasNoVoteToLose(id string) bool {
	if !r.promotesItself() {
		return false
	}
	if s := r.seatOf(id); s != nil {
		return s.Member.Awaited || (s.state() == joining && r.dead(s))
	}
	return slices.ContainsFunc(r.observed.seatless, func(l Listed) bool {
		probe, probed := r.observed.probes[r.formerAddress(l)]
		notRunning := probed && !probe.mayBe(id)
		return l.ID == id && l.Learner && notRunning
	})
}

// noteStart keeps the time that an awaited learner took to start from counting against replace_after.
// It can be listed, or answer, a moment before it passes a probe.
func (s *seat) noteStart() {
	if s.Member.Awaited && !s.Member.Started {
		s.watch.downFor = 0
	}
}
