//go:build linux

package safety_test

import (
	"fmt"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestNobodyJoinsAnEtcdThatHasNoLearners(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.3", "size: 3\nmax_size: 4")
	members := c.Found(11, 12, 13)
	// A member may reboot, but one that is replaced would never have a successor.
	checkLeaseGranted(c.Service, members[0])
	checkLeaseRefused(c.Service, members[0], "replace")

	checkTurnedAway(c, members, c.Machine(14), "3.3", "learner")
}

func TestNextEtcdWaitsForThePatchReleaseThatItNeeds(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.5", "size: 3\nmax_size: 4")
	members := c.Found(11, 12, 13)
	testenv.Equal(t, "the cluster's version", c.Status("prod").Members[0].Version, "3.5.16")

	newcomer := c.Machine(14)
	newcomer.Etcd = rig.Etcd(t, "3.6")
	checkTurnedAway(c, members, newcomer, "3.5.32")
}

// checkTurnedAway boots a newcomer, which must wait for a reason with every text, and leave the cluster as it is.
func checkTurnedAway(c *rig.Cluster, members machines, newcomer *machine.Machine, texts ...string) {
	c.T.Helper()
	ids, stillRun := c.AwaitEtcd(members...), noteStarts(c.T, members...)
	newcomer.Boot()
	awaitKeptOut(c.T, newcomer, texts...)

	// For its first 5 s a cluster refuses every add by itself.
	awaitOK(c.T, 7, members...)
	for _, text := range texts {
		c.AwaitReason(newcomer, text)
	}
	keptOut(c.T, newcomer)
	testenv.Equal(c.T, "the members", fmt.Sprint(c.Verify(members...)), fmt.Sprint(ids))
	testenv.Equal(c.T, "the membership changes", fmt.Sprint(c.Changes()), "[]")
	stillRun()
}
