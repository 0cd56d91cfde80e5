package steward

import (
	"context"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// How long the loop rests between rounds. A request that needs a round cuts any of these down to the first.
const (
	leastRest = 20 * time.Millisecond
	busyRest  = 100 * time.Millisecond
	idleRest  = time.Second
	mostRest  = 5 * time.Second // for a large group, which rests 1 ms for each member that it probes
)

// loop is the goroutine that alone talks to one cluster.
type loop struct {
	*Cluster
	kind   spec.Kind
	driver driver.Driver
	names  resolver
	// failing is set while it counts in the steward's.
	failing bool
	// least is the part of the next rest that no request cuts short.
	least time.Duration
}

func (c *Cluster) start() {
	var ctx context.Context
	ctx, c.stop = context.WithCancel(c.steward.life)
	if c.steward.Snapshots != nil {
		c.steward.Scheduler.Go(func() { c.keepSnapshots(ctx) })
		if c.steward.Snapshots.Bucket != nil {
			c.steward.Scheduler.Go(func() { c.keepMirror(ctx) })
		}
	}
	c.steward.Scheduler.Go(func() {
		l := &loop{Cluster: c, least: leastRest}
		defer l.useDriver("")
		defer l.setFailing(false)
		for ctx.Err() == nil {
			rest := l.pass(ctx)
			l.tendKeys(ctx)
			c.steward.Scheduler.Pause(ctx, l.least, nil)
			c.steward.Scheduler.Pause(ctx, rest-l.least, c.trigger)
		}
	})
}

// pass observes, decides and commits, wakes the waiters, and acts. It returns how long to rest.
func (l *loop) pass(ctx context.Context) time.Duration {
	var (
		prober         *roster.Roster
		round, senders roster.Round
		action         *roster.Action
		rest           = idleRest
	)
	if l.declared(func(r *roster.Roster, now time.Time) { prober, round, senders = r, r.BeginRound(now), r.SendersRound() }) != nil {
		return rest
	}
	l.useDriver(round.Spec.Kind)
	resolved := l.names.resolve(ctx, round.Names, l.steward.Scheduler.Now())
	ofSenders := l.probeSenders(ctx, senders)
	began := l.steward.Scheduler.Now()
	probes := l.driver.Probe(ctx, round)
	took := l.steward.Scheduler.Now().Sub(began)

	var standing roster.Standing
	var hasWork bool
	err := l.declared(func(r *roster.Roster, now time.Time) {
		// A round that shutdown cut short would show every member as down.
		if r == prober && ctx.Err() == nil {
			r.Resolved(resolved)
			r.SawSenders(ofSenders)
			action = l.step(r, round, probes, now)
		}
		// Only a commit clears a failure, and a service that is not ready gets no request that would make one.
		if l.failure != nil && now.Sub(l.failed) >= storeRetry {
			r.Touch()
		}
		standing, hasWork = r.Standing(), r == prober && r.HasWork(now)
		if rest = min(max(idleRest, time.Duration(len(probes))*time.Millisecond), mostRest); action != nil || r.Busy(now) {
			rest = busyRest
		}
	})
	if err != nil {
		// Waiting requests would cut a rest short, and have a failing store read whole fifty times a second.
		l.steward.Scheduler.Pause(ctx, idleRest, nil)
		return leastRest
	}
	l.standing.Store(&standing)
	l.least = max(leastRest, l.share(round, probes, standing.Quorum, took))
	l.wakeWaiters()
	if hasWork && ctx.Err() == nil {
		l.advance(ctx, round)
	}
	// After a slow commit or a pause of the whole process, the intent is left for the next round to settle.
	if action == nil || l.steward.confirm() != nil || round.Stale(l.steward.Scheduler.Now()) {
		return rest
	}

	outcome := l.driver.Do(ctx, round.SpecFor(action.Via), *action)
	if l.declared(func(r *roster.Roster, now time.Time) { r.Finish(*action, outcome, now) }) != nil || outcome.Error != "" {
		return rest
	}
	return leastRest
}

// step lets one cluster adopt at a time, so that two never take the same.
func (l *loop) step(r *roster.Roster, round roster.Round, probes map[netip.Addr]roster.Probe, now time.Time) *roster.Action {
	if round.Seeking {
		l.steward.adoptions.Lock()
		defer l.steward.adoptions.Unlock()
		defer l.publishIdentity()
	}
	return r.Step(round, probes, now)
}

// probeSenders uses a driver of its own, since the loop's may be logged in.
func (l *loop) probeSenders(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	if len(round.Addresses) == 0 {
		return nil
	}
	anonymous := l.steward.NewDriver(round.Spec.Kind)
	defer anonymous.Close()
	return anonymous.Probe(ctx, round)
}

func (l *loop) useDriver(kind spec.Kind) {
	if kind == l.kind {
		return
	}
	if l.driver != nil {
		l.driver.Close()
	}
	if l.kind, l.driver = kind, nil; kind != "" {
		l.driver = l.steward.NewDriver(kind)
	}
}

func (c *Cluster) wakeWaiters() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakeLocked()
}

func (c *Cluster) probeSoon() {
	select {
	case c.trigger <- struct{}{}:
	default:
	}
}
