package simulation

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// startServers starts three empty servers that name each other and the first three.
func startServers(c *consul, first byte, expect int) {
	var addresses []string
	for host := range first + 3 {
		addresses = append(addresses, c.spec.GossipAddress(netip.AddrFrom4([4]byte{10, 0, 0, host})))
	}
	for host := first; host < first+3; host++ {
		m := &machine{w: c.world, address: netip.AddrFrom4([4]byte{10, 0, 0, host})}
		c.machines = append(c.machines, m)
		c.start(m, &roster.Facts{Token: "token", Gossip: roster.Gossip{RetryJoin: addresses}, Node: roster.Node{NodeID: m.address.String(), BootstrapExpect: expect}})
	}
	c.tick()
}

func TestEmptyServersElectOnlyWithBootstrapExpect(t *testing.T) {
	for _, expect := range []int{0, 3} {
		var s Simulator
		w := s.newWorld(1, nil)
		w.spec = s.specOf(shape{kind: spec.Consul, size: 3})
		c := newConsul(w)
		startServers(c, 1, 3)
		for _, m := range c.machines {
			m.running = false
		}
		if startServers(c, 4, expect); strings.Contains(c.failure, "two live clusters") != (expect > 0) {
			t.Errorf("with bootstrap_expect %d the violation is %q", expect, c.failure)
		}
	}
}
