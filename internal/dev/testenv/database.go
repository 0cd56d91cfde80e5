package testenv

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

// Database returns a bbolt file with these buckets. With "key" and "meta" it passes for one of etcd's.
func Database(t *testing.T, buckets ...string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, nil)
	Must(t, err)
	for _, name := range buckets {
		Must(t, db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket([]byte(name)); return err }))
	}
	Must(t, db.Close())
	data, err := os.ReadFile(path)
	Must(t, err)
	return data
}

// WithSum appends the checksum that a snapshot of etcd ends in.
func WithSum(data []byte) []byte {
	sum := sha256.Sum256(data)
	return slices.Concat(data, sum[:])
}
