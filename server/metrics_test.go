package server

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMetrics(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	h.declare("name: db\nkind: etcd\nsize: 3\n")
	h.member("2")
	h.member("3")
	h.boot("4", "/cloud-config?wait=0").is(http.StatusServiceUnavailable)
	h.admin("POST /v1/clusters/prod/leases", `{"member": "prod-0", "reason": "reboot"}`).is(http.StatusCreated)
	h.send("127.0.0.1", "GET /made-up-path", "").is(http.StatusNotFound)
	h.send("127.0.0.1", "GET /boot/made-up-name/x/start", "").is(http.StatusNotFound)

	all := h.send("127.0.0.1", "GET /metrics", "", h.token("prometheus", "read-only")).is(http.StatusOK,
		`muster_cluster_phase{cluster="prod",phase="healthy"} 1`, `muster_cluster_phase{cluster="db",phase="healthy"} 0`,
		`muster_cluster_members{cluster="prod",state="healthy"} 2`, `muster_cluster_waiting{cluster="prod"} 1`, `muster_cluster_leases{cluster="prod"} 1`,
		`muster_cluster_certificate_expiry_timestamp_seconds{certificate="ca",cluster="db"}`, `muster_store_failing 0`,
		`muster_cluster_snapshot_timestamp_seconds{cluster="db"} 0`,
		`muster_http_request_duration_seconds_count{code="503",route="/boot/{name}/{token}/cloud-config"}`).body
	testenv.Lacks(t, all, testBootToken, "made-up", "prod-0", "i-2", "127.0.0.") // such labels would have no bound
	h.send("127.0.0.1", "GET /metrics", "", h.token("team", "read-only", "db")).is(http.StatusOK, `cluster="db"`).lacks("prod", "muster_http")
}

func TestAlertsAndManualNameRealMetrics(t *testing.T) {
	var source []byte
	for _, file := range []string{"metrics.go", "clustermetrics.go"} {
		text, err := os.ReadFile(file)
		testenv.Must(t, err)
		source = append(source, strings.ReplaceAll(string(text), `clusterGauge("`, `"muster_cluster_`)...)
	}
	for _, file := range []string{"../deploy/prometheus/alerts.yaml", "../docs/monitoring.md"} {
		text, err := os.ReadFile(file)
		testenv.Must(t, err)
		for _, name := range regexp.MustCompile(`\bmuster_[a-z_]+`).FindAllString(string(text), -1) {
			if !strings.Contains(string(source), `"`+name+`"`) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}

func TestAnswerAndLogShareARequestID(t *testing.T) {
	h := startHarness(t)
	first := h.admin("GET /v1/clusters/none", "", "X-Request-Id: the-callers-own").header.Get(requestIDHeader)
	second := h.boot("2", "/loader").header.Get(requestIDHeader)
	h.stop()
	for _, id := range []string{first, second} {
		if len(id) != 16 || strings.Count(h.log.String(), `"request_id":"`+id+`"`) != 1 {
			t.Errorf("the id %q is not once in the log:\n%s", id, h.log.String())
		}
	}
}

func TestABucketThatFailsShowsWhereverFindingsDo(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer refusing.Close()
	h := startHarness(t, func(c *Config) { c.Bucket = "s3://vault/muster?region=us-east-1&endpoint=" + refusing.URL })
	h.declare(groupSpec)
	testenv.Eventually(t, time.Minute, func() error {
		if len(h.status().Findings) == 0 {
			return errors.New("the status has no finding")
		}
		return nil
	})
	h.admin("GET /metrics", "").is(http.StatusOK, `muster_cluster_findings{check="bucket",cluster="prod",verdict="warning"} 1`)
	h.admin("POST /v1/clusters/prod/doctor", "").is(http.StatusOK, "own backup was not copied")
}
