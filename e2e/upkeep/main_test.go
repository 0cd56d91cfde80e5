// Package upkeep_test updates, defragments, rotates, rebuilds and recovers real etcd and Consul clusters, through the real guest scripts.
package upkeep_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainAtOnce(m, 8) }

const aclToken = "5c0a4bb1-6a3e-4d0e-9d43-0f1c6f0d7a11"

type machines = []*machine.Machine

// newService has no race detector, which would starve this many daemons. The server's own tests have it.
func newService(t *testing.T) *rig.Service {
	t.Parallel()
	s := rig.StartPlainService(t)
	s.Frugal = true
	return s
}

// long marks a test that only `make operations` runs.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("run by `make operations`")
	}
}

func onEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range rig.Variants(t, "3.4", "3.7") {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

var figures = regexp.MustCompile(`\b\d+[hms]\b`)

// underKills gives a command, and kills the service each time that the operation shows a step which it has not shown before.
func underKills(s *rig.Service, want api.OperationState, args ...string) api.Operation {
	s.T.Helper()
	s.Run(append(args, "--detach")...)
	seen := map[string]bool{}
	for {
		var step string
		operation := *s.AwaitCluster("prod", func(c api.Cluster) error {
			o := c.Operation
			if step = fmt.Sprint(o.Done, o.Member, figures.ReplaceAllString(o.Reason, "")); seen[step] && o.State == api.OperationStateRunning {
				return fmt.Errorf("the operation is still at %+v", *o)
			}
			return nil
		}).Operation
		if operation.State != api.OperationStateRunning {
			if operation.State != want {
				s.T.Fatalf("the operation should be %s: %+v", want, operation)
			}
			testenv.Equal(s.T, "the leases that are left", len(s.Status("prod").Leases), 0)
			s.T.Logf("the service was killed at %d steps of the %s", len(seen), operation.Kind)
			return operation
		}
		seen[step] = true
		s.Kill()
		s.Start()
	}
}

// ordered lists the members that have had an order of this kind, in turn.
func ordered(s *rig.Service, kind string) (members []string) {
	for _, event := range s.Events("prod") {
		if event.Type == "ordered" && strings.Contains(event.Message, `"`+kind+`"`) {
			members = append(members, event.Member)
		}
	}
	return members
}

func awaitFinding(s *rig.Service, cluster, text string) {
	s.T.Helper()
	s.AwaitCluster(cluster, func(c api.Cluster) error {
		if !slices.ContainsFunc(c.Findings, func(f api.Finding) bool { return strings.Contains(f.Detail+" "+f.Mend, text) }) {
			return fmt.Errorf("no finding has %q: %+v", text, c.Findings)
		}
		return nil
	})
}

// install serves an archive that holds a program under this name, and returns the spec's line for it.
func install(t *testing.T, program, name string) string {
	dir := t.TempDir()
	testenv.Must(t, os.Symlink(program, filepath.Join(dir, name)))
	archive, err := exec.Command("tar", "-chf", "-", "-C", dir, name).Output()
	testenv.Must(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	t.Cleanup(server.Close)
	return fmt.Sprintf("install: {url: %q, sha256: %x}\n", server.URL+"/archive.tar", sha256.Sum256(archive))
}

func put(t *testing.T, m *machine.Machine, key, value string) (revision int64) {
	t.Helper()
	return rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, key, value)
	}).Header.Revision
}

func get(t *testing.T, m *machine.Machine, key string) (value string, revision int64) {
	t.Helper()
	got := rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
		return client.Get(ctx, key)
	})
	if len(got.Kvs) == 0 {
		return "", got.Header.Revision
	}
	return string(got.Kvs[0].Value), got.Header.Revision
}

func statusOf(t *testing.T, m *machine.Machine) *clientv3.StatusResponse {
	t.Helper()
	return rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.StatusResponse, error) {
		return client.Status(ctx, m.Seen().ClientURL)
	})
}

func starts(all machines) (counts []int) {
	for _, m := range all {
		counts = append(counts, m.Seen().Starts)
	}
	return counts
}
