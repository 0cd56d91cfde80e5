package roster

import (
	"os"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// A record is sealed, so only muster writes it. But a version that has a fault may have, and then the next must say so and not crash.
func FuzzRecord(f *testing.F) {
	text, err := os.ReadFile("testdata/records.txt")
	testenv.Must(f, err)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, " ")
		f.Add(key, value)
	}
	f.Fuzz(func(_ *testing.T, key, value string) {
		_, _ = Load(World{}, []Record{
			{headKey, []byte(`{"revision": 1}`)}, {specKey, []byte(`{"kind": "etcd", "member_name": "a${index}"}`)}, {key, []byte(value)},
		})
	})
}
