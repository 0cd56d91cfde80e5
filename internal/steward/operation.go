package steward

// Operations: the commands that begin one, and the loop's part in carrying it on.

import (
	"context"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// PlanUpdate says what Update would do.
func (c *Cluster) PlanUpdate(ctx context.Context) (plan roster.UpdatePlan, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal {
		plan = r.PlanUpdate()
		return nil
	})
	return plan, err
}

// Update begins to bring the members to the present spec.
func (c *Cluster) Update(ctx context.Context, allowQuorumLoss bool) error {
	return c.command(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.BeginUpdate(allowQuorumLoss, now)
	})
}

// Defragment begins to give the database's space back.
func (c *Cluster) Defragment(ctx context.Context, compact, allowQuorumLoss bool) error {
	return c.command(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		return r.BeginDefragmentation(compact, allowQuorumLoss, mark, now)
	})
}

// RotateCA begins a rotation, or takes it up again.
func (c *Cluster) RotateCA(ctx context.Context, wanted roster.RotationRequest) error {
	return c.command(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.RotateCA(wanted, now)
	})
}

// Rebuild has a member set its data aside and join again.
func (c *Cluster) Rebuild(ctx context.Context, member string) error {
	return c.command(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		return r.BeginRebuild(member, mark, now)
	})
}

// Cancel ends the operation as soon as that is safe. Given a kind, it leaves any other alone.
func (c *Cluster) Cancel(ctx context.Context, only roster.OperationKind) error {
	return c.command(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal { return r.Cancel(only, now) })
}

func (c *Cluster) command(ctx context.Context, wait time.Duration, ask question) error {
	defer c.probeSoon()
	return c.hold(ctx, wait, ask)
}

// Staging returns what a member's update is rendered from.
func (c *Cluster) Staging(ctx context.Context, q roster.Request) (Answer, error) {
	return c.read(ctx, func(r *roster.Roster) (roster.Facts, *roster.Refusal) { return r.Staging(q) })
}

// ClientSigner returns the CA that signs clients' certificates, with the whole bundle for them to trust.
func (c *Cluster) ClientSigner(ctx context.Context) (signer pki.Pair, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal {
		signer = r.ClientSigner()
		return nil
	})
	return signer, err
}

// advance follows a round. A chore runs beside the loop, so that it never holds up a repair.
func (l *loop) advance(ctx context.Context, round roster.Round) {
	// Read first: a chore that ends after this has committed its outcome, and so is not given again.
	busy := l.choreBusy.Load()
	var chore *roster.Chore
	err := l.amongFamily(func(neighbour string) error {
		return l.declared(func(r *roster.Roster, now time.Time) {
			if chore = r.Advance(neighbour, now); chore != nil {
				l.fence(r)
			}
		})
	})
	if err != nil || chore == nil || busy {
		return
	}
	l.choreBusy.Store(true)
	l.steward.Scheduler.Go(func() {
		defer l.choreBusy.Store(false)
		if l.steward.confirm() == nil && !round.Stale(l.steward.Scheduler.Now()) {
			l.doChore(ctx, *chore)
		}
	})
}

func (c *Cluster) doChore(ctx context.Context, chore roster.Chore) {
	defer c.probeSoon()
	var err error
	if chore.Kind == roster.Prepare {
		if err = c.finishRecovery(ctx, chore); err == nil {
			return
		}
	} else {
		err = transfer(ctx, c, func(ctx context.Context, d driver.Maintainer) error { return d.Maintain(ctx, chore) })
	}
	var failure string
	if err != nil {
		failure = driver.OneLine(err)
	}
	// If this is lost, the chore is done again.
	if ctx.Err() == nil {
		_ = c.declared(func(r *roster.Roster, now time.Time) { r.FinishChore(chore, failure, now) })
	}
}
