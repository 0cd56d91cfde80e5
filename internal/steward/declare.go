package steward

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

var (
	// ErrStale means that the spec in force is not the one that the caller expected.
	ErrStale = errors.New("the spec has changed since it was read")
	// ErrDependents means that other clusters depend on the one to be deleted.
	ErrDependents = errors.New("other clusters depend on it")
)

// ApplyOptions qualify an Apply.
type ApplyOptions struct {
	DryRun bool
	// Page is that of the status.
	Page roster.Page
	// Actor names the API token in the event.
	Actor string
	// Expect, if set, must accept the revision in force, which is 0 for a cluster that is not declared.
	Expect func(revision int) bool
}

// Applied is the result of an Apply. On a dry run the status holds the spec that would be in force.
type Applied struct {
	Status  roster.Status
	Before  *spec.Spec // nil for a new cluster
	Changed bool
}

// Apply declares a cluster or changes its spec.
func (s *Steward) Apply(given *spec.Spec, options ApplyOptions) (applied Applied, err error) {
	end, err := s.begin(given.Name, given)
	if err != nil {
		return applied, err
	}
	defer end()
	c := s.Cluster(given.Name)
	known := c != nil
	if !known {
		c = s.newCluster(given.Name)
	}
	err = c.decide(func(r *roster.Roster, now time.Time) error {
		if options.Expect != nil && !options.Expect(r.Revision()) {
			return fmt.Errorf("%w: it is at revision %d", ErrStale, r.Revision())
		}
		r.ActFor(options.Actor)
		defer r.ActFor("")
		next, changed, no := r.Plan(given)
		if no != nil {
			return no
		}
		applied.Before, applied.Changed = r.Spec(), changed
		if options.DryRun && applied.Before == nil {
			r = roster.Empty(s.World) // never committed
		}
		if !options.DryRun || applied.Before == nil {
			if _, no := r.Apply(given, now); no != nil {
				return no
			}
			next = r.Spec()
		}
		r.Depend(s.standings(next.DependsOn))
		applied.Status = r.StatusPage(options.Page, now)
		applied.Status.Spec = r.Shown(next)
		return nil
	})
	if !known && c.Spec() != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clusters[c.name] = c
		c.start()
	}
	if err != nil {
		return applied, err
	}
	return applied, s.confirm()
}

func (s *Steward) standings(names []string) map[string]roster.Standing {
	standings := make(map[string]roster.Standing, len(names))
	for _, name := range names {
		if c := s.Cluster(name); c != nil && c.standing.Load() != nil {
			standings[name] = *c.standing.Load()
		}
	}
	return standings
}

// Delete forgets the cluster. Unless forced, it waits up to wait for its members to be gone, and then refuses.
func (c *Cluster) Delete(ctx context.Context, force bool, wait time.Duration) error {
	s := c.steward
	var alive *roster.Refusal
	began := s.Scheduler.Now()
	err := c.repeat(ctx, max(wait, silenceWait), func(q *request) error {
		end, err := s.begin(c.name, nil)
		if err != nil {
			return err
		}
		defer end()
		err = q.ask(func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
			alive = r.MayDelete(mark, now)
			switch allowed := alive == nil || force; {
			case allowed && c.failure != nil:
				// The commit that failed may land yet, and leave records that this would not know to erase.
				c.fence(r)
				return &roster.Refusal{Code: roster.NotYet, Reason: c.failure.Error()}
			case allowed:
				c.roster, c.erasing = roster.Empty(s.World), true
				return nil
			case alive.Code != roster.NotYet && now.Sub(began) < wait:
				return &roster.Refusal{Code: roster.NotYet, Reason: alive.Reason}
			default:
				return alive
			}
		})
		// It is not found where an earlier try was committed, and only the store's answer was lost.
		// The next leader may have declared it again since, so only one that still leads says that it is gone.
		if errors.Is(err, ErrNotFound) && s.Cluster(c.name) == c {
			err = s.confirm()
		}
		if err == nil {
			c.stop()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.clusters, c.name)
			return nil
		}
		return err
	})
	if err != nil && ignoreNotYet(err) == nil && alive != nil {
		return alive
	}
	return err
}
