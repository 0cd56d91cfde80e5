package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

func TestApply(t *testing.T) {
	h := startHarness(t)
	const put = "PUT /v1/clusters/prod"
	h.admin(put+"?dry_run=true", etcdSpec).is(http.StatusOK, `"changed":true`)
	h.admin(put, etcdSpec, `If-Match: *`).is(http.StatusPreconditionFailed)
	h.admin("GET /v1/clusters", "").is(http.StatusOK, `"clusters":[]`)

	tag := h.admin(put, etcdSpec).is(http.StatusCreated, `"phase":"gathering"`).header.Get("ETag")
	h.admin(put, etcdSpec).is(http.StatusOK, `"changed":false`, `"revision":1`)
	h.admin(put, string(h.status().Spec), "Content-Type: application/json").is(http.StatusOK, `"changed":false`)
	h.admin(put+"?dry_run=true", etcdSpec+"max_size: 4").is(http.StatusOK, `"max_size":4`, `"revision":1`)
	h.admin(put, etcdSpec+"service: none", "If-Match: "+tag).is(http.StatusOK, `"revision":2`, "can replay `new`")
	h.admin(put, etcdSpec, "If-Match: "+tag).is(http.StatusPreconditionFailed, "stale_revision")

	h.admin(put, etcdSpec+"max_sise: 3").is(http.StatusUnprocessableEntity, `"field":"max_sise"`, `"line":8`, `max_size`)
	h.admin("PUT /v1/clusters/other", etcdSpec).is(http.StatusUnprocessableEntity, `"field":"name"`)
	h.admin(put+"?dry_run=perhaps", etcdSpec).is(http.StatusBadRequest, `"field":"dry_run"`)
	h.admin(put, etcdSpec+"#"+strings.Repeat("a", spec.MaxBytes), "Expect: 100-continue").is(http.StatusRequestEntityTooLarge)

	h.boot("2", "/start").is(http.StatusOK)
	h.admin(put, groupSpec).is(http.StatusConflict, "immutable_field", "kind:")
	if got := h.status().Revision; got != 2 {
		t.Errorf("refusals moved the revision to %d", got)
	}
}

func TestUserDataNeverChanges(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.URL = "http://muster.internal:7480/" })
	const generated = "name: prod\nkind: group\nsize: 1\n"
	h.declare(generated)
	first := h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, "#part-handler", "http://muster.internal:7480/boot/prod/")
	h.declare(generated + "max_size: 9")
	h.stop()
	h.start()
	h.admin("GET /v1/clusters/prod/user-data?format=stub", "").is(http.StatusOK, first.body)
	h.admin("GET /v1/clusters/prod/user-data?format=include", "").is(http.StatusOK, "#include-once\nhttp://muster.internal:7480/boot/prod/")
	h.admin("GET /v1/clusters/prod/user-data?format=zip", "").is(http.StatusBadRequest, `"field":"format"`)
	h.admin("GET /v1/clusters/prodd/user-data", "").is(http.StatusNotFound, `the nearest is \"prod\"`)
}

func TestReadyEventsAndRetire(t *testing.T) {
	h := startHarness(t)
	const ready = "GET /v1/clusters/prod/ready"
	h.admin(ready, "").is(http.StatusNotFound, "cluster_not_found")
	h.declare(groupSpec)
	h.member("2")
	h.admin(ready+"?need=quorum", "").is(http.StatusOK)
	h.admin(ready, "").is(http.StatusServiceUnavailable, "1 of 2 members")
	h.member("3")
	h.admin(ready+"?instances=i-2,127.0.0.3", "").is(http.StatusOK, `"phase":"healthy"`)
	h.admin(ready+"?instances=i-4", "").is(http.StatusServiceUnavailable, "i-4")
	h.boot("3", "/ready").is(http.StatusOK)
	for _, field := range []string{"need=all", "wait=56", "wait=soon", "instances=%0a"} {
		h.admin(ready+"?"+field, "").is(http.StatusBadRequest, `"field":"`+strings.Split(field, "=")[0])
	}

	before := parse[api.EventList](h.admin("GET /v1/clusters/prod/events", "").is(http.StatusOK, "is founder prod-0")).Events
	h.admin("DELETE /v1/clusters/prod/members/prod-7", "").is(http.StatusNotFound, "member_not_found")
	h.admin("DELETE /v1/clusters/prod/members/prod-1", "").is(http.StatusNoContent)
	h.boot("3", "/checkin?disk=d3").is(http.StatusGone, "retired:")
	after := parse[api.EventList](h.admin("GET /v1/clusters/prod/events?after="+strconv.FormatInt(before[len(before)-1].Sequence, 10), "")).Events
	if len(after) != 1 || after[0].Type != "retired" {
		t.Errorf("the new events are %+v", after)
	}
}

func TestLeases(t *testing.T) {
	h := startHarness(t)
	h.declare(strings.Replace(groupSpec, "name: prod", "name: dns", 1))
	h.send("127.0.0.5", "GET /boot/dns/"+testBootToken+"/cloud-config", "").is(http.StatusOK)
	h.send("127.0.0.5", "GET /boot/dns/"+testBootToken+"/checkin", "").is(http.StatusOK)
	h.declare(groupSpec + "depends_on: [dns]")
	h.boot("2", "/cloud-config?id=i-2&disk=d2&wait=55").is(http.StatusOK)
	h.member("2")

	const take = "POST /v1/clusters/prod/leases"
	h.admin(take, `{"member": "prod-0"}`).is(http.StatusBadRequest, `"field":"reason"`)
	h.admin(take, `{"member": "prod-0", "reason": "reboot", "force": true}`).is(http.StatusBadRequest, "force")
	h.admin(take, `{"member": "prod-9", "reason": "reboot"}`).is(http.StatusNotFound)
	h.admin(take, `{"member": "i-2", "reason": "reboot", "holder": "ann"}`).is(http.StatusCreated, `"member":"prod-0"`)
	h.admin("POST /v1/clusters/dns/leases", `{"member": "dns-0", "reason": "reboot"}`).is(http.StatusServiceUnavailable, "cluster prod")
	h.admin("DELETE /v1/clusters/prod/leases/prod-0", "").is(http.StatusNoContent)
	h.admin("POST /v1/clusters/dns/leases", `{"member": "dns-0", "reason": "reboot"}`).is(http.StatusCreated)
	h.admin(take, `{"member": "prod-0", "reason": "replace"}`).is(http.StatusServiceUnavailable, "cluster dns")
}

func TestDependenciesAreCheckedWhenDeclared(t *testing.T) {
	h := startHarness(t)
	group := func(name, dependency string) string {
		return "name: " + name + "\nkind: group\nsize: 1\ndepends_on: [" + dependency + "]"
	}
	h.admin("PUT /v1/clusters/b", group("b", "a")).is(http.StatusUnprocessableEntity, `\"a\" is not declared`)
	h.declare(group("a", ""))
	h.declare(group("b", "a"))
	h.declare(group("c", "b"))
	h.admin("PUT /v1/clusters/a", group("a", "c")).is(http.StatusUnprocessableEntity, "makes a cycle")
	h.admin("DELETE /v1/clusters/b?force=true", "").is(http.StatusConflict, "has_dependents")
	h.admin("DELETE /v1/clusters/c", "").is(http.StatusNoContent)
	h.admin("DELETE /v1/clusters/b", "").is(http.StatusNoContent)
}

func TestResetAndDelete(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	h.member("2")
	h.admin("POST /v1/clusters/prod/reset", "").is(http.StatusConflict, "members_alive")
	h.admin("DELETE /v1/clusters/prod", "").is(http.StatusConflict, "members_alive")
	h.admin("POST /v1/clusters/prod/reset?force=true", "").is(http.StatusOK, `"formation":2`, `"members":[]`)
	h.boot("2", "/start?disk=d2").is(http.StatusGone, "past:")

	h.member("3")
	h.admin("DELETE /v1/clusters/prod?force=true", "").is(http.StatusNoContent)
	h.boot("3", "/checkin").is(http.StatusNotFound)
	h.stop()
	h.start()
	h.admin("GET /v1/clusters/prod", "").is(http.StatusNotFound)
	h.declare(groupSpec)
	h.isUntouched()
}

func TestPublicRoutes(t *testing.T) {
	h := startHarness(t)
	h.send("127.0.0.1", "GET /healthz", "").is(http.StatusOK)
	h.send("127.0.0.1", "GET /readyz", "").is(http.StatusOK)
	h.send("127.0.0.1", "GET /openapi.yaml", "").is(http.StatusOK, "openapi: 3")
	h.send("127.0.0.1", "GET /v1/clusters", "").is(http.StatusUnauthorized, "unauthorized")
}

func TestAdminTokenIsMadeOnce(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.AdminToken = "" })
	path := filepath.Join(h.config.DataDir, AdminTokenFile)
	token, err := os.ReadFile(path)
	h.must(err)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %s", info.Mode())
	}
	h.stop()
	h.start()
	h.send("127.0.0.1", "GET /v1/clusters", "", "Authorization: bearer "+strings.TrimSpace(string(token))).is(http.StatusOK)
	h.send("127.0.0.1", "GET /v1/clusters", "", "Authorization: Bearer").is(http.StatusUnauthorized)
}

func TestStoredSpecThatWouldNowBeRefusedStillServes(t *testing.T) {
	h := startHarness(t)
	h.admin("PUT /v1/clusters/prod", etcdSpec+"settings: {quota-backend-byte: 1}").is(http.StatusUnprocessableEntity, "quota-backend-bytes")
	old, err := spec.Parse([]byte(etcdSpec))
	h.must(err)
	old.Settings = map[string]spec.Literal{"quota-backend-byte": []byte(`"1"`)} // as an earlier release stored it
	_, err = h.server.handlers.steward.Apply(old, steward.ApplyOptions{})
	h.must(err)
	h.stop()
	h.start()

	h.boot("2", "/cloud-config?id=i-2").is(http.StatusOK, "ETCD_QUOTA_BACKEND_BYTE=")
	h.admin("PUT /v1/clusters/prod?dry_run=true", etcdSpec).is(http.StatusOK, "-  quota-backend-byte")
	rotated := parse[api.Cluster](h.admin("POST /v1/clusters/prod/boot-tokens", "{}").is(http.StatusOK, "quota-backend-byte"))
	h.admin("DELETE /v1/clusters/prod/boot-tokens/"+rotated.BootTokens[0].ID+"?force=true", "").is(http.StatusNoContent)
	h.admin("GET /v1/clusters/prod/members/prod-0/cloud-config", "").is(http.StatusOK)
	h.admin("GET /v1/clusters/prod/revisions", "").is(http.StatusOK)
}
