package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// An etcd snapshot is a bbolt file, whose size is a multiple of this, and then that file's SHA-256.
	blockSize = 512
	// revisionBump is a week of 1,500 writes a second.
	revisionBump = 1_000_000_000
)

var (
	keyBucket, metaBucket = []byte("key"), []byte("meta")
	scheduledCompaction   = []byte("scheduledCompactRev")
	finishedCompaction    = []byte("finishedCompactRev")

	errNotEtcd = errors.New("it holds no etcd database")
)

func verifySnapshot(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size < blockSize || size%blockSize != sha256.Size {
		return errors.New("it does not end in etcd's checksum")
	}
	stated := make([]byte, sha256.Size)
	if _, err := file.ReadAt(stated, size-sha256.Size); err != nil {
		return err
	}
	if sum, err := sumOf(file, size-sha256.Size); err != nil || !bytes.Equal(sum, stated) {
		return errors.Join(err, errors.New("its checksum is wrong"))
	}
	return withDatabase(file.Name(), true, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if tx.Size() > size || tx.Bucket(keyBucket) == nil || tx.Bucket(metaBucket) == nil {
				return errNotEtcd
			}
			return <-tx.Check() // the first fault, of what may be no end of them
		})
	})
}

// sumOf returns the SHA-256 of a file's first bytes.
func sumOf(file io.ReaderAt, length int64) ([]byte, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, io.NewSectionReader(file, 0, length))
	return hash.Sum(nil), err
}

// withDatabase may not survive a file that has a right checksum and wrong pages, so internal/snapshot calls it in a child process.
func withDatabase(path string, readOnly bool, use func(*bbolt.DB) error) (err error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: readOnly, NoFreelistSync: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

// bumpRevision does what `etcdutl snapshot restore --bump-revision --mark-compacted` does, so that it holds whichever tool
// the founder has. Clients then see no revision twice, and a watch from the old formation fails instead of missing writes.
func bumpRevision(file *os.File, now time.Time) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if err := file.Truncate(size - sha256.Size); err != nil {
		return err
	}
	err = withDatabase(file.Name(), false, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error {
			keys, meta := tx.Bucket(keyBucket), tx.Bucket(metaBucket)
			last, _ := keys.Cursor().Last()
			bumped := revision(restoredRevision(max(mainRevision(last), mainRevision(meta.Get(finishedCompaction))), now))
			return errors.Join(keys.Put(bumped, []byte{}), meta.Put(scheduledCompaction, bumped))
		})
	})
	if err != nil {
		return err
	}
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	sum, err := sumOf(file, size)
	if err == nil {
		_, err = file.Write(sum)
	}
	return err
}

// restoredRevision is the clock in microseconds, which no cluster's writes outrun. A fixed bump would fall short where an
// older snapshot is restored after a newer one.
func restoredRevision(last uint64, now time.Time) uint64 {
	if clock := uint64(max(now.UnixMicro(), 0)); clock > last {
		return clock
	}
	return last + revisionBump
}

// revision spells a main revision as etcd stores it, with a sub revision of 0.
func revision(main uint64) []byte {
	return binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(nil, main), '_'), 0)
}

func mainRevision(stored []byte) uint64 {
	if len(stored) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(stored)
}
