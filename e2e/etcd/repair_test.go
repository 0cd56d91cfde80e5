package etcd_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func awaitConsole(t *testing.T, m *machine.Machine, text string) {
	t.Helper()
	rig.AwaitMachine(t, m, func(seen machine.Seen) bool { return strings.Contains(seen.Said, text) })
}

func host(m *machine.Machine) int { return int(m.Address.As4()[3]) }

// replaceEachInTurn begins with the leader, and leaves no founder.
func replaceEachInTurn(t *testing.T, c *rig.Cluster, heirHost func(dead *machine.Machine) int) {
	members := c.Found(11, 12, 13)
	leader := c.Leader(members)
	for _, dead := range append(machines{leader}, rig.Without(members, leader)...) {
		dead.PowerOff()
		heir := c.Boot(heirHost(dead))[0]
		members = append(rig.Without(members, dead), heir)
		c.AwaitVoters(members...)
		heardOnly(t, "existing", heir)
		testenv.Equal(t, "the heir's name", heir.Seen().Name, dead.Seen().Name)
	}
	c.Verify(members...)
	if slices.ContainsFunc(c.Status("prod").Members, func(m api.ClusterMember) bool { return m.Founder }) {
		t.Error("a founder is left")
	}
}

func TestReplaceAtANewAddress(t *testing.T) {
	onEachVersion(t, "size: 3\nreplace_after: 3s", func(t *testing.T, c *rig.Cluster) {
		replaceEachInTurn(t, c, func(dead *machine.Machine) int { return host(dead) + 10 })
	})
}

func TestReplaceAtTheSameAddressAndID(t *testing.T) {
	// replace_after is never reached: the address alone shows that the old machine is gone.
	onEachVersion(t, "size: 3\nreplace_after: 1h", func(t *testing.T, c *rig.Cluster) { replaceEachInTurn(t, c, host) })
}

func TestTwoDeadOfFiveAreBothReplaced(t *testing.T) {
	onEachVersion(t, "size: 5\nreplace_after: 3s", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13, 14, 15)
		members[0].PowerOff()
		members[1].PowerOff()
		after := c.Verify(append(members[2:], c.Boot(21, 22)...)...)
		testenv.Equal(t, "the names", fmt.Sprint(slices.Sorted(maps.Keys(after))), "[prod-0 prod-1 prod-2 prod-3 prod-4]")
	})
}

func TestRebootChangesNothing(t *testing.T) {
	onEachVersion(t, "size: 3", func(t *testing.T, c *rig.Cluster) {
		members := c.Boot(11, 12, 13)
		before := c.AwaitVoters(members...)
		answers := len(members[0].Seen().States)
		members[0].PowerOff()
		members[0].Boot()
		c.AwaitVoters(members...)

		c.Kill()
		for _, m := range members {
			m.PowerOff()
		}
		for _, m := range members {
			m.Boot()
		}
		c.AwaitEtcd(members...)
		c.Writer.AwaitWrites()

		c.Start()
		testenv.Equal(t, "the member IDs", fmt.Sprint(c.Verify(members...)), fmt.Sprint(before))
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[]")
		testenv.Equal(t, "the count of answers from /start", len(members[0].Seen().States), answers)
	})
}

func TestPausedMemberStays(t *testing.T) {
	onEachVersion(t, "size: 3\nreplace_after: 10m", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)
		testenv.Must(t, members[0].Signal(syscall.SIGSTOP))
		standby := c.Boot(14)[0]
		c.AwaitReason(standby, members[0].Seen().Name+" has been down")
		testenv.Must(t, members[0].Signal(syscall.SIGCONT))
		c.Verify(members...)
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[]")
	})
}

func TestRemovedMemberRejoinsWhenASeatIsFree(t *testing.T) {
	onEachVersion(t, "size: 3\nreplace_after: 3s", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)
		away := members[0]
		away.PowerOff()
		members = append(members[1:], c.Boot(14)...)
		c.AwaitVoters(members...)

		c.Declare("size: 3")
		away.Boot()
		c.AwaitReason(away, "standby")
		c.Declare("size: 4")
		c.Verify(append(members, away)...)
		testenv.Equal(t, "its new name", away.Seen().Name, "prod-3")
	})
}

func TestWipedFolderRejoins(t *testing.T) {
	onEachVersion(t, "size: 3", func(t *testing.T, c *rig.Cluster) {
		members := c.Boot(11, 12, 13)
		before := c.AwaitVoters(members...)
		wiped := c.Leader(members)
		name, answers := wiped.Seen().Name, len(wiped.Seen().States)
		testenv.Must(t, wiped.Wipe())
		awaitConsole(t, wiped, "state existing")
		if c.Verify(members...)[name] == before[name] {
			t.Errorf("%s started empty under its old member ID", name)
		}
		testenv.Equal(t, "what it heard next", wiped.Seen().States[answers], "existing")
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), fmt.Sprintf("[removed %s added %[1]s promoted %[1]s]", name))
	})
}

func TestKeptVolumeKeepsItsMemberID(t *testing.T) {
	onEachVersion(t, "size: 3\npersistent_data: true", func(t *testing.T, c *rig.Cluster) {
		boot := func(host int, id, volume string) *machine.Machine {
			m := c.Machine(host)
			m.ID, m.Volume = id, volume
			m.Boot()
			return m
		}
		old := machines{boot(11, "a", t.TempDir()), boot(12, "b", t.TempDir()), boot(13, "c", t.TempDir())}
		t.Cleanup(c.PowerOff) // before the volumes go
		before := c.AwaitVoters(old...)

		// Two at once, so that the first must take its seat without quorum.
		old[0].PowerOff()
		old[1].PowerOff()
		members := machines{boot(11, "a2", old[0].Volume), boot(12, "b2", old[1].Volume), old[2]}
		testenv.Equal(t, "the member IDs", fmt.Sprint(c.Verify(members...)), fmt.Sprint(before))
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[]")
	})
}

func TestWithoutQuorumNothingChanges(t *testing.T) {
	onEachVersion(t, "size: 3\nmax_size: 7\nreplace_after: 1s", func(t *testing.T, c *rig.Cluster) {
		members := c.Boot(11, 12, 13)
		before := c.AwaitVoters(members...)
		members[0].PowerOff()
		members[1].PowerOff()
		status := c.Await(func(status api.Cluster) error {
			if status.Phase != api.PhaseNoQuorum || !strings.Contains(status.Reason, "1 of 3 voters answer") {
				return fmt.Errorf("it does not say that one voter of three is left")
			}
			return nil
		})

		// Enough for a second cluster, one of them at a dead member's address. Each outwaits replace_after.
		newcomers := c.Boot(21, 22, 23, 24)
		for _, m := range newcomers {
			c.AwaitReason(m, "no quorum")
		}
		code, body, err := c.Machine(11).Ask(t.Context(), "start", 3)
		testenv.Must(t, err)
		testenv.Equal(t, "the status at a dead member's address", code, http.StatusServiceUnavailable)
		testenv.Equal(t, "its reason", strings.TrimSpace(body), status.Reason)
		c.Refuses("no quorum", "", "retire", "prod", members[0].ID)
		for _, m := range newcomers {
			m.PowerOff()
			testenv.Equal(t, m.ID+"'s seat", m.Seen().Name, "")
		}

		members[0].Boot()
		members[1].Boot()
		testenv.Equal(t, "the member IDs", fmt.Sprint(c.Verify(members...)), fmt.Sprint(before))
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[]")
	})
}

// `make versions` runs every case on a current 3.5.
func TestEtcd35IsFoundedAndRepaired(t *testing.T) {
	t.Parallel()
	c := rig.StartPlainService(t).NewCluster("prod", "3.5", "size: 3\nreplace_after: 1h")
	members := c.Found(11, 12, 13)
	members[0].PowerOff()
	members[0] = c.Boot(11)[0]
	c.Verify(members...)
	heardOnly(t, "existing", members[0])
}
