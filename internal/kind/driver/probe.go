package driver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

const (
	// ProbeTimeout outlasts an election at etcd's defaults.
	ProbeTimeout = 2 * time.Second
	// maxProbes bounds the sockets that one large group holds open.
	maxProbes = 256
)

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

// Resolve looks the names up side by side, under ProbeTimeout. For each it returns the addresses in order, or none.
func Resolve(ctx context.Context, names []string) [][]netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	results := make([][]netip.Addr, len(names))
	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() {
			found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // the roster says which member it cannot place
			for _, address := range found {
				results[i] = append(results[i], address.Unmap())
			}
			slices.SortFunc(results[i], netip.Addr.Compare)
		})
	}
	running.Wait()
	return results
}

// HTTPClient follows no redirect: a member must not be able to send muster elsewhere.
func HTTPClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// Failed returns the probe of an address at which no daemon answered, with what err says of the cause.
func Failed(ctx context.Context, err error) roster.Probe {
	probe := roster.Probe{Closed: IsClosed(err), Complaint: CertificateComplaint(err)}
	if !probe.Closed && ctx.Err() == nil {
		probe.Failure = OneLine(err)
	}
	return probe
}
