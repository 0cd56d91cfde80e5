package steward

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlowDownloadGoesOnAndIdleOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		err := withIdleTimeout(t.Context(), &got, func(ctx context.Context, w io.Writer) error {
			for range 3 {
				if time.Sleep(idleTimeout - time.Second); ctx.Err() == nil {
					_, _ = w.Write([]byte("x"))
				}
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if got.String() != "xxx" || !errors.Is(err, errIdle) {
			t.Errorf("got %q and %v", &got, err)
		}
	})
}
