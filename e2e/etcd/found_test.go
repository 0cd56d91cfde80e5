package etcd_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// admit asks /start until it is answered, and starts nothing.
func admit(t *testing.T, m *machine.Machine) (body string) {
	t.Helper()
	return rig.AwaitAnswer(t, m, "start", 5, http.StatusOK, "")
}

func TestFiveAskAtOnceForThreeSeats(t *testing.T) {
	onEachVersion(t, "size: 3", func(t *testing.T, c *rig.Cluster) {
		var (
			all      machines
			statuses [5]int
			bodies   [5]string
			asking   sync.WaitGroup
		)
		for i := range 5 {
			m := c.Machine(11 + i)
			all = append(all, m)
			asking.Go(func() { statuses[i], bodies[i], _ = m.Ask(t.Context(), "start", 10) })
		}
		asking.Wait()

		var founders machines
		answers := map[string]bool{}
		for i, m := range all {
			if statuses[i] != http.StatusOK {
				testenv.Equal(t, m.ID+"'s status", statuses[i], http.StatusServiceUnavailable)
				c.AwaitReason(m, "all 3 seats are taken")
				continue
			}
			settings := machine.ParseSettings(bodies[i])
			testenv.Equal(t, m.ID+"'s state", settings["ETCD_INITIAL_CLUSTER_STATE"], "new")
			testenv.Equal(t, "the count of peers", strings.Count(settings["ETCD_INITIAL_CLUSTER"], "=http://"), 3)
			founders, answers[settings["ETCD_INITIAL_CLUSTER"]+settings["ETCD_INITIAL_CLUSTER_TOKEN"]] = append(founders, m), true
		}
		testenv.Equal(t, "the count of founders", len(founders), 3)
		testenv.Equal(t, "the count of peer lists and tokens", len(answers), 1)

		for _, m := range all {
			m.Boot()
		}
		c.Verify(founders...)
		for _, m := range rig.Without(all, founders...) {
			c.AwaitReason(m, "standby")
			testenv.Equal(t, m.ID+"'s starts", m.Seen().Starts, 0)
		}
	})
}

func TestLateFounderHearsExisting(t *testing.T) {
	onEachVersion(t, "size: 3", func(t *testing.T, c *rig.Cluster) {
		early, late := c.Boot(11, 12), c.Machine(13)
		testenv.Must(t, late.Configure(t.Context()))
		c.Run("wait", "prod", "--need", "quorum")
		late.Boot()
		c.Verify(append(early, late)...)
		heardOnly(t, "existing", late)
		testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[]")
	})
}

func TestFounderThatNeverStartsIsReplaced(t *testing.T) {
	onEachVersion(t, "size: 3\nreplace_after: 5s", func(t *testing.T, c *rig.Cluster) {
		started, absent := c.Boot(11, 12), c.Machine(13)
		testenv.Must(t, absent.Configure(t.Context()))
		heir := c.Boot(14)[0]
		c.Verify(append(started, heir)...)
		heardOnly(t, "existing", heir)
		testenv.Equal(t, "the heir's name", heir.Seen().Name, absent.Seen().Name)

		absent.Boot()
		c.AwaitReason(absent, "standby")
		testenv.Equal(t, "the starts of the absent founder", absent.Seen().Starts, 0)
	})
}

func TestResetFoundsAnotherCluster(t *testing.T) {
	onEachVersion(t, "size: 1", func(t *testing.T, c *rig.Cluster) {
		old := c.Found(11)[0]
		before := c.Status("prod").ClusterID
		c.Refuses("may still be alive: prod-0", "", "reset", "prod")
		c.Run("reset", "prod", "--force")
		rig.AwaitEnded(t, old, "past:")

		fresh := c.Boot(11)[0]
		c.Run("wait", "prod", "--timeout", "2m")
		heardOnly(t, "new", fresh)
		if after := c.Status("prod").ClusterID; after == before || after == "" {
			t.Errorf("the cluster ID went from %q to %q", before, after)
		}
	})
}
