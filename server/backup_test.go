package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/storetest"
)

func withKey(c *Config) { c.Key, c.URL = sharedKey, "https://muster.internal" }

func (h *harness) backup() []byte {
	h.t.Helper()
	return []byte(h.admin("GET /v1/backup", "").is(http.StatusOK).body)
}

func restoreFails(t *testing.T, config Config, file []byte, want string) {
	t.Helper()
	if _, err := RestoreBackup(t.Context(), config, file); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestBackupMovesThroughEveryStore(t *testing.T) {
	h := startHarness(t, withKey)
	h.declare(groupSpec)
	h.member("11")
	h.admin("GET /v1/clusters/prod/ready?need=quorum&wait=55", "").is(http.StatusOK)
	reader, facts := h.token("reader", "read-only"), h.boot("11", "/facts").is(http.StatusOK).body

	for _, url := range []string{storetest.Start(t, "etcd").URL("muster", "ttl=2m"), storetest.Start(t, "consul").URL("muster", "ttl=2m"), ""} {
		file := h.backup()
		if bytes.Contains(file, []byte(testBootToken)) {
			t.Error("the backup holds the boot token in the clear")
		}
		restoreFails(t, h.config, file, "is using")
		h.stop()
		restoreFails(t, h.config, file, "the store is not empty")

		h.config.Store, h.config.DataDir = url, t.TempDir()
		_, err := RestoreBackup(t.Context(), h.config, file)
		h.must(err)
		h.start()
		h.awaitOK(h.readiness)
		h.boot("11", "/facts").is(http.StatusOK, facts)
		h.send("127.0.0.1", "GET /v1/clusters/prod/events", "", reader).is(http.StatusOK, "from-backup")
	}
	// A free seat may be that of a member which came after the backup, and has yet to check in.
	h.boot("12", "/cloud-config?wait=0").is(http.StatusServiceUnavailable, "being rebuilt from its members' check-ins")
	h.boot("13", "/checkin?id=i-13&disk=d13&seat=prod-1&index=1&formation="+h.formation("11")).is(http.StatusOK, "ok")
	h.boot("13", "/facts").is(http.StatusOK, `"name":"prod-1"`)
}

// formation returns the token that a member was told.
func (h *harness) formation(host string) string {
	h.t.Helper()
	var facts struct{ Token string }
	h.must(json.Unmarshal([]byte(h.boot(host, "/facts").is(http.StatusOK).body), &facts))
	return facts.Token
}

func TestUnfitBackupIsRefused(t *testing.T) {
	h := startHarness(t, withKey)
	h.declare(groupSpec)
	file, config := h.backup(), Config{Key: sharedKey, DataDir: filepath.Join(t.TempDir(), "new")}
	for at := range file {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		restoreFails(t, config, flipped, "backup")
		restoreFails(t, config, file[:at], "backup")
	}
	restoreFails(t, config, append([]byte("muster backup 999\n"), file...), "has format 999")
	restoreFails(t, Config{Key: sharedKey + "2", DataDir: config.DataDir}, file, "the key is not the one")
	restoreFails(t, Config{DataDir: config.DataDir}, file, "the key that encrypts the store is missing")
	if _, err := os.Stat(config.DataDir); err == nil {
		t.Error("a restore that was refused made a store")
	}
}

func TestOldBackupFoundsNothing(t *testing.T) {
	h := startHarness(t, withKey)
	h.declare(etcdSpec)
	gathering := h.backup()
	h.boot("11", "/start?disk=d").is(http.StatusOK, "ETCD_INITIAL_CLUSTER_STATE=new")
	for _, file := range [][]byte{gathering, h.backup()} {
		h.stop()
		h.config.DataDir = t.TempDir()
		_, err := RestoreBackup(t.Context(), h.config, file)
		h.must(err)
		h.start()
		h.boot("11", "/start?disk=d&wait=0").is(http.StatusServiceUnavailable, "restored from a backup")
		h.boot("12", "/start?wait=0").is(http.StatusServiceUnavailable, "wait for its members to check in")
	}
	h.admin("POST /v1/clusters/prod/reset", "").is(http.StatusConflict, "more to check in")
	h.admin("POST /v1/clusters/prod/reset?force=true", "").is(http.StatusOK)
	h.boot("12", "/start").is(http.StatusOK, "ETCD_INITIAL_CLUSTER_STATE=new")
}
