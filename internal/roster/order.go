package roster

// One member's turn in an operation:
//
//	ordered --> lease granted --> sent --> result reported --> healthy again --> lease released
//
// The order is stored on the seat, and stands until its result comes. So it may be delivered twice, and each delivery passes the gate.

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// settleTime is for how long a member must serve before the next may go down. A daemon with a bad setting often serves for a moment.
const settleTime = 5 * time.Second

// OrderKind is one of the fixed set that /opt/muster/order carries out.
type OrderKind string

// The orders. All but Stage take the member out of service.
const (
	Stage   OrderKind = "stage"   // fetch the files and the programs of the present spec
	Update  OrderKind = "update"  // restart with what was staged
	Revert  OrderKind = "revert"  // restart with what Update replaced
	Restart OrderKind = "restart" // to load a new CA
	Rebuild OrderKind = "rebuild" // set the data aside, and join again
	Salvage OrderKind = "salvage" // stop, and send a copy of the data

	// defragment is carried out by muster itself, as a Chore.
	defragment OrderKind = "defragment"
)

// Order is what a check-in is told to do.
type Order struct {
	ID   string    `json:"id"`
	Kind OrderKind `json:"kind"`
}

// Result is what an instance says of its last order.
type Result struct {
	ID     string
	Failed bool
	// Detail is the cause of a failure. After Stage it is the version that was staged.
	Detail string
}

type order struct {
	Order
	// Disk and MemberID are whom it is for. An adopted member has no disk.
	Disk     string `json:"disk,omitempty"`
	MemberID string `json:"member_id,omitempty"`

	Leased bool `json:"leased,omitempty"`
	// Sent is stored before the order first leaves. From then on it may be carried out at any moment.
	Sent    bool   `json:"sent,omitempty"`
	Done    bool   `json:"done,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Version is that of the staged program.
	Version string `json:"version,omitempty"`
	Copy    *Copy  `json:"copy,omitempty"`
}

// comeback is what this leader has seen of a member since it reported its result.
type comeback struct {
	mark    Mark          // only later rounds count
	since   time.Duration // in uptime
	serving *time.Duration
}

func (r *Roster) giveOrder(s *seat, kind OrderKind) {
	next := &order{Order: Order{r.world.Token(), kind}, Disk: s.Member.Disk, MemberID: s.Member.MemberID, Leased: s.Order != nil && s.Order.Leased}
	r.edit(s, func() { s.Order = next })
	r.await("%s is next", s.Name)
}

func (r *Roster) hasOwnLease(s *seat) bool {
	return s.Lease != nil && s.Lease.Holder == r.head.Operation.holder()
}

func (r *Roster) endTurn(s *seat, now time.Time) {
	if s.Order.Leased && r.hasOwnLease(s) {
		r.endLease(s, "its turn is over", now)
		r.findOpenings()
	}
	r.edit(s, func() { s.Order = nil })
}

// hasOrderedMachine is false once the seat has changed hands. A member that is rebuilt keeps its disk, and gets a new ID.
func (r *Roster) hasOrderedMachine(s *seat) bool {
	if s.Order.Disk == "" {
		return s.Member != nil && s.Member.MemberID == s.Order.MemberID
	}
	return r.byDisk[s.Order.Disk] == s
}

func (r *Roster) followOrder(s *seat, neighbour string, now time.Time) *Chore {
	o := s.Order
	untouched := o.Kind == Stage || (!o.Sent && o.Kind != Revert)
	switch {
	case !r.hasOrderedMachine(s), untouched && r.head.Operation.Ending != "":
		r.endTurn(s, now)
	case untouched && o.Kind == Rebuild && s.hasBegunRebuild():
		r.endSoon(Cancelled, "%s has lost its data or its place meanwhile, and joins again by itself", s.Name)
		r.endTurn(s, now)
	case o.Leased && !r.hasOwnLease(s):
		r.endSoon(Cancelled, "the lease on %s was released", s.Name)
		r.endTurn(s, now)
	case s.Member == nil && o.Kind != Rebuild:
		r.await("%s is joining again", s.Name)
	case o.Kind != Stage && !o.Leased:
		r.leaseForOrder(s, neighbour, now)
	case o.Leased && untouched && r.isHeldUp(s, now):
		// The lease would keep a member that has failed meanwhile from being replaced, and the order waits for that.
		r.endLease(s, "its order cannot be given now", now)
		r.edit(s, func() { o.Leased = false })
		r.findOpenings()
	case o.Kind == Rebuild && o.Sent && (o.Done || s.hasBegunRebuild()):
		r.followRebuild(s, now)
	case !o.Done && o.Kind == defragment:
		return r.defragmentChore(s, now)
	case !o.Done:
		r.awaitResult(s, now)
	case o.Kind == Stage:
		r.followStage(s, now)
	default:
		r.awaitComeback(s, now)
	}
	return nil
}

// canBeReached reports whether an order would get to the member. A defragmentation needs no check-in.
func (r *Roster) canBeReached(s *seat, now time.Time) bool {
	return s.Order.Kind == defragment || r.heardLately(s, now)
}

func (r *Roster) isHeldUp(s *seat, now time.Time) bool {
	no := r.mayDeliver(s, 0, now)
	return !r.canBeReached(s, now) || (no != nil && !no.NeedsRound)
}

func (r *Roster) leaseForOrder(s *seat, neighbour string, now time.Time) {
	op := r.head.Operation
	if !r.canBeReached(s, now) {
		r.awaitCheckIn(s)
		return
	}
	switch _, no := r.Lease(LeaseRequest{Member: s.Name, Reason: Reboot, Holder: op.holder(), AllowQuorumLoss: op.AllowQuorumLoss, Neighbour: neighbour}, now); {
	case no == nil:
		r.edit(s, func() { s.Order.Leased = true })
	case no.Code == NotYet:
		r.await("%s waits for a lease: %s", s.Name, no.Reason)
	default:
		r.endSoon(Failed, "%s", no.Reason)
	}
}

func (r *Roster) awaitCheckIn(s *seat) {
	r.await("%s does not check in; if it is gone for good, replace it", s.Name)
}

func (r *Roster) awaitResult(s *seat, now time.Time) {
	switch o, no := s.Order, r.mayDeliver(s, 0, now); {
	case o.Sent && no != nil && o.Leased && s.serving():
		r.await("%s has not reported on the order %q, and cannot be given it again: %s; to end the operation, run `muster lease %s %[1]s --release`", s.Name, o.Kind, no.Reason, r.spec.Name)
	case o.Sent && s.word.isRecent(r, now):
		r.await("%s is carrying out the order %q", s.Name, o.Kind)
	case o.Sent:
		r.await("%s has the order %q, and has not checked in since; if it is gone for good, replace it or retire it", s.Name, o.Kind)
	case no != nil:
		r.await("%s waits: %s", s.Name, no.Reason)
	case !r.heardLately(s, now):
		r.awaitCheckIn(s)
	default:
		r.await("%s gets the order %q at its next check-in", s.Name, o.Kind)
	}
}

// mayDeliver decides whether the seat's order may go out, in answer to a request with this mark.
func (r *Roster) mayDeliver(s *seat, mark Mark, now time.Time) *Refusal {
	switch o := s.Order; {
	case o.Kind == Stage:
		return nil
	case o.Kind == Salvage:
		return r.mayRecover(mark, now)
	case !o.Leased || !r.hasOwnLease(s):
		return notYet("it has no lease yet")
	case o.Kind == Rebuild && s.hasBegunRebuild():
		return notYet("it has set its data aside already")
	default:
		return r.mayInterrupt(s, mark, now)
	}
}

// dueOrder takes the result in a check-in of the seat's member, and returns the order to answer it with, if any.
func (r *Roster) dueOrder(s *seat, q *Request, now time.Time) (*Order, *Refusal) {
	o := s.Order
	switch {
	case o == nil || o.Done || o.Disk != q.Disk:
		return nil, nil
	case q.Result.ID == o.ID:
		r.takeResult(s, q.Result, now)
		return nil, nil
	case !slices.Contains(q.Orders, o.Kind):
		return nil, nil
	}
	if no := r.mayDeliver(s, q.Mark, now); no != nil {
		if no.NeedsRound {
			return nil, no
		}
		return nil, nil // the operation's reason says why
	}
	r.noteSent(s, now)
	return new(o.Order), nil
}

// HasSent reports whether the instance's seat still has this order, as sent.
func (r *Roster) HasSent(q Request, given Order) bool {
	s := r.byDisk[q.Disk]
	return s != nil && s.Order != nil && s.Order.Order == given && s.Order.Sent
}

func (r *Roster) noteSent(s *seat, now time.Time) {
	if !s.Order.Sent {
		r.edit(s, func() { s.Order.Sent = true })
		r.emit(now, "ordered", s.Name, "%s has the order %q", s.Name, s.Order.Kind)
	}
}

func (r *Roster) takeResult(s *seat, result Result, now time.Time) {
	o := s.Order
	r.edit(s, func() {
		o.Done = true
		if result.Failed {
			o.Failure = cmp.Or(result.Detail, "see its journal")
		} else if o.Kind == Stage {
			o.Version = result.Detail
		}
	})
	s.comeback = comeback{mark: r.rounds, since: r.uptime.at(now)}
}

// comebackLimit leaves time to put a member back before it can lose its seat.
func (r *Roster) comebackLimit() time.Duration {
	return max(time.Duration(r.spec.ReplaceAfter)/2, 30*time.Second)
}

// watchComeback reports whether the member is back for good, or else why it is given up. With neither, it is too early to say.
func (r *Roster) watchComeback(s *seat, limit time.Duration, now time.Time) (isBack bool, failure string) {
	c, uptime := &s.comeback, r.uptime.at(now)
	if r.observed.mark <= c.mark || !s.serving() {
		c.serving = nil
	} else if c.serving == nil {
		c.serving = &uptime
	}
	if s.answers() && !r.quorate() && r.tally().voters() >= minLeaseVoters {
		c.since = uptime // it runs, and the others are why it cannot serve
	}
	switch {
	case s.word.problem != "" && s.word.mark >= c.mark:
		return false, s.word.problem
	case c.serving != nil:
		return uptime-*c.serving >= settleTime, ""
	case uptime-c.since >= limit:
		return false, fmt.Sprintf("it was not healthy after %s", limit)
	default:
		return false, ""
	}
}

func (r *Roster) awaitComeback(s *seat, now time.Time) {
	o := s.Order
	isBack, failure := r.watchComeback(s, r.comebackLimit(), now)
	switch cause := cmp.Or(o.Failure, failure); {
	case o.Kind == Update && cause != "":
		r.endSoon(Failed, "%s did not come back with the new spec: %s", s.Name, cause)
		r.giveOrder(s, Revert)
	case !isBack && failure == "":
		r.await("%s must be healthy for %s", s.Name, settleTime)
	case o.Kind == Revert:
		r.endRevert(s, cause, now)
	case cause != "":
		r.endSoon(Failed, "%s: %s", s.Name, cause)
		r.endTurn(s, now)
	default:
		r.passTurn(s, now)
	}
}

// passTurn ends a turn that went well.
func (r *Roster) passTurn(s *seat, now time.Time) {
	op := r.head.Operation
	if m := s.Member; s.Order.Kind == Update {
		r.edit(s, func() { m.Config, m.Revision, m.Reconfigured = op.Config, op.Revision, false })
	}
	op.Through, r.dirty[headKey] = append(op.Through, s.Index), true
	r.await("%s is through", s.Name)
	r.emit(now, "operation", s.Name, "%s: %s is through, and healthy", op.Kind, s.Name)
	r.endTurn(s, now)
}
