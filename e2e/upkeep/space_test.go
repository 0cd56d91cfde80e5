package upkeep_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const smallQuota = "settings: {quota-backend-bytes: 8388608}\n"

// fill writes one key over and over, until the cluster raises NOSPACE.
func fill(t *testing.T, m *machine.Machine) {
	testenv.Eventually(t, rig.Deadline, func() error {
		_, err := rig.OnEtcd(m.Seen().ClientURL, func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
			return client.Put(ctx, "large", strings.Repeat("x", 1<<20))
		})
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return nil
		}
		return errors.Join(err, errors.New("there is room"))
	})
}

func TestDefragmentClearsNoSpace(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 3\n"+smallQuota)
		members := c.Found(11, 12, 13)
		fill(t, members[0])
		awaitFinding(c.Service, "prod", "muster defragment prod")
		underKills(c.Service, api.OperationStateDone, "defragment", "prod")
		c.Verify(members...)
		value, _ := get(t, members[1], "large")
		testenv.Equal(t, "the length of the large value", len(value), 1<<20)
		testenv.Equal(t, "the members that were defragmented", len(ordered(c.Service, "defragment")), 3)
		testenv.Equal(t, "the phase", c.Status("prod").Phase, api.PhaseHealthy)
	})
}

func TestMaintenanceRunsUnasked(t *testing.T) {
	long(t)
	c := newService(t).NewCluster("prod", "3.7", "size: 3\nmaintenance: {defragment: true}\n"+smallQuota)
	members := c.Found(11, 12, 13)
	fill(t, members[0])
	c.AwaitThat("prod", "a defragmentation", func(s api.Cluster) bool { return s.Operation != nil && s.Operation.State == api.OperationStateDone })

	c.Declare("size: 3\nmaintenance: {compact: 2s}\n" + smallQuota)
	revision := put(t, members[0], "history", "1")
	testenv.Eventually(t, rig.Deadline, func() error {
		_, err := rig.OnEtcd(members[0].Seen().ClientURL, func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
			return client.Get(ctx, "history", clientv3.WithRev(revision))
		})
		if errors.Is(err, rpctypes.ErrCompacted) {
			return nil
		}
		return errors.New("the history is still there")
	})
	c.Verify(members...)
}
