package etcd_test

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

func TestGrow(t *testing.T) {
	t.Parallel()
	hosts := []int{11, 12, 13, 14, 15, 16}
	for _, sizes := range [][2]int{{3, 5}, {3, 6}, {1, 3}} {
		from, to := sizes[0], sizes[1]
		t.Run(fmt.Sprint(from, " to ", to), func(t *testing.T) {
			onEachVersion(t, fmt.Sprint("size: ", from), func(t *testing.T, c *rig.Cluster) {
				old := c.Boot(hosts[:from]...)
				before := c.AwaitVoters(old...)
				starts := map[string]int{}
				for _, m := range old {
					starts[m.ID] = m.Seen().Starts
				}

				c.Declare(fmt.Sprint("size: ", to))
				newcomers := c.Boot(hosts[from:to]...)
				after := c.Verify(slices.Concat(old, newcomers)...)

				heardOnly(t, "existing", newcomers...)
				changes := c.Changes()
				testenv.Equal(t, "the count of changes", len(changes), 2*len(newcomers))
				for pair := range slices.Chunk(changes, 2) {
					if name, added := strings.CutPrefix(pair[0], "added "); !added || pair[len(pair)-1] != "promoted "+name {
						t.Errorf("the joins overlap: %q", changes)
					}
				}
				for _, m := range old {
					testenv.Equal(t, m.ID+"'s member ID", after[m.Seen().Name], before[m.Seen().Name])
					testenv.Equal(t, m.ID+"'s starts", m.Seen().Starts, starts[m.ID])
				}
			})
		})
	}
}

func TestJoinerThatNeverStartsBlocksNoWriteAndExpires(t *testing.T) {
	// With one voter, a joiner that was added as a voter would stop every write.
	onEachVersion(t, "size: 1\nmax_size: 2", func(t *testing.T, c *rig.Cluster) {
		founder, idle := c.Found(11)[0], c.Machine(12)
		admit(t, idle)
		list, err := rig.List(founder)
		testenv.Must(t, err)
		testenv.Equal(t, "the count of members", len(list.Members), 2)
		c.Writer.AwaitWrites()

		c.Declare("size: 1\nmax_size: 2\njoin_timeout: 2s")
		c.AwaitVoters(founder)
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[added prod-1 expired prod-1]")

		c.Declare("size: 2")
		idle.Boot()
		c.Verify(founder, idle)
	})
}

func TestFailedJoinAndRebootFoundsNothing(t *testing.T) {
	onEachVersion(t, "size: 1\nmax_size: 2", func(t *testing.T, c *rig.Cluster) {
		founder, joiner := c.Found(11)[0], c.Machine(12)
		testenv.Must(t, joiner.Configure(t.Context()))
		stale := machine.ParseSettings(admit(t, joiner))
		stale["ETCD_INITIAL_CLUSTER"] += ",gone=http://" + c.Address(99).String() + ":23800"
		if output, err := joiner.Command(t.Context(), stale).CombinedOutput(); err == nil || !strings.Contains(string(output), "member count is unequal") {
			t.Fatalf("the join was to fail, and gave %v:\n%s", err, output)
		}

		// The failed join has left files in the folder, and they must not pass for data.
		c.Kill()
		joiner.Boot()
		awaitConsole(t, joiner, "waiting to start: curl:")
		testenv.Equal(t, "the joiner's starts", joiner.Seen().Starts, 0)

		c.Start()
		c.Verify(founder, joiner)
		heardOnly(t, "existing", joiner)
	})
}

func TestNewerEtcdIsKeptOut(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("prod", "3.4", "size: 3\nmax_size: 4")
	founders, newer := c.Found(11, 12, 13), c.Machine(14)
	newer.Etcd = rig.Etcd(t, "3.7")
	newer.Boot()
	c.AwaitReason(newer, "only 3.4 or 3.5 may join")
	c.AwaitThat("prod", "no newcomer has a seat", func(status api.Cluster) bool { return len(status.Newcomers) == 0 })

	// It holds nobody else up.
	c.Verify(append(founders, c.Boot(15)...)...)
	testenv.Equal(t, "the starts of the newer etcd", newer.Seen().Starts, 0)
}
