package server

// The service's own backups, in the bucket.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/backup"
	"github.com/muster-boot/muster/internal/bucket"
	"github.com/muster-boot/muster/internal/kind/driver"
)

const (
	backupFolder       = "backups/"
	defaultBackupEvery = time.Hour
	defaultBackupKeep  = 48
	backupRetry        = 10 * time.Second
	backupTimeout      = 10 * time.Minute
)

// backupSuffix tells which key opens a backup. A service that starts afresh with another key then pushes none of the old ones out.
func backupSuffix(key seal.Key) string { return fmt.Sprintf("-%.4x.backup", key.For("backup name")) }

func backupsUnder(ctx context.Context, b *bucket.Bucket, key seal.Key) ([]bucket.Object, error) {
	all, err := b.List(ctx, backupFolder)
	return slices.DeleteFunc(all, func(one bucket.Object) bool { return !strings.HasSuffix(one.Name, backupSuffix(key)) }), err
}

// backups is how the last upload went.
type backups struct{ failure atomic.Pointer[string] }

func (b *backups) findings() []api.Finding {
	if failure := b.failure.Load(); failure != nil {
		return []api.Finding{{
			Check: "bucket", Verdict: api.VerdictWarning, Detail: "muster's own backup was not copied to the bucket: " + *failure,
			Mend: "check the service's --bucket and its credentials; muster keeps trying",
		}}
	}
	return nil
}

// keepBackups also takes one whenever a spec or the key has changed, since those hold what a restore needs most.
func (h *handlers) keepBackups(ctx context.Context, config *Config) {
	var last, notBefore time.Time
	var saved string
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		state, worthSaving := h.steward.BackupState()
		state += backupSuffix(h.records.Key())
		isDue := state != saved || time.Since(last) >= cmp.Or(config.BackupEvery, defaultBackupEvery)
		if worthSaving && isDue && time.Now().After(notBefore) {
			if err := h.uploadBackup(ctx, cmp.Or(config.BackupKeep, defaultBackupKeep)); err == nil {
				last, saved = time.Now(), state
				h.backups.failure.Store(nil)
			} else if ctx.Err() == nil {
				h.log.Error().Err(err).Msg("the backup was not copied to the bucket")
				h.backups.failure.Store(new(driver.OneLine(err)))
				notBefore = time.Now().Add(backupRetry)
			}
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

func (h *handlers) uploadBackup(ctx context.Context, keep int) error {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	entries, key, err := h.records.Sealed(ctx)
	if err != nil {
		return err
	}
	file, err := backup.Encode(entries, key, time.Now())
	if err != nil {
		return err
	}
	name := backupFolder + time.Now().UTC().Format("20060102T150405.000Z") + backupSuffix(key)
	if err := h.bucket.Put(ctx, name, bytes.NewReader(file), int64(len(file))); err != nil {
		return err
	}
	all, err := backupsUnder(ctx, h.bucket, key)
	for _, one := range all[:max(0, len(all)-keep)] {
		err = errors.Join(err, h.bucket.Remove(ctx, backupFolder+one.Name))
	}
	return err
}

// NewestBackup fetches from the bucket at address the newest backup that config's key opens.
func NewestBackup(ctx context.Context, config Config, address string) ([]byte, error) {
	key, err := config.readKey("")
	if err != nil {
		return nil, err
	}
	from, err := bucket.Open(address)
	if err != nil {
		return nil, fmt.Errorf("the bucket %w", err)
	}
	all, err := backupsUnder(ctx, from, key)
	if err != nil {
		return nil, fmt.Errorf("listing the bucket: %w", err)
	}
	if len(all) == 0 {
		return nil, errors.New("the bucket has no backup under this prefix that was made with this key")
	}
	var file bytes.Buffer
	err = from.Get(ctx, backupFolder+all[len(all)-1].Name, &file)
	return file.Bytes(), err
}
