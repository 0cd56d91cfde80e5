package roster

// Giving a database's space back. A member serves nobody while it is defragmented, so each takes a lease for it.

import (
	"cmp"
	"slices"
	"time"
)

const (
	// worthDefragmenting is the least free space for which `maintenance` takes a member out of service, if that is half its file too.
	worthDefragmenting = 64 << 20
	// defragmentRest is the least time between two defragmentations that nobody asked for.
	defragmentRest = time.Hour
)

// Space is what a probe says of a member's database. Quota is 0 where it is not known.
type Space struct {
	Size, InUse, Quota int64
	// Revision is the newest that it has.
	Revision int64
}

// compaction is the revision that the cluster had at a time. The next compaction by schedule drops the history before it.
type compaction struct {
	Revision int64     `json:"revision"`
	Seen     time.Time `json:"seen"`
}

func (r *Roster) isFull() bool {
	return slices.ContainsFunc(r.observed.alarms, func(a Alarm) bool { return a.Full })
}

func (r *Roster) spaceOf(s *seat) Space { return r.observed.probes[s.Member.Address].Space }

// BeginDefragmentation compacts first if asked to, or if the database is full. That drops all history.
func (r *Roster) BeginDefragmentation(compact, allowQuorumLoss bool, mark Mark, now time.Time) *Refusal {
	switch {
	case r.isRunning(Defragmenting):
		return nil
	case !r.spec.Traits().Defragments:
		return refuse(Unsafe, "kind %s has no database to defragment", r.spec.Kind)
	}
	r.operatorTakesCharge(now)
	if no := cmp.Or(r.mayBegin(), r.checkSize(allowQuorumLoss), r.mayDecide(mark, now)); no != nil {
		return no
	}
	r.beginDefragmentation(compact, allowQuorumLoss, now)
	return nil
}

func (r *Roster) beginDefragmentation(compact, allowQuorumLoss bool, now time.Time) {
	op, first := operation{Kind: Defragmenting, AllowQuorumLoss: allowQuorumLoss, Total: len(r.memberPeers()), Chores: []ChoreKind{Disarm}}, ""
	if compact || r.isFull() {
		op.Chores, first = []ChoreKind{Compact, Disarm}, ", and drops the history of every key first"
	}
	r.head.LastDefragmented = now
	r.begin(op, now, "a defragmentation has begun%s", first)
}

func (r *Roster) defragmentationIsDue(now time.Time) bool {
	if !r.spec.Maintenance.Defragment || now.Sub(r.head.LastDefragmented) < defragmentRest {
		return false
	}
	isWasteful := func(s *seat) bool {
		space := r.spaceOf(s)
		return space.Size-space.InUse >= max(worthDefragmenting, space.Size/2)
	}
	// It would keep every other operation out while it waited for a lease.
	canSpareOne := r.quorate() && r.whyUnfit() == "" && r.tally().tolerance() > 0
	return canSpareOne && (r.isFull() || r.firstMember(isWasteful) != nil)
}

func (r *Roster) advanceDefragmentation(now time.Time) *Chore {
	op := r.head.Operation
	if no := r.mayDecide(r.choreEnded, now); no != nil {
		r.await("%s", no.Reason)
		return nil
	}
	if slices.Contains(op.Chores, Compact) {
		r.await("the history is being compacted")
		return r.clusterChore(Compact, op.ID)
	}
	if s := r.nextTurn(func(s *seat) bool { return !slices.Contains(op.Through, s.Index) }); s != nil {
		r.giveOrder(s, defragment)
		return nil
	}
	var largest Space
	for _, s := range r.seats {
		if s.Member != nil && r.spaceOf(s).Size > largest.Size {
			largest = r.spaceOf(s)
		}
	}
	hasRoom := largest.Quota == 0 || largest.Size < largest.Quota/20*19
	switch {
	case !r.isFull():
		r.end(Done, now, "%d members were defragmented, and the largest database has %s", len(op.Through), mebibytes(largest.Size))
	case hasRoom && slices.Contains(op.Chores, Disarm):
		r.await("the alarm is being cleared")
		return r.clusterChore(Disarm, op.ID)
	default:
		r.end(Failed, now, "the database still has %s, which leaves no room under its quota; delete keys, or raise quota-backend-bytes in `settings` and run `muster update %s`",
			mebibytes(largest.Size), r.spec.Name)
	}
	return nil
}

// clusterChore goes to a member that serves, if there is one.
func (r *Roster) clusterChore(kind ChoreKind, operation int64) *Chore {
	s := r.firstSeat((*seat).serving)
	if s == nil {
		return nil
	}
	return &Chore{Kind: kind, Member: r.source(s), Revision: r.spaceOf(s).Revision, operation: operation}
}

func (r *Roster) defragmentChore(s *seat, now time.Time) *Chore {
	if no := r.mayDeliver(s, 0, now); no != nil {
		r.await("%s waits: %s", s.Name, no.Reason)
		return nil
	}
	r.noteSent(s, now)
	r.await("%s is being defragmented", s.Name)
	return &Chore{Kind: Defragment, Member: r.source(s), operation: r.head.Operation.ID, order: s.Order.ID}
}

func (r *Roster) compactionIsDue(now time.Time) bool {
	keep := time.Duration(r.spec.Maintenance.Compact)
	return keep > 0 && r.quorate() && now.Sub(r.head.Compaction.Seen) >= keep
}

// scheduledCompaction drops only what was history a whole period ago.
func (r *Roster) scheduledCompaction(now time.Time) *Chore {
	chore := r.clusterChore(Compact, 0)
	if chore == nil {
		return nil
	}
	last := r.head.Compaction
	r.head.Compaction, r.dirty[headKey] = compaction{chore.Revision, now}, true
	if chore.Revision = last.Revision; last.Revision == 0 {
		return nil
	}
	return chore
}
