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
	// spared is why the gate last kept it from being stopped.
	spared *Refusal
}

type callers map[netip.Addr]caller

func (c callers) addresses() []netip.Addr { return slices.SortedFunc(maps.Keys(c), netip.Addr.Compare) }

func (r *Roster) noteCaller(q *Request, spared *Refusal, now time.Time) {
	if _, known := r.callers[q.Address]; known || len(r.callers) < maxCallers {
		r.callers[q.Address] = caller{r.contactNow(now), q.Started, spared}
	}
}

// probeCallers adds to a look those that still check in.
func (r *Roster) probeCallers(look *Look, now time.Time) {
	maps.DeleteFunc(r.callers, func(_ netip.Addr, c caller) bool { return !r.recent(c.contact, now) })
	for _, address := range r.callers.addresses() {
		if !slices.Contains(look.Addresses, address) && r.spec.MayDial(address) {
			look.add(address, reach{})
		}
	}
}

// strays are instances of a formation that muster did not found, or has forgotten.
type strays struct {
	// heard is when one last spoke, from address. That is not valid if none has, to this leader.
	heard   contact
	address netip.Addr
	// unprobed is when one last checked in that muster does not probe: it has a formation already, or admission forbids it.
	unprobed *contact
}

// straysMayRun also holds for a new leader that finds a hold in the store, and does not know when its cause last spoke.
func (r *Roster) straysMayRun(now time.Time) bool {
	return (r.strays.address.IsValid() || r.head.Hold != nil) && r.recent(r.strays.heard, now)
}

// givesWayToStrays reports whether a reset would leave them running, to be adopted. After a backup, theirs may be the
// formation that followed this one. Where there is no formation to end, a reset can only be meant to turn them away.
func (r *Roster) givesWayToStrays(now time.Time) bool {
	return r.founded() && r.strays.address.IsValid() && r.straysMayRun(now)
}
