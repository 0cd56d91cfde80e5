// Package recovery_test adopts real etcd and Consul clusters, loses muster's store under them, and restores them from snapshots.
package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainAtOnce(m, 6) }

const aclToken = "5c0a4bb1-6a3e-4d0e-9d43-0f1c6f0d7a11"

type machines = []*machine.Machine

func onEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range rig.Variants(t, "3.4", "3.7") {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

// seats is what a lost store must not change.
func seats(status api.Cluster) string {
	text := status.ClusterID
	for _, m := range status.Members {
		text += fmt.Sprintf("\n%d %s %s %s %s", m.Index, m.Name, m.InstanceID, m.Address, m.MemberID)
	}
	return text
}

func awaitHealthy(s *rig.Service, names ...string) api.Cluster {
	s.T.Helper()
	return s.AwaitThat("prod", fmt.Sprint(names), func(c api.Cluster) bool {
		return c.Phase == api.PhaseHealthy && slices.EqualFunc(c.Members, names, func(m api.ClusterMember, name string) bool { return m.Name == name && m.Serving() })
	})
}

func awaitEvent(s *rig.Service, text string) {
	s.T.Helper()
	testenv.Eventually(s.T, rig.Deadline, func() error {
		if events := s.Events("prod"); !slices.ContainsFunc(events, func(e api.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("no %q among %v", text, events)
		}
		return nil
	})
}
