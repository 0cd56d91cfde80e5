package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/muster-boot/muster/internal/kind/driver"
)

const (
	// An etcd snapshot is a bbolt file, whose size is a multiple of this, and then that file's SHA-256.
	blockSize = 512
	// revisionBump is a week of 1,500 writes a second.
	revisionBump = 1_000_000_000
)

var (
	keyBucket, metaBucket      = []byte("key"), []byte("meta")
	alarmBucket, clusterBucket = []byte("alarm"), []byte("cluster")
	consistentIndex            = []byte("consistent_index")
	clusterVersion             = []byte("clusterVersion")
	scheduledCompaction        = []byte("scheduledCompactRev")
	finishedCompaction         = []byte("finishedCompactRev")

	errNotEtcd = errors.New("it holds no etcd database")
)

// verifySnapshot also takes a member's own member/snap/db, which is a snapshot less the checksum.
func verifySnapshot(file *os.File) (contents driver.Contents, _ error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return contents, err
	}
	if contents.Unchecked = size%blockSize == 0; size < blockSize || (!contents.Unchecked && size%blockSize != sha256.Size) {
		return contents, errors.New("it does not end in etcd's checksum")
	}
	if !contents.Unchecked {
		stated := make([]byte, sha256.Size)
		if _, err := file.ReadAt(stated, size-sha256.Size); err != nil {
			return contents, err
		}
		if sum, err := sumOf(file, size-sha256.Size); err != nil || !bytes.Equal(sum, stated) {
			return contents, errors.Join(err, errors.New("its checksum is wrong"))
		}
	}
	err = withDatabase(file.Name(), true, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if tx.Size() > size || tx.Bucket(keyBucket) == nil || tx.Bucket(metaBucket) == nil {
				return errNotEtcd
			}
			if err := <-tx.Check(); err != nil { // the first fault, of what may be no end of them
				return err
			}
			describe(tx, &contents)
			return nil
		})
	})
	return contents, err
}

func describe(tx *bbolt.Tx, contents *driver.Contents) {
	contents.Position = [2]uint64{lastRevision(tx), mainRevision(tx.Bucket(metaBucket).Get(consistentIndex))}
	if cluster := tx.Bucket(clusterBucket); cluster != nil {
		contents.Version = versionPattern.FindString(string(cluster.Get(clusterVersion)))
	}
	if contents.Unchecked {
		contents.Notes = append(contents.Notes, "it is a member's own database and has no checksum, so only its structure could be checked; it lacks any write that was only in that member's WAL")
	}
	if alarms := tx.Bucket(alarmBucket); alarms != nil && alarms.Stats().KeyN > 0 {
		first, _ := alarms.Cursor().First()
		var alarm pb.AlarmMember
		_ = proto.Unmarshal(first, &alarm) // one that cannot be read is shown as NONE, and is cleared like any other
		contents.Notes = append(contents.Notes, fmt.Sprintf("it was taken under the alarm %s, which a restore clears; NOSPACE comes back if the database is still full, and after CORRUPT its data may be wrong", alarm.GetAlarm()))
	}
}

func lastRevision(tx *bbolt.Tx) uint64 {
	last, _ := tx.Bucket(keyBucket).Cursor().Last()
	return max(mainRevision(last), mainRevision(tx.Bucket(metaBucket).Get(finishedCompaction)))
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

// prepareSnapshot does what `etcdutl snapshot restore --bump-revision --mark-compacted` does, so that it holds whichever tool
// the founder has. Clients then see no revision twice, and a watch from the old formation fails instead of missing writes.
// An alarm names a member that the next formation does not have, so it is dropped.
func prepareSnapshot(file *os.File, now time.Time) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if err := file.Truncate(size - size%blockSize); err != nil {
		return err
	}
	err = withDatabase(file.Name(), false, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error {
			_ = tx.DeleteBucket(alarmBucket) // it may have none
			_, err := tx.CreateBucket(alarmBucket)
			bumped := revision(restoredRevision(lastRevision(tx), now))
			return errors.Join(err, tx.Bucket(keyBucket).Put(bumped, []byte{}), tx.Bucket(metaBucket).Put(scheduledCompaction, bumped))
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
