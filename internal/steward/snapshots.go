package steward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
)

const (
	// transferTimeout is enough for etcd's largest advised database, 8 GiB, at 5 MB/s.
	transferTimeout = 30 * time.Minute
	// snapshotRetry is how long after a failure the schedule tries again, at most.
	snapshotRetry = time.Minute
	mirrorRetry   = 10 * time.Second
)

// ErrSnapshot means that a snapshot was begun and could not be finished.
var ErrSnapshot = errors.New("the snapshot failed")

// keepSnapshots does the slow transfers, on connections of its own, so that the membership loop never waits for one.
func (c *Cluster) keepSnapshots(ctx context.Context) {
	clock := c.steward.Scheduler
	var (
		notBefore time.Time
		needed    = true // a file for a restore may be in the folder
	)
	for ; ctx.Err() == nil; clock.Pause(ctx, idleRest, nil) {
		var due, restoring bool
		if c.declared(func(r *roster.Roster, now time.Time) { due, restoring = r.SnapshotDue(now), r.Restoring() != nil }) != nil {
			continue
		}
		if restoring {
			c.loadIfDue(ctx)
		} else if needed {
			c.restoring.Lock()
			c.clearPrepared()
			c.restoring.Unlock()
		}
		if needed = restoring; due && !clock.Now().Before(notBefore) {
			if _, err := c.takeSnapshot(ctx, "", snapshot.Scheduled); err != nil {
				notBefore = clock.Now().Add(min(time.Duration(c.Spec().Snapshots.Every), snapshotRetry))
			}
		}
	}
}

// keepMirror copies the folder to the bucket, on its own, so that a bucket which is away delays no snapshot.
func (c *Cluster) keepMirror(ctx context.Context) {
	clock := c.steward.Scheduler
	for c.unmirrored.Store(true); ctx.Err() == nil; clock.Pause(ctx, idleRest, nil) {
		var since time.Time
		var mayBeCopy bool
		if !c.unmirrored.Load() || c.declared(func(r *roster.Roster, now time.Time) { since, mayBeCopy = r.FirstSnapshot(now), r.MayBeCopy() }) != nil {
			continue
		}
		// A copy of the service must not thin out the bucket of the real one.
		if mayBeCopy || !c.Spec().Traits().Raft() {
			continue
		}
		c.unmirrored.Store(false)
		limited, cancel := context.WithTimeout(ctx, transferTimeout)
		var failure string
		if err := c.steward.Snapshots.Mirror(limited, c.Spec(), since); err != nil && ctx.Err() == nil {
			failure = driver.OneLine(err)
		}
		cancel()
		if c.declared(func(r *roster.Roster, now time.Time) { r.NoteUpload(failure, now) }) != nil || failure != "" {
			c.unmirrored.Store(true)
			clock.Pause(ctx, mirrorRetry, nil)
		}
	}
}

// TakeSnapshot takes one now, from the named member if one is given.
func (c *Cluster) TakeSnapshot(ctx context.Context, member string) (snapshot.Info, error) {
	info, err := c.takeSnapshot(ctx, member, snapshot.Manual)
	if err != nil {
		return info, err
	}
	return info, c.Note(ctx, "snapshot", fmt.Sprintf("snapshot %s was taken", info.ID))
}

func (c *Cluster) takeSnapshot(ctx context.Context, member string, origin snapshot.Origin) (info snapshot.Info, err error) {
	var from roster.Source
	var began time.Time
	err = c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		if from, no = r.SnapshotSource(member, mark, now); no == nil {
			began = now
			r.BeginSnapshot(now)
		} else if !no.NeedsRound && origin == snapshot.Scheduled {
			r.NoteSnapshotFailure(no.Reason, now)
		}
		return no
	})
	if err != nil {
		return info, err
	}
	info, err = c.steward.Snapshots.Save(from.Spec, origin, began, func(w io.Writer) error {
		return withIdleTimeout(ctx, w, func(ctx context.Context, w io.Writer) error {
			return transfer(ctx, c, func(ctx context.Context, d driver.Snapshotter) error { return d.Snapshot(ctx, from, w) })
		})
	})
	if err != nil {
		cause := fmt.Sprintf("from %s: %s", from.Name, driver.OneLine(err))
		if ctx.Err() == nil {
			_ = c.declared(func(r *roster.Roster, now time.Time) { r.NoteSnapshotFailure(cause, now) }) // a failing store is logged
		}
		return info, fmt.Errorf("%w %s", ErrSnapshot, cause)
	}
	var first time.Time
	err = c.declared(func(r *roster.Roster, now time.Time) {
		r.NoteSnapshot(info.Time)
		first = r.FirstSnapshot(now)
	})
	if err == nil {
		c.prune(info, first)
	}
	return info, err
}

// transfer runs call on a driver of its own.
func transfer[Able any](ctx context.Context, c *Cluster, call func(context.Context, Able) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	own := c.steward.NewDriver(c.Spec().Kind)
	defer own.Close()
	able, is := own.(Able)
	if !is {
		return errors.ErrUnsupported
	}
	return call(ctx, able)
}

// UploadSnapshot stores one that was taken elsewhere.
func (c *Cluster) UploadSnapshot(ctx context.Context, fill func(io.Writer) error) (snapshot.Info, error) {
	info, err := c.steward.Snapshots.Save(c.Spec(), snapshot.Uploaded, c.steward.Scheduler.Now(), fill)
	if err != nil {
		return info, err
	}
	c.prune(info, time.Time{})
	return info, c.Note(ctx, "snapshot", fmt.Sprintf("snapshot %s was uploaded", info.ID))
}

func (c *Cluster) prune(newest snapshot.Info, since time.Time) {
	defer c.unmirrored.Store(true)
	if err := c.steward.Snapshots.Prune(c.Spec(), newest, since); err != nil {
		c.steward.Log.Error().Str("cluster", c.name).Err(err).Msg("old snapshots could not be removed")
	}
}
