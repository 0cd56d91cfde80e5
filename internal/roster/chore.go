package roster

import (
	"slices"
	"time"
)

// ChoreKind is a slow step that muster takes itself.
type ChoreKind string

// The chores. Each may be done twice.
const (
	Compact    ChoreKind = "compact"
	Defragment ChoreKind = "defragment"
	Disarm     ChoreKind = "disarm"
	// Prepare makes a survivor's copy fit to found from. FinishRecovery takes its outcome, and FinishChore only a failure.
	Prepare ChoreKind = "prepare"
)

// Chore is to be done beside the loop, once the changes that came with it are durable.
type Chore struct {
	Kind ChoreKind
	// Member is the one to call.
	Member Source
	// Revision is the last that Compact keeps.
	Revision int64
	// Snapshot is the one to Prepare.
	Snapshot string

	operation int64 // 0 for a compaction by schedule
	order     string
}

// FinishChore takes a chore's outcome. failure is empty on success.
func (r *Roster) FinishChore(chore Chore, failure string, now time.Time) {
	op := r.head.Operation
	switch {
	case chore.operation == 0 && failure != "":
		r.emitOnce(now, "compaction-failed", "", "the compaction by schedule failed: %s", failure)
	case !op.running() || op.ID != chore.operation:
	case chore.Kind == Defragment:
		if s := r.firstSeat(func(s *seat) bool { return s.Order != nil && s.Order.ID == chore.order }); s != nil {
			r.takeResult(s, Result{Failed: failure != "", Detail: failure}, now)
		}
	case failure != "":
		r.abandonOperation(Failed, string(chore.Kind)+": "+failure, now)
	default:
		op.Chores = slices.DeleteFunc(op.Chores, func(kind ChoreKind) bool { return kind == chore.Kind })
		r.dirty[headKey], r.choreEnded = true, r.rounds
	}
}
