package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/saved"
)

// Files in the data folder.
const (
	// AdminTokenFile holds the admin token, where none was given.
	AdminTokenFile = "admin-token"
	// CAFile holds the CA of --tls-auto, for clients to trust.
	CAFile = "ca.pem"
	// storeKeyFile holds the store's key, where none was given.
	storeKeyFile = "store-key"
)

var errTwoKeys = errors.New("give MUSTER_KEY or --key-file, not both")

func (c *Config) inDataDir(name string) string { return filepath.Join(c.DataDir, name) }

// secretFile reads a secret. If the file is missing it is made with the content fresh, unless that is empty.
// The caller has the store open, so no other server is making the same file.
func secretFile(path, fresh string) (string, error) {
	secret, err := saved.File(path)
	if errors.Is(err, fs.ErrNotExist) && fresh != "" {
		return fresh, durable.WriteFile(path, []byte(fresh+"\n"))
	}
	if err == nil && secret == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return secret, err
}

func (c *Config) keySource() string {
	if c.Key != "" {
		return "MUSTER_KEY"
	}
	return cmp.Or(c.KeyFile, c.inDataDir(storeKeyFile))
}

// keyFor never makes a key for a store that has one: the right one would be that much harder to find.
func (c *Config) keyFor(ctx context.Context, records seal.Records) (seal.Key, error) {
	sealed, err := seal.IsSealed(ctx, records)
	if err != nil {
		return "", fmt.Errorf("reading the store: %w", err)
	}
	if !sealed && c.KeyFile == "" {
		return c.readKey(rand.Text() + rand.Text())
	}
	return c.readKey("")
}

// readKey takes fresh as secretFile does.
func (c *Config) readKey(fresh string) (_ seal.Key, err error) {
	key := c.Key
	if key == "" {
		if key, err = secretFile(c.keySource(), fresh); err != nil {
			return "", fmt.Errorf("the key that encrypts the store is missing; put it back, or give it with --key-file or MUSTER_KEY: %w", err)
		}
	}
	if len(key) < seal.MinKeyLength {
		return "", fmt.Errorf("the key in %s is shorter than %d characters; make one with `openssl rand -base64 32`", c.keySource(), seal.MinKeyLength)
	}
	return seal.Key(key), nil
}

func (c *Config) unseal(ctx context.Context, records seal.Records, key seal.Key) (*seal.Store, error) {
	opened, err := seal.Open(ctx, records, key)
	if err != nil {
		return nil, fmt.Errorf("opening the store with the key in %s: %w", c.keySource(), err)
	}
	return opened, nil
}
