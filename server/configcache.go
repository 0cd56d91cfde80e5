package server

import (
	"bytes"

	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/cache"
	"github.com/muster-boot/muster/render"
)

// maxConfigBytes has room for a group of 10,000 whose every member fetches its config again.
const maxConfigBytes = 160 << 20

// configs belongs to the process, as the memory does.
var configs = configCache{cache.New[template.Key, []byte](maxConfigBytes)}

// configCache spares rendering for instances that fetch their config again. The roster is still asked each time,
// and a config is reused only for the very spec, origin and facts that it was made from.
type configCache struct {
	kept *cache.Cache[template.Key, []byte]
}

// of returns an instance's config, which the caller must not change.
func (c configCache) of(origin render.Origin, answer *steward.Answer, format template.Format, build builder) ([]byte, error) {
	set, err := template.Of(answer.Spec)
	if err != nil {
		return nil, err
	}
	key, repeatable := set.Key(format, &answer.Facts, origin.URL, origin.CA, origin.BootToken)
	if !repeatable {
		return build(origin, answer.Spec, answer.Facts)
	}
	config, seen := c.kept.Get(key)
	if config != nil {
		return config, nil
	}
	config, err = build(origin, answer.Spec, answer.Facts)
	// Most instances fetch once, so the first fetch is only noted.
	var kept []byte
	if seen {
		kept = bytes.Clone(config) // without the room that it was written in
	}
	c.kept.Put(key, kept, cap(kept))
	return config, err
}
