package steward

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// Status returns the cluster as it stands. Just after a start it first waits for one round.
func (c *Cluster) Status(ctx context.Context, page roster.Page) (status roster.Status, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		if status = r.StatusPage(page, now); !r.HasProbed() {
			return &roster.Refusal{Code: roster.NotYet, NeedsRound: true}
		}
		return nil
	})
	return status, ignoreNotYet(err)
}

func ignoreNotYet(err error) error {
	if no, refused := errors.AsType[*roster.Refusal](err); refused && no.Code == roster.NotYet {
		return nil
	}
	return err
}

// Events returns the events after a sequence number, waiting up to wait for the first.
func (c *Cluster) Events(ctx context.Context, after int64, wait time.Duration) (events []roster.Event, err error) {
	err = c.hold(ctx, wait, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal {
		if events = r.Events(after); len(events) == 0 {
			return &roster.Refusal{Code: roster.NotYet}
		}
		return nil
	})
	return events, ignoreNotYet(err)
}

// Ready waits as roster.Ready says, and returns the status that satisfied it.
func (c *Cluster) Ready(ctx context.Context, quorumOnly bool, instances []string, page roster.Page, wait time.Duration) (status roster.Status, err error) {
	err = c.hold(ctx, wait, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		no := r.Ready(quorumOnly, instances, mark, now)
		if no == nil {
			status = r.StatusPage(page, now)
		}
		return no
	})
	return status, err
}

// Retire sends a member away. If done is false, the decision is on disk and the removal will follow by itself.
func (c *Cluster) Retire(ctx context.Context, member string, wait time.Duration) (done bool, err error) {
	var memberID string
	var meant *string
	err = c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		// A name passes to the replacement, which can take less time than this waits for a round.
		if occupant := r.Occupant(member); meant == nil {
			meant = &occupant
		} else if occupant != *meant {
			return &roster.Refusal{Code: roster.Unsafe, Reason: "the seat changed hands meanwhile, so nobody was retired; see `muster status`"}
		}
		memberID, no = r.Retire(member, mark, now)
		return no
	})
	if err != nil || memberID == "" {
		return err == nil, err
	}
	c.probeSoon()
	err = c.hold(ctx, wait, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal { return r.Retired(memberID) })
	return err == nil, ignoreNotYet(err)
}

// Reset ends the formation. Unless forced, it refuses while members are alive.
func (c *Cluster) Reset(ctx context.Context, force bool) error {
	return c.hold(ctx, silenceWait, func(r *roster.Roster, mark roster.Mark, now time.Time) *roster.Refusal {
		if no := r.MayReset(mark, now); no != nil && !force {
			return no
		}
		r.Reset(force, now)
		return nil
	})
}

// Lease asks for permission to take a member down.
func (c *Cluster) Lease(ctx context.Context, wanted roster.LeaseRequest, wait time.Duration) (lease roster.LeaseStatus, err error) {
	err = c.repeat(ctx, wait, func(q *request) error {
		return c.amongFamily(func(neighbour string) error {
			return q.ask(func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
				wanted.Mark, wanted.Neighbour = mark, neighbour
				if lease, no = r.Lease(wanted, now); no == nil {
					c.fence(r)
				}
				return no
			})
		})
	})
	if err == nil {
		c.probeSoon() // the member may be the leader
	}
	return lease, err
}

// amongFamily runs what may grant a lease, while no dependency or dependent can. neighbour names one that has a lease out.
func (c *Cluster) amongFamily(decide func(neighbour string) error) error {
	family := c.lockFamily()
	defer unlock(family)
	neighbour, err := c.leasedNeighbour(family)
	if err != nil {
		return err
	}
	return decide(neighbour)
}

// lockFamily starts again if a dependency was declared while it waited, since that cluster may have a lease by now.
func (c *Cluster) lockFamily() []*Cluster {
	for {
		family := c.family()
		for _, one := range family {
			one.leasing.Lock()
		}
		if slices.Equal(family, c.family()) {
			return family
		}
		unlock(family)
	}
}

func unlock(family []*Cluster) {
	for _, one := range family {
		one.leasing.Unlock()
	}
}

// family returns the cluster, its dependencies and its dependents in order of name, which is the order for taking their locks.
func (c *Cluster) family() []*Cluster {
	return slices.DeleteFunc(c.steward.Clusters(), func(other *Cluster) bool {
		return other != c && !slices.Contains(c.Spec().DependsOn, other.name) && !slices.Contains(other.Spec().DependsOn, c.name)
	})
}

func (c *Cluster) leasedNeighbour(family []*Cluster) (string, error) {
	for _, other := range family {
		if other == c {
			continue
		}
		var leased bool
		err := other.declared(func(r *roster.Roster, _ time.Time) {
			leased = len(r.Leases()) > 0
			other.fence(r)
		})
		if err != nil && !errors.Is(err, ErrNotFound) { // a dependent may have been deleted just now
			return "", err
		}
		if leased {
			return other.name, nil
		}
	}
	return "", nil
}

// Release ends a member's lease. Given a holder, it ends only that holder's reboot lease.
func (c *Cluster) Release(ctx context.Context, member, holder string) error {
	return c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.Release(member, holder, now)
	})
}

// LockSeat names the seat of the reboot agent at source.
func (c *Cluster) LockSeat(ctx context.Context, source netip.Addr, id string) (member string, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) (no *roster.Refusal) {
		member, no = r.LockSeat(source, id)
		return no
	})
	return member, err
}

// Annotate makes the changes, if there are any, and returns all of the cluster's annotations.
func (c *Cluster) Annotate(ctx context.Context, changes map[string]string) (all map[string]string, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal {
		no := r.Annotate(changes)
		all = r.Annotations()
		c.fence(r)
		return no
	})
	return all, err
}
