package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
)

func TestRevisionsAreBoundedMaskedAndKept(t *testing.T) {
	h := startHarness(t)
	for revision := 1; revision <= 12; revision++ {
		h.declare(fmt.Sprintf("%smax_size: %d\nsecrets: {key: marker-%d}\n", groupSpec, 100+revision, min(revision, 11)))
	}
	h.admin("POST /v1/clusters/prod/boot-tokens", "{}").is(http.StatusOK)
	h.stop()
	h.start()
	answer := h.admin("GET /v1/clusters/prod/revisions", "").is(http.StatusOK).lacks("marker", testBootToken)
	list := parse[api.RevisionList](answer).Revisions
	if len(list) != 10 || list[0].Number != 4 || list[0].Diff != nil || list[9].Token != "admin" {
		t.Fatalf("the revisions are %s", answer.body)
	}
	if secret, size, token := *list[7].Diff, *list[8].Diff, *list[9].Diff; !strings.Contains(secret, "(changed secret)") ||
		!strings.Contains(size, "-max_size: 111\n+max_size: 112\n") || strings.Contains(size, "changed") || token != "" {
		t.Errorf("the last diffs are:\n%s\n%s\n%s", secret, size, token)
	}

	h.declare(groupSpec + "vars: {large: " + strings.Repeat("x", 130<<10) + "}\n")
	if last := parse[api.RevisionList](h.admin("GET /v1/clusters/prod/revisions", "")).Revisions[9]; last.Number != 14 || last.Spec != "" || last.Diff != nil {
		t.Errorf("revision %d keeps %d bytes", last.Number, len(last.Spec))
	}
}
