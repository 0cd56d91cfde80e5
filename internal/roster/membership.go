package roster

import (
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// membership is a way in which members come and go. keptByMuster is one, and raft with either raftCalls makes the other two.
type membership interface {
	// offer returns the seat that a waiter may have now, or says why there is none.
	offer(w *waiter, now time.Time) (*seat, *Refusal)
	// take gives who the seat that offer returned.
	take(s *seat, who instance, now time.Time)
	// describe adds to an instance's facts what its daemon needs to find the others.
	describe(facts *Facts, who *instance)
	// observe takes in a round of probes, and returns the call to make next, if any.
	observe(round Round, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) *Action
	// checkIn answers the seat's member, which may call from another address than the seat's.
	checkIn(s *seat, q *Request, now time.Time) (string, *Refusal)
	// recall learns from the check-in of an instance with no seat what a lost store held.
	recall(q *Request, now time.Time)
	// retire sends the seat's member away, or begins to.
	retire(s *seat, mark Mark, now time.Time) *Refusal
}

// raftCalls is how a Raft cluster is made to change. decide has chosen the change. Each returns the call to make, if one is needed.
type raftCalls interface {
	// add makes the seat's newcomer a learner.
	add(s *seat, now time.Time) *Action
	// promote makes the seat's learner a voter. It returns a refusal where the gate keeps it from that.
	promote(s *seat) (*Action, *Refusal)
	// remove takes the seat's member off the list. The gate has allowed it.
	remove(s *seat) *Action
	// spareLeasedLeader moves leadership away from a member that is about to go down.
	spareLeasedLeader() *Action
	describe(facts *Facts, who *instance)
}

// useSpec is the one place that chooses by a spec's kind.
func (r *Roster) useSpec(s *spec.Spec) {
	r.spec, r.wanted = s, ""
	switch s.Traits().Membership {
	case spec.KeptByMuster:
		r.membership, r.ids = keptByMuster{r}, daemonsIDs{r}
	case spec.AddedByMuster:
		r.membership, r.ids = raft{r, addedByMuster{r}}, daemonsIDs{r}
	case spec.JoinsByItself:
		r.membership, r.ids = raft{r, joinsByItself{r}}, issuedIDs{r}
	}
}

// hasVoters reports whether the members keep data and a list of their own, and so have a quorum to lose.
func (r *Roster) hasVoters() bool { return r.spec.Traits().Raft() }

// promotesItself reports whether a learner becomes a voter with no call from muster.
func (r *Roster) promotesItself() bool { return r.spec.Traits().Membership == spec.JoinsByItself }
