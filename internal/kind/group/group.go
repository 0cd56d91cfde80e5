// Package group is the kind group: any fleet whose membership muster alone keeps, probed with the spec's `check`.
package group

import (
	"context"
	"embed"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

//go:embed *.sh
var guest embed.FS

// Kind is a plain group.
var Kind = &driver.Kind{
	Name: spec.Group,
	Traits: spec.Traits{
		Membership: spec.KeptByMuster,
		MaxSize:    100_000,
		Founders:   1,
		Foreign:    []string{"install", "data_dir", "persistent_data", "settings", "unchecked_settings", "ports", "certificates", "auth", "keys", "datacenter", "adopt", "snapshots", "update", "maintenance"},
	},
	NewDriver: func() driver.Driver { return Driver{} },
	Script:    driver.GuestFile(guest, "group.sh"),
	Start:     start,
}

func start(_ *spec.Spec, f roster.Facts) string {
	var e driver.Env
	e.Set("MUSTER_NAME", f.Name)
	e.Set("MUSTER_INDEX", strconv.Itoa(f.Index))
	e.Set("MUSTER_CLUSTER_TOKEN", f.Token)
	e.Set("MUSTER_STATE", string(f.State))
	return e.String()
}

// client uses no proxy.
var client = driver.HTTPClient(&http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10})

// Driver is the driver of every group.
type Driver struct{}

// Probe implements driver.Driver.
func (Driver) Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	return driver.ProbeAll(ctx, round.Addresses, func(ctx context.Context, address netip.Addr) roster.Probe {
		if err := run(ctx, round.Spec.Check, address); err != nil {
			return driver.Failed(ctx, err)
		}
		return roster.Probe{Answers: true, Serves: true}
	})
}

func run(ctx context.Context, check spec.Check, address netip.Addr) error {
	if check.TCP != 0 {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(address, check.TCP).String())
		if err != nil {
			return err
		}
		return connection.Close()
	}
	host := address.String()
	if address.Is6() {
		host = "[" + host + "]"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+check.HTTP, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("its check is answered with HTTP %d", response.StatusCode)
	}
	return nil
}

// Do implements driver.Driver.
func (Driver) Do(context.Context, *spec.Spec, roster.Action) roster.Outcome {
	return roster.Outcome{Refused: true, Error: "a group has no membership of its own to change"}
}

// Close implements driver.Driver.
func (Driver) Close() {}
