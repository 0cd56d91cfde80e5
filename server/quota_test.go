package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestStoreAtItsQuotaWarnsAndIsStillBackedUp(t *testing.T) {
	t.Parallel()
	shared := storetest.Start(t, "etcd", "--quota-backend-bytes=4194304")
	h := startHarness(t, onStore(shared.URL("muster")))
	h.awaitOK(func() reply { return h.admin("PUT /v1/clusters/prod", groupSpec) })
	h.member("11")
	h.admin("GET /v1/clusters/prod", "").lacks("quota")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{shared.Endpoint()}, Logger: zap.NewNop()})
	h.must(err)
	defer client.Close()
	fill := func() error { _, err := client.Put(t.Context(), "other", strings.Repeat("x", 64<<10)); return err }

	for range 47 {
		h.must(fill())
	}
	testenv.Eventually(t, time.Minute, func() error {
		if !strings.Contains(h.log.String(), "of its quota of 4 MiB") {
			return errors.New("there is no warning")
		}
		return nil
	})
	h.admin("GET /v1/clusters/prod", "").is(http.StatusOK, `"check":"store"`, "etcdctl compact")
	h.admin("GET /metrics", "").is(http.StatusOK, "muster_store_quota_used_ratio 0.")

	for err == nil {
		err = fill()
	}
	testenv.Equal(t, "the store is full", errors.Is(err, rpctypes.ErrNoSpace), true)
	h.boot("12", "/cloud-config").is(http.StatusServiceUnavailable)
	testenv.Eventually(t, time.Minute, func() error {
		if h.server.replica.Leads() {
			return errors.New("it still leads")
		}
		return nil
	})
	h.send("127.0.0.1", "GET /v1/backup", "").is(http.StatusUnauthorized)
	restored := Config{DataDir: t.TempDir(), Key: h.config.Key}
	_, err = RestoreBackup(t.Context(), restored, []byte(h.admin("GET /v1/backup", "").is(http.StatusOK).body))
	h.must(err)
	startHarness(t, func(c *Config) { c.DataDir, c.Key = restored.DataDir, restored.Key }).admin("GET /v1/clusters/prod", "").is(http.StatusOK, "i-11")
}
