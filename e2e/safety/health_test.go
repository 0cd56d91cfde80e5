//go:build linux

package safety_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func memberOf(status api.Cluster, m *machine.Machine) api.ClusterMember {
	for _, member := range status.Members {
		if member.InstanceID == m.ID {
			return member
		}
	}
	return api.ClusterMember{}
}

// checkNotReady asks once, as a pipeline would. The refusal must hold every text.
func checkNotReady(s *rig.Service, texts ...string) {
	s.T.Helper()
	testenv.Must(s.T, refusal(s, []string{"wait", "prod", "--timeout", "0"}, exitNotYet, texts...))
}

func TestLaggingConsulFollowerIsNotCounted(t *testing.T) {
	t.Parallel()
	c := start(t).NewConsul("prod", "size: 3\ntls: none")
	members := c.Found(11, 12, 13)
	peers := c.AwaitRaft(members...)
	follower := members[slices.IndexFunc(members, func(m *machine.Machine) bool { return !peers[m.ID].Leader })]
	limitFiles := func(bytes uint64) {
		testenv.Must(t, unix.Prlimit(follower.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}

	// As on a full disk, it can append nothing to its log, and still answers.
	limitFiles(1)
	status := c.Await(func(status api.Cluster) error {
		if _, err := c.Client(members[0].Seen().ClientURL).KV().Put(&consulapi.KVPair{Key: "load"}, nil); err != nil {
			return err
		}
		_, err := finding(status, "lag")
		return err
	})
	lag, _ := finding(status, "lag")
	testenv.Equal(t, "the member that lags", lag.Member, follower.Seen().Name)
	testenv.Equal(t, "its health", memberOf(status, follower).Healthy, false)
	testenv.Equal(t, "the tolerance", *status.FailureTolerance, 0)
	checkNotReady(c.Service, "2 of 3", "lags behind")

	limitFiles(unix.RLIM_INFINITY)
	testenv.Equal(t, "the tolerance", *awaitPhase(c.Service, "prod", api.PhaseHealthy).FailureTolerance, 1)
}

func TestCertificateThatIsNotRenewedIsAWarningAndThenTheCause(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3\ntls: managed\ncertificates: {lifetime: 45s}")
	members := c.Found(11, 12, 13)
	awaitOK(t, 1, members[0])
	mute(true, members[0])

	_, warning := awaitFinding(c.Service, "tls", "its certificate expires at")
	testenv.Equal(t, "the warning", fmt.Sprint(warning.Verdict, " ", warning.Member), "warning "+members[0].Seen().Name)
	_, fault := awaitFinding(c.Service, "tls", "its certificate has expired")
	testenv.Equal(t, "the fault", fmt.Sprint(fault.Verdict, " ", fault.Member), "fault "+members[0].Seen().Name)
	checkNotReady(c.Service, "certificate has expired")

	mute(false, members[0])
	awaitPhase(c.Service, "prod", api.PhaseHealthy)
}

func TestDownMemberBeyondSizeCountsUntilItIsDropped(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 5\nreplace_after: 5s")
	members := c.Found(11, 12, 13, 14, 15)
	c.Declare("size: 3\nmax_size: 5\nreplace_after: 5s")
	name := members[4].Seen().Name
	c.Run(append(leaseCommand(members[4], "replace"), rig.Deadline.String())...)
	members[4].PowerOff()

	_, lease := awaitFinding(c.Service, "lease", "it is dead")
	checkNotReady(c.Service, "4 of 5", name)
	testenv.Must(t, holds(lease.Mend, "`muster lease prod "+name+" --release`", "`muster retire prod "+name+"`"))
	c.Run("lease", "prod", name, "--release")
	c.AwaitVoters(members[:4]...)
	_, _ = awaitFinding(c.Service, "layout", "4 voters survive no more failures than 3")
}

func TestNoResetIsAdvisedForAFirstBootOrAnElection(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3")
	awaitCalmly := func(reached func(api.Cluster) bool) {
		t.Helper()
		c.AwaitThat("prod", "the next step", func(status api.Cluster) bool {
			said := fmt.Sprint(status.Reason, status.Findings, status.Waiting)
			if strings.Contains(said, "reset") || (status.Phase == api.PhaseForming && len(status.Findings) > 0) {
				t.Fatalf("it is %s, and says: %s", status.Phase, said)
			}
			return reached(status)
		})
	}
	members := c.Boot(11, 12, 13)
	awaitCalmly(func(status api.Cluster) bool { return status.Phase == api.PhaseHealthy })
	leader := c.Leader(members)
	leader.PowerOff()
	awaitCalmly(func(status api.Cluster) bool {
		return slices.ContainsFunc(status.Members, func(m api.ClusterMember) bool { return m.Leader && m.InstanceID != leader.ID })
	})
}

func TestSurvivorIsToldApartFromTheDead(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	awaitOK(t, 1, members...)
	lost := time.Now().Truncate(time.Millisecond)
	members[1].PowerOff()
	members[2].PowerOff()

	status := c.AwaitThat("prod", "a survivor that checks in", func(status api.Cluster) bool {
		survivor := memberOf(status, members[0])
		return survivor.State == api.MemberStateNoQuorum && survivor.LastCheckin.After(survivor.StateSince)
	})
	testenv.Equal(t, "the phase", status.Phase, api.PhaseNoQuorum)
	for _, m := range members[1:] {
		dead := memberOf(status, m)
		if dead.State != api.MemberStateDown || dead.StateSince.Before(lost) || dead.LastCheckin.IsZero() {
			t.Errorf("%s was powered off at %s, and is shown as %+v", m.ID, lost, dead)
		}
	}
	testenv.Must(t, holds(c.Run("status", "prod"), "no-quorum", "down", "checked in", "to mend: bring it back with its data"))
	testenv.Must(t, holds(c.Get("/metrics"), `members{cluster="prod",state="no-quorum"} 1`, `findings{check="quorum",cluster="prod",verdict="fault"} 1`))
}

func TestMembersAreUnknownAfterARestartUntilTheyCheckIn(t *testing.T) {
	t.Parallel()
	c := start(t).NewGroup("prod", "size: 2")
	members := c.Boot(11, 12)
	c.Run("wait", "prod") // the round that it waits for stores that they have started
	c.Kill()
	mute(true, members[0])
	c.Start()

	status := c.AwaitThat("prod", "a check-in", func(status api.Cluster) bool { return memberOf(status, members[1]).Healthy })
	testenv.Equal(t, "the silent member's state", memberOf(status, members[0]).State, api.MemberStateUnknown)
	checkNotReady(c.Service, "1 of 2")
}
