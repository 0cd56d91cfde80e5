package recovery_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func listed(s *rig.Service, origin string) (ids []string) {
	var list api.SnapshotList
	testenv.Must(s.T, json.Unmarshal([]byte(s.Run("snapshot", "list", "prod", "-o", "json")), &list))
	for _, one := range list.Snapshots {
		if one.Origin == origin {
			ids = append(ids, one.ID)
		}
	}
	return ids
}

// destroy takes a snapshot, powers the members off, and checks what a restore must refuse. It returns the snapshot and a local copy.
func destroy(t *testing.T, s *rig.Service, members machines) (id, file string) {
	id, file = strings.TrimSpace(s.Run("snapshot", "take", "prod")), filepath.Join(t.TempDir(), "whole")
	testenv.Equal(t, "the status has no snapshot", s.Status("prod").LastSnapshot.IsZero(), false)
	s.Run("snapshot", "download", "prod", id, file)
	s.Refuses("prod has quorum", "", "restore", "prod", "--snapshot", id, "--confirm", "prod")
	for _, m := range members {
		m.PowerOff()
	}
	s.Refuses("confirmed by the cluster's name", "", "restore", "prod", "--snapshot", id)

	whole, err := os.ReadFile(file)
	testenv.Must(t, err)
	before := seats(s.Status("prod"))
	testenv.Must(t, os.WriteFile(file+"-cut", whole[:len(whole)-8], 0o600))
	s.Refuses("cut off or damaged", "", "restore", "prod", "--snapshot", file+"-cut", "--confirm", "prod")
	stored := filepath.Join(s.DataDir, "snapshots", "prod", id+".snap")
	testenv.Must(t, os.Truncate(stored, int64(len(whole)/2)))
	s.Refuses("cut off or damaged", "", "restore", "prod", "--snapshot", id, "--confirm", "prod")
	testenv.Must(t, os.WriteFile(stored, whole, 0o600))
	testenv.Equal(t, "the seats after the refusals", seats(s.Status("prod")), before)
	testenv.Equal(t, "the uploads", len(listed(s, "uploaded")), 0)
	return id, file
}

// comeBack runs the old members, at first unheard by muster. The new formation must pass check before and after they are told to stop.
func comeBack(t *testing.T, old machines, check func()) {
	defer check()
	for _, m := range old {
		m.Mute(true)
		m.Boot()
	}
	for _, m := range old {
		rig.AwaitMachine(t, m, func(seen machine.Seen) bool { return seen.Running })
	}
	check()
	for _, m := range old {
		m.Mute(false)
		rig.AwaitEnded(t, m, "")
	}
}

func TestRestoreEtcd(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := rig.StartService(t).NewCluster("prod", version, "size: 3\ntls: managed")
		old := c.Found(11, 12, 13)
		userData, revision := c.Run("user-data", "prod"), putKept(t, old[0].Seen().ClientURL)
		id, _ := destroy(t, c.Service, old)
		c.Run("restore", "prod", "--snapshot", id, "--confirm", "prod")
		oldID := c.ExpectAnother()

		// A founder that cannot restore does not start, and even on its answer etcd would not.
		founder := c.Machine(21)
		founder.Etcdutl = "false"
		founder.Boot()
		rig.AwaitMachine(t, founder, func(seen machine.Seen) bool { return strings.HasPrefix(seen.Said, "waiting to restore") })
		founder.PowerOff()
		_, answer, err := founder.Ask(t.Context(), "start", 0)
		testenv.Must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), rig.Deadline)
		defer cancel()
		output, _ := founder.Command(ctx, machine.ParseSettings(answer)).CombinedOutput()
		testenv.Equal(t, "an empty start fails", strings.Contains(string(output), "cannot fetch cluster info"), true)
		testenv.Must(t, os.RemoveAll(founder.DataDir()))

		others := c.Boot(22, 13)
		c.AwaitReason(others[0], "is restoring snapshot "+id)
		status, _, err := others[0].Ask(t.Context(), "snapshot", 0)
		testenv.Must(t, err)
		testenv.Equal(t, "another instance's answer from /snapshot", status, http.StatusForbidden)

		c.Kill()
		c.Start()
		founder.Etcdutl = testenv.Etcdutl(t, version)
		founder.Boot()
		members := machines{founder, others[0], others[1]}
		c.AwaitVoters(members...)
		comeBack(t, old[:2], func() { c.AwaitVoters(members...) })
		for _, m := range members {
			got := getKept(t, m.Seen().ClientURL)
			testenv.Equal(t, "the keys of "+m.ID, got.Count, 1)
			testenv.Equal(t, "the cluster ID is the old one", got.Header.ClusterId == oldID, false)
			testenv.Equal(t, "the revision is bumped", got.Header.Revision > revision+1e9, true)
			testenv.Equal(t, "it heard new", slices.Contains(m.Seen().States, "new"), false)
			watched := rig.AwaitCallAt(t, m.Seen().ClientURL, func(ctx context.Context, client *clientv3.Client) (clientv3.WatchResponse, error) {
				return <-client.Watch(ctx, "kept", clientv3.WithRev(revision)), ctx.Err()
			})
			testenv.Equal(t, "a watch from the old formation is told so", errors.Is(watched.Err(), rpctypes.ErrCompacted), true)
		}
		testenv.Equal(t, "the user_data", c.Run("user-data", "prod"), userData)
	})
}

func TestRestoreConsul(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewConsul("prod", "size: 3\nauth: {token: "+aclToken+"}\nsnapshots: {every: 1h}")
	c.TLS, c.ACLToken = c.Credentials("prod"), aclToken
	old := c.Found(11, 12, 13)
	userData := c.Run("user-data", "prod")
	c.AwaitThat("prod", "a scheduled snapshot", func(api.Cluster) bool { return len(listed(c.Service, "scheduled")) == 1 })
	_, file := destroy(t, c.Service, old)
	c.Run("restore", "prod", "--snapshot", file, "--confirm", "prod")

	// While the data cannot be loaded, the founder leads an empty cluster that nobody joins.
	prepared, err := filepath.Glob(filepath.Join(c.DataDir, "snapshots", "prod", "restore-*"))
	testenv.Must(t, err)
	testenv.Must(t, os.Rename(prepared[0], file+"-aside"))
	members := c.Boot(21, 22, 23)
	c.AwaitClusterReason("prod", "which failed")
	c.Refuses("forming", "", "wait", "prod", "--need", "quorum", "--timeout", "0s")
	testenv.Equal(t, "the members", len(c.Status("prod").Members), 1)
	testenv.Must(t, os.Rename(file+"-aside", prepared[0]))

	c.Verify(members...) // it reads what was written before the snapshot
	comeBack(t, old, func() { c.Verify(members...) })
	testenv.Equal(t, "the user_data", c.Run("user-data", "prod"), userData)
}

// awaitTurnover waits until four more scheduled snapshots have been taken, and the last two are kept after those of earlier formations.
func awaitTurnover(s *rig.Service, earlier []string) {
	seen := map[string]bool{}
	testenv.Eventually(s.T, rig.Deadline, func() error {
		ids := listed(s, "scheduled")
		for _, id := range ids {
			seen[id] = true
		}
		if len(seen) < len(earlier)+4 || len(ids) != len(earlier)+2 || !slices.Equal(ids[:len(earlier)], earlier) {
			return fmt.Errorf("%d were seen, and these are kept: %q", len(seen), ids)
		}
		return nil
	})
}

func TestScheduledSnapshots(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("prod", "3.7", "size: 3\nsnapshots: {every: 1s, keep: 2}")
	members := c.Found(11, 12, 13)
	manual := strings.TrimSpace(c.Run("snapshot", "take", "prod"))
	awaitTurnover(c.Service, nil)
	testenv.Equal(t, "the manual ones", fmt.Sprint(listed(c.Service, "manual")), "["+manual+"]")

	members[0].PowerOff()
	members[1].PowerOff()
	awaitEvent(c.Service, "a snapshot failed: cluster prod has no quorum")
	testenv.Eventually(t, rig.Deadline, func() error {
		_, err := c.Try("", "snapshot", "take", "prod", "--member", members[2].ID)
		return err
	})
	testenv.Equal(t, "the manual ones, with the survivor's", len(listed(c.Service, "manual")), 2)

	// An empty cluster's snapshots push out none of those that have the data.
	members[2].PowerOff()
	earlier := listed(c.Service, "scheduled")
	c.Run("reset", "prod", "--force")
	c.ExpectAnother()
	c.Found(21, 22, 23)
	awaitTurnover(c.Service, earlier)
}
