package template

import (
	"reflect"
	"sync/atomic"

	"github.com/muster-boot/muster/internal/roster"
)

// RendersAlike reports whether the templates are sure to give the same for both facts. It costs the same in a group of any size.
func (set *Set) RendersAlike(a, b *roster.Facts) bool {
	if a.Index != b.Index || a.Name != b.Name || a.Address != b.Address || a.InstanceID != b.InstanceID || a.Hostname != b.Hostname ||
		a.Zone != b.Zone || a.State != b.State || a.Token != b.Token {
		return false
	}
	// The roster never changes a list of peers that it has handed out.
	if set.peers && (len(a.Peers) != len(b.Peers) || len(a.Peers) == 0 || &a.Peers[0] != &b.Peers[0]) {
		return false
	}
	return !set.dependencyPeers || reflect.DeepEqual(a.Dependencies, b.Dependencies)
}

// prepared holds what was rendered to vet a newcomer, for the moment until it is served. A slot goes by the seat's index.
type prepared [512]atomic.Pointer[rendering]

type rendering struct {
	format Format
	facts  roster.Facts
	parts  Parts
}

// Prepare is Render, and keeps the result for the one Render with the same facts that will follow.
func (set *Set) Prepare(format Format, f roster.Facts) (Parts, error) {
	parts, err := set.Render(format, f)
	// Peers that are lent for vetting may not be kept, and a daemon's facts have more in them than RendersAlike compares.
	if err == nil && !set.peers && set.group {
		f.Peers = nil
		set.prepared[f.Index%len(set.prepared)].Store(&rendering{format, f, parts})
	}
	return parts, err
}

func (set *Set) takePrepared(format Format, f *roster.Facts) (Parts, bool) {
	slot := &set.prepared[f.Index%len(set.prepared)]
	if kept := slot.Load(); kept != nil && kept.format == format && set.RendersAlike(&kept.facts, f) {
		slot.CompareAndSwap(kept, nil)
		return kept.parts, true
	}
	return Parts{}, false
}
