package server

import (
	"net/http"
	"testing"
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
