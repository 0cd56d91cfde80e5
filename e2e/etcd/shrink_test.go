package etcd_test

import (
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestShrinkByRetiring(t *testing.T) {
	onEachVersion(t, "size: 5", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13, 14, 15)
		c.Declare("size: 3")
		leader := c.Leader(members)
		for _, m := range append(machines{leader}, rig.Without(members, leader)[0]) {
			c.Run("retire", "prod", m.Seen().Name)
			members = rig.Without(members, m)
			rig.AwaitEnded(t, m, "retired:")
		}
		c.AwaitVoters(members...)

		// Without the leader, the refusal would be for the election.
		followers := rig.Without(members, c.Leader(members))
		followers[0].PowerOff()
		c.Refuses("quorum", "", "retire", "prod", followers[1].ID)
		followers[0].Boot()
		c.Verify(members...)
	})
}

func TestShrinkByDestroying(t *testing.T) {
	onEachVersion(t, "size: 5", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13, 14, 15)
		c.Declare("size: 3\nreplace_after: 5s")
		members[3].PowerOff()
		members[4].PowerOff()
		c.Verify(members[:3]...)
		testenv.Equal(t, "the count of vacant seats", len(c.Status("prod").VacantSeats), 0)
	})
}
