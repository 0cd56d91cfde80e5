package replica

import (
	"io"
	"net/http"
	"time"
)

// A replica that forwards does not know which requests move a whole snapshot. It lets any go on while it makes progress,
// and the leader sets the limit on the whole. If a deadline cannot be set, the read or the write tells why.

// deadlineWriter gives each write the whole timeout.
type deadlineWriter struct {
	w       http.ResponseWriter
	timeout time.Duration
}

func (d deadlineWriter) extend() {
	_ = http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(d.timeout))
}

func (d deadlineWriter) Write(data []byte) (int, error) {
	d.extend()
	return d.w.Write(data)
}

// deadlineBody gives each read the whole timeout.
type deadlineBody struct {
	io.ReadCloser
	w       http.ResponseWriter
	timeout time.Duration
	ended   bool // a deadline set after the body's end would cancel a request that is held
}

func (d *deadlineBody) Read(data []byte) (int, error) {
	if !d.ended {
		_ = http.NewResponseController(d.w).SetReadDeadline(time.Now().Add(d.timeout))
	}
	n, err := d.ReadCloser.Read(data)
	d.ended = d.ended || err != nil
	return n, err
}
