package etcd_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestKilledWhileFounding(t *testing.T) {
	onEachVersion(t, "size: 3", func(t *testing.T, c *rig.Cluster) {
		// While founders gather, nothing is on disk and nothing has been promised.
		early := c.Boot(11)[0]
		c.AwaitReason(early, "1 of 3 founders have arrived")
		c.Kill()
		c.Start()

		second, third := c.Machine(12), c.Machine(13)
		_, _, err := third.Ask(t.Context(), "start", 0)
		testenv.Must(t, err)
		first := admit(t, second)
		testenv.Equal(t, "the state", machine.ParseSettings(first)["ETCD_INITIAL_CLUSTER_STATE"], "new")
		c.Kill()
		c.Start()

		// Others arrive first, and the founders are still the founders.
		for _, m := range c.Boot(21, 22, 23) {
			c.AwaitReason(m, "all 3 seats are taken")
		}
		testenv.Equal(t, "the answer after the restart", admit(t, second), first)
		second.Boot()
		third.Boot()
		c.Verify(early, second, third)

		c.Kill()
		c.Start()
		testenv.Equal(t, "the state after quorum", machine.ParseSettings(admit(t, second))["ETCD_INITIAL_CLUSTER_STATE"], "existing")
	})
}

func TestKilledWhileJoining(t *testing.T) {
	onEachVersion(t, "size: 3\nmax_size: 5", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)

		// Between the add and the promotion.
		fourth := c.Machine(14)
		testenv.Must(t, fourth.Configure(t.Context()))
		first := admit(t, fourth)
		c.Kill()
		c.Start()
		testenv.Equal(t, "the answer after the restart", admit(t, fourth), first)
		fourth.Boot()
		members = append(members, fourth)
		c.AwaitVoters(members...)

		// As close to the add itself as polling etcd allows.
		members = append(members, c.Boot(15)...)
		testenv.Eventually(t, rig.Deadline, func() error {
			if list, err := rig.List(members[0]); err != nil || len(list.Members) < 5 {
				return errors.Join(err, errors.New("the fifth is not listed"))
			}
			return nil
		})
		c.Kill()
		c.Start()
		c.Verify(members...)
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[added prod-3 promoted prod-3 added prod-4 promoted prod-4]")
	})
}

func TestLostStoreHoldsFounding(t *testing.T) {
	const fields = "size: 1\nmax_size: 2\nboot_token: kept-with-the-secrets"
	onEachVersion(t, fields+"\nfound_after: 0s", func(t *testing.T, c *rig.Cluster) {
		old := c.Found(11)[0]
		testenv.Must(t, old.Signal(syscall.SIGSTOP)) // so that there is nothing to adopt yet
		c.Kill()
		testenv.Must(t, os.RemoveAll(c.DataDir))
		c.Start()
		c.Declare(fields)
		newcomer := c.Boot(12)[0]
		c.AwaitReason(newcomer, "belongs to a formation that muster does not know")

		// The hold is on disk, and outlasts found_after.
		c.Kill()
		c.Start()
		c.Declare(fields + "\nfound_after: 0s")
		_, reason, err := newcomer.Ask(t.Context(), "start", 1)
		testenv.Must(t, err)
		if !strings.Contains(reason, "founding is held") || slices.Contains(newcomer.Seen().States, "new") {
			t.Errorf("the newcomer was told %q", reason)
		}
		testenv.Must(t, old.Signal(syscall.SIGCONT))
		c.Verify(old, newcomer)
		heardOnly(t, "existing", newcomer)
	})
}
