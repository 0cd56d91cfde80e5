package steward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	keysTimeout = 45 * time.Second
	keysRetry   = 5 * time.Second
)

// ErrCluster means that the cluster itself failed a call.
var ErrCluster = errors.New("the cluster failed the call")

// Drift is how one prefix differs from the spec.
type Drift struct {
	Prefix  string
	Changes []keys.Change
}

// keySession is one connection to a cluster's KV store.
type keySession struct {
	*Cluster
	store     keys.Store
	spec      *spec.Spec
	formation string
}

// withKeys takes turns with the other callers, so that an older spec's keys are never written over a newer one's.
func (c *Cluster) withKeys(ctx context.Context, use func(context.Context, *keySession) error) error {
	c.keysMu.Lock()
	defer c.keysMu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	session := &keySession{Cluster: c}
	var gateway netip.Addr
	var reached *spec.Spec
	err := c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		session.spec, session.formation = r.Spec(), r.FormationToken()
		gateway, no = r.Gateway(mark, now)
		reached = r.SpecFor(gateway)
		return no
	})
	if err != nil {
		return err
	}
	if session.store, err = kind.Of(reached.Kind).OpenKeys(ctx, reached, gateway); err != nil {
		return clusterError(err)
	}
	defer session.store.Close()
	return use(ctx, session)
}

func clusterError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, keys.ErrTooMany):
		return &roster.Refusal{Code: roster.PrefixInUse, Reason: err.Error() + ", which is the limit"}
	default:
		return fmt.Errorf("%w: %s", ErrCluster, driver.OneLine(err))
	}
}

// LiveKeys returns what the cluster holds under a prefix.
func (c *Cluster) LiveKeys(ctx context.Context, prefix string) (live []keys.Pair, err error) {
	err = c.withKeys(ctx, func(ctx context.Context, s *keySession) (err error) {
		live, err = s.store.List(ctx, prefix)
		return clusterError(err)
	})
	return live, err
}

// VetKeys refuses blocks that are about to be declared over somebody else's keys.
// Where the cluster cannot be asked now it passes them, and the same check is made before they are written.
func (c *Cluster) VetKeys(ctx context.Context, blocks []spec.KeyBlock) error {
	var unclaimable []spec.KeyBlock
	err := c.declared(func(r *roster.Roster, _ time.Time) {
		if r.Standing().Quorum {
			unclaimable = slices.DeleteFunc(slices.Clone(blocks), func(block spec.KeyBlock) bool { return r.MayClaim(block, 1) == nil })
		}
	})
	if err != nil || len(unclaimable) == 0 {
		return err
	}
	err = c.withKeys(ctx, func(ctx context.Context, s *keySession) error {
		for _, block := range unclaimable {
			if _, err := s.compare(ctx, block, (*roster.Roster).MayClaim); err != nil {
				return err
			}
		}
		return nil
	})
	if no, refused := errors.AsType[*roster.Refusal](err); refused && no.Code == roster.PrefixInUse {
		return no
	}
	return nil
}

// compare reads a block's prefix, and puts the count of its keys to rule.
func (s *keySession) compare(ctx context.Context, block spec.KeyBlock, rule func(*roster.Roster, spec.KeyBlock, int) *roster.Refusal) ([]keys.Change, error) {
	live, err := s.store.List(ctx, block.Prefix)
	if err != nil {
		return nil, clusterError(err)
	}
	if rule != nil {
		err = s.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, _ time.Time) *roster.Refusal { return rule(r, block, len(live)) })
	}
	return keys.Diff(block, live), err
}

// DiffKeys returns the drift of every declared prefix, and changes nothing.
func (c *Cluster) DiffKeys(ctx context.Context) (drifts []Drift, err error) {
	err = c.withKeys(ctx, func(ctx context.Context, s *keySession) error {
		for _, block := range s.spec.Keys {
			changes, err := s.compare(ctx, block, nil)
			if err != nil {
				return err
			}
			drifts = append(drifts, Drift{block.Prefix, changes})
		}
		return nil
	})
	return drifts, err
}

// SyncKeys mends the drift of every declared prefix, and returns what it was.
func (c *Cluster) SyncKeys(ctx context.Context) ([]Drift, error) {
	return c.syncKeys(ctx, func(string) bool { return true })
}

// syncKeys goes on past a prefix that fails, and returns the first error.
func (c *Cluster) syncKeys(ctx context.Context, wanted func(prefix string) bool) (drifts []Drift, err error) {
	err = c.withKeys(ctx, func(ctx context.Context, s *keySession) (first error) {
		for _, block := range s.spec.Keys {
			if wanted(block.Prefix) {
				changes, err := s.sync(ctx, block)
				drifts, first = append(drifts, Drift{block.Prefix, changes}), cmp.Or(first, err)
			}
		}
		return first
	})
	return drifts, err
}

func (s *keySession) sync(ctx context.Context, block spec.KeyBlock) ([]keys.Change, error) {
	changes, err := s.compare(ctx, block, (*roster.Roster).Claim)
	if err == nil {
		err = clusterError(keys.Apply(ctx, s.store, changes))
	}
	count := map[keys.Action]int{}
	for _, change := range changes {
		count[change.Action]++
	}
	noted := s.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		if err != nil {
			r.KeysFailed(block, err.Error(), now)
		} else {
			r.KeysWritten(block, s.formation, count[keys.Create]+count[keys.Update], count[keys.Delete], now)
		}
		return nil
	})
	return changes, cmp.Or(err, noted)
}

// tendKeys writes the blocks that are new or changed, beside the loop so that it never holds up a repair. Drift is left to the operator.
func (l *loop) tendKeys(ctx context.Context) {
	if len(l.Spec().Keys) == 0 || l.keysBusy.Load() {
		return
	}
	due := map[string]bool{}
	_ = l.declared(func(r *roster.Roster, _ time.Time) { // if the store fails, none is due
		for _, status := range r.Keys() {
			if !status.Written && r.Standing().Quorum && !r.MayBeCopy() {
				due[status.Prefix] = true
			}
		}
	})
	if len(due) == 0 {
		return
	}
	l.keysBusy.Store(true)
	l.steward.Scheduler.Go(func() {
		defer l.keysBusy.Store(false)
		if _, err := l.syncKeys(ctx, func(prefix string) bool { return due[prefix] }); err != nil {
			l.steward.Log.Warn().Str("cluster", l.name).Err(err).Msg("declared keys are not written")
			l.steward.Scheduler.Pause(ctx, keysRetry, nil)
		}
	})
}
