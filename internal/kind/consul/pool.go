package consul

import (
	"context"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/roster"
)

// poolTimeout leaves the round young enough to decide on. Listing the keyring asks every agent.
const poolTimeout = 4 * time.Second

var (
	poolDatacenterPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
	gossipKeyPattern      = regexp.MustCompile(`^[A-Za-z0-9+/]{22,43}={0,2}$`)
)

// addPool reads the pool through the first server that serves.
func (d *Driver) addPool(ctx context.Context, addresses []netip.Addr, probes map[netip.Addr]roster.Probe) {
	at := slices.IndexFunc(addresses, func(address netip.Addr) bool { return probes[address].Serves })
	if at < 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, poolTimeout)
	defer cancel()
	if client, err := d.connect(addresses[at]); err == nil {
		probe := probes[addresses[at]]
		probe.Pool = readPool(ctx, client)
		probes[addresses[at]] = probe
	}
}

// readPool changes nothing. It returns nil unless it has all that a newcomer needs.
func readPool(ctx context.Context, client *api.Client) *roster.Pool {
	var agent struct {
		Config struct{ Datacenter string }
		Member struct{ Port uint16 }
		Stats  struct {
			LAN struct{ Encrypted string } `json:"serf_lan"`
		}
	}
	if _, err := client.Raw().Query("/v1/agent/self", &agent, reading(ctx)); err != nil || !poolDatacenterPattern.MatchString(agent.Config.Datacenter) {
		return nil
	}
	pool := &roster.Pool{Datacenter: agent.Config.Datacenter, Port: agent.Member.Port}
	if agent.Stats.LAN.Encrypted == "false" {
		return pool
	}
	local := reading(ctx)
	local.LocalOnly = true
	rings, err := client.Operator().KeyringList(local)
	if err != nil {
		return nil
	}
	for _, ring := range rings {
		if ring == nil || ring.WAN || ring.Segment != "" {
			continue
		}
		// A newcomer gets one key, so it must be the one that all encrypt with. Consul 1.7 does not say which that is.
		inUse := ring.PrimaryKeys
		if len(inUse) == 0 {
			inUse = ring.Keys
		}
		if keys := slices.Collect(maps.Keys(inUse)); len(keys) == 1 && gossipKeyPattern.MatchString(keys[0]) {
			pool.Key = keys[0]
			return pool
		}
	}
	return nil
}
