package server

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

const joiningSpec = "name: prod\nkind: group\nsize: 4\nfound_after: 0s\nboot_token: " + testBootToken + "\nmax_joining: "

func (h *harness) askForConfig(host string) reply {
	h.t.Helper()
	return h.boot(host, "/cloud-config?wait=0&id=i-"+host+"&disk=d"+host)
}

func TestMaxJoiningAdmitsOneAtATimeInOrderOfArrival(t *testing.T) {
	h := startHarness(t)
	h.declare(joiningSpec + "1")
	h.askForConfig("11").is(http.StatusOK)
	h.askForConfig("12").is(http.StatusServiceUnavailable, "max_joining is 1, and these are not healthy yet: prod-0")
	h.askForConfig("13").is(http.StatusServiceUnavailable, "not healthy yet: prod-0")
	h.askForConfig("11").is(http.StatusOK) // a joiner does not wait for itself

	// The check-in makes room at the service's next round.
	h.boot("11", "/checkin").is(http.StatusOK, "ok")
	testenv.Eventually(t, time.Minute, func() error {
		if r := h.askForConfig("13"); !strings.Contains(r.body, "instances that arrived earlier go first") {
			return errors.New(r.body)
		}
		return nil
	})
	h.askForConfig("12").is(http.StatusOK)
	h.askForConfig("13").is(http.StatusServiceUnavailable, "not healthy yet: prod-1")
}

func TestMaxJoiningCountsJoinersFromBeforeARestart(t *testing.T) {
	h := startHarness(t)
	h.declare(joiningSpec + "2")
	h.askForConfig("11").is(http.StatusOK)
	h.askForConfig("12").is(http.StatusOK)
	h.stop()
	h.start()
	h.askForConfig("13").is(http.StatusServiceUnavailable, "max_joining is 2, and these are not healthy yet: prod-0, prod-1")
}
