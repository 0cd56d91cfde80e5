package steward

import (
	"context"
	"sync"
	"time"
)

// Scheduler is the steward's clock, and its only way to start a goroutine or to wait for one.
// A simulation brings its own, and so chooses every interleaving.
type Scheduler interface {
	Now() time.Time
	Go(task func())
	// Pause returns after d, on receiving from early, or when ctx ends.
	Pause(ctx context.Context, d time.Duration, early <-chan struct{})
	// Await returns on receiving from done.
	Await(done <-chan struct{})
	// Wait returns once every task has.
	Wait()
}

// realTime is the Scheduler of a running service.
type realTime struct{ sync.WaitGroup }

func (*realTime) Now() time.Time { return time.Now() }

func (*realTime) Pause(ctx context.Context, d time.Duration, early <-chan struct{}) {
	// Under testing/synctest, timers that are due when made crash the race detector if two goroutines make them at once: go.dev/issue/78156.
	if d <= 0 {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-early:
	case <-ctx.Done():
	}
}

func (*realTime) Await(done <-chan struct{}) { <-done }
