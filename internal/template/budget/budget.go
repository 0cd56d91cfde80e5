// Package budget bounds what one piece of work on a spec may cost: reading it, parsing its templates, rendering them for
// each instance, and comparing the results. All of that draws on one Budget, so no number of fields or samples multiplies a limit.
//
// Work is charged before it is done. Steps and bytes are estimates from the input, so they give the same verdict on any machine.
// The clock only catches what they underestimate.
package budget

import (
	"fmt"
	"sync/atomic"
	"time"
)

// Steps measure work: one is about 100 ns, or 8 bytes of text copied. A float cannot overflow in a product.
type Steps float64

// Limits are the size of a Budget. A Time of 0 is no limit.
type Limits struct {
	Steps Steps
	Bytes int
	Time  time.Duration
}

const (
	maxSteps = 30_000_000
	maxBytes = 96 << 20
	stepTime = 100 * time.Nanosecond
	// clockEvery keeps small work from ever timing out or resting, however busy the service is.
	clockEvery = 200_000
	shareEvery = 2_000
	rest       = 500 * time.Microsecond
)

var (
	// Preview is for a request that any token may make.
	Preview = Limits{maxSteps, maxBytes, 3 * time.Second}
	// Apply has time to spare, since a spec must be mendable while the service is busy.
	Apply = Limits{maxSteps, maxBytes, 20 * time.Second}
	// Offline is for the CLI, which holds up nobody else.
	Offline = Limits{maxSteps, maxBytes, 0}
	// Stored is for parsing a spec in force, which an earlier release may have let in. The outcome is kept, so no clock decides it.
	Stored = Limits{2 * maxSteps, 3 * maxBytes, 0}
	// Boot is for one instance's config.
	Boot = Limits{Stored.Steps, Stored.Bytes, Apply.Time}
)

// Budget is what is left to one goroutine. Once a limit is passed, every method returns the same error.
type Budget struct {
	limits    Limits
	began     time.Time
	spent     Steps
	clockedAt Steps
	sharedAt  Steps
	held      int
	err       error
}

// Start returns a fresh Budget, whose time runs from now.
func (l Limits) Start() *Budget {
	b := &Budget{limits: l}
	if l.Time > 0 { // the roster names members within a budget, and reads no clock
		b.began = time.Now()
	}
	return b
}

// Err names the limit that was passed, if one was.
func (b *Budget) Err() error { return b.err }

// Spend charges for work.
func (b *Budget) Spend(cost Steps) error { return b.spend(cost, 0) }

// spend leaves at least so much time.
func (b *Budget) spend(cost Steps, ahead time.Duration) error {
	switch b.spent += cost; {
	case b.err != nil:
	case b.spent > b.limits.Steps:
		b.err = fmt.Errorf("the spec as a whole takes more than the limit of %.0f steps to render: give it fewer or simpler templates and binds", b.limits.Steps)
	case b.limits.Time > 0 && b.spent > b.clockedAt+clockEvery:
		if b.clockedAt = b.spent; time.Since(b.began)+ahead > b.limits.Time {
			b.err = fmt.Errorf("the spec as a whole takes more than the limit of %s to render: simplify it, or try again if the service is busy", b.limits.Time)
		}
	}
	if b.limits.Time > 0 && b.spent > b.sharedAt+shareEvery {
		b.share()
	}
	return b.err
}

// lastBusy is the work that was seen running last.
var lastBusy atomic.Pointer[Budget]

// share makes long work stop for a moment if other work is running too. While every processor computes, Go looks at the
// network only every 10 ms, and a request of any cluster waits for that several times. To yield would not make it look.
func (b *Budget) share() {
	b.sharedAt = b.spent
	if last := lastBusy.Swap(b); last != b && b.spent > clockEvery {
		time.Sleep(rest)
	}
}

// Hold charges for memory that stays in use.
func (b *Budget) Hold(bytes int) error {
	if b.held += bytes; b.err == nil && b.held > b.limits.Bytes {
		b.err = fmt.Errorf("the spec as a whole takes more than the limit of %d MiB to render: have the instance download large files", b.limits.Bytes>>20)
	}
	return b.err
}

// Borrow charges for work that cannot be stopped, and for memory that is free again when it is done.
// It refuses work that would probably end too late.
func (b *Budget) Borrow(cost Steps, bytes int) error {
	defer b.Release(b.held)
	_ = b.Hold(bytes) // spend returns its error
	return b.spend(cost, time.Duration(cost)*stepTime)
}

// Held returns the bytes that are in use.
func (b *Budget) Held() int { return b.held }

// Release gives back all that was held since Held returned mark.
func (b *Budget) Release(mark int) { b.held = mark }
