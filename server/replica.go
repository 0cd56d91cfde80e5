package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/store"
)

const (
	// followEvery is how often a replica that does not lead asks the store who does.
	followEvery = 250 * time.Millisecond
	// standAgainAfter also lets a sounder replica win, where this one's terms keep failing.
	standAgainAfter = time.Second
	firstLookTime   = 5 * time.Second
)

// replica is a server on a shared store. It answers while it leads, and otherwise forwards to the one that does.
type replica struct {
	*Server
	shared  *store.Shared
	address string // as the others reach it
	hop     *http.Transport

	office  atomic.Pointer[office] // nil unless it leads
	leader  atomic.Pointer[string] // the last that the store named
	failing atomic.Bool            // the store did not answer when last asked that
	unfit   atomic.Bool            // this replica's last try at leading failed

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// office is what a replica answers with during one term.
type office struct {
	term     *store.Term
	routes   map[audience]http.Handler
	requests sync.RWMutex // each holds it for reading
}

func (c *Config) checkReplica() error {
	switch {
	case c.Store == "" && c.ReplicaListen+c.ReplicaAddress != "":
		return errors.New("--replica-listen and --replica-address need --store")
	case c.Store == "":
		return nil
	case c.Key+c.KeyFile == "":
		return errors.New("--store needs MUSTER_KEY or --key-file, the same on every replica, since no replica may make up a key of its own; make one with `openssl rand -base64 32`")
	case c.AdminToken == "":
		return errors.New("--store needs MUSTER_ADMIN_TOKEN, the same on every replica, since no replica may make up a token of its own")
	case c.URL == "":
		return errors.New("--store needs --url, the same on every replica: it is part of user_data, which must not depend on who leads")
	}
	if _, _, err := net.SplitHostPort(c.ReplicaAddress); err != nil && c.ReplicaAddress != "" {
		return fmt.Errorf("--replica-address: %w", err)
	}
	return nil
}

func (s *Server) openReplica(ctx context.Context) (err error) {
	config, h := &s.config, s.handlers
	if h.key, err = config.readKey(""); err != nil {
		return err
	}
	shared, err := store.OpenShared(config.Store)
	if err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &replica{Server: s, shared: shared, stop: stop}
	p.leader.Store(new(""))
	s.replica = p
	if err := p.firstLook(ctx); err != nil {
		return err
	}
	if config.TLSAuto { // for CAFile
		if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
			return err
		}
	}
	if h.origins, err = s.listen(h.key); err != nil {
		return err
	}
	if err := p.listenForReplicas(); err != nil {
		return err
	}
	config.Log.Info().Stringer("store", shared).Str("replica", p.address).Msg("this server is a replica")
	p.tasks.Go(func() { p.stand(life) })
	p.tasks.Go(func() { p.follow(life) })
	return nil
}

// firstLook refuses to start on what waiting would not mend. A store that is away is no such thing.
func (p *replica) firstLook(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, firstLookTime)
	defer cancel()
	records, err := p.shared.Read(ctx)
	if errors.Is(err, store.ErrUnfit) {
		return err
	}
	if err != nil {
		p.failing.Store(true)
		p.config.Log.Error().Err(err).Msg("the store cannot be read; requests get 503 until it can")
		return nil
	}
	sealed, err := seal.IsSealed(ctx, records)
	if sealed {
		_, err = p.config.unseal(ctx, records, p.handlers.key)
	}
	return err
}

// stand stands for election again and again.
func (p *replica) stand(ctx context.Context) {
	var logged string
	for again := true; again; again = rest(ctx, standAgainAfter) {
		term, err := p.shared.Lead(ctx, p.address)
		if err == nil {
			err = p.lead(ctx, term)
		}
		if p.unfit.Store(err != nil); err == nil {
			logged = ""
		} else if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			p.config.Log.Error().Err(err).Msg("this replica cannot lead, and keeps trying")
		}
	}
}

// lead returns when the term ends. Nothing is carried over to the next, which reads the store afresh.
func (p *replica) lead(ctx context.Context, term *store.Term) error {
	h := *p.handlers
	if err := p.govern(ctx, &h, term.Store, term.Confirm); err != nil {
		return errors.Join(err, term.Close())
	}
	o := &office{term: term, routes: map[audience]http.Handler{}}
	for _, a := range []audience{forInstances, forOperators, forBoth} {
		o.routes[a] = a.routes(&h)
	}
	p.unfit.Store(false)
	p.failing.Store(false)
	p.leader.Store(&p.address)
	p.office.Store(o)
	p.config.Log.Info().Msg("this replica leads")
	select {
	case <-term.Context().Done():
		p.config.Log.Warn().Err(context.Cause(term.Context())).Msg("this replica's term has ended")
	case <-ctx.Done():
	}
	p.office.Store(nil)
	// A slow caller must not keep this replica from the next election.
	p.tasks.Go(func() {
		o.requests.Lock() // for good
		h.steward.Close()
		_ = term.Close() // it cannot fail
	})
	return nil
}

// follow keeps the last known leader while the store is away: that one may still reach it, and is fenced if it does not.
func (p *replica) follow(ctx context.Context) {
	for again := true; again; again = rest(ctx, followEvery) {
		if p.office.Load() != nil {
			continue
		}
		leader, err := p.shared.Leader(ctx)
		if was := p.failing.Swap(err != nil); err != nil && !was && ctx.Err() == nil {
			p.config.Log.Error().Err(err).Msg("the store does not say who leads")
		}
		if err == nil && *p.leader.Swap(&leader) != leader && leader != "" && leader != p.address {
			p.config.Log.Info().Str("leader", leader).Msg("another replica leads")
		}
	}
}

// answer reports whether this replica has answered, which it does only on the store's word that it still leads.
// That covers what no commit fences, such as a 404 for a cluster that a later leader has been told of.
func (p *replica) answer(w http.ResponseWriter, r *http.Request, a audience) bool {
	o := p.office.Load()
	if o == nil || !o.requests.TryRLock() {
		return false
	}
	defer o.requests.RUnlock()
	if err := o.term.Confirm(r.Context()); err != nil {
		if o.term.Context().Err() != nil {
			return false
		}
		p.unavailable(w, r, errStoreAway)
		return true
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(o.term.Context(), cancel)()
	o.routes[a].ServeHTTP(w, r.WithContext(ctx))
	return true
}

func (p *replica) close() error {
	p.stop()
	p.tasks.Wait()
	if p.hop != nil {
		p.hop.CloseIdleConnections()
	}
	return p.shared.Close()
}

// rest reports whether ctx has outlasted d.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
