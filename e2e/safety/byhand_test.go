//go:build linux

package safety_test

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMembersMovedByHandKeepRunning(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3\nreplace_after: 5s")
	members := c.Found(11, 12, 13)
	ids, leader := c.AwaitEtcd(members...), c.Leader(members)

	for i, m := range members {
		if m == leader {
			continue
		}
		address := c.Address(21 + i)
		rig.AwaitCall(t, leader, func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberUpdateResponse, error) {
			return client.MemberUpdate(ctx, ids[m.Seen().Name], []string{peerURL(address)})
		})
		restartAt(t, m, address)
		put(t, m, "moved/"+m.ID, "and serves")
	}
	stillRun := noteStarts(t, members...)

	// By then the old addresses have been silent for twice replace_after.
	awaitOK(t, 10, members...)
	testenv.Equal(t, "the member IDs", fmt.Sprint(c.Verify(members...)), fmt.Sprint(ids))
	for _, member := range awaitPhase(c.Service, "prod", api.PhaseHealthy).Members {
		m := members[slices.IndexFunc(members, func(m *machine.Machine) bool { return m.ID == member.InstanceID })]
		testenv.Equal(t, "the seat of "+m.ID, member.Name, m.Seen().Name)
		testenv.Equal(t, "the address of "+m.ID, member.Address, m.Address.String())
	}
	stillRun()
}

// restartAt gives a machine another address, and keeps its disk.
func restartAt(t *testing.T, m *machine.Machine, address netip.Addr) {
	m.PowerOff()
	testenv.Must(t, m.EditSettings(func(settings machine.Settings) {
		for name, value := range settings {
			settings[name] = strings.ReplaceAll(value, m.Address.String()+":", address.String()+":")
		}
	}))
	m.Address = address
	m.Boot()
}

func TestForcedNewClusterIsAFaultAndStopsNobody(t *testing.T) {
	t.Parallel()
	s, firewall := startFirewalled(t)
	c := s.NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	checkLeaseGranted(s, members[0])
	c.Verify(members...) // it ends the writer, whose writes would land on both sides

	// The last seat goes alone: whoever believes the last leader that answers believes this one.
	slices.SortFunc(members, func(a, b *machine.Machine) int { return strings.Compare(a.Seen().Name, b.Seen().Name) })
	majority, lone := members[:2], members[2]
	majorityRuns, writer := noteStarts(t, majority...), s.StartWriterOn(majority...)
	lone.PowerOff()
	firewall.BlockPeers(lone) // a member that reached it would hear that it was removed, and exit
	testenv.Must(t, lone.EditSettings(func(settings machine.Settings) { settings["ETCD_FORCE_NEW_CLUSTER"] = "true" }))
	lone.Boot()
	put(t, lone, "side", "lone")
	put(t, majority[0], "side", "majority")
	loneRuns := noteStarts(t, lone)

	awaitOK(t, 10, members...)
	status, split := awaitFinding(s, "split", "prod-0", "prod-1", "prod-2")
	testenv.Equal(t, "the verdict", split.Verdict, api.VerdictFault)
	testenv.Equal(t, "the phase is healthy", status.Phase == api.PhaseHealthy, false)
	testenv.Equal(t, "the number of seated members", len(status.Members), 3)
	checkLeaseRefused(s, majority[0], "reboot")
	checkLeaseRefused(s, lone, "replace")

	writer.Verify(rig.Endpoints(majority...))
	c.AwaitEtcd(lone)
	testenv.Equal(t, "the lone member's write", keys(t, lone, "side"), "side=lone")
	testenv.Equal(t, "the majority's write", keys(t, majority[1], "side"), "side=majority")
	majorityRuns()
	loneRuns()
}

func TestUnstartedVoterUsesUpTheTolerance(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	awaitTolerance := func(want int) {
		t.Helper()
		c.Await(func(status api.Cluster) error {
			if status.FailureTolerance == nil {
				return fmt.Errorf("there is no failure_tolerance, and it should be %d", want)
			}
			if got := *status.FailureTolerance; got != want {
				return fmt.Errorf("failure_tolerance is %d, not %d", got, want)
			}
			return nil
		})
	}
	awaitTolerance(1)
	checkLeaseGranted(c.Service, members[0])

	added := rig.AwaitCall(t, members[0], func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberAddResponse, error) {
		return client.MemberAdd(ctx, []string{peerURL(c.Address(14))})
	})
	checkLeaseRefused(c.Service, members[0], "reboot")
	checkLeaseRefused(c.Service, members[1], "replace")
	awaitTolerance(0)

	rig.AwaitCall(t, members[0], func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberRemoveResponse, error) {
		return client.MemberRemove(ctx, added.Member.ID)
	})
	awaitTolerance(1)
	checkLeaseGranted(c.Service, members[0])
}
