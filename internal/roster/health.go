package roster

// How a cluster and its members are shown. What is shown waits out an election. What is done never reads this file, and needs a fresh quorum.

import (
	"fmt"
	"slices"
	"time"
)

// electionGrace outlasts an election at etcd's and Consul's defaults, with the probe that timed out before it.
const electionGrace = 10 * time.Second

// Phase sums up a cluster.
type Phase string

// The phases.
const (
	Gathering  Phase = "gathering"
	Forming    Phase = "forming"
	Healthy    Phase = "healthy"
	Degraded   Phase = "degraded"
	Quorumless Phase = "no-quorum"
)

// MemberState sums up a member.
type MemberState string

// The states of a member.
const (
	MemberHealthy  MemberState = "healthy"
	MemberJoining  MemberState = "joining"
	MemberDown     MemberState = "down"
	MemberNoQuorum MemberState = "no-quorum" // it answers, and passes no linearizable read
	MemberUnknown  MemberState = "unknown"   // it has not been probed
)

// withoutQuorumFor counts from the founding, or from when this leader began, if quorum was never seen since.
func (r *Roster) withoutQuorumFor() time.Duration {
	return max(0, r.observed.ended-r.observed.quorateAt)
}

// electing reports whether quorum was there a moment ago, and enough voters answer to bring it back by themselves.
func (r *Roster) electing() bool {
	o := &r.observed
	if r.quorate() || !o.hadQuorum || o.splitIsConfirmed() {
		return false
	}
	return r.withoutQuorumFor() < electionGrace && r.tally().isMajority(entry.answers)
}

// onlyJustAnswers reports whether the member answers without serving, and has for no longer than a start or an election takes.
func (r *Roster) onlyJustAnswers(s *seat) bool {
	return s.watch.presence == answering && r.observed.ended-s.watch.unservingSince < electionGrace
}

// memberState returns what to show of the seat's member now. electing is the roster's, which is not cheap to ask.
func (r *Roster) memberState(s *seat, electing bool) MemberState {
	switch w := &s.watch; {
	case s.serving():
		return MemberHealthy
	case electing && s.answers() && w.shown != "":
		return w.shown
	case r.isJoining(s):
		return MemberJoining
	case w.health == unknown:
		return MemberUnknown
	case w.health == down && w.presence == answering:
		return MemberNoQuorum
	default:
		return MemberDown
	}
}

func (r *Roster) isJoining(s *seat) bool {
	switch {
	case r.hasVoters() && r.stage() == forming:
		return true
	case r.dead(s):
		return false
	case !s.Member.Started:
		return true
	case s.state() == joining:
		return s.answers()
	default:
		// It learns of its promotion, or of the first leader, a moment after the others.
		return s.watch.shown == MemberJoining && r.onlyJustAnswers(s)
	}
}

func (r *Roster) showState(s *seat, electing bool, now time.Time) {
	if state := r.memberState(s, electing); state != s.watch.shown {
		s.watch.shown, s.watch.shownSince = state, now
	}
}

// show ends a round: it notes who has changed state, and makes events of the findings that have come or gone.
func (r *Roster) show(now time.Time) {
	electing := r.electing()
	for _, s := range r.seats {
		if s.Member != nil {
			r.showState(s, electing, now)
		}
	}
	if !r.formed() || len(r.memberPeers()) >= r.spec.Size {
		r.observed.fullAt = r.observed.ended
	}
	r.announce(now)
}

// phase is Healthy only with size members that serve, none that should and does not, and no fault.
func (r *Roster) phase(now time.Time) (Phase, string) {
	switch {
	case r.stage() == gathering:
		return Gathering, r.gatheringReason(now)
	case r.isHeld():
		return Forming, r.held(now).Reason
	case r.stage() == forming:
		return Forming, r.formingProgress()
	case r.electing():
		return Degraded, r.noQuorumReason()
	case r.hasVoters() && !r.quorate():
		return Quorumless, r.noQuorumReason()
	}
	serving, unfit := r.countServing(), r.unfitSeats()
	count := fmt.Sprintf("%d of %d members are healthy", serving, max(serving+len(unfit), r.spec.Size))
	causes := r.causes(now)
	switch fault := slices.IndexFunc(causes, func(f Finding) bool { return f.Fault }); {
	case len(unfit) > 0 && r.dead(unfit[0]):
		return Degraded, fmt.Sprintf("%s; %s%s", count, r.deadReason(unfit[0]), r.underWay())
	case len(unfit) > 0:
		return Degraded, count + "; " + r.downReason(unfit[0])
	case len(r.observed.seatless) > 0:
		return Degraded, count + "; " + r.seatlessReason(r.observed.seatless[0])
	case fault >= 0:
		return Degraded, count + "; " + causes[fault].String()
	case serving < r.spec.Size:
		return Degraded, count + r.underWay()
	default:
		return Healthy, count + r.underWay()
	}
}

// unfitSeats have a member that is not up, other than a learner that is on its way.
func (r *Roster) unfitSeats() (unfit []*seat) {
	for _, s := range r.seats {
		if s.Member == nil || s.up() {
			continue
		}
		if s.state() == filled || !r.isJoining(s) {
			unfit = append(unfit, s)
		}
	}
	return unfit
}

func (r *Roster) countServing() (count int) {
	for _, s := range r.seats {
		if s.serving() {
			count++
		}
	}
	return count
}
