package steward

import (
	"context"
	"os"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// loadRetry is how long after a founder has refused its snapshot it is sent again.
const loadRetry = 5 * time.Second

// Restore ends the formation, and has the next start from a stored snapshot. Nothing changes unless that is whole.
// It returns what an operator should know of the snapshot.
func (c *Cluster) Restore(ctx context.Context, id string, force bool) (notes []string, _ error) {
	// What will be refused is refused before a large file is copied, and a damaged file before any wait for silence.
	err := c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		return r.MayRestore(force, mark, now)
	})
	if ignoreNotYet(err) != nil {
		return nil, err
	}
	err = c.withPrepared(ctx, id, func(from roster.Restore) error {
		notes = from.Notes
		return c.hold(ctx, silenceWait, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
			no := r.MayRestoreFrom(from, force, mark, now)
			if no == nil {
				r.BeginRestore(from, now)
			}
			return no
		})
	})
	return notes, err
}

// withPrepared makes the founder's file, and removes it again unless use has made it the one to start from.
func (c *Cluster) withPrepared(ctx context.Context, id string, use func(roster.Restore) error) error {
	if c.steward.Snapshots == nil {
		return use(roster.Restore{Snapshot: id, SHA256: id})
	}
	c.restoring.Lock()
	defer c.restoring.Unlock()
	defer c.clearPrepared()
	from, err := c.steward.Snapshots.Prepare(ctx, c.Spec(), id, c.steward.Scheduler.Now())
	if err != nil {
		return err
	}
	return use(from)
}

// clearPrepared keeps only the file that the store says is needed. The caller holds c.restoring.
func (c *Cluster) clearPrepared() {
	var keep string
	err := c.declared(func(r *roster.Roster, _ time.Time) {
		if from := r.Restoring(); from != nil {
			keep = from.SHA256
		}
	})
	if err == nil {
		err = c.steward.Snapshots.ClearPrepared(c.Spec(), keep)
	}
	if err != nil {
		c.steward.Log.Warn().Str("cluster", c.name).Err(err).Msg("the files of past restores could not be removed")
	}
}

// FounderSnapshot opens the file that this instance is to start from.
func (c *Cluster) FounderSnapshot(ctx context.Context, q roster.Request) (*os.File, error) {
	var from roster.Restore
	err := c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) (no *roster.Refusal) {
		from, no = r.SnapshotFor(q)
		return no
	})
	if err != nil {
		return nil, err
	}
	return c.steward.Snapshots.OpenPrepared(c.Spec(), from.SHA256)
}

// loadIfDue gives a running founder its snapshot.
func (c *Cluster) loadIfDue(ctx context.Context) {
	var (
		founder   roster.Source
		due       bool
		formation int
		from      *roster.Restore
	)
	err := c.declared(func(r *roster.Roster, now time.Time) {
		founder, due = r.LoadDue(now)
		formation, from = r.Formation(), r.Restoring()
	})
	if err != nil || !due || c.steward.confirm() != nil {
		return
	}
	var failure string
	err = transfer(ctx, c, func(ctx context.Context, d driver.Loader) error {
		file, err := c.steward.Snapshots.OpenPrepared(c.Spec(), from.SHA256)
		if err != nil {
			return err
		}
		defer file.Close()
		return d.Load(ctx, founder, file)
	})
	if err != nil {
		failure = driver.OneLine(err)
	}
	if ctx.Err() == nil && (c.declared(func(r *roster.Roster, now time.Time) { r.NoteLoad(formation, failure, now) }) != nil || err != nil) {
		c.steward.Scheduler.Pause(ctx, loadRetry, nil)
	}
	c.probeSoon()
}
