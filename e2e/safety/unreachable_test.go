//go:build linux

package safety_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// endings are the commands that give up a cluster's members.
var endings = []string{"reset", "restore", "delete"}

func ending(command, snapshot string) []string {
	switch command {
	case "restore":
		return []string{command, "prod", "--snapshot", snapshot, "--confirm", "prod"}
	case "recover":
		return []string{command, "prod", "--confirm", "prod"}
	default:
		return []string{command, "prod"}
	}
}

func takeSnapshot(s *rig.Service) string {
	s.T.Helper()
	return strings.TrimSpace(s.Run("snapshot", "take", "prod"))
}

func TestClusterBehindAFirewallIsNotGivenUp(t *testing.T) {
	t.Parallel()
	for name, how := range map[string]string{"drop": rig.Drop, "reject": rig.Reject} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, firewall := startFirewalled(t)
			c := s.NewCluster("prod", "3.7", "size: 3")
			members := c.Found(11, 12, 13)
			snapshot, stillRun := takeSnapshot(s), noteStarts(t, members...)

			firewall.BlockService(how, members...)
			awaitPhase(s, "prod", api.PhaseNoQuorum)
			var commands sync.WaitGroup
			for _, command := range append([]string{"recover"}, endings...) {
				commands.Go(func() {
					// A wait that only ran out is not enough: it would tell the operator to try again.
					if err := refusal(s, ending(command, snapshot), exitRefused, "still check in", "cannot reach"); err != nil {
						t.Error(err)
					}
				})
			}
			commands.Wait()
			awaitOK(t, 3, members...)

			firewall.Open()
			c.Verify(members...)
			stillRun()
		})
	}
}

func TestForcedRestoreGivesUpAClusterBehindAFirewall(t *testing.T) {
	t.Parallel()
	s, firewall := startFirewalled(t)
	c := s.NewCluster("prod", "3.7", "size: 1")
	member := c.Found(11)[0]
	restore := append(ending("restore", takeSnapshot(s)), "--force")
	testenv.Must(t, refusal(s, restore, exitRefused, "has quorum"))

	firewall.BlockService(rig.Reject, member)
	awaitPhase(s, "prod", api.PhaseNoQuorum)
	s.Run(restore...)
	testenv.Eventually(t, rig.Deadline, func() error {
		if seen := member.Seen(); !seen.Ended || seen.Running {
			return fmt.Errorf("%s has not stopped for good: %+v", member.ID, seen)
		}
		return nil
	})
}

func TestDeadClusterIsGivenUpWithoutForce(t *testing.T) {
	t.Parallel()
	for _, command := range endings {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			c := start(t).NewCluster("prod", "3.7", "size: 3")
			awaitOK(t, 1, c.Found(11, 12, 13)...)
			snapshot, before := takeSnapshot(c.Service), c.Status("prod")

			c.PowerOff()
			died := time.Now()
			c.Run(ending(command, snapshot)...)
			if held := time.Since(died); held > checkinLife+slack {
				t.Errorf("it was held for %s after the last check-in", held)
			}
			if command == "delete" {
				testenv.Must(t, refusal(c.Service, []string{"status", "prod"}, exitNotFound, "is not declared"))
				return
			}
			after := c.Status("prod")
			testenv.Equal(t, "the formation", after.Formation, before.Formation+1)
			testenv.Equal(t, "the number of members", len(after.Members), 0)
		})
	}
}
