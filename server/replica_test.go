package server

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/store"
)

const sharedKey = "the-key-that-the-replicas-of-the-tests-share"

func onStore(url string) func(*Config) {
	return func(c *Config) { c.Store, c.Key, c.URL = url, sharedKey, "https://muster.internal" }
}

// awaitOK asks until the answer is a 200.
func (h *harness) awaitOK(ask func() reply) (last reply) {
	h.t.Helper()
	testenv.Eventually(h.t, 2*time.Minute, func() error {
		if last = ask(); last.status != http.StatusOK {
			return fmt.Errorf("%s gives %d: %s", last.asked, last.status, last.body)
		}
		return nil
	})
	return last
}

func (h *harness) readiness() reply { return h.send("127.0.0.1", "GET /readyz", "") }

func (h *harness) awaitRole(role string) {
	h.t.Helper()
	testenv.Eventually(h.t, 2*time.Minute, func() error {
		if r := h.readiness(); r.status != http.StatusOK || r.header.Get(roleHeader) != role {
			return fmt.Errorf("/readyz gives %d as %s: %s", r.status, r.header.Get(roleHeader), r.body)
		}
		return nil
	})
}

func TestReplicaSaysWhatItLacksAtStart(t *testing.T) {
	url := storetest.Start(t, "etcd").URL("muster", "ttl=2m")
	first := startHarness(t, onStore(url))
	first.awaitRole("leader")
	for want, change := range map[string]func(*Config){
		"--store needs MUSTER_KEY":           func(c *Config) { c.Key = "" },
		"--store needs MUSTER_ADMIN_TOKEN":   func(c *Config) { c.AdminToken = "" },
		"--store needs --url":                func(c *Config) { c.URL = "" },
		"--replica-address: ":                func(c *Config) { c.ReplicaAddress = "no-port" },
		"--replica-address need --store":     func(c *Config) { c.Store, c.ReplicaListen = "", "127.0.0.1:0" },
		"--store: the store's URL":           func(c *Config) { c.Store = "/var/lib/muster" },
		"is not the one that this store was": func(c *Config) { c.Key += "2" },
	} {
		config := first.config
		change(&config)
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if made, _ := os.ReadDir(first.config.DataDir); len(made) > 0 {
		t.Errorf("a replica made %s", made[0].Name())
	}
}

func TestAnyReplicaAnswers(t *testing.T) {
	url := storetest.Start(t, "etcd").URL("muster", "ttl=2m")
	start := func(role string) *harness {
		h := startHarness(t, onStore(url), func(c *Config) {
			c.TLSAuto, c.TrustedProxies = true, []netip.Prefix{netip.MustParsePrefix("127.0.0.99/32")}
		})
		ca, err := os.ReadFile(filepath.Join(h.config.DataDir, CAFile))
		h.must(err)
		h.client.TLSClientConfig = &tls.Config{RootCAs: pki.Pool(string(ca))}
		h.awaitRole(role)
		return h
	}
	leader, follower := start("leader"), start("follower")
	follower.declare("name: prod\nkind: group\nsize: 9\nfounders: 2\nfound_after: 0s\nboot_token: " + testBootToken + "\n")
	stub := leader.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK).body
	follower.send("127.0.0.1", "GET /v1/clusters", "").is(http.StatusUnauthorized)
	follower.admin("GET /v1/clusters", "", "Muster-Audience: instances").is(http.StatusOK, "prod")

	// A request that is held through one replica is answered when the other founder comes to the other.
	var held sync.WaitGroup
	held.Go(func() { follower.boot("11", "/cloud-config?wait=55").is(http.StatusOK) })
	testenv.Eventually(t, time.Minute, func() error {
		if waiting := follower.status().Waiting; len(waiting) != 1 {
			return fmt.Errorf("these wait: %v", waiting)
		}
		return nil
	})
	leader.boot("12", "/cloud-config").is(http.StatusOK)
	held.Wait()

	// Only a trusted proxy can speak for another address, at either replica.
	claims := []string{"Muster-Source: 127.0.0.77:1", "X-Forwarded-For: 127.0.0.15", "Connection: Muster-Source"}
	follower.send("127.0.0.13", "POST "+prodBoot+"/cloud-config", "id=posted", claims...).is(http.StatusOK)
	leader.send("127.0.0.14", "GET "+prodBoot+"/cloud-config", "", claims...).is(http.StatusOK)
	follower.send("127.0.0.99", "GET "+prodBoot+"/cloud-config", "", claims...).is(http.StatusOK)
	follower.boot("16", "/cloud-config?address=127.0.0.17").is(http.StatusForbidden)

	// A leader that stops hands over, and the lock's two minutes play no part.
	leader.stop()
	follower.awaitRole("leader")
	follower.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, stub)
	var ids []string
	for _, member := range follower.status().Members {
		ids = append(ids, member.InstanceID)
	}
	if got := strings.Join(ids, " "); got != "127.0.0.11 127.0.0.12 posted 127.0.0.14 127.0.0.15" {
		t.Errorf("the members are %s", got)
	}
}

func TestOnlyAReplicaMayForward(t *testing.T) {
	h := startHarness(t, onStore(storetest.Start(t, "etcd").URL("muster", "ttl=2m")))
	h.awaitRole("leader")
	h.declare(groupSpec)
	own := pki.DeriveAuthority(seal.Key(sharedKey).For("replica CA"))
	for name, authority := range map[string]*pki.Authority{
		"no certificate": nil, "the service's CA": pki.DeriveAuthority(seal.Key(sharedKey).For("service CA")), "a replica": own,
	} {
		transport := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: pki.Pool(own.PEM), ServerName: replica.ServerName}}
		if authority != nil {
			transport.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
				return authority.Renewing(pki.Subject{Names: []string{replica.ServerName}})(nil)
			}
		}
		var proven atomic.Bool // a valid token is reported ahead of the answer, so that a flood cannot crowd out a held request
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error { proven.Store(true); return nil }})
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+h.server.listeners.replicas.Addr().String()+prodBoot+"/loader", nil)
		h.must(err)
		request.Header = http.Header{replica.SourceHeader: {"127.0.0.11:1"}, replica.AudienceHeader: {string(forBoth)}}
		response, err := transport.RoundTrip(request)
		if err == nil {
			response.Body.Close()
		}
		if transport.CloseIdleConnections(); (err == nil) != (authority == own) || proven.Load() != (err == nil) {
			t.Errorf("%s: got %v, and proven is %t", name, err, proven.Load())
		}
	}
}

func TestNoLeaderHasAReason(t *testing.T) {
	server := storetest.Start(t, "etcd")
	url := server.URL("muster", "ttl=2m")
	shared, err := store.OpenShared(url)
	testenv.Must(t, err)
	defer shared.Close()
	host, _, _ := strings.Cut(server.Endpoint(), ":")
	dead, err := shared.Lead(t.Context(), host+":9") // nothing listens there
	testenv.Must(t, err)
	h := startHarness(t, onStore(url))
	testenv.Eventually(t, time.Minute, func() error {
		if r := h.boot("11", "/start").is(http.StatusServiceUnavailable); !strings.HasPrefix(r.body, "the replica of muster that leads does not answer") {
			return fmt.Errorf("an instance is told %q", r.body)
		}
		return nil
	})
	h.admin("GET /v1/clusters", "").is(http.StatusServiceUnavailable, "no_leader")
	h.must(dead.Close())
	h.awaitRole("leader")
}

func TestStoreThatIsAway(t *testing.T) {
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			shared := storetest.Start(t, kind)
			shared.Kill()
			h := startHarness(t, onStore(shared.URL("muster")))
			refused := func(host string) {
				t.Helper()
				if r := h.boot(host, "/cloud-config").is(http.StatusServiceUnavailable); r.header.Get("Retry-After") == "" {
					t.Error("the refusal has no Retry-After")
				}
			}
			seated := func(host string) {
				t.Helper()
				h.awaitOK(func() reply { return h.boot(host, "/cloud-config") })
			}
			h.readiness().is(http.StatusServiceUnavailable, "store_failing")
			h.send("127.0.0.1", "GET /healthz", "").is(http.StatusOK)
			refused("11")
			shared.Start()
			h.awaitOK(func() reply { return h.admin("PUT /v1/clusters/prod", groupSpec) })
			seated("11")

			// Nothing is answered from memory: not that a cluster is unknown, and not an instance that has its seat.
			shared.Freeze()
			h.admin("GET /v1/clusters/other", "").is(http.StatusServiceUnavailable)
			refused("11")
			refused("12")
			shared.Kill()
			shared.Start()
			seated("12")
			h.awaitOK(func() reply { return h.admin("GET /v1/clusters/prod", "") }).is(http.StatusOK, "127.0.0.11", "127.0.0.12")
		})
	}
}
