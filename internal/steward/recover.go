package steward

import (
	"context"
	"io"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
)

// Recover begins a recovery, once it is known which members still check in. A dry run only says what it would do.
func (c *Cluster) Recover(ctx context.Context, dryRun bool) (plan roster.RecoveryPlan, err error) {
	err = c.command(ctx, silenceWait, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		plan, no = r.Recover(dryRun, mark, now)
		return no
	})
	return plan, err
}

// TakeCopy stores what a survivor sends of its data. Retention never removes it.
func (c *Cluster) TakeCopy(ctx context.Context, q roster.Request, fill func(io.Writer) error) error {
	err := c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal { return r.MaySendCopy(q) })
	if err != nil {
		return err
	}
	info, err := c.steward.Snapshots.Save(c.Spec(), snapshot.Salvaged, c.steward.Scheduler.Now(), fill)
	if err != nil {
		return err
	}
	c.unmirrored.Store(true)
	return c.NoteCopy(ctx, q, roster.Copy{Snapshot: info.ID, Position: info.Position})
}

// NoteCopy is TakeCopy for one that is stored already.
func (c *Cluster) NoteCopy(ctx context.Context, q roster.Request, stored roster.Copy) error {
	return c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.NoteCopy(q, stored, now)
	})
}

// finishRecovery fails only if the copy cannot be prepared. After a refusal, the next round finds out what is to be done.
func (c *Cluster) finishRecovery(ctx context.Context, chore roster.Chore) error {
	return c.withPrepared(ctx, chore.Snapshot, func(from roster.Restore) error {
		_ = c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
			return r.FinishRecovery(chore, from, mark, now)
		})
		return nil
	})
}
