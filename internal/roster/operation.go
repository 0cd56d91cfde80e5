package roster

// An operation is a job on running members that takes several steps. It is all in the store, so any leader carries it on.
// The members take turns, one at a time. order.go has what happens in a turn, and each kind's own file says whose turn is next.

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// OperationKind is what an operation does.
type OperationKind string

// The kinds.
const (
	Updating      OperationKind = "update"
	Defragmenting OperationKind = "defragment"
	RotatingCA    OperationKind = "ca-rotation"
	Rebuilding    OperationKind = "rebuild"
	Recovering    OperationKind = "recover"
)

// OperationState is how far an operation has come. Only a running one keeps another from beginning.
type OperationState string

// The states.
const (
	Running   OperationState = "running"
	Paused    OperationState = "paused"
	Done      OperationState = "done"
	Failed    OperationState = "failed"
	Cancelled OperationState = "cancelled"
)

type operation struct {
	Kind  OperationKind  `json:"kind"`
	State OperationState `json:"state"`
	// ID is the sequence number of the event that began it.
	ID    int64     `json:"id"`
	Began time.Time `json:"began"`
	// Through are the indexes of the seats that have had their turn, of Total.
	Through []int `json:"through,omitempty"`
	Total   int   `json:"total"`
	// Ending is the state that it takes once the present turn is over, and Outcome says why.
	Ending  OperationState `json:"ending,omitempty"`
	Outcome string         `json:"outcome,omitempty"`

	AllowQuorumLoss bool `json:"allow_quorum_loss,omitempty"`
	// Config and Revision are what an update brings the members to.
	Config   Fingerprint `json:"config,omitempty"`
	Revision int         `json:"revision,omitempty"`
	// Chores are what a defragmentation has yet to do for the whole cluster.
	Chores []ChoreKind `json:"chores,omitempty"`
}

func (op *operation) running() bool { return op != nil && op.State == Running }

// holder is the name on the leases that it takes.
func (op *operation) holder() string { return "muster (" + string(op.Kind) + ")" }

// OperationStatus is the operation that is under way, or else the last.
type OperationStatus struct {
	ID          int64
	Kind        OperationKind
	State       OperationState
	Member      string // whose turn it is
	Done, Total int
	// Reason is what it waits for, or how it ended.
	Reason string
	Since  time.Time
}

// Operation returns nil if there has been none.
func (r *Roster) Operation() *OperationStatus {
	op := r.head.Operation
	if op == nil {
		return nil
	}
	status := &OperationStatus{ID: op.ID, Kind: op.Kind, State: op.State, Done: len(op.Through), Total: max(op.Total, len(op.Through)), Reason: op.Outcome, Since: op.Began}
	if !op.running() {
		return status
	}
	status.Reason = cmp.Or(r.awaited, "muster is probing the members")
	if r.head.MayBeCopy {
		status.Reason = copyReason
	}
	if s := r.firstSeat(func(s *seat) bool { return s.Order != nil && (op.Kind != Recovering || !s.Order.Done) }); s != nil {
		status.Member = s.Name
	}
	if op.Ending != "" && op.Kind != Recovering {
		status.Reason = fmt.Sprintf("%s; it ends once this member is back: %s", op.Outcome, status.Reason)
	}
	return status
}

// mayBegin is what every operation needs.
func (r *Roster) mayBegin() *Refusal {
	switch op := r.head.Operation; {
	case !r.hasVoters():
		return refuse(Unsafe, "muster runs no daemon on the members of a group; `muster roll %s --outdated` replaces those that differ from the spec", r.spec.Name)
	case !r.formed():
		return refuse(NoQuorum, "cluster %s has not formed yet", r.spec.Name)
	case op.running():
		return refuse(Busy, "the operation %s is under way; wait for it, or run `muster cancel %s`", op.Kind, r.spec.Name)
	}
	return nil
}

// isRunning lets a command that was cut off be given again, and follow what it began.
func (r *Roster) isRunning(kind OperationKind) bool {
	return r.head.Operation.running() && r.head.Operation.Kind == kind && r.head.Operation.Ending == ""
}

func (r *Roster) begin(op operation, now time.Time, format string, args ...any) {
	r.emit(now, "operation", "", format, args...)
	op.State, op.ID, op.Began = Running, r.LastEvent(), now
	r.head.Operation, r.dirty[headKey], r.awaited = &op, true, ""
}

// endSoon has the operation end once the present turn is over. The first cause stands, but a failure outranks a cancellation.
func (r *Roster) endSoon(state OperationState, format string, args ...any) {
	if op := r.head.Operation; op.Ending == "" || (op.Ending == Cancelled && state == Failed) {
		op.Ending, op.Outcome, r.dirty[headKey] = state, fmt.Sprintf(format, args...), true
	}
}

// end is for an operation that has no turn under way.
func (r *Roster) end(state OperationState, now time.Time, format string, args ...any) {
	op := r.head.Operation
	op.State, op.Ending, op.Outcome, r.dirty[headKey] = state, "", fmt.Sprintf(format, args...), true
	r.emit(now, "operation-"+string(state), "", "%s: %s", op.Kind, op.Outcome)
}

// abandonOperation ends it at once, with its orders and its lease.
func (r *Roster) abandonOperation(state OperationState, why string, now time.Time) {
	if !r.head.Operation.running() {
		return
	}
	for _, s := range r.seats {
		if s.Order != nil {
			r.endTurn(s, now)
		}
	}
	r.end(state, now, "%s", why)
}

// Cancel ends the operation once the member that is out of service is back. One that is over is no longer shown.
// Given a kind, it leaves any other alone.
func (r *Roster) Cancel(only OperationKind, now time.Time) *Refusal {
	switch op := r.head.Operation; {
	case op == nil || (only != "" && op.Kind != only):
	case !op.running():
		r.head.Operation, r.dirty[headKey] = nil, true
	case op.Kind == Recovering && op.Ending != "":
		return refuse(Unsafe, "the old formation has been given up, so the recovery cannot be called off; `muster restore` starts from another snapshot")
	case op.Kind == Recovering:
		r.abandonOperation(Cancelled, "it was cancelled, and the survivors start again as they were", now)
	default:
		r.endSoon(Cancelled, "it was cancelled")
		r.emit(now, "operation", "", "the %s is being cancelled", op.Kind)
	}
	return nil
}

// HasWork reports whether Advance may have anything to do.
func (r *Roster) HasWork(now time.Time) bool {
	return r.head.Operation.running() || r.head.UpdateDue || r.compactionIsDue(now) || r.defragmentationIsDue(now)
}

// Advance takes the operation a step further, after a round. neighbour is as in a LeaseRequest.
// It may return a chore, and returns the same again until FinishChore is called.
func (r *Roster) Advance(neighbour string, now time.Time) *Chore {
	op := r.head.Operation
	switch {
	case r.head.MayBeCopy || !r.fresh(0, now):
		return nil
	case !op.running():
		return r.beginUnasked(now)
	case op.Kind == Recovering:
		return r.advanceRecovery(now)
	}
	if s := r.firstSeat(func(s *seat) bool { return s.Order != nil }); s != nil {
		return r.followOrder(s, neighbour, now)
	}
	switch {
	case op.Ending != "":
		r.end(op.Ending, now, "%s", op.Outcome)
	case op.Kind == Updating:
		r.advanceUpdate(now)
	case op.Kind == RotatingCA:
		r.advanceRotation(now)
	case op.Kind == Rebuilding:
		r.endRebuild(now)
	case op.Kind == Defragmenting:
		return r.advanceDefragmentation(now)
	}
	return nil
}

// beginUnasked is for `update: auto` and `maintenance`.
func (r *Roster) beginUnasked(now time.Time) *Chore {
	switch {
	case r.head.UpdateDue:
		r.beginDueUpdate(now)
	case r.defragmentationIsDue(now):
		r.beginDefragmentation(false, false, now)
	case r.compactionIsDue(now):
		return r.scheduledCompaction(now)
	}
	return nil
}

func (r *Roster) await(format string, args ...any) { r.awaited = fmt.Sprintf(format, args...) }

// nextTurn returns the member to go next of those that are due, or nil. One that is down goes first, since no other
// could get a lease meanwhile. The leader goes last, so that the cluster has one change of leader and not several.
func (r *Roster) nextTurn(isDue func(*seat) bool) *seat {
	due := slices.DeleteFunc(slices.Clone(r.seats), func(s *seat) bool { return s.Member == nil || !isDue(s) })
	if op := r.head.Operation; op.Total != len(op.Through)+len(due) {
		op.Total, r.dirty[headKey] = len(op.Through)+len(due), true
	}
	if len(due) == 0 {
		return nil
	}
	rank := func(s *seat) int {
		switch {
		case !s.serving():
			return 0
		case !r.leads(s):
			return 1
		default:
			return 2
		}
	}
	return slices.MinFunc(due, func(a, b *seat) int { return cmp.Compare(rank(a), rank(b)) })
}

// beginTurn restarts no member twice: what made it due again would do so for ever.
func (r *Roster) beginTurn(s *seat, kind OrderKind) {
	if slices.Contains(r.head.Operation.Through, s.Index) {
		r.endSoon(Failed, "%s has had its turn, and is still not as it should be", s.Name)
		return
	}
	r.giveOrder(s, kind)
}

// checkSize refuses at once what no lease could ever be had for.
func (r *Roster) checkSize(allowQuorumLoss bool) *Refusal {
	if r.spec.Size < minLeaseVoters && r.tally().voters() < minLeaseVoters && !allowQuorumLoss {
		return refuse(Unsafe, "a cluster of fewer than %d voters has no quorum while one is out of service; to accept that, use --allow-quorum-loss", minLeaseVoters)
	}
	return nil
}

func (r *Roster) operationFindings() (all []Finding) {
	// A failed update is of no more interest once the spec has changed.
	if op := r.head.Operation; op != nil && op.State == Failed && (op.Kind != Updating || op.Config == r.fingerprint()) {
		f := Finding{Check: "operation", Detail: fmt.Sprintf("the %s operation failed: %s", op.Kind, op.Outcome), Mend: fmt.Sprintf("mend the cause and run it again; `muster cancel %s` clears this finding", r.spec.Name)}
		if op.Kind == Updating {
			f.Mend = "mend the spec and apply it, since every new member gets it too; then run `muster update " + r.spec.Name + "`"
		}
		all = append(all, f)
	}
	return slices.Concat(all, r.rotationFindings(), r.oldScriptFindings())
}
