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

// senders holds the sources of check-ins that were refused for their boot token, for their cluster's rules to pick up.
// So such a request waits for no lock of a cluster and no commit, and its timing does not show which names are declared.
// Names that are not declared are kept too: after a lost store the members check in before anybody applies their spec.
type senders struct {
	serial atomic.Uint64 // of the latest
	mu     sync.Mutex
	byName map[string]map[netip.Addr]sender
}

type sender struct {
	serial uint64
	heard  time.Time
}

// NoteUnknownToken takes a check-in for a cluster that is not declared, or with a boot token that it does not have.
func (s *Steward) NoteUnknownToken(name string, source netip.Addr) {
	declared, now, all := s.Cluster(name) != nil, s.Scheduler.Now(), &s.senders
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.lapse(name, now); all.byName[name] == nil {
		for other := range all.byName {
			all.lapse(other, now)
		}
		if !declared && len(all.byName) >= maxUndeclared {
			return
		}
		all.byName[name] = map[netip.Addr]sender{}
	}
	if _, known := all.byName[name][source]; known || len(all.byName[name]) < roster.MaxUnknownTokens {
		all.byName[name][source] = sender{all.serial.Add(1), now}
	}
}

func (all *senders) lapse(name string, now time.Time) {
	maps.DeleteFunc(all.byName[name], func(_ netip.Addr, s sender) bool { return now.Sub(s.heard) > senderLife })
	if len(all.byName[name]) == 0 {
		delete(all.byName, name)
	}
}

// since returns the cluster's senders that came after the serial read, and moves that on.
func (all *senders) since(read *uint64, name string, now time.Time) (sources []netip.Addr) {
	if all.serial.Load() == *read {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.lapse(name, now)
	for source, s := range all.byName[name] {
		if s.serial > *read {
			sources = append(sources, source)
		}
	}
	*read = all.serial.Load()
	slices.SortFunc(sources, netip.Addr.Compare)
	return sources
}
