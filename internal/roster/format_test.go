package roster

import (
	"os"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestStoredFieldsAreKept reads and writes again each line of testdata/records.txt, which has every field that was ever stored.
// Lines are added to it, and never changed.
func TestStoredFieldsAreKept(t *testing.T) {
	text, err := os.ReadFile("testdata/records.txt")
	testenv.Must(t, err)
	for line := range strings.Lines(string(text)) {
		key, then, _ := strings.Cut(strings.TrimSpace(line), " ")
		r := Empty(World{})
		if err := r.decode(Record{key, []byte(then)}); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		now := string(r.encode(key))
		if lost := testenv.Lost(then, now); lost != "" {
			t.Errorf("%s has lost %s:\nthen %s\nnow  %s", key, lost, then, now)
		}
	}
}
