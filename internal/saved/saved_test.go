package saved

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for _, content := range []string{"a b", "a b\n", "\uFEFFa b\r\n\r\n", "\xff\xfea\x00 \x00b\x00\r\x00\n\x00", "\xfe\xff\x00a\x00 \x00b"} {
		testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
		if got, err := File(path); got != "a b" || err != nil {
			t.Errorf("%q reads as %q, %v", content, got, err)
		}
	}
}
