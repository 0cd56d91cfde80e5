package upkeep_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestRestoreFromAMembersOwnDatabase(t *testing.T) {
	c := newService(t).NewCluster("prod", "3.7", "size: 1\n"+smallQuota)
	old := c.Found(11)[0]
	put(t, old, "kept", "yes")
	fill(t, old)
	c.Run("snapshot", "take", "prod") // etcd commits its database for that
	old.PowerOff()
	file := filepath.Join(t.TempDir(), "db")
	testenv.Run(t, exec.Command("sh", "-c", `gzip -1 <"$0/member/snap/db" >"$1"`, old.DataDir(), file))

	c.Declare(fmt.Sprintf("size: 1\ninstall: {url: 'http://127.0.0.1:1/etcd-v3.5.36-linux-amd64.tar.gz', sha256: %064d}", 0))
	c.Refuses("from etcd 3.7, which this cluster's 3.5.36 cannot read", "", "restore", "prod", "--snapshot", file, "--confirm", "prod")
	testenv.Equal(t, "the formation", c.Status("prod").Formation, 1)

	c.Declare("size: 1")
	testenv.Contains(t, c.Run("restore", "prod", "--snapshot", file, "--confirm", "prod", "--force", "-o", "json"), "has no checksum", "under the alarm NOSPACE")
	m := withEtcdutl(t, c, "3.7", 21)[0]
	c.Run("wait", "prod")
	put(t, m, "takes", "writes")
	value, _ := get(t, m, "kept")
	testenv.Equal(t, "the key", value, "yes")
}

// startS3 runs SeaweedFS with one bucket, at the service's own address.
func startS3(t *testing.T, s *rig.Service) (start func()) {
	weed, dir, address := testenv.Cached(t, "conda-s3/bin/weed", "run `make operations`"), t.TempDir(), s.Address(2).String()
	users := filepath.Join(dir, "users.json")
	testenv.Must(t, os.WriteFile(users, []byte(`{"identities": [{"name": "muster", "credentials": [{"accessKey": "key", "secretKey": "secret"}], "actions": ["Admin"]}]}`), 0o600))
	return func() {
		server := exec.CommandContext(t.Context(), weed, "server", "-dir", dir, "-ip", address, "-ip.bind", address, "-s3", "-s3.config", users,
			"-master.volumeSizeLimitMB", "16", "-master.telemetry=false", "-master.raftHashicorp")
		server.Dir = dir
		machine.DieWithParent(server)
		testenv.Must(t, server.Start())
		t.Cleanup(func() { _ = server.Wait() })
		testenv.Eventually(t, rig.Deadline, func() error {
			response, err := http.Post("http://"+address+":8888/buckets/vault/", "", nil) // the filer's folders are the buckets
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
	}
}

func TestEverythingComesBackFromTheBucket(t *testing.T) {
	long(t)
	t.Parallel()
	s := rig.NewService(t)
	startBucket := startS3(t, s)
	bucket, key := fmt.Sprintf("s3://vault/muster?endpoint=http://%s:8333&region=us-east-1", s.Address(2)), filepath.Join(t.TempDir(), "key")
	testenv.Must(t, os.WriteFile(key, []byte(strings.Repeat("k", 40)), 0o600))
	s.Frugal, s.Flags, s.Variables = true, []string{"--bucket", bucket, "--key-file", key, "--backup-every", "2s", "--backup-keep", "2"}, []string{"AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret"}
	s.Start()
	c := s.NewCluster("prod", "3.7", "size: 1\ntls: managed\nsnapshots: {every: 3s, keep: 2}")
	old := c.Found(11)[0]
	awaitFinding(s, "prod", "a snapshot was not copied to the bucket")
	awaitFinding(s, "prod", "own backup was not copied to the bucket")
	put(t, old, "kept", "yes")
	id, userData := strings.TrimSpace(c.Run("snapshot", "take", "prod")), c.Run("user-data", "prod")

	startBucket()
	c.AwaitThat("prod", "no finding", func(status api.Cluster) bool { return len(status.Findings) == 0 })
	seen := map[string]bool{}
	testenv.Eventually(t, rig.Deadline, func() error {
		list, kept := c.Run("snapshot", "list", "prod"), 0
		for line := range strings.Lines(list) {
			if strings.Contains(line, "scheduled") && strings.HasSuffix(line, "yes\n") {
				seen[strings.Fields(line)[0]], kept = true, kept+1
			}
		}
		if len(seen) < 4 || kept != 2 {
			return fmt.Errorf("%d have been in the bucket, and it has:\n%s", len(seen), list)
		}
		return nil
	})
	old.PowerOff()
	awaitFinding(s, "prod", "the newest snapshot is from")

	s.Kill()
	testenv.Must(t, os.RemoveAll(s.DataDir))
	testenv.Contains(t, s.Run("restore-backup", bucket, "--data-dir", s.DataDir, "--key-file", key), "is restored")
	s.Start()
	testenv.Contains(t, c.Run("snapshot", "list", "prod"), id)
	c.Run("restore", "prod", "--snapshot", id, "--confirm", "prod")
	m := withEtcdutl(t, c, "3.7", 21)[0]
	c.Run("wait", "prod")
	value, _ := get(t, m, "kept") // with the client's files from before
	testenv.Equal(t, "the key", value, "yes")
	testenv.Equal(t, "the user_data", c.Run("user-data", "prod"), userData)
}
