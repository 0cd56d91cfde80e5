package server

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestConfigFollowsTheFactsAndTheSpec(t *testing.T) {
	h := startHarness(t)
	spec := func(text string) string { return groupSpec + `templates: [{content: "#!/bin/sh\necho ` + text + `"}]` }
	fetch := func(route, want string) {
		t.Helper()
		for range 3 { // the last is served from the cache
			h.boot("2", route).is(http.StatusOK, want)
		}
	}
	h.declare(spec("${muster.state} ${muster.zone} ${length(muster.peers)}"))
	fetch("/cloud-config?zone=a&disk=d1", "echo new a 1")
	h.member("3")
	fetch("/cloud-config", "echo new a 2")
	h.admin("GET /v1/clusters/prod/ready?need=quorum", "").is(http.StatusOK)
	fetch("/cloud-config", "echo existing a 2")
	h.declare(spec("edited ${muster.zone}"))
	fetch("/cloud-config", "echo edited a")
	fetch("/cloud-config?zone=b&disk=d2", "echo edited b")
	fetch("/ignition", `"ignition"`)

	fetch("/cloud-config", testBootToken)
	h.admin("POST /v1/clusters/prod/boot-tokens", `{"boot_token": "the-next-boot-token"}`).is(http.StatusOK)
	h.send("127.0.0.2", "GET /boot/prod/the-next-boot-token/cloud-config", "").is(http.StatusOK, "the-next-boot-token")
	h.boot("2", "/cloud-config").lacks("the-next-boot-token")
}

func TestRefusedIgnitionIsToldToWaitAndLeavesFewEvents(t *testing.T) {
	h := startHarness(t)
	events := func() reply { return h.admin("GET /v1/clusters/prod/events", "").is(http.StatusOK) }
	h.declare(groupSpec + "networks: [127.0.1.0/24]\n")
	h.send("127.0.0.2", "HEAD "+prodBoot+ignitionRoute, "").is(http.StatusServiceUnavailable)
	events().lacks("boot-refused")
	for host := range 40 {
		for range 2 {
			h.boot(strconv.Itoa(2+host), ignitionRoute).is(http.StatusServiceUnavailable, "outside the spec's `networks`")
		}
	}
	told := events().is(http.StatusOK, "127.0.0.2 lies outside the spec's `networks`").body
	testenv.Equal(t, "the events", strings.Count(told, "boot-refused"), 20)
	testenv.Equal(t, "the members", len(h.status().Members), 0)

	h.declare(groupSpec + "networks: [127.0.0.0/24]\nmember_name: ${hostname}\n")
	h.boot("2", ignitionRoute).is(http.StatusServiceUnavailable, "hostname: is required")
	h.declare(groupSpec + "networks: [127.0.0.0/24]\n")
	h.boot("2", ignitionRoute+"?wait=10").is(http.StatusOK, `"ignition"`)
}
