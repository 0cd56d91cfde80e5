package simulation

import (
	"context"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"
)

const (
	// A pause this short moves the clock itself, so that a request gets the round it needs within one tick.
	briefPause = 50 * time.Millisecond
	// mostSteps in one tick is far more than any honest tick takes.
	mostSteps = 20_000
)

// task is one goroutine of muster's, run as a coroutine: one task runs at a time, and the seed says which.
type task struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool

	owner *process
	body  func() // nil once it has returned
	panic func(format string, args ...any)

	// It may run again at until, if that is set, or on receiving from early.
	until time.Time
	early <-chan struct{}
}

type scheduler struct {
	now       time.Time
	dice      *rand.Rand
	simulator *Simulator
	fail      func(format string, args ...any)
	tasks     []*task
	current   *task
}

// spawn reuses a coroutine where it can, since its stack has already grown.
func (s *scheduler) spawn(owner *process, body func()) {
	var t *task
	if idle := s.simulator.idle; len(idle) > 0 {
		t, s.simulator.idle = idle[len(idle)-1], idle[:len(idle)-1]
	} else {
		t = new(task)
		t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			for t.run(); yield(struct{}{}); {
				t.run()
			}
		})
	}
	t.owner, t.body, t.panic, t.until, t.early = owner, body, s.fail, s.now, nil
	s.tasks = append(s.tasks, t)
}

func (t *task) run() {
	defer func() {
		if cause := recover(); cause != nil {
			t.panic("panic: %v\n%s", cause, debug.Stack())
		}
		t.body = nil
	}()
	t.body()
}

// yield gives up the turn.
func (s *scheduler) yield(until time.Time, early <-chan struct{}) {
	t := s.current
	t.until, t.early = until, early
	t.yield(struct{}{})
}

// ready holds the tasks of a crashed process until it is closed, and then lets them unwind without waiting for the clock.
func (t *task) ready(now time.Time) bool {
	switch p := t.owner; {
	case !p.closed && (p.crashed || now.Before(p.frozenUntil)):
		return false
	case !t.until.IsZero() && (p.closed || !now.Before(t.until)):
		return true
	}
	select {
	case <-t.early:
		return true
	default:
		return false
	}
}

// step runs one task that is ready, of this owner or of any, and reports whether there was one.
func (s *scheduler) step(owner *process) bool {
	if len(s.tasks) == 0 {
		return false
	}
	first := s.dice.IntN(len(s.tasks))
	for i := range s.tasks {
		at := (first + i) % len(s.tasks)
		t := s.tasks[at]
		if (owner != nil && t.owner != owner) || !t.ready(s.now) {
			continue
		}
		s.current = t
		t.resume()
		if s.current = nil; t.body == nil {
			s.tasks = slices.Delete(s.tasks, at, at+1)
			s.simulator.idle = append(s.simulator.idle, t)
		}
		return true
	}
	return false
}

// settle runs tasks until all of them wait for the next tick.
func (s *scheduler) settle() {
	for steps := 0; s.step(nil); steps++ {
		if steps == mostSteps {
			s.fail("muster spins: it took %d steps without waiting", steps)
			return
		}
	}
}

// Now implements steward.Scheduler.
func (p *process) Now() time.Time { return p.now }

// Go implements steward.Scheduler.
func (p *process) Go(task func()) { p.spawn(p, task) }

// Pause implements steward.Scheduler.
func (p *process) Pause(_ context.Context, d time.Duration, early <-chan struct{}) {
	if d > briefPause {
		p.yield(p.now.Add(d), early)
		return
	}
	if !p.crashed {
		p.now = p.now.Add(max(d, 0))
	}
	p.yield(p.now, nil)
}

// Await implements steward.Scheduler.
func (p *process) Await(done <-chan struct{}) { p.yield(time.Time{}, done) }

// Wait implements steward.Scheduler. The steward has ended its loops by now, so only a crashed process gets here.
func (p *process) Wait() {
	for more := true; more; {
		more = p.step(p)
	}
}
