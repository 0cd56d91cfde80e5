package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// mostLate is how long after a call that timed out its change may still be applied.
const mostLate = 30 * time.Second

var timedOut = roster.Outcome{Error: "timed out"}

// pendingCall is a call that was proposed, and is neither applied nor lost yet.
type pendingCall struct {
	roster.Action
	raft         *raft
	by           *process
	due, expires time.Time
	harms        int // as of the round that it was decided on
}

func (e *etcd) call(p *process, action roster.Action) roster.Outcome {
	e.electAll()
	e.checkCall(p, action)
	via, _ := e.dial(action.Via)
	if via == nil {
		return timedOut
	}
	r := via.data.raft
	self := r.find(via.data.memberID)
	if self == nil {
		return timedOut
	}
	if refusal := e.guard(r, self, action); refusal != "" {
		e.reach(refusedCall)
		return roster.Outcome{Refused: true, Error: refusal}
	}
	call := pendingCall{Action: action, raft: r, by: p, expires: e.now.Add(mostLate), harms: p.view.harms}
	switch {
	case e.mishap(40, lostCall):
		return timedOut
	case !r.follows(self) || e.mishap(200, delayedCall):
		if action.Kind != roster.MoveLeader {
			call.due = e.now.Add(time.Duration(e.dice.Int64N(int64(pick(e.world, mostLate/10, mostLate)))))
			e.pending, e.deposing = append(e.pending, call), e.chance(10)
		}
		return timedOut
	}
	if refusal := e.apply(call); refusal != "" {
		e.reach(refusedCall)
		return roster.Outcome{Refused: true, Error: refusal}
	}
	if e.mishap(40, lostOutcome) {
		return timedOut
	}
	return roster.Outcome{}
}

// guard is what the member that takes a call checks before it proposes the change. It takes a silent host for a live one.
func (e *etcd) guard(r *raft, self *peer, action roster.Action) string {
	connected := func(p *peer) bool {
		m := cmp.Or(p.host, e.machineAt(p.address))
		return !p.learner && m != nil && (m.silent || (p.host != nil && self.host != nil && m.cut == self.host.cut))
	}
	voters, target := r.count(isVoter), r.find(action.MemberID)
	switch kind := action.Kind; {
	case kind == roster.Add && (r.count(connected) < voters || e.mishap(100, settling)):
		return "unhealthy cluster"
	case kind == roster.Remove && target != nil && connected(target) && r.count(connected)-1 <= (voters-1)/2:
		return "unhealthy cluster"
	case kind == roster.Promote && target != nil && (!target.started || (target.host != nil && target.host.lagging)):
		// A learner that caught up and then died passes this.
		return "can only promote a learner member which is in sync with leader"
	case kind == roster.MoveLeader && self != r.leader:
		return "not leader"
	case kind == roster.MoveLeader && (target == nil || target.learner || !r.follows(target)):
		return "bad leader transferee"
	}
	return ""
}

// apply is what every member does with a change once it is committed. It returns the refusal, if any.
func (e *etcd) apply(call pendingCall) string {
	r := call.raft
	target := r.find(call.MemberID)
	switch kind := call.Kind; {
	case kind == roster.Add && r.at(addressOf(call.PeerURL)) != nil:
		return "Peer URLs already exists"
	case kind == roster.Add && r.count(isVoter) < len(r.members):
		return "too many learner members in cluster"
	case kind == roster.Add:
		if e.reach(add); r.lacksLearners() && call.harms == e.harms {
			e.fail("rule 4: %v adds a voter, since the cluster has no learners", call.Action)
		}
		r.members = append(r.members, &peer{id: e.makeName("m"), address: addressOf(call.PeerURL), urls: []string{call.PeerURL}, learner: true})
	case target == nil:
		return "member not found"
	case kind == roster.Promote && !target.learner:
		return "can only promote a learner member"
	case kind == roster.Promote:
		e.reach(promotion)
		if !r.follows(target) && r.count(isVoter) == 1 {
			e.harms++ // a stated limit: the second voter is needed for quorum, and nothing shows that it is cut off
		}
		target.learner = false
	case kind == roster.Remove:
		e.reach(removal)
		r.remove(target)
	default:
		e.reach(leaderMove)
		r.leader = target
	}
	if r.count(isVoter) == 0 {
		e.fail("rule 5: %v removed the last voter", call.Action)
	}
	if e.electAll(); r.leader == nil && call.harms == e.harms {
		e.fail("rule 5: %v cost quorum, with no fault since the round that it was decided on", call.Action)
	}
	return ""
}

func (e *etcd) applyLate() {
	e.pending = slices.DeleteFunc(e.pending, func(call pendingCall) bool {
		if e.now.After(call.expires) {
			return true
		}
		if e.now.Before(call.due) || call.raft.leader == nil {
			return false
		}
		e.note("the call %v arrives", call.Action)
		if e.apply(call) == "" {
			if e.reach(lateApply); call.by != e.leader {
				e.reach(deposedCall)
			}
		}
		return true
	})
}
