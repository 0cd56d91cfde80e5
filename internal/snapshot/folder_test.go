package snapshot_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/spec"
)

func archive(t *testing.T, state string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	files := tar.NewWriter(zipped)
	sums := fmt.Sprintf("%x  meta.json\n%x  state.bin\n", sha256.Sum256([]byte("{}")), sha256.Sum256([]byte("state")))
	for _, file := range [][2]string{{"meta.json", "{}"}, {"state.bin", state}, {"SHA256SUMS", sums}} {
		testenv.Must(t, files.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		_, err := io.WriteString(files, file[1])
		testenv.Must(t, err)
	}
	testenv.Must(t, errors.Join(files.Close(), zipped.Close()))
	return out.Bytes()
}

func from(data []byte) func(io.Writer) error {
	return func(w io.Writer) error { _, err := w.Write(data); return err }
}

func TestDamagedFilesLeaveNothing(t *testing.T) {
	db := testenv.Database(t, "key", "meta")
	etcd, consul := testenv.WithSum(db), archive(t, "state")
	flipped := slices.Clone(etcd)
	flipped[len(db)-1] ^= 1
	for kind, files := range map[spec.Kind]map[string][]byte{
		spec.Etcd: {
			"empty": nil, "cut at a page": db[:2*os.Getpagesize()], "cut at a checksum's length": etcd[:len(etcd)-512], "a flipped bit": flipped, "another kind's": consul,
			"another database": testenv.WithSum(testenv.Database(t, "other")), "no database": testenv.WithSum(make([]byte, 32<<10)), "cut and summed again": testenv.WithSum(db[:2*os.Getpagesize()]),
		},
		spec.Consul: {"empty": nil, "cut by a byte": consul[:len(consul)-1], "cut in half": consul[:len(consul)/2], "other state": archive(t, "other"), "another kind's": etcd},
	} {
		s, folder := &spec.Spec{Name: "prod", Kind: kind}, snapshot.Folder{Path: t.TempDir()}
		for name, data := range files {
			if _, err := folder.Save(s, snapshot.Uploaded, time.Now(), from(data)); !errors.Is(err, snapshot.ErrDamaged) {
				t.Errorf("%s, %s: %v", kind, name, err)
			}
		}
		if left, _ := filepath.Glob(folder.Path + "/*/*"); len(left) > 0 {
			t.Errorf("%s left %q", kind, left)
		}
		_, err := folder.Save(s, snapshot.Uploaded, time.Now(), from(map[spec.Kind][]byte{spec.Etcd: etcd, spec.Consul: consul}[kind]))
		testenv.Must(t, err)
	}
}

func TestRetentionCountsEachOriginAndSparesARestore(t *testing.T) {
	s, folder := &spec.Spec{Name: "prod", Kind: spec.Consul, Snapshots: spec.Snapshots{Keep: 2}}, snapshot.Folder{Path: t.TempDir()}
	save := func(origin snapshot.Origin, hour int) string {
		info, err := folder.Save(s, origin, time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC), from(archive(t, "state")))
		testenv.Must(t, errors.Join(err, folder.Prune(s, info, time.Time{})))
		return info.ID
	}
	manual := save(snapshot.Manual, 1)
	prepared, err := folder.Prepare(t.Context(), s, save(snapshot.Scheduled, 3), time.Now())
	testenv.Must(t, err)
	save(snapshot.Scheduled, 4)
	latest, afterClockWentBack := save(snapshot.Scheduled, 5), save(snapshot.Scheduled, 2)

	list, err := folder.List(s)
	testenv.Must(t, err)
	if want := []string{manual, afterClockWentBack, latest}; !slices.EqualFunc(list, want, func(one snapshot.Info, id string) bool { return one.ID == id }) {
		t.Errorf("kept %v, want %q", list, want)
	}
	file, err := folder.OpenPrepared(s, prepared.SHA256)
	testenv.Must(t, err)
	testenv.Must(t, file.Close())
	if _, err := folder.Open(t.Context(), s, "../prod/"+manual); !errors.Is(err, snapshot.ErrNotFound) {
		t.Errorf("a path was taken for an ID: %v", err)
	}
}

// Each of these has a right checksum, and kills a process that has bbolt check it or open it for writing.
func TestDamagedPagesAreRefusedAndTheProcessLives(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	testenv.Must(t, os.WriteFile(path, testenv.Database(t, "key", "meta"), 0o600))
	db, err := bbolt.Open(path, 0o600, nil)
	testenv.Must(t, err)
	testenv.Must(t, db.Update(func(tx *bbolt.Tx) (err error) {
		for n := range 200 {
			err = errors.Join(err, tx.Bucket([]byte("key")).Put(fmt.Appendf(nil, "%08d", n), make([]byte, 100)))
		}
		return err
	}))
	var branch uint64
	testenv.Must(t, db.View(func(tx *bbolt.Tx) error { branch = uint64(tx.Bucket([]byte("key")).Root()); return nil }))
	testenv.Must(t, db.Close())
	whole, err := os.ReadFile(path)
	testenv.Must(t, err)

	// A page begins with its number, flags, count and overflow. Each element of a branch is an offset, a length and a page.
	const overflow, firstOffset, firstChild = 12, 16, 24
	s, folder := &spec.Spec{Name: "prod", Kind: spec.Etcd}, snapshot.Folder{Path: t.TempDir()}
	for name, damage := range map[string]func(page []byte){
		"a page is its own child": func(page []byte) { binary.NativeEndian.PutUint64(page[firstChild:], branch) },
		"a child is past the end": func(page []byte) { binary.NativeEndian.PutUint64(page[firstChild:], 1<<30) },
		"a key is past the end":   func(page []byte) { binary.NativeEndian.PutUint32(page[firstOffset:], 1<<30) },
		"a page spans a terabyte": func(page []byte) { binary.NativeEndian.PutUint32(page[overflow:], 1<<28) },
	} {
		damaged := slices.Clone(whole)
		damage(damaged[branch*uint64(os.Getpagesize()):])
		if _, err := folder.Save(s, snapshot.Uploaded, time.Now(), from(testenv.WithSum(damaged))); !errors.Is(err, snapshot.ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
	info, err := folder.Save(s, snapshot.Uploaded, time.Now(), from(testenv.WithSum(whole)))
	testenv.Must(t, err)
	_, err = folder.Prepare(t.Context(), s, info.ID, time.Now())
	testenv.Must(t, err)
}
