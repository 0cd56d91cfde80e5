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
	aead  cipher.AEAD
}

// IsSealed reports whether the store already has a key.
func IsSealed(ctx context.Context, inner Records) (bool, error) {
	entries, err := inner.List(ctx, checkKey)
	return len(entries) > 0, err
}

// Over seals without looking at the store: for one that is about to be given all the records of another.
func Over(inner Records, key Key) *Store {
	block, err := aes.NewCipher(key.For("store"))
	s := &Store{inner: inner}
	if err == nil {
		s.aead, err = cipher.NewGCMWithRandomNonce(block)
	}
	if err != nil {
		panic(err) // only a length can be wrong
	}
	return s
}

// Unseal turns entries of a sealed store into the clear.
func Unseal(entries []store.Entry, key Key) error { return Over(nil, key).open(entries) }

// Open checks the key against the store, or makes it the key of a store that has none.
func Open(ctx context.Context, inner Records, key Key) (*Store, error) {
	s := Over(inner, key)
	entries, err := inner.List(ctx, checkKey)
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
	entries, err := s.inner.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	return entries, s.open(entries)
}

func (s *Store) open(entries []store.Entry) (err error) {
	for i, entry := range entries {
		// The record's key is authenticated with it, so that one record cannot be passed off as another.
		if entries[i].Value, err = s.aead.Open([]byte{}, nil, entry.Value, []byte(entry.Key)); err != nil {
			return fmt.Errorf("the store is damaged and was left as it is; restore it from a backup: record %q fails its check", entry.Key)
		}
	}
	return nil
}

// Commit implements Records.
func (s *Store) Commit(ctx context.Context, writes []store.Write) (uint64, error) {
	sealed := make([]store.Write, len(writes))
	for i, write := range writes {
		if sealed[i] = write; write.Value != nil {
			sealed[i].Value = s.aead.Seal(nil, nil, write.Value, []byte(write.Key))
		}
	}
	return s.inner.Commit(ctx, sealed)
}
