package backup

import (
	"crypto/sha256"
	"slices"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

func FuzzBackup(f *testing.F) {
	const key = seal.Key("the key of this test")
	for _, entries := range [][]store.Entry{nil, {{Key: "a", Value: []byte("not sealed")}}} {
		file, err := Encode(entries, key, time.Time{})
		testenv.Must(f, err)
		f.Add(file[:len(file)-2*sha256.Size])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		// Signed and summed afresh, it gets past both checks.
		file := slices.Concat(content, sign(content, key))
		sum := sha256.Sum256(file)
		b, err := Decode(append(file, sum[:]...))
		if err != nil {
			return
		}
		if entries, err := b.Open(key); err == nil && len(entries) > 0 {
			t.Errorf("records that nobody sealed were opened: %v", entries)
		}
		if _, err := b.Open("another key"); err == nil {
			t.Error("another key opened it")
		}
	})
}
