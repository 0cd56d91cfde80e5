package roster

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"
)

const (
	// MaxWaiters is how many instances may wait for one cluster. Others are told to ask again, and keep no place.
	MaxWaiters = 20_000
	// waiterLife is for how long a waiter counts after its last request.
	waiterLife = 15 * time.Second
)

// waiter is an instance that was told "not yet". Waiters are not stored: they ask again.
type waiter struct {
	Request
	since, until time.Time
	reason       string
	// notCompeting is set while it does not compete for a seat: it has one, waits for a certain one, or may have none.
	notCompeting bool
	// queued is set while it is seated and waits to be admitted.
	queued         bool
	previous, next *waiter
}

// waiters are in order of arrival, one for each address.
type waiters struct {
	byAddress   map[netip.Addr]*waiter
	bySource    map[netip.Addr]int
	first, last *waiter
}

func (ws *waiters) all(yield func(*waiter) bool) {
	for w := ws.first; w != nil; {
		next := w.next // the caller may remove w
		if !yield(w) {
			return
		}
		w = next
	}
}

func (w *waiter) competes(now time.Time) bool { return !w.notCompeting && now.Before(w.until) }

// at returns the waiter at this address, or nil if there is none or it has stopped asking.
func (ws *waiters) at(address netip.Addr, now time.Time) *waiter {
	if w := ws.byAddress[address]; w != nil && now.Before(w.until) {
		return w
	}
	return nil
}

// arrive finds or makes the request's waiter. Another machine at the same address starts at the back.
func (ws *waiters) arrive(q Request, now time.Time) (*waiter, *Refusal) {
	w := ws.byAddress[q.Address]
	if w != nil {
		if known := w.instance(); !now.Before(w.until) || !known.couldBe(&q) || !known.provenBy(&q) {
			ws.leave(q.Address)
			w = nil
		}
	}
	switch {
	case w == nil && len(ws.byAddress) >= MaxWaiters && !ws.makeRoom(q.Source):
		return nil, &Refusal{Code: NotYet, Unheld: true, Reason: fmt.Sprintf("%d instances are waiting already, which is the limit", MaxWaiters)}
	case w == nil:
		w = &waiter{since: now, previous: ws.last}
		if ws.last == nil {
			ws.first = w
		} else {
			ws.last.next = w
		}
		ws.last, ws.byAddress[q.Address] = w, w
	default:
		ws.count(w.Source, -1)
		if w.Start == q.Start {
			q.Mark = min(q.Mark, w.Mark) // it has been waiting for this since then
		}
		q.ID, q.Disk, q.Started = cmp.Or(q.ID, w.ID), cmp.Or(q.Disk, w.Disk), q.Started || w.Started
		q.Hostname, q.Zone = cmp.Or(q.Hostname, w.Hostname), cmp.Or(q.Zone, w.Zone)
	}
	ws.count(q.Source, 1)
	w.Request, w.notCompeting, w.queued = q, false, false
	w.until = now.Add(max(q.HeldUntil.Sub(now), 0) + waiterLife)
	return w, nil
}

func (ws *waiters) count(source netip.Addr, change int) {
	ws.bySource[source] += change
	if ws.bySource[source] == 0 {
		delete(ws.bySource, source)
	}
}

// makeRoom sends away a waiter whose source has several, for a source that has none. So one machine that makes up
// instances cannot keep real ones out.
func (ws *waiters) makeRoom(source netip.Addr) bool {
	if ws.bySource[source] > 0 || len(ws.bySource) == len(ws.byAddress) {
		return false
	}
	w := ws.last
	for ws.bySource[w.Source] == 1 {
		w = w.previous
	}
	ws.leave(w.Address)
	return true
}

func (ws *waiters) leave(address netip.Addr) {
	w := ws.byAddress[address]
	if w == nil {
		return
	}
	delete(ws.byAddress, address)
	ws.count(w.Source, -1)
	if w.previous == nil {
		ws.first = w.next
	} else {
		w.previous.next = w.next
	}
	if w.next == nil {
		ws.last = w.previous
	} else {
		w.next.previous = w.previous
	}
}

func (ws *waiters) lapse(now time.Time) {
	for w := range ws.all {
		if !now.Before(w.until) {
			ws.leave(w.Address)
		}
	}
}

// among reports whether w is one of the first n that compete for a seat.
func (ws *waiters) among(w *waiter, n int, now time.Time) bool {
	if len(ws.byAddress) <= n {
		return true
	}
	for other := ws.first; n > 0; other = other.next {
		if other == w {
			return true
		}
		if other.competes(now) {
			n--
		}
	}
	return false
}

// HangUp notes that the request from this address ended before its HeldUntil.
func (r *Roster) HangUp(address netip.Addr, now time.Time) {
	if w := r.waiters.byAddress[address]; w != nil && now.Add(waiterLife).Before(w.until) {
		w.until = now.Add(waiterLife)
	}
}
