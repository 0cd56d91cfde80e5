package cache

import (
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestWhatWasUsedLongestAgoMakesWay(t *testing.T) {
	const size = 1000
	c := New[string, bool](3 * (size + entryBytes))
	holds := func(want string) {
		t.Helper()
		got := ""
		for _, key := range c.entries.Keys() {
			got += key
		}
		testenv.Equal(t, "keys, the oldest first", got, want)
	}
	for _, key := range []string{"a", "b", "b", "c"} {
		c.Put(key, true, size)
	}
	c.Get("a")
	holds("bca")
	c.Put("d", true, 2*size)
	holds("ad")
	c.Put("e", true, 4*size)
	holds("ad")
	c.Remove("a")
	c.Remove("d")
	testenv.Equal(t, "bytes", c.bytes, 0)
}
