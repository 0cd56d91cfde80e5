//go:build linux

package safety_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// trial is three real members, of which the first leads.
type trial struct {
	*rig.Cluster
	firewall *rig.Firewall
	members  machines
}

// A fault is caused, and returns its own mend. The finding must have this check, and the text.
type fault struct {
	check, text string
	cause       func(*trial) (mend func())
}

var faults = map[string]fault{
	"a follower is killed": {"member", "refuses connections", func(c *trial) func() { return c.kill(c.members[1]) }},
	"the leader is killed": {"member", "refuses connections", func(c *trial) func() { return c.kill(c.members[0]) }},
	"two are killed":       {"quorum", "1 of 3 voters answer", func(c *trial) func() { return c.kill(c.members[1:]...) }},
	"the leader is frozen": {"member", "off, frozen or behind a firewall", func(c *trial) func() {
		testenv.Must(c.T, c.members[0].Signal(syscall.SIGSTOP))
		return func() { testenv.Must(c.T, c.members[0].Signal(syscall.SIGCONT)) }
	}},
	"a firewall hides one": {"member", "off, frozen or behind a firewall", func(c *trial) func() {
		c.firewall.BlockService(rig.Drop, c.members[1])
		return c.firewall.Open
	}},
	"a voter is added and never started": {"membership", "muster did not add", func(c *trial) func() {
		added := rig.AwaitCall(c.T, c.members[0], func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberAddResponse, error) {
			return client.MemberAdd(ctx, []string{"http://elsewhere.invalid:2380"})
		})
		return func() {
			c.do(func(ctx context.Context, client *clientv3.Client) error {
				_, err := client.MemberRemove(ctx, added.Member.ID)
				return err
			})
		}
	}},
	"another cluster has an address": {"identity", "a member of cluster", func(c *trial) func() {
		m := c.members[1]
		m.PowerOff()
		stranger, url := &machine.Machine{Address: m.Address, Etcd: m.Etcd, Dir: c.T.TempDir()}, m.Seen().ClientURL
		c.T.Cleanup(stranger.PowerOff)
		stranger.BootWithout(machine.Settings{
			"ETCD_DATA_DIR": "own", "ETCD_LISTEN_CLIENT_URLS": url, "ETCD_ADVERTISE_CLIENT_URLS": url, "ETCD_LISTEN_PEER_URLS": peerURL(m.Address),
		})
		return func() { stranger.PowerOff(); m.Boot() }
	}},
	"CORRUPT": {"alarm", "CORRUPT", func(c *trial) func() {
		id := c.AwaitEtcd(c.members...)[c.members[1].Seen().Name]
		c.do(func(ctx context.Context, client *clientv3.Client) error {
			raise := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_CORRUPT, MemberID: id}
			_, err := pb.NewMaintenanceClient(client.ActiveConnection()).Alarm(ctx, raise)
			return err
		})
		return c.disarm
	}},
	"NOSPACE": {"alarm", "NOSPACE", func(c *trial) func() {
		c.do(func(ctx context.Context, client *clientv3.Client) (err error) {
			for err == nil {
				_, err = client.Put(ctx, "large", strings.Repeat("x", 256<<10))
			}
			if errors.Is(err, rpctypes.ErrNoSpace) {
				return nil
			}
			return err
		})
		return c.makeRoom
	}},
}

func (c *trial) kill(some ...*machine.Machine) (mend func()) {
	for _, m := range some {
		m.PowerOff()
	}
	return func() {
		for _, m := range some {
			m.Boot()
		}
	}
}

func (c *trial) do(call func(context.Context, *clientv3.Client) error) {
	c.T.Helper()
	rig.AwaitCall(c.T, c.members[0], func(ctx context.Context, client *clientv3.Client) (bool, error) { return true, call(ctx, client) })
}

func (c *trial) disarm() {
	c.do(func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
		return err
	})
}

// makeRoom is the remedy that the finding gives.
func (c *trial) makeRoom() {
	c.do(func(ctx context.Context, client *clientv3.Client) error {
		deleted, err := client.Delete(ctx, "large")
		if err == nil {
			_, err = client.Compact(ctx, deleted.Header.Revision, clientv3.WithCompactPhysical())
		}
		if errors.Is(err, rpctypes.ErrCompacted) {
			return nil
		}
		return err
	})
	for _, m := range c.members {
		rig.AwaitCall(c.T, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.StatusResponse, error) {
			if _, err := client.Defragment(ctx, m.Seen().ClientURL); err != nil {
				return nil, err
			}
			status, err := client.Status(ctx, m.Seen().ClientURL)
			if err == nil && status.DbSize > 1<<20 {
				err = errors.New("it has yet to compact")
			}
			return status, err
		})
	}
	c.disarm()
}

// sample checks the property once. If muster says that the cluster is healthy, a write and a read succeed through every member.
// If it does not, it has a finding.
func (c *trial) sample() (status api.Cluster, ready bool) {
	c.T.Helper()
	if _, err := c.Try("", "wait", "prod", "--timeout", "0"); err != nil {
		testenv.Equal(c.T, "the exit code", exitCode(err), exitNotYet)
		if status = c.Status("prod"); status.Phase != api.PhaseHealthy && len(status.Findings) == 0 {
			c.T.Fatalf("it is %s, and no finding says why: %s", status.Phase, status.Reason)
		}
		return status, false
	}
	for _, m := range c.members {
		// A client outlasts an election. No fault here ends unless the test ends it.
		testenv.Eventually(c.T, slack, func() error {
			_, err := rig.OnEtcd(m.Seen().ClientURL, func(ctx context.Context, client *clientv3.Client) (*clientv3.TxnResponse, error) {
				return client.Txn(ctx).Then(clientv3.OpPut("sample", m.ID), clientv3.OpGet("sample")).Commit()
			})
			if err != nil {
				return fmt.Errorf("muster says healthy, and a client of %s gets: %w", m.ID, err)
			}
			return nil
		})
	}
	return status, true
}

func (c *trial) undergo(f fault) {
	c.T.Helper()
	leader := slices.Index(c.members, c.Leader(c.members))
	c.members[0], c.members[leader] = c.members[leader], c.members[0]
	mend := f.cause(c)
	testenv.Eventually(c.T, rig.Deadline, func() error {
		status, _ := c.sample()
		found, err := finding(status, f.check, f.text)
		if err == nil && (found.Verdict != api.VerdictFault || found.Mend == "" || (found.Member == "" && f.check == "alarm")) {
			err = fmt.Errorf("the finding is %+v", found)
		}
		return err
	})
	mend()
	testenv.Eventually(c.T, rig.Deadline, func() error {
		if status, ready := c.sample(); !ready {
			return errors.New(status.Reason)
		}
		return nil
	})
}

func TestHealthyMeansUsableAndAFindingNamesEachFault(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]struct {
		version string
		faults  []string
	}{
		"crashes":    {"3.7", []string{"a follower is killed", "the leader is killed", "two are killed", "another cluster has an address"}},
		"silence":    {"3.7", []string{"the leader is frozen", "a firewall hides one", "a voter is added and never started"}},
		"alarms":     {"3.7", []string{"NOSPACE", "CORRUPT"}},
		"alarms 3.4": {"3.4", []string{"NOSPACE", "CORRUPT"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, firewall := startFirewalled(t)
			c := &trial{Cluster: s.NewCluster("prod", run.version, "size: 3\nreplace_after: 1h\nsettings: {quota-backend-bytes: 4194304}"), firewall: firewall}
			c.members = c.Found(11, 12, 13)
			c.Verify(c.members...) // it ends the writer, which would raise NOSPACE again between a defragment and the disarm
			for _, name := range run.faults {
				t.Log(name)
				c.undergo(faults[name])
			}
		})
	}
}
