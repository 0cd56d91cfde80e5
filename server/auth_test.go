package server

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// token makes an API token, and returns the header that sends it.
func (h *harness) token(name, role string, clusters ...string) string {
	h.t.Helper()
	body, err := json.Marshal(api.TokenRequest{Name: name, Role: api.TokenRole(role), Clusters: clusters})
	h.must(err)
	return "Authorization: Bearer " + parse[api.Token](h.admin("POST /v1/tokens", string(body)).is(http.StatusCreated)).Token
}

// allowed says who may call each operation: anybody, a reader or an admin of the cluster, or an admin of the whole service.
var allowed = map[string]string{
	"getHealth": "anybody", "getReadiness": "anybody", "getDescription": "anybody",

	"getMetrics": "reader", "getCaller": "reader", "listRevisions": "reader", "examineCluster": "admin",

	"listClusters": "reader", "renderSpec": "reader",
	"getCluster": "reader", "getReady": "reader", "listEvents": "reader", "getMemberConfig": "reader",

	"applyCluster": "admin", "deleteCluster": "admin", "resetCluster": "admin", "getUserData": "admin",
	"retireMember": "admin", "takeLease": "admin", "releaseLease": "admin", "approveInstance": "admin",
	"issueCredentials": "admin", "exportAuthority": "admin", "rotateBootToken": "admin", "revokeBootToken": "admin",
	"getAnnotations": "reader", "annotate": "admin",
	"diffKeys": "admin", "syncKeys": "admin", "importKeys": "admin",
	"listSnapshots": "reader", "takeSnapshot": "admin", "getSnapshot": "admin", "uploadSnapshot": "admin", "restoreCluster": "admin",

	"updateMembers": "admin", "cancelUpdate": "admin", "cancelOperation": "admin", "defragment": "admin", "rotateAuthority": "admin",
	"rebuildMember": "admin", "recoverCluster": "admin",
	"getEndpoints": "reader", "listTargets": "reader",

	"getBackup": "service", "rotateKey": "service",

	"listTokens": "service", "createToken": "service", "revokeToken": "service", "listServiceEvents": "service",
}

func TestEveryRouteWithEveryKindOfToken(t *testing.T) {
	h := startHarness(t)
	revoked := h.token("revoked", "admin")
	h.admin("DELETE /v1/tokens/revoked", "").is(http.StatusNoContent)
	callers := []struct {
		name, header string
		may          []string // nil for one who is not known at all
		elsewhere    bool
	}{
		{name: "none", header: "Accept: */*"},
		{name: "wrong", header: "Authorization: Bearer wrong"},
		{name: "boot", header: "Authorization: Bearer " + testBootToken},
		{name: "revoked", header: revoked},
		{name: "read-only", header: h.token("r", "read-only"), may: []string{"reader"}},
		{name: "read-only here", header: h.token("r-here", "read-only", "prod", "x"), may: []string{"reader"}},
		{name: "read-only elsewhere", header: h.token("r-else", "read-only", "pro", "prod2"), may: []string{"reader"}, elsewhere: true},
		{name: "admin here", header: h.token("a-here", "admin", "prod"), may: []string{"reader", "admin"}},
		{name: "admin elsewhere", header: h.token("a-else", "admin", "other"), may: []string{"reader", "admin"}, elsewhere: true},
		{name: "admin", header: h.token("a", "admin"), may: []string{"reader", "admin", "service"}},
		{name: "the server's own", header: "Authorization: Bearer " + testAdminToken, may: []string{"reader", "admin", "service"}},
	}
	document, _ := description()
	for _, pattern := range slices.Sorted(maps.Keys(document.Paths.Map())) {
		for method, operation := range document.Paths.Value(pattern).Operations() {
			who, listed := allowed[operation.OperationID]
			if !listed {
				t.Errorf("this test does not say who may call %s", operation.OperationID)
			}
			for _, c := range callers {
				h.declare(groupSpec)
				path := strings.NewReplacer("{name}", "prod", "{", "", "}", "").Replace(pattern)
				got := h.send("127.0.0.1", method+" "+path, "", c.header)
				want := 0
				switch {
				case who == "anybody":
				case c.may == nil:
					want = http.StatusUnauthorized
				case !slices.Contains(c.may, who), c.elsewhere && strings.Contains(pattern, "{name}"):
					want = http.StatusForbidden
				}
				if refused := got.status == http.StatusUnauthorized || got.status == http.StatusForbidden; (refused || want != 0) && got.status != want {
					t.Errorf("%s %s with the token %q gave %d: %s", method, path, c.name, got.status, got.body)
				}
				if (!slices.Contains(c.may, "admin") || c.elsewhere) && strings.Contains(got.body, testBootToken) {
					t.Errorf("%s %s shows the boot token to %q", method, path, c.name)
				}
			}
		}
	}
}

func TestLimitedTokenLearnsNothingOfOtherClusters(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	limited := h.token("team", "admin", "prod2")
	h.send("127.0.0.1", "GET /v1/clusters", "", limited).is(http.StatusOK, `"clusters":[]`)
	h.send("127.0.0.1", "GET /v1/clusters/prod2", "", limited).is(http.StatusNotFound).lacks("nearest")
	h.send("127.0.0.1", "PUT /v1/clusters/prod2", "name: prod2\nkind: group\nsize: 1\ndepends_on: [prod]", limited).is(http.StatusForbidden, "depends_on")
	h.send("127.0.0.1", "PUT /v1/clusters/prod2", groupSpec, limited).is(http.StatusUnprocessableEntity, `"field":"name"`)
}

func TestTokensLastAndChangesNameThem(t *testing.T) {
	h := startHarness(t)
	ci := h.token("ci", "admin")
	h.admin("POST /v1/tokens", `{"name": "ci", "role": "admin"}`).is(http.StatusConflict)
	h.admin("POST /v1/tokens", `{"name": "admin", "role": "admin"}`).is(http.StatusConflict)
	h.admin("POST /v1/tokens", `{"name": "x", "role": "root"}`).is(http.StatusBadRequest, `"field":"role"`)
	h.admin("POST /v1/tokens", `{"name": "x", "role": "admin", "clusters": []}`).is(http.StatusBadRequest, `"field":"clusters"`)
	h.admin("DELETE /v1/tokens/admin", "").is(http.StatusConflict)
	h.admin("DELETE /v1/tokens/nobody", "").is(http.StatusNotFound)
	h.stop()
	h.start()

	as := func(line, body string) { h.send("127.0.0.1", line, body, ci) }
	as("PUT /v1/clusters/prod", groupSpec)
	h.member("2")
	as("POST /v1/clusters/prod/leases", `{"member": "prod-0", "reason": "reboot"}`)
	as("DELETE /v1/clusters/prod/leases/prod-0", "")
	as("POST /v1/clusters/prod/boot-tokens", "{}")
	as("DELETE /v1/clusters/prod/members/prod-0", "")
	as("POST /v1/clusters/prod/reset", "")
	byCI := func(path string) string {
		var types []string
		for _, event := range parse[api.EventList](h.admin("GET "+path, "")).Events {
			if event.Token == "ci" {
				types = append(types, event.Type)
			}
		}
		return strings.Join(types, " ")
	}
	if got := byCI("/v1/clusters/prod/events"); got != "applied leased released rotated retired reset" {
		t.Errorf("the events that name the token are: %s", got)
	}
	as("DELETE /v1/clusters/prod", "")
	as("DELETE /v1/tokens/ci", "")
	if got := byCI("/v1/events"); got != "deleted token-revoked" {
		t.Errorf("the service's events that name the token are: %s", got)
	}
	h.admin("GET /v1/tokens", "").is(http.StatusOK, `"tokens":[]`)
}

func TestSecretsReachOnlyTheInstance(t *testing.T) {
	const marker, password = "marker-7f3a9c", "password-51be02"
	h := startHarness(t)
	reader := h.token("reader", "read-only")
	spec := strings.Replace(etcdSpec, "tls: none\n", "", 1) + "auth: {password: " + password + "}\nsecrets: {key: " + marker + "}\n" +
		"templates: [{content: \"#!/bin/sh\\necho ${key}\\n\"}]\n"
	answers := h.admin("PUT /v1/clusters/prod?dry_run=true", spec).is(http.StatusOK).body + h.admin("PUT /v1/clusters/prod", spec).is(http.StatusCreated).body
	config := h.boot("2", "/cloud-config").is(http.StatusOK, marker, "BEGIN PRIVATE KEY").body
	caKey := strings.Split(parse[api.Authority](h.admin("POST /v1/clusters/prod/ca-export", "").is(http.StatusOK)).CaKey, "\n")[2]
	testenv.Lacks(t, config, caKey, password)

	answers += h.admin("PUT /v1/clusters/prod", string(h.status().Spec)).is(http.StatusOK, `"changed":false`).body
	answers += h.admin("PUT /v1/clusters/prod?dry_run=true", strings.Replace(spec, password, "another", 1)).is(http.StatusOK, "(changed secret)").body
	answers += h.admin("PUT /v1/clusters/prod", strings.Replace(spec, "${key}", "${key + 1}", 1)).is(http.StatusUnprocessableEntity).body
	answers += h.admin("POST /v1/render", spec).is(http.StatusOK).body
	document, _ := description()
	for pattern, item := range document.Paths.Map() {
		if item.Get != nil {
			answers += h.admin("GET "+strings.NewReplacer("{name}", "prod", "{member}", "prod-0", "{", "", "}", "").Replace(pattern), "").body
		}
	}
	h.stop()
	file, err := os.ReadFile(filepath.Join(h.config.DataDir, "muster.db"))
	h.must(err)
	for place, text := range map[string]string{"an API answer": answers, "the log": h.log.String(), "the store's file": string(file)} {
		for _, secret := range []string{marker, password, caKey, "BEGIN PRIVATE KEY", strings.TrimPrefix(reader, "Authorization: Bearer ")} {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %q", place, secret)
			}
		}
	}
	if strings.Contains(string(file), testBootToken) {
		t.Error("the store's file holds the boot token")
	}
}

func TestMissingOrWrongKeyStopsTheServer(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	h.stop()
	kept := filepath.Join(t.TempDir(), "key")
	h.must(os.Rename(filepath.Join(h.config.DataDir, storeKeyFile), kept))
	for key, want := range map[string]string{"": "the key that encrypts the store is missing", "short": "shorter than 32", strings.Repeat("k", 32): "not the one that this store was encrypted with"} {
		config := h.config
		config.Key = key
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the key %q gave %v", key, err)
		}
	}
	h.config.KeyFile = kept
	h.start()
	h.admin("GET /v1/clusters/prod", "").is(http.StatusOK)
}
