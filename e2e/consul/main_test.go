// Package consul_test runs `muster serve` against real Consul processes.
package consul_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainAtOnce(m, 8) }

type machines = []*machine.Machine

// start declares a cluster without TLS, with a service of its own. The tests of TLS have the race detector:
// here it would starve the servers, whose leader steps down after half a second of silence.
func start(t *testing.T, fields string) *rig.Consul {
	t.Parallel()
	return rig.StartPlainService(t).NewConsul("prod", plain+fields)
}

const plain = "tls: none\n"

func leader(c *rig.Consul, voters machines) *machine.Machine {
	c.T.Helper()
	peers := c.AwaitRaft(voters...)
	return voters[slices.IndexFunc(voters, func(m *machine.Machine) bool { return peers[m.ID].Leader })]
}

func heard(t *testing.T, states string, all ...*machine.Machine) {
	t.Helper()
	for _, m := range all {
		testenv.Equal(t, "what "+m.ID+" heard", strings.Join(m.Seen().States, " "), states)
	}
}
