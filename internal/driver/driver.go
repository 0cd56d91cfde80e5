// Package driver says what muster needs of a real cluster. Each kind has its own package below.
package driver

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	// ProbeTimeout outlasts an election at etcd's defaults.
	ProbeTimeout = 2 * time.Second
	// maxProbes bounds the sockets that one large group holds open.
	maxProbes = 256
)

// Driver probes and changes one cluster. Its methods are called one at a time.
type Driver interface {
	// Probe returns a result for every address of the look, and dials no other.
	Probe(ctx context.Context, look roster.Look) map[netip.Addr]roster.Probe
	// Do makes one call, and never repeats it.
	Do(ctx context.Context, s *spec.Spec, action roster.Action) roster.Outcome
	Close()
}

// ProbeAll runs probe on the addresses side by side, each under ProbeTimeout.
func ProbeAll(ctx context.Context, addresses []netip.Addr, probe func(context.Context, netip.Addr) roster.Probe) map[netip.Addr]roster.Probe {
	results := make([]roster.Probe, len(addresses))
	slots := make(chan struct{}, maxProbes)
	var running sync.WaitGroup
	for i, address := range addresses {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
			defer cancel()
			results[i] = probe(ctx, address)
		})
	}
	running.Wait()
	probes := make(map[netip.Addr]roster.Probe, len(addresses))
	for i, address := range addresses {
		probes[address] = results[i]
	}
	return probes
}

// IsClosed reports whether a dial failed because the host itself said that nothing listens there.
func IsClosed(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

// OneLine makes a member's error fit for a reason, which consoles and logs show.
func OneLine(err error) string {
	text := err.Error()
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return ' '
		}
		return r
	}, text[:min(len(text), 200)])
}
