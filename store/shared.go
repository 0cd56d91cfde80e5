package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// callTimeout bounds a call that moves little data. It leaves time to refuse within the 10 s that Ignition waits.
	callTimeout = 4 * time.Second
	// loadTimeout bounds the reading of a whole store.
	loadTimeout = time.Minute
)

// errDeposed means that this replica no longer holds the store's lock.
var errDeposed = errors.New("this replica no longer leads")

// pair is a key of etcd or Consul, less the location's prefix.
type pair struct {
	key   string
	value []byte
}

// remote is what muster needs of etcd or Consul.
type remote interface {
	// read returns the pairs under a prefix in key order, as of one moment after the call began.
	read(ctx context.Context, prefix string) ([]pair, error)
	// campaign returns once the store's own election has been won.
	campaign(ctx context.Context, address string) (lock, error)
	// leader returns the address that the winner gave, or "".
	leader(ctx context.Context) (string, error)
	usage(ctx context.Context) (Usage, error)
	close() error
}

// lock is a won election.
type lock interface {
	// write sets the pairs and deletes the prefixes in one transaction, which the store applies only while the lock is held.
	write(ctx context.Context, set []pair, drop []string) error
	// check is a linearizable read, and returns errDeposed if the lock is not held.
	check(ctx context.Context) error
	// watch returns when the lock may have been lost, or ctx ends.
	watch(ctx context.Context)
	release()
}

// Shared is a prefix in an etcd or a Consul, which replicas share.
type Shared struct {
	remote remote
	name   string
}

// OpenShared reads a URL such as etcd://HOST:PORT,HOST:PORT/PREFIX or consul://HOST:PORT/PREFIX. The store need not be up.
func OpenShared(url string) (*Shared, error) {
	l, err := parseLocation(url)
	if err != nil {
		return nil, fmt.Errorf("the store's URL: %w", err)
	}
	r, err := kinds[l.kind].connect(l)
	if err != nil {
		return nil, err
	}
	return &Shared{r, l.String()}, nil
}

// String is the URL without its credentials and options.
func (s *Shared) String() string { return s.name }

// Leader returns the address that the leading replica gave to Lead, or "" if none leads.
func (s *Shared) Leader(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.remote.leader(ctx)
}

// Usage is the size of the whole etcd that a store is in. Quota is 0 for Consul, which has none.
type Usage struct{ Bytes, Quota int64 }

// Usage returns that of the fullest member that answers.
func (s *Shared) Usage(ctx context.Context) (Usage, error) { return s.remote.usage(ctx) }

// Read returns a copy of the store as it is now. It needs no leadership, and takes no commit.
func (s *Shared) Read(ctx context.Context) (*Store, error) {
	j, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	return &Store{readOnly{j.records}}, nil
}

func (s *Shared) load(ctx context.Context) (*journal, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	pairs, err := s.remote.read(ctx, journalPrefix)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s, err)
	}
	return replay(s.name, pairs)
}

// Lead waits until this replica is elected, and reads the store. The term outlives ctx, and must be closed.
func (s *Shared) Lead(ctx context.Context, address string) (*Term, error) {
	held, err := s.remote.campaign(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("standing for election in %s: %w", s, err)
	}
	// Whatever an earlier leader still has on its way is fenced out, so this reading stays true.
	j, err := s.load(ctx)
	if err != nil {
		held.release()
		return nil, err
	}
	return newTerm(held, j), nil
}

// Close ends the connections. Close any term first.
func (s *Shared) Close() error { return s.remote.close() }

type readOnly struct{ records records }

func (r readOnly) list(_ context.Context, prefix string) ([]Entry, error) {
	return r.records.list(prefix), nil
}

func (readOnly) commit(context.Context, []Write) (uint64, error) {
	return 0, errors.New("only the leader may commit")
}

func (readOnly) close() error { return nil }
