package steward

// What a cluster's clients and dependents get from it.

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// Publish stores a member's value.
func (c *Cluster) Publish(ctx context.Context, q roster.Request, name, value string, life time.Duration) error {
	return c.command(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) *roster.Refusal {
		return r.Publish(q, name, value, life, now)
	})
}

// Files returns what an instance's files are made from.
func (c *Cluster) Files(ctx context.Context, q roster.Request) (files roster.Files, err error) {
	err = c.hold(ctx, 0, func(r *roster.Roster, _ roster.Mark, now time.Time) (no *roster.Refusal) {
		files, no = r.FilesOf(q, now)
		return no
	})
	return files, err
}

// Grant sets up in the cluster itself a login that has no more than this access.
func (c *Cluster) Grant(ctx context.Context, access driver.Access) (driver.Login, error) {
	var gateway netip.Addr
	var reached *spec.Spec
	err := c.hold(ctx, 0, func(r *roster.Roster, mark roster.Mark, now time.Time) (no *roster.Refusal) {
		gateway, no = r.Gateway(mark, now)
		reached = r.SpecFor(gateway)
		return no
	})
	if err != nil {
		return driver.Login{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	login, err := kind.Of(reached.Kind).Grant(ctx, reached, gateway, access)
	if errors.Is(err, driver.ErrUnenforced) {
		return login, &roster.Refusal{Code: roster.Unsafe, Reason: err.Error()}
	}
	return login, clusterError(err)
}
