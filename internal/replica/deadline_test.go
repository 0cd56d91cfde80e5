package replica

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

type deadlineCounter struct {
	http.ResponseWriter
	set int
}

func (d *deadlineCounter) SetReadDeadline(time.Time) error { d.set++; return nil }

func TestForwardedBodyGetsTimeOnlyUntilItEnds(t *testing.T) {
	w := new(deadlineCounter)
	body := &deadlineBody{ReadCloser: io.NopCloser(iotest.DataErrReader(strings.NewReader("ab"))), w: w}
	for range 4 {
		_, _ = body.Read(make([]byte, 1))
	}
	if w.set != 2 {
		t.Errorf("the deadline was set %d times for two bytes", w.set)
	}
}
