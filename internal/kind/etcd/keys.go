package etcd

import (
	"context"
	"net/netip"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

type keyStore struct{ client *clientv3.Client }

func openKeys(ctx context.Context, s *spec.Spec, address netip.Addr) (keys.Store, error) {
	client, err := newClient(ctx, s, address)
	return keyStore{client}, err
}

// newClient logs in as root, for a few calls to one voter.
func newClient(ctx context.Context, s *spec.Spec, address netip.Addr) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Context: ctx, Endpoints: []string{s.ClientURL(address)}, TLS: driver.ClientTLS(s, "root"), Username: s.Auth.User, Password: s.Auth.Password,
		DialTimeout: changeTimeout, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithNoProxy()}, MaxCallRecvMsgSize: 64 << 20,
	})
}

func (k keyStore) List(ctx context.Context, prefix string) ([]keys.Pair, error) {
	got, err := k.client.Get(ctx, prefix, clientv3.WithPrefix(), clientv3.WithLimit(spec.MaxKeys))
	if err != nil {
		return nil, err
	}
	if got.More {
		return nil, keys.ErrTooMany
	}
	pairs := make([]keys.Pair, len(got.Kvs))
	for i, kv := range got.Kvs {
		pairs[i] = keys.Pair{Key: string(kv.Key), Value: string(kv.Value), Version: uint64(kv.ModRevision)}
	}
	return pairs, nil
}

func (k keyStore) Commit(ctx context.Context, changes []keys.Change) error {
	var (
		unchanged  []clientv3.Cmp
		operations []clientv3.Op
	)
	for _, c := range changes {
		unchanged = append(unchanged, clientv3.Compare(clientv3.ModRevision(c.Live.Key), "=", int64(c.Live.Version)))
		if c.Action == keys.Delete {
			operations = append(operations, clientv3.OpDelete(c.Live.Key))
		} else {
			operations = append(operations, clientv3.OpPut(c.Live.Key, c.Value))
		}
	}
	result, err := k.client.Txn(ctx).If(unchanged...).Then(operations...).Commit()
	if err == nil && !result.Succeeded {
		return keys.ErrRaced
	}
	return err
}

func (k keyStore) Close() { _ = k.client.Close() }
