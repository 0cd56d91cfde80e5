package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/spec"
)

func TestRequestsAreLimited(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	const expect = "Expect: 100-continue"
	h.send("127.0.0.2", "POST "+prodBoot+"/checkin", strings.Repeat("a", maxFormBytes+1), expect).is(http.StatusRequestEntityTooLarge, "16 KiB")
	h.admin("POST /v1/render", strings.Repeat("a", spec.MaxBytes+1), expect).is(http.StatusRequestEntityTooLarge, "4096 KiB")
	h.send("127.0.0.2", "GET "+prodBoot+"/checkin", "", "X-Filler: "+strings.Repeat("a", 2*maxHeaderBytes)).is(http.StatusRequestHeaderFieldsTooLarge)
	h.admin("GET /v1/clusters/prod/events?wait=56", "").is(http.StatusBadRequest, "0 to 55")

	token := func(clusters int) string {
		var names []string
		for n := range clusters {
			names = append(names, fmt.Sprintf(`"c%d"`, n))
		}
		return `{"name": "many", "role": "admin", "clusters": [` + strings.Join(names, ",") + "]}"
	}
	h.admin("POST /v1/tokens", token(maxTokenClusters+1)).is(http.StatusBadRequest, "100")
	h.admin("POST /v1/tokens", token(maxTokenClusters)).is(http.StatusCreated)
}
