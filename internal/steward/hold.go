package steward

import (
	"context"
	"errors"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// roundGrace is how long even a request that will not wait is held for the one round that it needs.
// It spans the round that is under way and the next, and stays below the 10 s that Ignition waits for headers.
const roundGrace = 5 * time.Second

// silenceWait is how long a reset, a restore or a delete is held for members that muster cannot reach to miss three check-ins.
// It stays below the 55 s for which any request may be held.
const silenceWait = 50 * time.Second

// question is put to the rules again after every round and every commit, until it gets anything but "not yet".
type question func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal

// request is one caller's wait for an answer.
type request struct {
	cluster *Cluster
	marked  *roster.Roster // a mark means nothing to a roster that was read afresh
	mark    roster.Mark
	wake    <-chan struct{}
	actor   string
}

// declared is decide for a cluster that must exist, and for rules that cannot refuse.
func (c *Cluster) declared(rules func(*roster.Roster, time.Time)) error {
	return c.decide(func(r *roster.Roster, now time.Time) error {
		if r.Spec() == nil {
			return ErrNotFound
		}
		rules(r, now)
		return nil
	})
}

func (q *request) ask(ask question) error {
	var no *roster.Refusal
	err := q.cluster.declared(func(r *roster.Roster, now time.Time) {
		if r != q.marked {
			q.marked, q.mark = r, r.Mark()
		}
		r.ActFor(q.actor)
		defer r.ActFor("")
		no, q.wake = ask(r, q.mark, now), q.cluster.wake
	})
	if err == nil && (no == nil || no.Code != roster.NotYet) {
		err = q.cluster.steward.confirm()
	}
	if err == nil && no != nil {
		return no
	}
	return err
}

// hold asks until the question is answered or wait is over. A refusal comes back as a *roster.Refusal.
func (c *Cluster) hold(ctx context.Context, wait time.Duration, ask question) error {
	return c.repeat(ctx, wait, func(q *request) error { return q.ask(ask) })
}

func (c *Cluster) repeat(ctx context.Context, wait time.Duration, attempt func(*request) error) error {
	clock := c.steward.Scheduler
	q, began := &request{cluster: c, actor: actor(ctx)}, clock.Now()
	for {
		err := attempt(q)
		no, refused := errors.AsType[*roster.Refusal](err)
		if !refused || no.Code != roster.NotYet || no.Unheld {
			return err
		}
		limit := wait
		if no.NeedsRound {
			limit = max(wait, roundGrace)
			c.probeSoon()
		}
		left := limit - clock.Now().Sub(began)
		if left <= 0 {
			return err
		}
		clock.Pause(ctx, left, q.wake)
		if ctx.Err() != nil {
			return err
		}
	}
}
