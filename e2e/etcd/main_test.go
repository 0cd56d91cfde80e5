// Package etcd_test runs `muster serve` against real etcd processes, under a writer that must lose no acknowledged write.
package etcd_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
)

func TestMain(m *testing.M) { rig.MainAtOnce(m, 4) }

type machines = []*machine.Machine

// versions are the oldest etcd and the newest, or those that `make versions` names.
var versions = strings.Fields(cmp.Or(os.Getenv("MUSTER_TEST_ETCD"), "3.4 3.7"))

// onEachVersion runs a case on each of the versions, each with a service of its own.
func onEachVersion(t *testing.T, fields string, test func(*testing.T, *rig.Cluster)) {
	t.Parallel()
	for _, version := range rig.Variants(t, versions...) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, rig.StartService(t).NewCluster("prod", version, fields))
		})
	}
}

func heardOnly(t *testing.T, state string, all ...*machine.Machine) {
	t.Helper()
	for _, m := range all {
		if states := m.Seen().States; len(states) == 0 || slices.ContainsFunc(states, func(s string) bool { return s != state }) {
			t.Errorf("%s heard %q, and should have heard only %s", m.ID, states, state)
		}
	}
}
