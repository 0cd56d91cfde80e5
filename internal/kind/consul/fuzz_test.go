package consul

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// The fuzzer makes the tar, since it could not get past gzip's checksum.
func FuzzVerifySnapshot(f *testing.F) {
	const meta, state = "{}", "the state"
	var whole bytes.Buffer
	archive := tar.NewWriter(&whole)
	sums := fmt.Sprintf("%x  meta.json\n%x  state.bin\n", sha256.Sum256([]byte(meta)), sha256.Sum256([]byte(state)))
	for _, file := range [][2]string{{"meta.json", meta}, {"state.bin", state}, {"SHA256SUMS", sums}} {
		testenv.Must(f, archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		_, err := archive.Write([]byte(file[1]))
		testenv.Must(f, err)
	}
	testenv.Must(f, archive.Close())
	f.Add(whole.Bytes())
	f.Add(whole.Bytes()[:1500])
	path := filepath.Join(f.TempDir(), "snapshot")
	f.Fuzz(func(t *testing.T, content []byte) {
		var zipped bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression) // the level is valid, and a buffer cannot fail
		_, _ = zipper.Write(content)
		_ = zipper.Close()
		testenv.Must(t, os.WriteFile(path, zipped.Bytes(), 0o600))
		file, err := os.Open(path)
		testenv.Must(t, err)
		defer file.Close()
		switch _, err := verifySnapshot(file); {
		case bytes.Equal(content, whole.Bytes()):
			testenv.Must(t, err)
		case err == nil && !bytes.Contains(content, []byte("  state.bin")):
			t.Error("it passed with no checksum")
		}
	})
}
