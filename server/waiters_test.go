package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestManyWaitersAreAnswered(t *testing.T) {
	const count, seats = 512, 356
	h := startHarness(t)
	spec := func(size int) string {
		return strings.Replace(groupSpec, "size: 2", fmt.Sprint("networks: [127.0.0.0/8]\nsize: ", size), 1)
	}
	h.declare(spec(1))
	h.member("2")
	replies := make(chan reply, count)
	for n := range count {
		go func() { replies <- h.boot("3", fmt.Sprintf("/cloud-config?wait=55&address=127.1.%d.%d", n>>8, n&255)) }()
	}
	testenv.Eventually(t, time.Minute, func() error {
		if waiting := len(h.status().Waiting); waiting < count {
			return fmt.Errorf("%d wait", waiting)
		}
		return nil
	})
	h.boot("2", "/cloud-config").is(http.StatusOK)
	h.boot("4", "/cloud-config?wait=1").is(http.StatusServiceUnavailable, "standby")

	h.declare(spec(1 + seats))
	for range seats {
		(<-replies).is(http.StatusOK, "\n#end\n")
	}
	h.stop()
	for range count - seats {
		if r := (<-replies).is(http.StatusServiceUnavailable, "standby"); r.header.Get("Retry-After") == "" || r.header.Get(requestIDHeader) == "" {
			t.Fatalf("the headers are %v", r.header)
		}
	}
}
