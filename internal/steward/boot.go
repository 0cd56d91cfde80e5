package steward

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// Answer is what an instance's config is rendered from. The two belong to one moment.
type Answer struct {
	Spec  *spec.Spec
	Facts roster.Facts
}

// Ask seats an instance, and on /start admits it, holding the request for up to wait. It fills in the request's times.
func (c *Cluster) Ask(ctx context.Context, q *roster.Request, wait time.Duration) (answer *Answer, err error) {
	q.Arrived = c.steward.Scheduler.Now()
	q.HeldUntil = q.Arrived.Add(wait)
	var asked *roster.Roster
	err = c.hold(ctx, wait, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		// What keeps the held request of a vanished machine from doing harm is not stored, so none outlasts a reload.
		if asked != nil && asked != r {
			return &roster.Refusal{Code: roster.NotYet, Unheld: true, Reason: "muster has read its store again; ask again"}
		}
		asked, q.Mark, q.Again = r, mark, asked == r
		facts, no := r.Ask(*q, now)
		if no == nil {
			if facts.State == roster.New {
				c.fence(r)
			}
			answer = &Answer{r.Spec(), facts}
		}
		return no
	})
	if err != nil && ctx.Err() != nil {
		_ = c.declared(func(r *roster.Roster, now time.Time) { r.HangUp(q.Address, now) }) // nobody is left to tell
	}
	return answer, err
}

// Facts returns what a seated instance would be told, and changes nothing.
func (c *Cluster) Facts(ctx context.Context, q roster.Request) (Answer, error) {
	return c.read(ctx, func(r *roster.Roster) (roster.Facts, *roster.Refusal) { return r.FactsOf(q) })
}

// MemberFacts is Facts for a member that an operator names.
func (c *Cluster) MemberFacts(ctx context.Context, member string) (Answer, error) {
	return c.read(ctx, func(r *roster.Roster) (roster.Facts, *roster.Refusal) { return r.MemberFacts(member) })
}

func (c *Cluster) read(ctx context.Context, facts func(*roster.Roster) (roster.Facts, *roster.Refusal)) (answer Answer, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) (no *roster.Refusal) {
		answer.Spec = r.Spec()
		answer.Facts, no = facts(r)
		return no
	})
	return answer, err
}

// RenderFailed records that an answer could not be rendered, and returns the error to give the instance.
func (c *Cluster) RenderFailed(ctx context.Context, answer Answer, cause error) error {
	return c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.RenderFailed(answer.Facts, cause, now)
	})
}

// KeepWaiting records why the instance at source is refused, and returns an error that has it ask again.
func (c *Cluster) KeepWaiting(ctx context.Context, source netip.Addr, reason string) error {
	return c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.KeepWaiting(source, reason, now)
	})
}

// CheckIn returns the line to tell an instance that checks in, and what follows that.
func (c *Cluster) CheckIn(ctx context.Context, q roster.Request) (line string, todo roster.Instructions, err error) {
	var asked *roster.Roster
	err = c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		asked, q.Mark, q.Again = r, mark, asked == r
		todo = roster.Instructions{}
		if line, no = r.CheckIn(q, now); no == nil && strings.HasPrefix(line, "ok") {
			todo, no = r.Instruct(q, now)
		}
		if todo.Order != nil {
			c.fence(r)
		}
		return no
	})
	// The commit that was waited for may also have withdrawn the order, and then the store has never had it as sent.
	if err == nil && todo.Order != nil {
		err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal {
			if todo.Order != nil && !r.HasSent(q, *todo.Order) {
				todo.Order = nil
			}
			return nil
		})
	}
	return line, todo, err
}

// InstanceReady waits for the instance to be a healthy member.
func (c *Cluster) InstanceReady(ctx context.Context, q roster.Request, wait time.Duration) error {
	return c.hold(ctx, wait, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		q.Mark = mark
		return r.InstanceReady(q, now)
	})
}
