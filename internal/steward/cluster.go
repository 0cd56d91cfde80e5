package steward

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/store"
)

const (
	storeTimeout = 10 * time.Second
	// storeRetry is how long after a failure the store is tried again, if no decision does so.
	storeRetry = 5 * time.Second
)

// Cluster is one roster, kept in step with the store.
type Cluster struct {
	steward *Steward
	name    string
	prefix  string
	stop    context.CancelFunc
	trigger chan struct{}

	// What others may read without the lock. Both are durable.
	spec     atomic.Pointer[spec.Spec]
	standing atomic.Pointer[roster.Standing]
	// identity is the roster's, from before its commit: an adoption that may land must keep others off already.
	identity atomic.Pointer[[]string]

	// failing is failure, for /readyz, which must not wait for a cluster that is busy.
	failing atomic.Pointer[error]

	// leasing is held, with those of its dependencies and dependents, while a lease is decided.
	leasing scheduledLock
	// restoring is held while the file that a founder starts from is made, or such files are cleared away.
	restoring sync.Mutex
	keysMu    sync.Mutex
	keysBusy  atomic.Bool
	choreBusy atomic.Bool
	// unmirrored is set when a snapshot has been stored that the bucket may lack.
	unmirrored atomic.Bool

	mu       sync.Mutex
	roster   *roster.Roster // nil when it must be read from the store again
	versions map[string]uint64
	erasing  bool
	writing  *batch // the commit that is under way
	next     *batch // the commit that will take today's changes
	failure  error  // of the last commit
	failed   time.Time
	// panicked is set from a panic in the rules until the roster that they left half changed is thrown away.
	panicked error
	wake     chan struct{}
	// sendersRead is the last of the steward's senders that this roster was told of.
	sendersRead uint64
}

// batch is one commit. Decisions that are made while another commit is under way share the next.
type batch struct {
	done chan struct{}
	err  error
}

func (s *Steward) newCluster(name string) *Cluster {
	return &Cluster{
		steward: s, name: name, prefix: clustersPrefix + name + "/",
		trigger: make(chan struct{}, 1), wake: make(chan struct{}), leasing: newScheduledLock(s.Scheduler),
	}
}

// Spec returns the spec in force. After the cluster is deleted it is the last one.
func (c *Cluster) Spec() *spec.Spec { return c.spec.Load() }

func (c *Cluster) load(entries []store.Entry) error {
	records := make([]roster.Record, len(entries))
	versions := make(map[string]uint64, len(entries))
	for i, entry := range entries {
		records[i] = roster.Record{Key: strings.TrimPrefix(entry.Key, c.prefix), Value: entry.Value}
		versions[entry.Key] = entry.Version
	}
	r, err := roster.Load(c.steward.World, records)
	if err != nil {
		return fmt.Errorf("reading cluster %s from the store: %w", c.name, err)
	}
	c.roster, c.versions, c.sendersRead = r, versions, 0
	if r.Spec() != nil {
		c.spec.Store(r.Spec())
		// Before the first round, a dependent that is being repaired needs the peers.
		c.standing.CompareAndSwap(nil, new(r.Standing()))
		c.identity.CompareAndSwap(nil, new(r.Identity()))
	}
	return nil
}

func (c *Cluster) reload() error {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	entries, err := c.steward.Store.List(ctx, c.prefix)
	if err == nil {
		err = c.load(entries)
	}
	if err != nil {
		c.setFailure(fmt.Errorf("%w: %w", ErrStore, err))
		return c.failure
	}
	return nil
}

// decide runs the rules under the lock, and returns only once all that they saw or changed is durable.
func (c *Cluster) decide(rules func(r *roster.Roster, now time.Time) error) error {
	awaited, err := c.runRules(rules)
	if awaited != nil {
		if c.steward.Scheduler.Await(awaited.done); awaited.err != nil {
			return awaited.err
		}
	}
	return err
}

func (c *Cluster) runRules(rules func(*roster.Roster, time.Time) error) (awaited *batch, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			awaited, err = nil, c.survive(cause)
		}
	}()
	if c.panicked != nil {
		return c.next, c.panicked
	}
	if c.roster == nil {
		if err := c.reload(); err != nil {
			return nil, err
		}
	}
	if s := c.roster.Spec(); s != nil && len(s.DependsOn) > 0 {
		c.roster.Depend(c.steward.standings(s.DependsOn))
	}
	now := c.steward.Scheduler.Now()
	if c.roster.Awake(now); c.roster.Spec() != nil {
		for _, source := range c.steward.senders.since(&c.sendersRead, c.name, now) {
			c.roster.NoteUnknownToken(source, now)
		}
	}
	err = rules(c.roster, now)
	if c.steward.AfterRules != nil {
		c.steward.AfterRules(c.roster)
	}
	if !c.roster.Changed() && !c.erasing {
		return c.writing, err
	}
	c.publishIdentity()
	if c.next == nil {
		c.next = &batch{done: make(chan struct{})}
		if c.writing == nil {
			if c.failure != nil && !c.erasing {
				// The commit that failed may land yet. It wrote the head or the next event, and this one writes both, so only one of them can.
				c.roster.Touch()
				c.roster.Note("store", "the store takes commits again", now)
			}
			c.steward.Scheduler.Go(c.write)
		}
	}
	return c.next, err
}

// publishIdentity takes nothing back while a commit that failed may yet land.
func (c *Cluster) publishIdentity() {
	identity := c.roster.Identity()
	if before := c.identity.Load(); before != nil && (c.failure != nil || c.erasing) {
		identity = slices.Compact(slices.Sorted(slices.Values(append(identity, *before...))))
	}
	c.identity.Store(&identity)
}

// fence is for rules that give a permission from what is stored. A commit that failed may yet land and take that away,
// unless another lands first.
func (c *Cluster) fence(r *roster.Roster) {
	if c.failure != nil {
		r.Touch()
	}
}

// write commits batches until none is left.
func (c *Cluster) write() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.next != nil {
		c.writing, c.next = c.next, nil
		if c.panicked != nil {
			c.discard(c.panicked)
			close(c.writing.done)
			c.writing, c.panicked = nil, nil
			c.wakeLocked()
			return
		}
		inForce, events := c.roster.Spec(), c.roster.TakeEvents()
		if len(events) == 0 && !c.erasing {
			c.roster.Touch() // should this commit fail and land late, it must share a key with the one that follows
		}
		writes := c.takeWrites()

		c.mu.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
		version, err := c.steward.Store.Commit(ctx, writes)
		cancel()
		c.mu.Lock()

		if err != nil {
			c.fail(err)
		} else {
			c.committed(writes, version, inForce, events)
		}
		close(c.writing.done)
		c.writing = nil
		c.wakeLocked()
	}
}

func (c *Cluster) takeWrites() []store.Write {
	var writes []store.Write
	if c.erasing {
		c.erasing = false
		for _, key := range slices.Sorted(maps.Keys(c.versions)) {
			writes = append(writes, store.Write{Key: key, Version: c.versions[key]})
		}
		return writes
	}
	for _, record := range c.roster.TakeChanges() {
		key := c.prefix + record.Key
		writes = append(writes, store.Write{Key: key, Value: record.Value, Version: c.versions[key]})
	}
	return writes
}

func (c *Cluster) committed(writes []store.Write, version uint64, inForce *spec.Spec, events []roster.Event) {
	for _, write := range writes {
		if c.versions[write.Key] = version; write.Value == nil {
			delete(c.versions, write.Key)
		}
	}
	if inForce != nil {
		c.spec.Store(inForce)
	}
	for _, event := range events {
		entry := c.steward.Log.Info().Str("cluster", c.name).Str("event", event.Type)
		if event.Token != "" {
			entry = entry.Str("by", event.Token)
		}
		entry.Msg(event.Message)
	}
	c.setFailure(nil)
}

func (c *Cluster) setFailure(err error) {
	c.failure = err
	c.failing.Store(&err)
}

func (c *Cluster) fail(cause error) {
	if c.failure == nil {
		c.steward.Log.Error().Str("cluster", c.name).Err(cause).Msg("a commit failed; requests get 503 until the store works again")
	}
	c.setFailure(fmt.Errorf("%w: %w", ErrStore, cause))
	c.failed, c.panicked = c.steward.Scheduler.Now(), nil
	c.discard(c.failure)
}

// survive keeps a panic in the rules to the request that caused it. The roster is read again, but only once a commit
// that is under way has landed, so that is left to write. Whoever shares the next commit is told to ask again.
func (c *Cluster) survive(cause any) error {
	c.steward.Log.Error().Str("cluster", c.name).Str("stack", string(debug.Stack())).Msgf("the rules panicked: %v", cause)
	c.panicked = &roster.Refusal{Code: roster.NotYet, Unheld: true, Reason: "muster is reading its store again; ask again"}
	if c.next == nil {
		c.next = &batch{done: make(chan struct{})}
		if c.writing == nil {
			c.steward.Scheduler.Go(c.write)
		}
	}
	return fmt.Errorf("%w: %v", ErrPanic, cause)
}

// discard throws away all that is not known to be durable, the decisions that built on it too.
func (c *Cluster) discard(cause error) {
	c.writing.err = cause
	if c.next != nil {
		c.next.err = cause
		close(c.next.done)
	}
	c.roster, c.next, c.erasing = nil, nil, false
}

func (c *Cluster) wakeLocked() {
	close(c.wake)
	c.wake = make(chan struct{})
}
