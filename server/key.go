package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/internal/steward"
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

// nextKey returns the key that is to follow the present one, or "" if there is none.
func (c *Config) nextKey() (seal.Key, error) {
	if c.Key != "" && c.NextKey == "" {
		return "", nil
	}
	text, source := []byte(c.NextKey), "MUSTER_NEXT_KEY"
	if c.NextKey == "" {
		source = c.keySource() + ".next"
		var err error
		if text, err = os.ReadFile(source); errors.Is(err, fs.ErrNotExist) {
			return "", nil
		} else if err != nil {
			return "", err
		}
	}
	key, err := seal.ParseKey(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

// RotateKey takes the next key from where the service has its own, so that it can still open the store after a crash at any point.
func (h *handlers) RotateKey(w http.ResponseWriter, r *http.Request) {
	next, err := h.nextKey()
	switch {
	case err != nil:
		err = &fault{http.StatusConflict, "no_next_key", "", err.Error()}
	case next == "" || !next.Succeeds(h.key):
		err = &fault{http.StatusConflict, "no_next_key", "", "the service has no next key that `muster new-key` made from its present one; `muster rotate-key --help` has the steps"}
	default:
		allowTransfer(w)
		if err = h.records.Rekey(r.Context(), next); err != nil {
			h.log.Error().Err(err).Msg("the store's key was not rotated; keep both keys until it has been")
			err = steward.ErrStore
		} else {
			err = noContent(w, h.tokens.Note(r.Context(), caller(r).Name, "key-rotated", "the store was encrypted under a new key"))
		}
	}
	if err != nil {
		h.problem(w, err)
	}
}

func (c *Config) unseal(ctx context.Context, records seal.Records, key seal.Key) (*seal.Store, error) {
	next, err := c.nextKey()
	if err != nil {
		c.Log.Warn().Err(err).Msg("the next key is not used")
	}
	// A replica that comes to lead may have run since before a rotation, whose last step replaces its key file.
	if current, err := c.readKey(""); next == "" && err == nil && current != key {
		next = current
	}
	opened, err := seal.Open(ctx, records, key, next)
	if err != nil {
		return nil, fmt.Errorf("opening the store with the key in %s: %w", c.keySource(), err)
	}
	return opened, nil
}
