// Package steward runs the rules against the real world: one loop for each cluster, and the commit that precedes every answer.
package steward

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/store"
)

// clustersPrefix is followed by a cluster's name, a slash, and the key of one of its records.
const clustersPrefix = "clusters/"

var (
	// ErrNotFound means that no such cluster is declared.
	ErrNotFound = errors.New("no such cluster")
	// ErrPanic means that the rules have a bug. Nothing that they had changed was kept.
	ErrPanic = errors.New("the rules panicked")
	// ErrStore means that the store failed, and nothing was answered that it does not hold.
	ErrStore = errors.New("muster's store is failing")
)

// Store is what the steward needs of a store.Store.
type Store interface {
	List(ctx context.Context, prefix string) ([]store.Entry, error)
	Commit(ctx context.Context, writes []store.Write) (uint64, error)
}

// Options are the steward's surroundings.
type Options struct {
	Store     Store
	World     roster.World
	NewDriver func(spec.Kind) driver.Driver
	Log       zerolog.Logger
	// Confirm, if set, must fail unless this process is still the leader, as a commit would. A store that replicas share
	// needs it: an answer that changes nothing has no commit to be fenced by.
	Confirm func(context.Context) error
	// Snapshots is where they are kept. If it is nil, as in the simulation, none is taken, and a snapshot is only its name.
	Snapshots *snapshot.Folder
	// Scheduler is real time where it is nil.
	Scheduler Scheduler
	// AfterRules, if set, is called under the lock each time that the rules have run. The simulation checks the invariants there.
	AfterRules func(*roster.Roster)
}

// Steward looks after every cluster of one store.
type Steward struct {
	Options
	life context.Context
	end  context.CancelFunc

	relations relations
	// adoptions is held, within a cluster's lock, from asking who owns a running cluster until the answer is published.
	adoptions sync.Mutex
	senders   senders
	// failing counts the clusters that share failedProbeRate.
	failing atomic.Int64

	mu       sync.RWMutex
	clusters map[string]*Cluster
}

// Open reads every cluster from the store and starts its loop.
func Open(ctx context.Context, options Options) (*Steward, error) {
	entries, err := options.Store.List(ctx, clustersPrefix)
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	if options.Scheduler == nil {
		options.Scheduler = new(realTime)
	}
	s := &Steward{Options: options, clusters: map[string]*Cluster{}}
	s.relations.locks, s.relations.pending = map[string]scheduledLock{}, map[string]*spec.Spec{}
	s.World.Owner, s.senders.byName = s.owner, map[string]map[netip.Addr]sender{}
	byName := map[string][]store.Entry{}
	for _, entry := range entries {
		name, _, _ := strings.Cut(strings.TrimPrefix(entry.Key, clustersPrefix), "/")
		byName[name] = append(byName[name], entry)
	}
	for name, entries := range byName {
		s.clusters[name], s.relations.locks[name] = s.newCluster(name), newScheduledLock(s.Scheduler)
		if err := s.clusters[name].load(entries); err != nil {
			return nil, err
		}
	}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, c := range s.Clusters() {
		c.start()
	}
	return s, nil
}

// Beside runs a task for as long as the loops run.
func (s *Steward) Beside(task func(context.Context)) { s.Scheduler.Go(func() { task(s.life) }) }

// Close stops the loops and waits for them. An intent that is open stays on disk for the next start.
func (s *Steward) Close() {
	s.end()
	s.Scheduler.Wait()
}

// confirm is asked after a decision: who leads now has led since it read the store.
func (s *Steward) confirm() error {
	if s.Confirm == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	if err := s.Confirm(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrStore, err)
	}
	return nil
}

// Cluster returns the cluster of that name, or nil.
func (s *Steward) Cluster(name string) *Cluster {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.clusters[name]
}

// Clusters returns all clusters, in order of name.
func (s *Steward) Clusters() []*Cluster {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.clusters), func(a, b *Cluster) int { return strings.Compare(a.name, b.name) })
}

// owner implements roster.World.Owner.
func (s *Steward) owner(asker string, marks []string) string {
	for _, c := range s.Clusters() {
		identity := c.identity.Load()
		if c.name != asker && identity != nil && slices.ContainsFunc(marks, func(mark string) bool { return slices.Contains(*identity, mark) }) {
			return c.name
		}
	}
	return ""
}

// Failing returns the store's error while any cluster's last commit has failed.
func (s *Steward) Failing() error {
	for _, c := range s.Clusters() {
		if err := c.failing.Load(); err != nil && *err != nil {
			return *err
		}
	}
	return nil
}
