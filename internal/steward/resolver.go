package steward

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
)

// nameLife is for how long a DNS answer is used.
const nameLife = 10 * time.Second

// resolver keeps the addresses of the DNS names that an adopted cluster uses.
type resolver struct {
	known map[string][]netip.Addr // replaced, never changed: the roster holds it
	asked time.Time
}

// resolve keeps a name's last addresses while DNS fails, so that an outage there moves no member.
func (r *resolver) resolve(ctx context.Context, names []string, now time.Time) map[string][]netip.Addr {
	isNew := func(name string) bool { _, known := r.known[name]; return !known }
	if len(names) == 0 || (now.Sub(r.asked) < nameLife && !slices.ContainsFunc(names, isNew)) {
		return r.known
	}
	next := make(map[string][]netip.Addr, len(names))
	for i, addresses := range driver.Resolve(ctx, names) {
		if next[names[i]] = addresses; addresses == nil {
			next[names[i]] = r.known[names[i]]
		}
	}
	r.known, r.asked = next, now
	return next
}
