package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// stalestRound is the oldest round that a call may rest on.
const stalestRound = 15 * time.Second

// stepLag is by how much muster's count of time may differ from a view's: it reads its clock a moment after the probes.
const stepLag = 100 * time.Millisecond

// remember keeps what a round could have told the process. muster is judged by that, and not by a fault that came after.
func (e *etcd) remember(p *process, probes map[netip.Addr]roster.Probe) {
	v, r := &p.view, e.current()
	// After a split muster is judged by the side that it sees. If it sees both, it has seen no quorum.
	var seen []*raft
	for _, m := range e.machines {
		if m.running && probes[m.address].Serves && r != nil && m.data.raft.token == r.token && !slices.Contains(seen, m.data.raft) {
			seen, r = append(seen, m.data.raft), m.data.raft
		}
	}
	elapsed, hadQuorum := e.now.Sub(v.at), v.quorum
	v.at, v.harms, v.raft, v.quorum = e.now, e.harms, r, false
	v.learners, v.listed, v.healthy = v.learners[:0], v.listed[:0], v.healthy[:0]
	if v.formation = e.ledger.head.Formation.Number; r == nil {
		return
	}
	v.members = append(v.members[:0], r.members...)
	for _, member := range r.members {
		if v.listed = append(v.listed, member.id); member.learner {
			v.learners = append(v.learners, member.id)
		}
		if probe := probes[member.address]; member.host != nil && probe.MemberID == member.id && (probe.Serves || member.learner) {
			v.healthy = append(v.healthy, member.id)
		}
	}
	v.quorum = len(seen) == 1
	for _, member := range r.members {
		switch {
		case v.quorum && slices.Contains(v.healthy, member.id):
			delete(v.down, member.id)
		case v.quorum && hadQuorum:
			v.down[member.id] += elapsed
		}
	}
}

// margin is by how many the healthy voters outnumber the others without one member, if every pending call turns out for the worse.
// A removal by hand after the round is a fault that muster could not see, so that member still counts.
func (e *etcd) margin(v *view, without string) (margin int) {
	unseen := slices.DeleteFunc(slices.Clone(v.members), func(member *peer) bool { return !member.removedByHand })
	for _, member := range slices.Concat(v.raft.members, unseen) {
		pending := func(kind roster.ActionKind) bool {
			return slices.ContainsFunc(e.pending, func(call pendingCall) bool { return call.Kind == kind && call.MemberID == member.id })
		}
		switch healthy := slices.Contains(v.healthy, member.id); {
		case member.id == without:
		case !slices.Contains(v.listed, member.id) && e.ledger.seatOf(member.id) == nil: // a former member that came back after the round
		case healthy && !member.learner && !pending(roster.Remove):
			margin++
		case !healthy && (!member.learner || pending(roster.Promote)):
			margin--
		}
	}
	return margin
}

func (e *etcd) checkCall(p *process, action roster.Action) {
	v := &p.view
	if p.copy != nil {
		e.fail("a copy of the service makes the call %v", action)
	}
	if v.formation != e.ledger.head.Formation.Number {
		return // a reset has come between the decision and the call
	}
	if action.Kind != roster.MoveLeader && action != p.intent {
		e.fail("rule 2: %s makes the call %v with no intent on disk", p.name, action)
	}
	if !v.quorum {
		e.fail("rule 5: %v is called on a cluster that was not seen with quorum", action)
		return
	}
	target, healthy := v.raft.find(action.MemberID), slices.Contains(v.healthy, action.MemberID)
	switch kind := action.Kind; {
	case e.now.Sub(v.at) > stalestRound:
		e.fail("rule 5: %v is called on a round that is %s old", action, e.now.Sub(v.at))
	case kind == roster.Add && len(v.learners) > 0:
		e.fail("rule 3: %v is called while another member is joining", action)
	case kind == roster.Promote && !healthy:
		e.fail("rule 4: %v is called on a learner that did not answer", action)
	case kind == roster.Promote && target != nil && target.learner && len(v.listed)-len(v.learners) > 1 && e.margin(v, target.id) <= 1:
		e.fail("rule 4: %v may leave quorum to depend on the learner", action)
	case kind == roster.Remove && target != nil:
		if healthy && !target.learner && e.margin(v, target.id) <= 0 {
			e.fail("rule 5: %v may leave no healthy majority", action)
		}
		e.checkRemoval(p, target, healthy)
	}
}

func (e *etcd) checkRemoval(p *process, target *peer, healthy bool) {
	s, m := e.ledger.seatOf(target.id), e.machineAt(target.address)
	switch {
	case s == nil && e.ledger.members[target.id] && p == p.leader:
		e.fail("rule 6: member %s is being removed, and the store merely does not know it", target.id)
	case s == nil: // it was added late, it is a former member, or a later leader has seen to it
	case e.ledger.excused[s.Member.key()]:
	case slices.Contains(p.view.learners, target.id) && e.now.Sub(s.Member.Seated) >= joinTimeout:
	case healthy:
		e.fail("rule 6: %s is healthy, and is being removed", s.Name)
	case p.view.down[target.id] >= replaceAfter-stepLag:
	case s.Newcomer != nil && s.Newcomer.Address == target.address && (m == nil || !e.needs(m)):
	case p != p.leader: // the newcomer may be gone from the store by now
	default:
		e.fail("rule 6: %s is being removed after %s down with quorum", s.Name, p.view.down[target.id])
	}
}

func (e *etcd) spares(p *process, address netip.Addr, lease roster.LeaseRequest) bool {
	v := &p.view
	if !v.quorum {
		return false
	}
	target := v.raft.at(address)
	if target == nil {
		return true // it is no member
	}
	voters := v.raft.count(isVoter)
	switch {
	case target.learner:
		return false
	case v.raft.count(func(other *peer) bool {
		return other != target && (other.learner || !slices.Contains(v.healthy, other.id))
	}) > 0:
		return false
	case lease.Reason == roster.Replace && v.raft.lacksLearners() && len(v.healthy) == voters:
		return false
	case lease.Reason == roster.Reboot && lease.AllowQuorumLoss && voters < 3:
		return true
	}
	// It stays a voter while it is down, so it counts against the margin.
	return e.margin(v, target.id)-1 > 0
}

func (e *etcd) checkDeparture(p *process, member *storedInstance) {
	r, m := e.current(), e.machineAt(member.Address)
	if r == nil || r.find(member.MemberID) == nil || m == nil || m.disk != member.Disk {
		return
	}
	last := p.view.checkIns[sender{m.disk, m.address}]
	switch heard := !last.refused && e.now.Sub(last.at) < checkInEvery; {
	case !e.forked:
		e.fail("rule 6: %s loses its seat, and the cluster still lists it", member.ID)
	case e.ledger.dropsMajority && heard && m.running && m.data.memberID == member.MemberID:
		e.fail("rule 6: muster follows a forced cluster, and %s of the majority runs and checks in", member.ID)
	}
}
