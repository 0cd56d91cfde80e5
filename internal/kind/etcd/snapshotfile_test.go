package etcd

import (
	"testing"
	"time"
)

func TestRevisionNeverGoesBack(t *testing.T) {
	const first, writes = 1000, 50_000 // a minute
	now, seen := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), uint64(first+writes)
	restore := func(from uint64) uint64 {
		now = now.Add(time.Minute)
		start := restoredRevision(from, now)
		if start <= seen {
			t.Errorf("from %d it starts at %d, and clients have seen %d", from, start, seen)
		}
		seen = start + writes
		return start
	}
	later := restore(first) + 1
	restore(later)
	restore(first)

	// Another tool has bumped this one past the clock.
	seen = 1<<60 + writes
	restore(1 << 60)
}
