package template

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"

	"github.com/muster-boot/muster/internal/roster"
)

// Key is the same only for configs that are the same. It points to nothing, so a cache keeps no spec or list of peers alive by it.
type Key struct {
	set     uint64
	index   int
	address netip.Addr
	texts   [sha256.Size]byte
}

// Key returns the key of an instance's config, given whatever else that is made from. It reports false where there is none:
// a daemon's or a dependent's config holds a fresh certificate, and to compare lists of peers would cost as much as to render them.
func (set *Set) Key(format Format, f *roster.Facts, more ...string) (Key, bool) {
	if set.hasDaemon || set.peers || set.varies {
		return Key{}, false
	}
	texts := make([]byte, 0, 512)
	for _, text := range append([]string{string(format), f.Name, f.InstanceID, f.Hostname, f.Zone, string(f.State), f.Token}, more...) {
		texts = append(binary.AppendUvarint(texts, uint64(len(text))), text...)
	}
	return Key{set.serial, f.Index, f.Address, sha256.Sum256(texts)}, true
}
