//go:build linux

package safety_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// serveCopy restores a backup of the service, serves it at another address, and waits until it has probed the members.
func serveCopy(original *rig.Service) *rig.Service {
	original.T.Helper()
	backup, key := filepath.Join(original.T.TempDir(), "backup"), filepath.Join(original.DataDir, "store-key")
	original.Run("backup", backup)
	drill := original.Sibling(2)
	drill.Flags = []string{"--key-file", key}
	drill.Run("restore-backup", backup, "--data-dir", drill.DataDir, "--key-file", key)
	drill.Start()
	awaitPhase(drill, "prod", api.PhaseHealthy)
	return drill
}

func TestCopyOfTheStoreLeavesANewConsulServerAlone(t *testing.T) {
	t.Parallel()
	c := start(t).NewConsul("prod", "size: 3\nmax_size: 4\ntls: none")
	members := c.Found(11, 12, 13)
	drill := serveCopy(c.Service)

	newcomer := c.Boot(14)[0]
	awaitRunning(t, newcomer)
	members = append(members, newcomer)
	stillRun := noteStarts(t, members...)
	awaitOK(t, 10, members...)
	stillRun()
	c.Verify(members...)
	awaitOK(t, 5, members...) // as a voter too
	c.Verify(members...)
	stillRun()

	_, warning := awaitFinding(drill, "backup")
	testenv.Equal(t, "the verdict", warning.Verdict, api.VerdictWarning)
}

func TestCopyOfTheStoreChangesNoMembershipUntilItIsCalled(t *testing.T) {
	t.Parallel()
	c := start(t).NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	living, dead := members[:2], members[2]
	drill := serveCopy(c.Service)

	// By the copy's spec alone, the dead member is one too many.
	drill.Apply("name: prod\nkind: etcd\nsize: 2\nreplace_after: 2s\ntls: none\n" + rig.Ports)
	dead.PowerOff()
	drill.AwaitCluster("prod", func(status api.Cluster) error {
		if slices.ContainsFunc(status.Members, func(m api.ClusterMember) bool { return m.InstanceID == dead.ID && m.Healthy }) {
			return errors.New("the copy has not seen that a member is down")
		}
		return nil
	})
	awaitOK(t, 12, living...)
	list := rig.AwaitCall(t, living[0], func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberListResponse, error) {
		return client.MemberList(ctx)
	})
	if len(list.Members) != len(members) {
		t.Fatalf("the copy has changed the membership to %v", list.Members)
	}

	// The copy takes the service's place, so that the members' check-ins reach it.
	c.Stop()
	drill.Stop()
	drill.URL = c.URL
	drill.Start()
	c.Verify(living...)
	if stale, err := finding(drill.Status("prod"), "backup"); err == nil {
		t.Errorf("the service is still taken for a copy: %+v", stale)
	}
}
