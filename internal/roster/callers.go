package roster

import (
	"maps"
	"net/netip"
	"slices"
	"time"
)

// maxCallers bounds the addresses that check-ins can make muster probe.
const maxCallers = 128

// caller is an instance of this formation that checks in from an address at which it is no member.
// It has moved or was removed, or else muster's picture is wrong. So muster probes it before it tells it anything.
type caller struct {
	contact
	hasData bool
	disk    string
	// spared is why the gate last kept it from being stopped.
	spared *Refusal
}

type callers map[netip.Addr]caller

func (c callers) addresses() []netip.Addr { return slices.SortedFunc(maps.Keys(c), netip.Addr.Compare) }

func (r *Roster) noteCaller(q *Request, spared *Refusal, now time.Time) {
	if _, known := r.callers[q.Address]; known || len(r.callers) < maxCallers {
		r.callers[q.Address] = caller{r.contactNow(now), q.Started, q.Disk, spared}
	}
}

// probeCallers adds to a round those that still check in.
func (r *Roster) probeCallers(round *Round, now time.Time) {
	maps.DeleteFunc(r.callers, func(_ netip.Addr, c caller) bool { return !r.recent(c.contact, now) })
	for _, address := range r.callers.addresses() {
		if r.founded() && !slices.Contains(round.Addresses, address) && r.spec.MayDial(address) {
			round.add(address, reach{})
		}
	}
}

// volumeOwner returns the seat of the dead member whose data the caller runs on, if the caller is another machine and does not serve.
// That does not pass by itself: the caller never asks to join, and is not stopped while the cluster lists that member.
func (r *Roster) volumeOwner(address netip.Addr) *seat {
	probe := r.observed.probes[address]
	s := r.seatOf(probe.MemberID)
	if s == nil || probe.Serves {
		return nil
	}
	if !r.dead(s) || s.Member.Disk == r.callers[address].disk {
		return nil
	}
	return s
}
