package steward

import (
	"context"
	"errors"
	"io"
	"time"
)

// idleTimeout leaves Consul time to pack a large state, before which it sends nothing.
const idleTimeout = 2 * time.Minute

var errIdle = errors.New("nothing has arrived for " + idleTimeout.String())

// withIdleTimeout ends a download from a member that has frozen, which would hold up later snapshots and a restore.
func withIdleTimeout(ctx context.Context, to io.Writer, download func(context.Context, io.Writer) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(idleTimeout, func() { cancel(errIdle) })
	defer timer.Stop()
	err := download(ctx, progressWriter{to, timer})
	if err != nil && errors.Is(context.Cause(ctx), errIdle) {
		return errIdle
	}
	return err
}

type progressWriter struct {
	to    io.Writer
	timer *time.Timer
}

func (w progressWriter) Write(data []byte) (int, error) {
	w.timer.Reset(idleTimeout)
	return w.to.Write(data)
}
