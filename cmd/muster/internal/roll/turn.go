package roll

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/muster-boot/muster/internal/api"
)

// errOvertaken means that the new instance became healthy while a step was being prepared, which must then be prepared afresh.
var errOvertaken = errors.New("the new instance has become healthy")

func notYet(format string, args ...any) error {
	return &api.Problem{Status: http.StatusServiceUnavailable, Code: "not_yet", Detail: fmt.Sprintf(format, args...)}
}

func isNotYet(err error) bool {
	problem, answered := errors.AsType[*api.Problem](err)
	return answered && problem.Status == http.StatusServiceUnavailable
}

// replacedBy reports whether now is a successor. The same id seated again is one only after the step, which may have reinstalled it.
func (s *Seat) replacedBy(now api.ClusterMember) bool {
	return !now.Since.Equal(s.Old.Since) && (s.Stage != pending || now.InstanceID != s.Old.InstanceID || now.InstanceID == now.Address)
}

// successor returns the instance that has come for the seat, be it a member yet or not.
func (s *Seat) successor(cluster api.Cluster) (api.ClusterMember, bool) {
	if at := slices.IndexFunc(cluster.Newcomers, func(n api.Newcomer) bool { return n.Index == s.Old.Index }); at >= 0 {
		n := cluster.Newcomers[at]
		return api.ClusterMember{Name: n.Name, Index: n.Index, InstanceID: n.InstanceID, Address: n.Address, Since: n.Since}, true
	}
	now, found := memberAt(cluster, s.Old.Index)
	return now, found && s.replacedBy(now)
}

func (r *Roll) rebooting() bool { return r.Lease.Reason == api.LeaseReasonReboot }

// turn takes one seat from wherever it stands to done.
func (r *Roll) turn(ctx context.Context, seat *Seat, cluster api.Cluster) error {
	now, seated := memberAt(cluster, seat.Old.Index)
	successor, succeeded := seat.successor(cluster)
	turn := Turn{Seat: seat, Cluster: cluster.Name, Reason: r.Lease.Reason, Target: seat.Old, Interrupted: seat.Stage == running}
	switch {
	case seat.Stage == pending && !seated, seat.Stage == pending && seat.replacedBy(now), r.rebooting() && succeeded:
		r.say(seat, "skipped: its instance has left the seat since the roll began")
		seat.Successor = now.Since
		return r.advance(seat, done)
	case seat.Stage == pending:
		seat.Old, turn.Target = now, now
	case seat.Stage == waiting:
		return r.await(seat)
	case seat.Stage == overdue && r.rebooting():
		// One that is down, or was, needs no second reboot. One that never went down does.
		if err := r.noteDown(seat); err != nil {
			return err
		}
		if seat.WentDown || r.StepWaits {
			return r.await(seat)
		}
	case succeeded && (successor.Serving() || turn.Interrupted):
		turn.Replaced = true
	case succeeded:
		turn.Target = successor
	}
	switch err := r.step(ctx, turn); {
	case errors.Is(err, errOvertaken):
		return nil // the seat is not done, so its turn comes again
	case err != nil:
		return err
	}
	return r.await(seat)
}

func (r *Roll) step(ctx context.Context, turn Turn) error {
	seat := turn.Seat
	if !turn.Replaced {
		r.say(seat, "taking a %s lease", r.Lease.Reason)
		wanted := r.Lease
		wanted.Member = seat.Old.Name
		if err := r.Service.Persist(func(hold int) error { return r.Service.TakeLease(wanted, hold) }); err != nil {
			return err
		}
	}
	run, err := r.Step.Prepare(ctx, turn)
	if err != nil && turn.Interrupted && ctx.Err() == nil {
		// What the interrupted step left cannot be finished, as when a gate waits for an instance that never starts.
		return errors.Join(err, r.advance(seat, failed))
	}
	if err == nil && run != nil {
		err = r.confirm(turn)
	}
	switch {
	case err != nil && seat.Stage == pending:
		return errors.Join(err, r.release(seat.Old.Name))
	case err != nil:
		return err
	case run == nil:
		r.say(seat, "the step has nothing to do")
		// Where an earlier go applied the change, the member has still to go down for it.
		seat.WentDown = seat.WentDown || seat.Stage == pending
		return r.advance(seat, waiting)
	}
	if r.rebooting() {
		stop, err := r.watch(ctx, seat)
		if err != nil {
			return err
		}
		defer stop()
	}
	if err := r.advance(seat, running); err != nil {
		return err
	}
	r.say(seat, "running the step on %s at %s", turn.Target.InstanceID, turn.Target.Address)
	switch err := run(); {
	case err == nil:
		return r.advance(seat, waiting)
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return errors.Join(fmt.Errorf("the step failed: %w", err), r.advance(seat, failed))
	}
}

// confirm checks, after a plan that may have taken minutes, that the step is still permitted.
func (r *Roll) confirm(turn Turn) error {
	cluster, err := r.status()
	if err != nil || turn.Replaced {
		return err
	}
	successor, succeeded := turn.successor(cluster)
	switch settled := succeeded && successor.Serving(); {
	case settled && turn.Stage == pending:
		return nil // a standby took the seat under the lease, and the old instance is still to be ended
	case settled:
		return errOvertaken
	case !r.holds(cluster, turn.Seat):
		return errors.New("its lease was released by somebody else")
	}
	for _, other := range cluster.Members {
		leased := slices.ContainsFunc(cluster.Leases, func(l api.Lease) bool { return l.Index == other.Index })
		if !leased && !other.Serving() {
			return notYet("%s is no longer a healthy member, so no other may go down", other.Name)
		}
	}
	return nil
}

func (r *Roll) await(seat *Seat) error {
	check := r.replacement
	if r.rebooting() {
		check = r.comeback
	}
	r.say(seat, "waiting for the seat to be healthy")
	var now api.ClusterMember
	err := r.Service.Persist(func(hold int) (err error) {
		now, err = check(seat, hold)
		return err
	})
	if isNotYet(err) {
		return errors.Join(err, r.advance(seat, overdue))
	}
	if err != nil {
		return err
	}
	r.say(seat, "healthy, as %s at %s", now.InstanceID, now.Address)
	seat.Successor = now.Since
	return r.advance(seat, done)
}

func (r *Roll) replacement(seat *Seat, _ int) (api.ClusterMember, error) {
	cluster, err := r.Service.Cluster()
	if err != nil {
		return api.ClusterMember{}, err
	}
	successor, succeeded := seat.successor(cluster)
	switch {
	case !succeeded && len(cluster.Waiting) > 0:
		return successor, notYet("%s has no new instance yet; %s waits: %s", seat.Old.Name, cluster.Waiting[0].InstanceID, cluster.Waiting[0].Reason)
	case !succeeded:
		return successor, notYet("no new instance has asked for the seat of %s", seat.Old.Name)
	case !successor.Serving():
		return successor, notYet("%s, the new instance of %s, is not a healthy member yet: %s", successor.InstanceID, seat.Old.Name, cluster.Reason)
	}
	return successor, nil
}
