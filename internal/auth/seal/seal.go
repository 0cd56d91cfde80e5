// Package seal encrypts every record of a store under a key that is kept outside it.
//
// All records are sealed, not only those with secrets, so that no field can be forgotten. Their keys are not:
// those hold cluster names, token names and numbers.
package seal

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/store"
)

// MinKeyLength keeps out passwords, which could be guessed offline against a copy of the store.
const MinKeyLength = 32

// checkKey is the record by which a wrong key is told from a damaged store.
const checkKey = "seal"

// ErrWrongKey means that the store was sealed under another key.
var ErrWrongKey = errors.New("the key is not the one that this store was encrypted with")

// Records is a store, sealed or not.
type Records interface {
	List(ctx context.Context, prefix string) ([]store.Entry, error)
	Commit(ctx context.Context, writes []store.Write) (uint64, error)
}

// Key is the operator's secret.
type Key string

// For derives the secret for one purpose.
func (k Key) For(purpose string) []byte {
	if secret := k.carried(purpose); secret != nil {
		return secret
	}
	secret, err := hkdf.Key(sha256.New, []byte(k), nil, "muster "+purpose, 32)
	if err != nil {
		panic(err) // only a length can be wrong
	}
	return secret
}

// ParseKey reads a key as it was saved.
func ParseKey(text []byte) (Key, error) {
	key := Key(bytes.TrimSpace(saved.Text(text)))
	if len(key) < MinKeyLength {
		return "", fmt.Errorf("the key is shorter than %d characters; make one with `openssl rand -base64 32`", MinKeyLength)
	}
	return key, nil
}

// ServiceCA returns the CA of --tls-auto.
func (k Key) ServiceCA() *pki.Authority { return pki.DeriveAuthority(k.For("service CA")) }

// Store reads and writes the records of another in the clear.
type Store struct {
	inner Records

	mu      sync.RWMutex // held for writing only by Rekey
	key     Key
	sealer  cipher.AEAD
	openers []cipher.AEAD
	aliases map[alias]uint64
}

// IsSealed reports whether the store already has a key.
func IsSealed(ctx context.Context, inner Records) (bool, error) {
	entries, err := inner.List(ctx, checkKey)
	return len(entries) > 0, err
}

// Over seals without looking at the store: for one that is about to be given all the records of another.
func Over(inner Records, key Key) *Store {
	sealer := key.aead()
	return &Store{inner: inner, key: key, sealer: sealer, openers: []cipher.AEAD{sealer}}
}

func (k Key) aead() (aead cipher.AEAD) {
	block, err := aes.NewCipher(k.For("store"))
	if err == nil {
		aead, err = cipher.NewGCMWithRandomNonce(block)
	}
	if err != nil {
		panic(err) // only a length can be wrong
	}
	return aead
}

// Unseal turns entries of a sealed store into the clear.
func Unseal(entries []store.Entry, key Key) error { return Over(nil, key).open(entries) }

// Open checks the key against the store, or makes it the key of a store that has none.
// next is empty unless the key is being changed. The store may then be under either.
func Open(ctx context.Context, inner Records, key, next Key) (*Store, error) {
	s := Over(inner, key)
	entries, err := inner.List(ctx, checkKey)
	if next != "" {
		if len(entries) > 0 && Unseal(slices.Clone(entries), next) == nil {
			s, next = Over(inner, next), key
		}
		s.openers = append(s.openers, next.aead())
	}
	switch {
	case err != nil:
	case len(entries) == 0:
		_, err = s.Commit(ctx, []store.Write{{Key: checkKey, Value: []byte(checkKey)}})
	case s.open(entries) != nil:
		err = ErrWrongKey
	}
	return s, err
}

// List implements Records.
func (s *Store) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	entries, err := s.inner.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	return entries, s.open(entries)
}

func (s *Store) open(entries []store.Entry) (err error) {
	for i, entry := range entries {
		for _, opener := range s.openers {
			// The record's key is authenticated with it, so that one record cannot be passed off as another.
			if entries[i].Value, err = opener.Open([]byte{}, nil, entry.Value, []byte(entry.Key)); err == nil {
				break
			}
		}
		if err != nil {
			return fmt.Errorf("the store is damaged and was left as it is; restore it from a backup: record %q fails its check", entry.Key)
		}
	}
	return nil
}

// Commit implements Records.
func (s *Store) Commit(ctx context.Context, writes []store.Write) (uint64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	sealed := make([]store.Write, len(writes))
	for i, write := range writes {
		if sealed[i] = write; write.Value != nil {
			sealed[i].Value = s.sealer.Seal(nil, nil, write.Value, []byte(write.Key))
		}
		if version, rekeyed := s.aliases[alias{write.Key, write.Version}]; rekeyed {
			sealed[i].Version = version
		}
	}
	return s.inner.Commit(ctx, sealed)
}
