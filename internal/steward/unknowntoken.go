package steward

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

const (
	// maxUndeclared bounds the names that callers with no token can make the steward keep.
	maxUndeclared = 256
	// senderLife is for how long a sender is kept for a cluster that is not declared: three check-ins.
	senderLife = 45 * time.Second
)

// senders holds the sources of check-ins that were refused for their boot token, until their cluster's rules next run.
// So such a request waits for no lock of a cluster and no commit, and its timing does not show which names are declared.
// Names that are not declared are kept too: after a lost store the members check in before anybody applies their spec.
type senders struct {
	waiting atomic.Bool // so that the usual request takes no lock
	mu      sync.Mutex
	byName  map[string]map[netip.Addr]time.Time
}

// NoteUnknownToken takes a check-in for a cluster that is not declared, or with a boot token that it does not have.
func (s *Steward) NoteUnknownToken(name string, source netip.Addr) {
	declared, now, all := s.Cluster(name) != nil, s.Scheduler.Now(), &s.senders
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName[name] == nil {
		for other := range all.byName {
			all.lapse(other, now)
		}
		if !declared && len(all.byName) >= maxUndeclared {
			return
		}
		all.byName[name] = map[netip.Addr]time.Time{}
	}
	sources := all.byName[name]
	maps.DeleteFunc(sources, func(_ netip.Addr, heard time.Time) bool { return now.Sub(heard) > senderLife })
	if _, known := sources[source]; known || len(sources) < roster.MaxUnknownTokens {
		sources[source] = now
	}
	all.waiting.Store(true)
}

func (all *senders) lapse(name string, now time.Time) {
	maps.DeleteFunc(all.byName[name], func(_ netip.Addr, heard time.Time) bool { return now.Sub(heard) > senderLife })
	if len(all.byName[name]) == 0 {
		delete(all.byName, name)
	}
}

// take returns and forgets the cluster's senders.
func (all *senders) take(name string, now time.Time) []netip.Addr {
	if !all.waiting.Load() {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.lapse(name, now)
	sources := slices.SortedFunc(maps.Keys(all.byName[name]), netip.Addr.Compare)
	delete(all.byName, name)
	all.waiting.Store(len(all.byName) > 0)
	return sources
}
