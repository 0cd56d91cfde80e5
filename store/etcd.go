package store

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

const (
	electionKey = "leader"
	pageSize    = 256
	// defaultQuota is etcd's, which gives its real one only from 3.6 on.
	defaultQuota = 2 << 30
)

type etcd struct {
	*location
	mu     sync.Mutex
	client *clientv3.Client // nil until it has logged in
}

func newEtcd(l *location) (remote, error) { return &etcd{location: l}, nil }

// connect is put off until it is needed, because a client with a password cannot be made while etcd is away.
func (e *etcd) connect() (*clientv3.Client, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.client != nil {
		return e.client, nil
	}
	again := backoff.DefaultConfig
	again.BaseDelay, again.MaxDelay = 100*time.Millisecond, time.Second // gRPC's own would stay away for two minutes
	client, err := clientv3.New(clientv3.Config{
		Endpoints: e.endpoints, TLS: e.tls, Username: e.user, Password: e.secret, Logger: zap.NewNop(),
		DialTimeout: callTimeout, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: callTimeout,
		DialOptions: []grpc.DialOption{grpc.WithNoProxy(), grpc.WithConnectParams(grpc.ConnectParams{Backoff: again, MinConnectTimeout: callTimeout})},
	})
	if err == nil {
		e.client = client
	}
	return client, err
}

func (e *etcd) read(ctx context.Context, prefix string) (pairs []pair, _ error) {
	client, err := e.connect()
	if err != nil {
		return nil, err
	}
	from, end, revision := e.prefix+prefix, clientv3.GetPrefixRangeEnd(e.prefix+prefix), int64(0)
	for {
		page, err := client.Get(ctx, from, clientv3.WithRange(end), clientv3.WithLimit(pageSize), clientv3.WithRev(revision))
		if err != nil {
			return nil, err
		}
		for _, kv := range page.Kvs {
			pairs, from = append(pairs, pair{strings.TrimPrefix(string(kv.Key), e.prefix), kv.Value}), string(kv.Key)+"\x00"
		}
		if !page.More {
			return pairs, nil
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
	}
}

func (e *etcd) leader(ctx context.Context) (string, error) {
	client, err := e.connect()
	if err != nil {
		return "", err
	}
	first, err := client.Get(ctx, e.prefix+electionKey+"/", clientv3.WithFirstCreate()...)
	if err != nil || len(first.Kvs) == 0 {
		return "", err
	}
	return string(first.Kvs[0].Value), nil
}

func (e *etcd) campaign(ctx context.Context, address string) (lock, error) {
	client, err := e.connect()
	if err != nil {
		return nil, err
	}
	granting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	lease, err := client.Grant(granting, int64(e.ttl.Seconds()))
	if err != nil {
		return nil, err
	}
	// Campaign resigns on the client's context, and would hang there while etcd is away. So it gets a client that can be ended.
	life, end := context.WithCancel(client.Ctx())
	view := clientv3.NewCtxClient(life)
	view.KV, view.Lease, view.Watcher = client.KV, client.Lease, client.Watcher
	l := &etcdLock{client: client, prefix: e.prefix, lease: lease.ID, life: life, end: end}
	session, err := concurrency.NewSession(view, concurrency.WithLease(lease.ID))
	if err == nil {
		go func() { <-session.Done(); end() }()
		defer context.AfterFunc(ctx, end)()
		l.election = concurrency.NewElection(session, e.prefix+electionKey)
		err = l.election.Campaign(clientv3.WithRequireLeader(life), address)
	}
	if err == nil {
		// Campaign waits only for those ahead to go, and does not look whether its own key is still there.
		checking, cancel := context.WithTimeout(life, callTimeout)
		defer cancel()
		err = l.check(checking)
	}
	if err != nil {
		if life.Err() != nil && ctx.Err() == nil {
			err = errors.New("its lease could not be renewed")
		}
		l.release()
		return nil, err
	}
	return l, nil
}

func (e *etcd) usage(ctx context.Context) (fullest Usage, _ error) {
	client, err := e.connect()
	if err != nil {
		return fullest, err
	}
	for _, endpoint := range e.endpoints {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		status, err := client.Status(ctx, endpoint)
		if cancel(); err == nil && status.DbSize > fullest.Bytes {
			fullest = Usage{status.DbSize, cmp.Or(status.DbSizeQuota, defaultQuota)}
		}
	}
	return fullest, nil
}

func (e *etcd) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.client == nil {
		return nil
	}
	return e.client.Close()
}

type etcdLock struct {
	client   *clientv3.Client
	prefix   string
	lease    clientv3.LeaseID
	election *concurrency.Election
	life     context.Context
	end      context.CancelFunc
}

func (l *etcdLock) write(ctx context.Context, set []pair, drop []string) error {
	var operations []clientv3.Op
	for _, p := range set {
		operations = append(operations, clientv3.OpPut(l.prefix+p.key, string(p.value)))
	}
	for _, prefix := range drop {
		operations = append(operations, clientv3.OpDelete(l.prefix+prefix, clientv3.WithPrefix()))
	}
	result, err := l.client.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(l.election.Key()), "=", l.election.Rev())).Then(operations...).Commit()
	if err == nil && !result.Succeeded {
		return errDeposed
	}
	return err
}

func (l *etcdLock) check(ctx context.Context) error {
	own, err := l.client.Get(ctx, l.election.Key())
	if err == nil && (len(own.Kvs) == 0 || own.Kvs[0].CreateRevision != l.election.Rev()) {
		return errDeposed
	}
	return err
}

func (l *etcdLock) watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	// Without the watch, as after a compaction, the lease and every write still tell.
	for change := range l.client.Watch(ctx, l.election.Key(), clientv3.WithRev(l.election.Rev()), clientv3.WithFilterPut()) {
		if len(change.Events) > 0 {
			return
		}
	}
	<-ctx.Done()
}

func (l *etcdLock) release() {
	l.end()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	_, _ = l.client.Revoke(ctx, l.lease) // otherwise it runs out
}
