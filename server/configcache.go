package server

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"weak"

	"github.com/muster-boot/muster/internal/cache"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/render"
)

// maxConfigBytes has room for a group of 10,000 whose every member fetches its config again.
const maxConfigBytes = 160 << 20

// configs belongs to the process, as the memory does.
var configs = configCache{cache.New[configKey, []byte](maxConfigBytes)}

// configCache spares rendering for instances that fetch their config again. The roster is still asked each time,
// and a config is reused only for the very spec, origin and facts that it was made from.
type configCache struct {
	kept *cache.Cache[configKey, []byte]
}

// configKey points to nothing, so it keeps no spec, request or list of peers alive.
type configKey struct {
	spec    weak.Pointer[spec.Spec]
	index   int
	address netip.Addr
	texts   [sha256.Size]byte
}

// of returns an instance's config, which the caller must not change.
func (c configCache) of(origin render.Origin, answer *steward.Answer, format template.Format, build builder) ([]byte, error) {
	if !repeatable(answer.Spec) {
		return build(origin, answer.Spec, answer.Facts)
	}
	key := keyOf(origin, answer, format)
	config, seen := c.kept.Get(key)
	if config != nil {
		return config, nil
	}
	config, err := build(origin, answer.Spec, answer.Facts)
	// Most instances fetch once, so the first fetch is only noted.
	var kept []byte
	if seen {
		kept = bytes.Clone(config) // without the room that it was written in
	}
	c.kept.Put(key, kept, cap(kept))
	return config, err
}

// repeatable reports whether a config follows from the facts in keyOf alone. A daemon's names its peers, and holds a fresh key.
func repeatable(s *spec.Spec) bool {
	if s.Traits().Raft() || kind.Of(s.Kind).Daemon != nil {
		return false
	}
	set, err := template.Of(s)
	return err == nil && !set.ReadsOthers()
}

func keyOf(origin render.Origin, answer *steward.Answer, format template.Format) configKey {
	f, texts := &answer.Facts, make([]byte, 0, 512)
	for _, text := range []string{string(format), origin.URL, origin.CA, origin.BootToken, f.Name, f.InstanceID, f.Hostname, f.Zone, string(f.State), f.Token} {
		texts = append(binary.AppendUvarint(texts, uint64(len(text))), text...)
	}
	return configKey{weak.Make(answer.Spec), f.Index, f.Address, sha256.Sum256(texts)}
}
