package server

// A shared etcd that reaches its quota takes no write, and so elects no leader either.

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

const (
	quotaInterval = 5 * time.Second
	backupPath    = "/v1/backup"
	quotaMend     = "run `muster backup`, then `etcdctl compact` and `etcdctl defrag` on that etcd, and give it --auto-compaction-retention"
)

// quota is what this replica last heard of its store's size.
type quota struct {
	usage atomic.Pointer[store.Usage] // nil where the store has no quota
	// reading is held for a backup with no leader. The store is read whole before the caller's token can be checked.
	reading sync.Mutex
}

// findings warn every cluster's operator, since no instance of any can join once the store is full.
func (q *quota) findings() []api.Finding {
	usage := q.usage.Load()
	if usage == nil || usage.Bytes < usage.Quota/4*3 {
		return nil
	}
	detail := fmt.Sprintf("the etcd that holds muster's store has used %d%% of its quota of %d MiB", usage.Bytes*100/usage.Quota, usage.Quota>>20)
	return []api.Finding{{Check: "store", Verdict: api.VerdictWarning, Detail: detail, Mend: quotaMend}}
}

func (s *Server) watchQuota(ctx context.Context) {
	q := s.handlers.quota
	for tick := time.Tick(quotaInterval); ctx.Err() == nil; {
		warned := q.findings() != nil
		if usage, err := s.shared.Usage(ctx); err == nil && usage.Quota > 0 { // a store that is away is logged elsewhere
			q.usage.Store(&usage)
		}
		if found := q.findings(); found != nil && !warned {
			s.config.Log.Warn().Msgf("%s; %s", found[0].Detail, quotaMend)
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// backUpWithoutLeader serves a backup from what the store holds, which takes no write to read.
func (s *Server) backUpWithoutLeader(w http.ResponseWriter, r *http.Request, audience replica.Audience) (err error) {
	h := *s.handlers
	if !h.quota.reading.TryLock() {
		return steward.ErrStore
	}
	defer h.quota.reading.Unlock()
	sealed, err := s.shared.Read(r.Context())
	if err != nil {
		return err
	}
	if h.records, err = s.config.unseal(r.Context(), sealed, h.key); err != nil {
		return err
	}
	if h.tokens, err = access.Open(r.Context(), h.records, s.config.AdminToken, h.log); err != nil {
		return err
	}
	h.routes(audience).ServeHTTP(w, r)
	return nil
}
