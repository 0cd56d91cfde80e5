//go:build linux

package safety_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestSpecThatWasReadBackAdoptsTheLivingCluster(t *testing.T) {
	t.Parallel()
	const foundAfter = 30 * time.Second
	c := start(t).NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	before, stillRun := c.Status("prod"), noteStarts(t, members...)

	// The newcomers are the first to reach the empty store.
	mute(true, members...)
	loseStore(c.Service)
	applied := time.Now()
	testenv.Equal(t, "the boot URL", c.Apply(string(before.Spec)), c.BootURL)
	newcomers := c.Boot(21, 22, 23)
	c.Await(func(status api.Cluster) error {
		keptOut(t, newcomers...)
		return holds(status.Reason, "founding waits")
	})

	mute(false, members...)
	for _, m := range newcomers {
		awaitKeptOut(t, m, "standby")
	}
	if waited := time.Since(applied); waited < foundAfter {
		t.Errorf("the cluster was adopted after %s", waited)
	}
	c.Verify(members...)
	testenv.Equal(t, "the cluster ID", c.Status("prod").ClusterID, before.ClusterID)
	keptOut(t, newcomers...)
	stillRun()
}

// forget founds a cluster of one with a generated boot token, and loses the store that knew the token. The member is left muted.
func forget(t *testing.T) (*rig.Cluster, *machine.Machine) {
	t.Helper()
	c := start(t).NewCluster("prod", "3.7", "size: 1")
	forgotten := c.Found(11)[0]
	forgotten.Mute(true)
	loseStore(c.Service)
	return c, forgotten
}

// awaitFounderHeld boots a founder, which must wait for the forgotten member. Events and findings must say where that is.
func awaitFounderHeld(c *rig.Cluster, forgotten *machine.Machine) (founder *machine.Machine) {
	c.T.Helper()
	founder = c.Boot(21)[0]
	awaitKeptOut(c.T, founder, "boot token")
	c.AwaitReason(founder, "boot token")
	source := forgotten.Address.String()
	awaitFinding(c.Service, "boot-token", source)
	events := c.Events("prod")
	if !slices.ContainsFunc(events, func(e api.Event) bool { return e.Type == "unknown-token" && holds(e.Message, source) == nil }) {
		c.T.Errorf("no unknown-token event names %s: %+v", source, events)
	}
	return founder
}

func awaitFounded(c *rig.Cluster, founder *machine.Machine) {
	c.T.Helper()
	c.ExpectAnother()
	c.AwaitVoters(founder)
	testenv.Equal(c.T, "what the founder heard", fmt.Sprint(founder.Seen().States), "[new]")
}

func TestFoundingWaitsUntilUnknownTokensFallSilent(t *testing.T) {
	t.Parallel()
	c, forgotten := forget(t)

	// Its only check-ins come before the cluster is declared again.
	forgotten.Mute(false)
	awaitRefused(t, 1, forgotten)
	beforeLast := time.Now()
	awaitRefused(t, 2, forgotten)
	forgotten.PowerOff()
	afterLast := time.Now()
	c.Declare("size: 1")
	founder := awaitFounderHeld(c, forgotten)

	awaitRunning(t, founder)
	if time.Since(beforeLast) < checkinLife || time.Since(afterLast) > checkinLife+slack {
		t.Errorf("founding went on %s after the last check-in", time.Since(afterLast))
	}
	awaitFounded(c, founder)
}

func TestFoundingWaitsForUnknownTokensUntilAForcedReset(t *testing.T) {
	t.Parallel()
	c, forgotten := forget(t)
	stillRuns := noteStarts(t, forgotten)
	c.Declare("size: 1")
	forgotten.Mute(false)
	awaitRefused(t, 2, forgotten)
	founder := awaitFounderHeld(c, forgotten)

	// Each check-in renews the wait, so it outlasts the first one's life.
	for began := time.Now(); time.Since(began) < checkinLife+3*time.Second; {
		awaitRefused(t, 1, forgotten)
	}
	awaitKeptOut(t, founder, "boot token")

	c.Run("reset", "prod", "--force")
	reset := time.Now()
	awaitRunning(t, founder)
	if waited := time.Since(reset); waited > slack {
		t.Errorf("founding went on %s after the reset", waited)
	}
	awaitFounded(c, founder)
	awaitRefused(t, 2, forgotten)
	stillRuns()
}
