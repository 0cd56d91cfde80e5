package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
)

// blockFor bounds a blocking query, so that one to an agent that has vanished is given up.
const blockFor = 5 * time.Second

type consul struct {
	*location
	client    *api.Client
	transport *http.Transport
	current   atomic.Int64 // counts up through the endpoints
}

func newConsul(l *location) (_ remote, err error) {
	c := &consul{location: l, transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: callTimeout}).DialContext, TLSClientConfig: l.tls, TLSHandshakeTimeout: callTimeout,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute, DisableCompression: true, // sealed records do not shrink
	}}
	// The client fills what is left empty from CONSUL_* variables. RoundTrip replaces all of it.
	c.client, err = api.NewClient(&api.Config{Address: l.endpoints[0], Scheme: "http", Token: "see RoundTrip", HttpClient: &http.Client{
		Transport:     c,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	return c, err
}

// RoundTrip sends a request to the agent in use, and moves on to the next agent when that one fails.
func (c *consul) RoundTrip(request *http.Request) (*http.Response, error) {
	request, current := request.Clone(request.Context()), c.current.Load()
	query := request.URL.Query()
	query.Del("ns")
	query.Del("partition")
	request.URL.Host, request.URL.RawQuery, request.Host = c.endpoints[current%int64(len(c.endpoints))], query.Encode(), ""
	if c.tls != nil {
		request.URL.Scheme = "https"
	}
	if request.Header.Del("X-Consul-Token"); c.secret != "" {
		request.Header.Set("X-Consul-Token", c.secret)
	}
	response, err := c.transport.RoundTrip(request)
	if (err != nil && !errors.Is(request.Context().Err(), context.Canceled)) || (err == nil && response.StatusCode >= http.StatusInternalServerError) {
		c.current.CompareAndSwap(current, current+1)
	}
	return response, err
}

func consistent(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
}

func (c *consul) read(ctx context.Context, prefix string) (pairs []pair, _ error) {
	all, _, err := c.client.KV().List(c.prefix+prefix, consistent(ctx))
	for _, kv := range all {
		pairs = append(pairs, pair{strings.TrimPrefix(kv.Key, c.prefix), kv.Value})
	}
	return pairs, err
}

// holder reads the lock, once it has changed since the index after, or after blockFor.
func (c *consul) holder(ctx context.Context, after uint64) (session, address string, index uint64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, blockFor+callTimeout)
	defer cancel()
	options := consistent(ctx)
	options.WaitIndex, options.WaitTime = after, blockFor
	kv, meta, err := c.client.KV().Get(c.prefix+electionKey, options)
	switch {
	case err != nil:
		return "", "", 0, err
	case kv == nil || kv.Session == "":
		return "", "", meta.LastIndex, nil
	}
	return kv.Session, string(kv.Value), meta.LastIndex, nil
}

func (c *consul) leader(ctx context.Context) (string, error) {
	_, address, _, err := c.holder(ctx, 0)
	return address, err
}

func (c *consul) campaign(ctx context.Context, address string) (lock, error) {
	creating, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// Every write is fenced, so no lock delay is needed. Zero would mean Consul's 15 s.
	entry := &api.SessionEntry{Name: "muster " + address, TTL: c.ttl.String(), LockDelay: time.Millisecond}
	session, _, err := c.client.Session().CreateNoChecks(entry, new(api.WriteOptions).WithContext(creating))
	if err != nil {
		return nil, err
	}
	l := &consulLock{consul: c, session: session}
	l.life, l.end = context.WithCancel(context.Background())
	go l.renew()
	defer context.AfterFunc(ctx, l.end)()
	if err := l.acquire(address); err != nil {
		if l.life.Err() != nil && ctx.Err() == nil {
			err = errors.New("its session could not be renewed")
		}
		l.release()
		return nil, err
	}
	return l, nil
}

func (*consul) usage(context.Context) (Usage, error) { return Usage{}, nil }

func (c *consul) close() error {
	c.transport.CloseIdleConnections()
	return nil
}

type consulLock struct {
	*consul
	session string
	life    context.Context
	end     context.CancelFunc
}

// renew is not the client's RenewPeriodic, whose calls have no timeout, and so never reach another agent.
func (l *consulLock) renew() {
	defer l.end()
	for renewed := time.Now(); time.Since(renewed) < l.ttl && rest(l.life, l.ttl/5); {
		ctx, cancel := context.WithTimeout(l.life, callTimeout)
		entry, _, err := l.client.Session().Renew(l.session, new(api.WriteOptions).WithContext(ctx))
		if cancel(); err == nil && entry == nil {
			return
		} else if err == nil {
			renewed = time.Now()
		}
	}
}

func (l *consulLock) acquire(address string) error {
	for after := uint64(0); ; {
		session, _, index, err := l.holder(l.life, after)
		if err != nil || session == l.session {
			return err
		}
		if after = index; session != "" {
			continue
		}
		ctx, cancel := context.WithTimeout(l.life, callTimeout)
		won, _, err := l.client.KV().Acquire(&api.KVPair{Key: l.prefix + electionKey, Value: []byte(address), Session: l.session}, new(api.WriteOptions).WithContext(ctx))
		if cancel(); err != nil || won {
			return err
		}
		// Another was quicker, or the lock delay has yet to pass, which no blocking query would tell.
		after = 0
		rest(l.life, 50*time.Millisecond)
	}
}

func (l *consulLock) write(ctx context.Context, set []pair, drop []string) error {
	operations := api.TxnOps{{KV: &api.KVTxnOp{Verb: api.KVCheckSession, Key: l.prefix + electionKey, Session: l.session}}}
	for _, p := range set {
		operations = append(operations, &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVSet, Key: l.prefix + p.key, Value: p.value}})
	}
	for _, prefix := range drop {
		operations = append(operations, &api.TxnOp{KV: &api.KVTxnOp{Verb: api.KVDeleteTree, Key: l.prefix + prefix}})
	}
	applied, result, _, err := l.client.Txn().Txn(operations, new(api.QueryOptions).WithContext(ctx))
	switch {
	case err != nil || applied:
		return err
	case len(result.Errors) == 0 || result.Errors[0].OpIndex == 0:
		return errDeposed
	}
	return fmt.Errorf("the transaction was refused: %s", result.Errors[0].What)
}

func (l *consulLock) check(ctx context.Context) error {
	session, _, _, err := l.holder(ctx, 0)
	if err == nil && session != l.session {
		return errDeposed
	}
	return err
}

func (l *consulLock) watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	for after := uint64(0); ctx.Err() == nil; {
		session, _, index, err := l.holder(ctx, after)
		if after = index; err != nil {
			rest(ctx, time.Second) // renew decides when Consul has been away for too long
		} else if session != l.session {
			return
		}
	}
}

func (l *consulLock) release() {
	l.end()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, _ = l.client.Session().Destroy(l.session, new(api.WriteOptions).WithContext(ctx)) // otherwise it runs out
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
