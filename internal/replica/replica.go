// Package replica lets several servers share one store. The one that the store elects answers, and the others forward to it.
//
// It knows nothing of the routes: for each term as leader it is handed a Service, and it returns errors for its caller to word.
package replica

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/store"
)

// RestorerAddress is what the store names as its leader while a backup is restored. Nothing listens there.
const RestorerAddress = "restoring"

var (
	// ErrNoLeader is from Answer if this replica does not lead, and from Forward if no other does.
	ErrNoLeader = errors.New("no replica leads")

	errUnconfirmed = errors.New("the store does not confirm that this replica leads")
)

// Audience is whose routes an address serves. A forwarded request keeps that of the address which it came to.
type Audience string

// Service is what a replica answers with during one term as leader.
type Service struct {
	Routes map[Audience]http.Handler
	// Close is called when the term has ended and its last request has returned.
	Close func()
}

// Options are a replica's surroundings.
type Options struct {
	Store *store.Shared
	// StoreFailing is set if the store could not be read just now.
	StoreFailing bool
	// Address is where the other replicas reach this one.
	Address string
	// Authority signs the certificates that replicas show each other. It must sign no others.
	Authority *pki.Authority
	// Open is called at the start of each term. Nothing is carried over from the term before.
	Open func(context.Context, *store.Term) (Service, error)
	// The timeouts are those of the HTTP servers, which every replica sets alike.
	ReadTimeout, WriteTimeout, IdleTimeout time.Duration
	Log                                    zerolog.Logger
}

// Replica is one of the servers on a shared store.
type Replica struct {
	options   Options
	tls       *tls.Config
	transport *http.Transport // to the leader

	term         atomic.Pointer[leaderTerm] // nil unless this replica leads
	leader       atomic.Pointer[string]     // the address that the store last named
	storeFailing atomic.Bool                // the store did not answer when it was last asked that
	leadFailed   atomic.Bool                // this replica's last try at leading failed

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// leaderTerm is one term of this replica as leader.
type leaderTerm struct {
	*store.Term
	service  Service
	requests sync.RWMutex // each holds it for reading
}

// Start has the replica take part in elections until it is closed.
func Start(ctx context.Context, options Options) *Replica {
	p := &Replica{options: options, tls: mutualTLS(options.Authority)}
	p.transport = newTransport(p.tls, options.IdleTimeout)
	p.leader.Store(new(""))
	p.storeFailing.Store(options.StoreFailing)
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	p.tasks.Go(func() { p.campaign(ctx) })
	p.tasks.Go(func() { p.watchLeader(ctx) })
	return p
}

// Close gives up the lead at once, and waits for the term's requests.
func (p *Replica) Close() {
	p.stop()
	p.tasks.Wait()
	p.transport.CloseIdleConnections()
}

// Leads reports whether this replica believes that it leads. Only Answer asks the store.
func (p *Replica) Leads() bool { return p.term.Load() != nil }

// Answer serves a request if the store confirms that this replica still leads. That covers what no commit fences, such as
// a 404 for a cluster that a later leader has been told of. With an error it has written nothing.
func (p *Replica) Answer(w http.ResponseWriter, r *http.Request, audience Audience) error {
	term := p.term.Load()
	if term == nil || !term.requests.TryRLock() {
		return ErrNoLeader
	}
	defer term.requests.RUnlock()
	if err := term.Confirm(r.Context()); err != nil {
		if term.Context().Err() != nil {
			return ErrNoLeader
		}
		return errUnconfirmed
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(term.Context(), cancel)()
	term.service.Routes[audience].ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// StoreIsToBlame reports whether the store is the likely cause of an error of Answer or Forward.
func (p *Replica) StoreIsToBlame(err error) bool {
	leaderless := errors.Is(err, ErrNoLeader)
	return errors.Is(err, errUnconfirmed) || p.storeFailing.Load() || (leaderless && p.leadFailed.Load())
}
