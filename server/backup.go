package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/backup"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

// GetBackup writes nothing to the store, so that it works on a full disk.
func (h *handlers) GetBackup(w http.ResponseWriter, r *http.Request) {
	entries, key, err := h.records.Sealed(r.Context())
	if err != nil {
		h.log.Error().Err(err).Msg("the store could not be read for a backup")
		h.problem(w, steward.ErrStore)
		return
	}
	file, err := backup.Encode(entries, key, time.Now())
	if err != nil {
		h.problem(w, err)
		return
	}
	h.log.Info().Str("by", caller(r).Name).Int("records", len(entries)).Msg("a backup was taken")
	write(w, http.StatusOK, "application/octet-stream", file)
}

// RestoreBackup puts a backup into the empty store that config names, in one commit, and reads it back. No server may be using that store.
// It returns when the backup was taken.
func RestoreBackup(ctx context.Context, config Config, file []byte) (taken time.Time, _ error) {
	if config.Key != "" && config.KeyFile != "" {
		return taken, errTwoKeys
	}
	b, err := backup.Decode(file)
	if err != nil {
		return taken, err
	}
	key, err := config.readKey("")
	if err != nil {
		return taken, err
	}
	entries, err := b.Open(key)
	if err != nil {
		return taken, err
	}
	writes, err := steward.FromBackup(entries, time.Now())
	if err != nil {
		return taken, err
	}
	err = config.withStore(ctx, func(empty *store.Store) error {
		held, err := empty.List(ctx, "")
		if err == nil && len(held) > 0 {
			err = errors.New("the store is not empty, and was left as it is; restore into another --data-dir, or under another prefix of --store")
		}
		if err == nil {
			_, err = seal.Over(empty, key).Commit(ctx, writes)
		}
		return err
	})
	if err != nil {
		return taken, err
	}
	return b.Taken, config.readBack(ctx, key, writes)
}

// readBack opens the store afresh, so that nothing is answered from memory.
func (c *Config) readBack(ctx context.Context, key seal.Key, writes []store.Write) error {
	err := c.withStore(ctx, func(restored *store.Store) error {
		entries, err := seal.Over(restored, key).List(ctx, "")
		if err == nil && !slices.EqualFunc(entries, writes, func(e store.Entry, w store.Write) bool { return e.Key == w.Key && bytes.Equal(e.Value, w.Value) }) {
			err = errors.New("it holds something else")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("the backup was written, but reading the store back failed: %w", err)
	}
	return nil
}

// withStore is the store's only writer while use runs.
func (c *Config) withStore(ctx context.Context, use func(*store.Store) error) error {
	if c.Store == "" {
		s, err := store.OpenDir(c.DataDir)
		if err != nil {
			return err
		}
		return errors.Join(use(s), s.Close())
	}
	shared, err := store.OpenShared(c.Store)
	if err != nil {
		return err
	}
	defer shared.Close()
	if leader, err := shared.Leader(ctx); err != nil {
		return fmt.Errorf("reaching %s: %w", shared, err)
	} else if leader != "" {
		return fmt.Errorf("the replica at %s is using %s; stop every replica first, or choose another prefix", leader, shared)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // a replica may have won just now
	defer cancel()
	term, err := shared.Lead(ctx, replica.RestorerAddress)
	if err != nil {
		return err
	}
	return errors.Join(use(term.Store), term.Close())
}
