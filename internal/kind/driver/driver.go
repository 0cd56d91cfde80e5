// Package driver is the contract that a kind of cluster fulfils, with the parts that the kinds share in doing so.
package driver

import (
	"context"
	"io"
	"net/netip"
	"os"
	"time"

	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// Kind is all that is particular to one kind of cluster.
type Kind struct {
	Name      spec.Kind
	Traits    spec.Traits
	NewDriver func() Driver
	// Script is the kind's part of /opt/muster/lib on an instance.
	Script string
	// Start returns the answer to /start, by whose last line Script knows that it is whole.
	Start func(*spec.Spec, roster.Facts) string

	// The rest is for a kind that runs on Raft, and is nil for one whose members muster alone keeps.

	Daemon *Daemon
	// OpenKeys connects to the KV store through the voter at an address.
	OpenKeys func(context.Context, *spec.Spec, netip.Addr) (keys.Store, error)
	// ClientEnv returns the names and values of the variables that point the daemon's own CLI at a cluster.
	ClientEnv func(endpoints, caFile, certFile, keyFile, token string) [][2]string
	// Grant sets up limited access through the voter at an address.
	Grant func(context.Context, *spec.Spec, netip.Addr, Access) (Login, error)
	// ScrapeLabels are those that Prometheus needs to find a member's metrics on its client port.
	ScrapeLabels map[string]string
	// VerifySnapshot reads the file from its start.
	VerifySnapshot func(*os.File) (Contents, error)
	// PrepareSnapshot, if set, makes a verified copy fit to start the next formation from.
	PrepareSnapshot func(file *os.File, now time.Time) error
}

// Contents is what a snapshot says of itself.
type Contents struct {
	// Position is greater for the newer of two snapshots of one cluster. Its first number counts most.
	Position [2]uint64
	// Version is the oldest that can read it, or "".
	Version string
	// Unchecked is set where it has no checksum.
	Unchecked bool
	// Notes are what an operator should know before a restore.
	Notes []string
}

// Driver probes and changes one cluster. Its methods are called one at a time.
type Driver interface {
	// Probe returns a result for every address of the round, and dials no other.
	Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe
	// Do makes one call, and never repeats it.
	Do(ctx context.Context, s *spec.Spec, action roster.Action) roster.Outcome
	Close()
}

// Snapshotter is a Driver whose cluster has data.
type Snapshotter interface {
	// Snapshot streams a member's data to w, in the daemon's own format.
	Snapshot(ctx context.Context, from roster.Source, w io.Writer) error
}

// Maintainer is a Driver of a kind that defragments.
type Maintainer interface {
	Maintain(ctx context.Context, chore roster.Chore) error
}

// Loader is a Driver of a kind that restores into a running founder.
type Loader interface {
	// Load replaces all of the founder's data. Doing so twice is harmless.
	Load(ctx context.Context, founder roster.Source, snapshot io.Reader) error
}
