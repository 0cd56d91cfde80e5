package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestPreviewsWaitWithinLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := newTurns()
		preview := func() error {
			r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("a spec"))
			r.ContentLength = -1 // so it counts as the largest
			return turns.previewBody(httptest.NewRecorder(), r, func([]byte) error {
				time.Sleep(time.Second)
				return nil
			})
		}
		began, ended := time.Now(), make(chan string)
		for range 9 {
			go func() {
				if preview() != nil {
					ended <- "refused:" + time.Since(began).String() + " "
				} else {
					ended <- "done:" + time.Since(began).String() + " "
				}
			}()
		}
		var got string
		for range 9 {
			got += <-ended
		}
		testenv.Equal(t, "outcomes", got, "refused:0s done:1s "+strings.Repeat("refused:1.5s ", 6)+"done:2s ")
	})
}

func TestAppliesToOneClusterTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, began := newTurns(), time.Now()
		ended := make(chan time.Duration)
		for range 3 {
			go func() {
				end := turns.apply("prod")
				time.Sleep(time.Second)
				end()
				ended <- time.Since(began)
			}()
		}
		for _, want := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second} {
			testenv.Equal(t, "the end of a turn", <-ended, want)
		}
		testenv.Equal(t, "names that are kept", len(turns.applying), 0)
	})
}

func TestApplyWaitsForNoPreviewAndNoOtherCluster(t *testing.T) {
	h := startHarness(t)
	turns := h.server.handlers.turns
	defer turns.apply("other")()
	h.must(turns.preview(t.Context(), func() error {
		h.declare(groupSpec + `templates: [{content: "#!/bin/sh\necho ${muster.name}"}]`)
		h.boot("2", "/cloud-config").is(http.StatusOK, "echo prod-0")
		return nil
	}))
}

func TestUnreadPreviewsAreLimited(t *testing.T) {
	turns := newTurns()
	testenv.Must(t, turns.answer(10<<20, func() {
		testenv.Must(t, turns.answer(1<<20, func() {}))
		testenv.Equal[error](t, "a second large answer", turns.answer(10<<20, func() {}), errPreviews)
	}))
	testenv.Must(t, turns.answer(17<<20, func() {}))
}
