package consul

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/spec"
)

type keyStore struct{ client *api.Client }

func openKeys(_ context.Context, s *spec.Spec, address netip.Addr) (keys.Store, error) {
	client, err := Client(s, address)
	return keyStore{client}, err
}

func (k keyStore) List(ctx context.Context, prefix string) ([]keys.Pair, error) {
	options := (&api.QueryOptions{RequireConsistent: true}).WithContext(ctx)
	// The names first, so that the values of a huge prefix are never read.
	names, _, err := k.client.KV().Keys(prefix, "", options)
	if err != nil {
		return nil, err
	}
	if len(names) > spec.MaxKeys {
		return nil, keys.ErrTooMany
	}
	live, _, err := k.client.KV().List(prefix, options)
	pairs := make([]keys.Pair, len(live))
	for i, kv := range live {
		pairs[i] = keys.Pair{Key: kv.Key, Value: string(kv.Value), Version: kv.ModifyIndex, Flags: kv.Flags}
	}
	return pairs, err
}

func (k keyStore) Commit(ctx context.Context, changes []keys.Change) error {
	var operations api.TxnOps
	for _, c := range changes {
		operation := &api.KVTxnOp{Verb: api.KVCAS, Key: c.Live.Key, Index: c.Live.Version, Value: []byte(c.Value), Flags: c.Live.Flags}
		if c.Action == keys.Delete {
			operation.Verb = api.KVDeleteCAS
		}
		operations = append(operations, &api.TxnOp{KV: operation})
	}
	done, result, _, err := k.client.Txn().Txn(operations, new(api.QueryOptions).WithContext(ctx))
	switch {
	case err != nil || done:
		return err
	case len(result.Errors) > 0 && !strings.Contains(result.Errors[0].What, "index is stale"):
		return errors.New(result.Errors[0].What)
	default:
		return keys.ErrRaced
	}
}

func (keyStore) Close() {}
