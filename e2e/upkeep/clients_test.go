package upkeep_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const publishing = `size: 2
publishes: [token, odd]
clients: [workers]
templates:
- content: |
    #cloud-config
    write_files:
    - path: /token
      content: "${muster.published.token}"
    - path: /json
      content: ${jsonencode(muster.published.odd)}
    - path: /base64
      content: "${base64encode(muster.published.odd)}"
`

func awaitFile(t *testing.T, m *machine.Machine, path, want string) {
	t.Helper()
	testenv.Eventually(t, rig.Deadline, func() error {
		if got := m.Read(path); got != want {
			return fmt.Errorf("%s of %s holds %q, not %q; its console says: %s", path, m.ID, got, want, m.Seen().Said)
		}
		return nil
	})
}

func awaitCheckIn(t *testing.T, m *machine.Machine) {
	t.Helper()
	rig.AwaitMachine(t, m, func(seen machine.Seen) bool { return seen.CheckIns.OK > 0 })
}

func TestPublishedValues(t *testing.T) {
	s := newService(t)
	c := s.NewGroup("masters", publishing)
	const reading = "size: 1\ndepends_on: [masters]\ntemplates: [{content: \"#cloud-config\\nwrite_files: [{path: /token, content: '${muster.dependencies.masters.published.token}'}]\"}]"
	workers, strangers := s.NewGroup("workers", reading), s.NewGroup("strangers", reading)
	founder := c.Boot(11)[0]
	awaitCheckIn(t, founder)
	second, worker, stranger := c.Boot(12)[0], workers.Boot(21)[0], strangers.Boot(31)[0]
	c.AwaitReason(second, "the value token has not been published yet; muster waits for masters-0")
	workers.AwaitReason(worker, "cluster masters has not published the value token")
	strangers.AwaitReason(stranger, "whose `clients` does not name strangers")

	const odd = "it's \"quoted\"\n${muster.token} %{ if } $(id) `id` \\ \t é: # &a *a\r\n\n"
	testenv.Contains(t, fmt.Sprint(founder.Script("x", "publish", "other")), "not in the spec's `publishes`")
	testenv.Contains(t, fmt.Sprint(founder.Script(strings.Repeat("x", 8193), "publish", "odd")), "larger than the limit of 8 KiB")
	testenv.Must(t, errors.Join(founder.Script(odd, "publish", "odd"), founder.Script("a'; id; '\n", "publish", "token")))
	c.AwaitReason(second, "the published value token is not a plain word")
	testenv.Must(t, founder.Script("abcdef.0123456789abcdef\n", "publish", "token"))
	s.Kill()
	s.Start()
	awaitFile(t, second, "/json", odd)
	awaitFile(t, second, "/base64", base64.StdEncoding.EncodeToString([]byte(odd)))
	awaitFile(t, worker, "/token", "abcdef.0123456789abcdef")
	store, err := os.ReadFile(filepath.Join(s.DataDir, "muster.db"))
	testenv.Must(t, err)
	for _, text := range []string{string(store), s.Get("/v1/clusters"), s.Get("/v1/clusters/masters/events"), s.Get("/v1/clusters/masters/members/1/cloud-config"), s.Get("/v1/clusters/workers/members/0/cloud-config")} {
		testenv.Lacks(t, text, "abcdef.0123", "quoted", base64.StdEncoding.EncodeToString([]byte(odd)))
	}

	// A standby, a member of another cluster that has this one's URL, and an instance that was replaced.
	standby := c.Boot(13)[0]
	c.AwaitReason(standby, "standby")
	rig.AwaitAnswer(t, standby, "publish?name=token&value=x", 0, http.StatusConflict, "has no seat")
	rig.AwaitAnswer(t, &machine.Machine{ID: worker.ID, Address: worker.Address, Dir: worker.Dir, BootURL: c.BootURL}, "publish?name=token&value=x", 0, http.StatusConflict, "has no seat")
	awaitCheckIn(t, second)
	testenv.Must(t, second.Script("short-lived", "publish", "token", "1"))
	awaitFinding(s, "masters", "the value token expired")
	s.Run("retire", "masters", second.ID)
	testenv.Contains(t, fmt.Sprint(second.Script("x", "publish", "token")), "retired")
	c.AwaitReason(standby, "the value token expired")
	testenv.Must(t, founder.Script("again", "publish", "token"))
	awaitFile(t, standby, "/token", "again")
	awaitFile(t, founder, "/etc/muster/peers", fmt.Sprintf("masters-0 %s\nmasters-1 %s\n", founder.Address, standby.Address))
}

func TestDependentsAndPrometheusFollowAReplacement(t *testing.T) {
	s := newService(t)
	c := s.NewCluster("prod", "3.7", "size: 3\ntls: managed\nclients: [app]\nreplace_after: 2s")
	const hook = "templates: [{content: \"#cloud-config\\nwrite_files: [{path: /etc/muster/changed.d/note, content: \\\"#!/bin/sh\\\\ncp /etc/muster/dependencies/prod/endpoints /etc/muster/noted\\\"}]\"}]"
	app, other := s.NewGroup("app", "size: 1\ndepends_on: [prod]\n"+hook).Boot(21)[0], s.NewGroup("other", "size: 1\ndepends_on: [prod]").Boot(31)[0]
	members := c.Found(11, 12, 13)
	scraped := startPrometheus(t, s)
	const dir = "/etc/muster/dependencies/prod/"
	follow := func() {
		c.AwaitVoters(members...)
		endpoints := c.Run("endpoints", "prod")
		testenv.Equal(t, "the endpoints", fmt.Sprint(slices.Sorted(strings.SplitSeq(strings.TrimSpace(endpoints), ","))), fmt.Sprint(rig.Endpoints(members...)))
		awaitFile(t, app, "/etc/muster/noted", endpoints)
		awaitFile(t, other, dir+"endpoints", endpoints)
		scraped(members)
	}
	follow()
	pair, err := pki.Pair{Certificate: app.Read(dir + "client.pem"), Key: app.Read(dir + "client.pem")}.TLS()
	testenv.Must(t, err)
	testenv.Must(t, call(&tls.Config{RootCAs: pki.Pool(app.Read(dir + "ca.pem")), Certificates: []tls.Certificate{pair}}, members[0].Seen().ClientURL+"/version"))
	testenv.Equal(t, "the certificate of a cluster that is not a client", other.Read(dir+"client.pem"), "")

	members[0].PowerOff()
	members = append(members[1:], c.Boot(14)...)
	follow()
	last := app.Read(dir + "endpoints")
	s.Stop()
	testenv.Must(t, app.Script("", "checkin"))
	testenv.Equal(t, "the endpoints while the service is away", app.Read(dir+"endpoints"), last)
}

// startPrometheus returns a wait until it scrapes exactly these members.
func startPrometheus(t *testing.T, s *rig.Service) func(machines) {
	dir, address := t.TempDir(), s.Address(2).String()+":9090"
	s.Run("credentials", "prod", "--dir", dir)
	config := fmt.Sprintf(`scrape_configs:
- job_name: etcd
  scrape_interval: 1s
  tls_config: {ca_file: ca.pem, cert_file: client.pem, key_file: client-key.pem}
  http_sd_configs: [{url: "%s/v1/targets?cluster=prod", refresh_interval: 1s, authorization: {type: Bearer, credentials: %s}}]
`, s.URL, s.Token)
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	server := exec.CommandContext(t.Context(), testenv.Cached(t, "bin/prometheus", "run `make debian-programs` on Debian"),
		"--config.file", dir+"/prometheus.yml", "--storage.tsdb.path", dir+"/data", "--web.listen-address", address)
	var log testenv.Transcript
	server.Stderr = &log
	machine.DieWithParent(server)
	testenv.Must(t, server.Start())
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() {
			t.Logf("Prometheus said:\n%s", log.String())
		}
	})
	return func(members machines) {
		testenv.Eventually(t, rig.Deadline, func() error {
			response, err := http.Get("http://" + address + "/api/v1/targets?state=active")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			var answer struct {
				Data struct {
					ActiveTargets []struct{ ScrapeURL, Health string }
				}
			}
			err = json.Unmarshal(body, &answer)
			var up []string
			for _, target := range answer.Data.ActiveTargets {
				up = append(up, strings.TrimSuffix(target.ScrapeURL+target.Health, "/metricsup"))
			}
			if slices.Sort(up); !slices.Equal(up, rig.Endpoints(members...)) {
				return errors.Join(err, fmt.Errorf("Prometheus has %q", up))
			}
			return nil
		})
	}
}

func TestAFounderThatDiesBeforeItPublishes(t *testing.T) {
	s := newService(t)
	c := s.NewGroup("masters", "size: 2\npublishes: [token]\ncheck: {tcp: 1}\njoin_timeout: 2s")
	founder := c.Boot(11)[0]
	awaitCheckIn(t, founder)
	founder.PowerOff()
	second := c.Boot(12)[0]
	awaitFinding(s, "masters", "muster reset masters")
	c.AwaitReason(second, "the value token has not been published")
	s.Run("reset", "masters", "--force")
	s.AwaitThat("masters", "another founder", func(status api.Cluster) bool {
		return len(status.Members) == 1 && status.Members[0].InstanceID == second.ID && status.Members[0].Founder
	})
}
