package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/muster-boot/muster/internal/spec"
)

const (
	// previewWait and the time of a preview's budget add up to less than 5 s.
	previewWait = 1500 * time.Millisecond
	// maxPreviewBytes bounds the specs that wait for a preview, and the answers that wait for their readers.
	maxPreviewBytes = 8 * spec.MaxBytes
)

var errPreviews = &fault{http.StatusTooManyRequests, "too_many_previews", "", fmt.Sprintf(
	"muster renders one preview at a time, and others have used up the limit of %s or %d MiB of waiting; try again", previewWait, maxPreviewBytes>>20)}

// turns bounds how many budgets are being spent at once: one on previews, and one on the applies of each cluster.
// Neither waits for the other.
type turns struct {
	previewing, previewBytes *semaphore.Weighted

	mu       sync.Mutex
	applying map[string]chan struct{} // by cluster, the last in line; closed when its turn ends
}

func newTurns() *turns {
	return &turns{previewing: semaphore.NewWeighted(1), previewBytes: semaphore.NewWeighted(maxPreviewBytes), applying: map[string]chan struct{}{}}
}

// preview runs work in the previews' turn. The answer is written after it, so that a slow reader holds up nobody.
func (t *turns) preview(ctx context.Context, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, previewWait)
	defer cancel()
	if t.previewing.Acquire(ctx, 1) != nil {
		return errPreviews
	}
	defer t.previewing.Release(1)
	return work()
}

// previewBody is preview for a spec in the request, which is read before the turn for the same reason.
func (t *turns) previewBody(w http.ResponseWriter, r *http.Request, work func(body []byte) error) error {
	size := r.ContentLength
	if size < 0 || size > spec.MaxBytes {
		size = spec.MaxBytes
	}
	if !t.previewBytes.TryAcquire(size) {
		_, _ = io.CopyN(io.Discard, r.Body, size) // or the caller could get a reset in place of the answer
		return errPreviews
	}
	defer t.previewBytes.Release(size)
	body, err := readBody(w, r, spec.MaxBytes)
	if err != nil {
		return err
	}
	return t.preview(r.Context(), func() error { return work(body) })
}

// answer writes a preview of this size, which a slow reader can keep in memory for long, and twice where it is encoded.
func (t *turns) answer(size int, write func()) error {
	held := int64(min(2*size, maxPreviewBytes))
	if !t.previewBytes.TryAcquire(held) {
		return errPreviews
	}
	defer t.previewBytes.Release(held)
	write()
	return nil
}

// apply waits for the cluster's turn.
func (t *turns) apply(name string) (end func()) {
	t.mu.Lock()
	before, mine := t.applying[name], make(chan struct{})
	t.applying[name] = mine
	t.mu.Unlock()
	if before != nil {
		<-before
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if close(mine); t.applying[name] == mine {
			delete(t.applying, name)
		}
	}
}
