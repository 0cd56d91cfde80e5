package seal

// Changing the key of a store that is in use.

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"

	"github.com/muster-boot/muster/store"
)

// lasting are the purposes whose secrets a new key carries over. The service's CA is pinned in user_data,
// and replicas must trust each other while some have the new key and some the old.
var lasting = []string{"service CA", "replica CA"}

var carriedPattern = regexp.MustCompile(`\.ca-([0-9a-f]{64})-([0-9a-f]{64})$`)

// Successor makes a new key, under which the service has the same CAs.
func (k Key) Successor() Key {
	return Key(fmt.Sprintf("%s%s.ca-%x-%x", rand.Text(), rand.Text(), k.For(lasting[0]), k.For(lasting[1])))
}

// Succeeds reports whether k came from Successor of the other key, or of one with the same CAs.
func (k Key) Succeeds(other Key) bool {
	return !slices.ContainsFunc(lasting, func(purpose string) bool { return !slices.Equal(k.For(purpose), other.For(purpose)) })
}

func (k Key) carried(purpose string) []byte {
	match, at := carriedPattern.FindStringSubmatch(string(k)), slices.Index(lasting, purpose)
	if match == nil || at < 0 {
		return nil
	}
	secret, _ := hex.DecodeString(match[at+1]) // the pattern has only digits
	return secret
}

// alias is a record's version from before a Rekey.
type alias struct {
	key     string
	version uint64
}

// Rekey seals every record under next, in one commit, while other calls wait. That gives each a new version, though
// nothing in it has changed. So a caller's version from before goes on to stand for the new one.
func (s *Store) Rekey(ctx context.Context, next Key) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// From here on both open: a commit that fails may yet land.
	sealer := next.aead()
	s.openers = append(s.openers, sealer)
	entries, err := s.inner.List(ctx, "")
	if err == nil {
		err = s.open(entries)
	}
	if err != nil {
		return err
	}
	writes, current := make([]store.Write, len(entries)), map[string]uint64{}
	for i, entry := range entries {
		writes[i], current[entry.Key] = store.Write{Key: entry.Key, Value: sealer.Seal(nil, nil, entry.Value, []byte(entry.Key)), Version: entry.Version}, entry.Version
	}
	version, err := s.inner.Commit(ctx, writes)
	if err != nil {
		return err
	}
	aliases := map[alias]uint64{}
	for earlier, stoodFor := range s.aliases {
		if current[earlier.key] == stoodFor {
			aliases[earlier] = version
		}
	}
	for key, before := range current {
		aliases[alias{key, before}] = version
	}
	s.key, s.sealer, s.aliases = next, sealer, aliases
	return nil
}

// Sealed returns every record as it is stored, and the key that they are under.
func (s *Store) Sealed(ctx context.Context) ([]store.Entry, Key, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	entries, err := s.inner.List(ctx, "")
	if err != nil || len(s.openers) == 1 {
		return entries, s.key, err
	}
	// After a Rekey that failed, some may be under the other key.
	err = s.open(entries)
	for i, entry := range entries {
		entries[i].Value = s.sealer.Seal(nil, nil, entry.Value, []byte(entry.Key))
	}
	return entries, s.key, err
}

// Key returns the one that records are sealed under.
func (s *Store) Key() Key {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.key
}
