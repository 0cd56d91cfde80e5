package server

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestUnsafeOrContradictoryFlagsAreRefused(t *testing.T) {
	for want, config := range map[string]Config{
		"--listen :0 would send tokens":         {Listen: ":0"},
		"--api-listen 0.0.0.0:0 would send":     {Listen: "127.0.0.1:0", APIListen: "0.0.0.0:0"},
		"give both --tls-cert and --tls-key":    {Listen: "127.0.0.1:0", TLSCert: "a"},
		"--tls-auto brings its own":             {Listen: "127.0.0.1:0", TLSAuto: true, TLSCert: "a", TLSKey: "b"},
		"make it https://":                      {Listen: "127.0.0.1:0", TLSAuto: true, URL: "http://a"},
		"--api-listen needs --url":              {Listen: ":0", APIListen: "127.0.0.1:0", TLSAuto: true},
		"--tls-cert and --tls-key: open absent": {Listen: "127.0.0.1:0", TLSCert: "absent", TLSKey: "absent"},
		"--url must be":                         {Listen: "127.0.0.1:0", URL: `http://a/"`},
	} {
		config.DataDir = t.TempDir()
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (&Config{Listen: ":0", InsecureHTTP: true}).check(); err != nil {
		t.Errorf("with --insecure-http: %v", err)
	}
}

func TestOwnCAIsPinnedAndOutlivesTheStore(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.TLSAuto, c.URL = true, "https://muster.internal" })
	ca, err := os.ReadFile(filepath.Join(h.config.DataDir, CAFile))
	h.must(err)
	h.client.TLSClientConfig = &tls.Config{RootCAs: pki.Pool(string(ca)), ServerName: "muster.internal"}
	h.declare(groupSpec)
	stub := h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, strings.TrimSpace(string(ca))).body

	h.stop()
	h.config.KeyFile = filepath.Join(t.TempDir(), "key")
	h.must(os.Rename(filepath.Join(h.config.DataDir, storeKeyFile), h.config.KeyFile))
	h.must(os.RemoveAll(h.config.DataDir))
	h.start()
	h.declare(groupSpec)
	h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, stub)
	h.stop()
	if warnings := strings.Count(h.log.String(), "lost with the data folder"); warnings != 1 {
		t.Errorf("%d starts warned of the key, and only the first had it in the data folder", warnings)
	}
}

func TestCertificateFilesAreReadAgain(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("\ufeff"+content), 0o600))
	}
	ca := pki.DeriveAuthority([]byte("a CA of the operator's"))
	issue := func(name string) pki.Pair {
		pair, _, _ := ca.Issue(pki.Subject{Names: []string{name}}, time.Now(), time.Hour)
		return pair
	}
	first, second := issue("first"), issue("second")
	write("cert", first.Certificate)
	write("key", first.Key)
	write("ca", ca.PEM)
	h := startHarness(t, func(c *Config) { c.TLSCert, c.TLSKey, c.TLSCA = dir+"/cert", dir+"/key", dir+"/ca" })
	presents := func(name string) {
		h.client.TLSClientConfig = &tls.Config{RootCAs: pki.Pool(ca.PEM), ServerName: name}
		h.declare(groupSpec)
	}
	presents("first")
	write("cert", second.Certificate)
	presents("first")
	write("key", second.Key)
	presents("second")
	h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, "https://127.0.0.1:", strings.TrimSpace(ca.PEM))
}

func TestAPIOnAnotherAddress(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.APIListen = "127.0.0.1:0" })
	bootURL := h.url
	h.url = h.apiURL
	h.declare(groupSpec)
	h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, bootURL+"/boot/")
	h.boot("2", "/loader").is(http.StatusNotFound)

	h.url = bootURL
	h.boot("2", "/loader").is(http.StatusOK)
	h.send("127.0.0.1", "GET /readyz", "").is(http.StatusOK)
	h.admin("GET /v1/clusters/prod", "").is(http.StatusNotFound, "no such route")
}

func TestOnlyTrustedProxiesNameTheSource(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.8/31")} })
	h.declare(strings.Replace(groupSpec, "size: 2", "size: 9", 1))
	for _, c := range []struct{ from, header, want string }{
		{"127.0.0.2", "127.0.0.50", "127.0.0.2"},
		{"127.0.0.8", "127.0.0.51", "127.0.0.51"},
		{"127.0.0.8", "127.0.0.50, 127.0.0.52:4711, 127.0.0.9", "127.0.0.52"},
		{"127.0.0.8", "nonsense, ::1", "::1"},
	} {
		h.send(c.from, "GET "+prodBoot+"/cloud-config", "", "X-Forwarded-For: "+c.header).is(http.StatusOK, "    "+c.want+"\n")
	}
	h.send("127.0.0.8", "GET "+prodBoot+"/cloud-config", "", "X-Forwarded-For: nonsense").is(http.StatusBadRequest, "X-Forwarded-For")
}
