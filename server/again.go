package server

import (
	"sync"

	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/render"
)

// maxKeptBytes has room for a group of 10,000 whose every member fetches its config again.
const maxKeptBytes = 128 << 20

// keptConfigs spares rendering for a group's members that fetch their config again. The roster is still asked each time:
// a config is reused only for the very spec, origin and facts that it was made from. A daemon's holds a fresh key, and is never kept.
type keptConfigs struct {
	mu     sync.RWMutex
	bySeat map[seatKey]*keptConfig
	bytes  int
}

type seatKey struct {
	cluster string
	index   int
}

type keptConfig struct {
	answer steward.Answer
	origin render.Origin
	format template.Format
	config []byte
}

func keyOf(answer *steward.Answer) seatKey { return seatKey{answer.Spec.Name, answer.Facts.Index} }

func (k *keptConfigs) find(answer *steward.Answer, origin render.Origin, format template.Format) []byte {
	k.mu.RLock()
	kept := k.bySeat[keyOf(answer)]
	k.mu.RUnlock()
	if kept == nil || kept.answer.Spec != answer.Spec || kept.origin != origin || kept.format != format {
		return nil
	}
	if set, err := template.Of(answer.Spec); err != nil || !set.RendersAlike(&kept.answer.Facts, &answer.Facts) {
		return nil
	}
	return kept.config
}

func (k *keptConfigs) keep(kept *keptConfig) {
	if !kept.answer.Again || kept.answer.Spec.Traits().Raft() {
		return
	}
	kept.config = append([]byte(nil), kept.config...) // without the room that it was rendered in
	k.mu.Lock()
	defer k.mu.Unlock()
	key := keyOf(&kept.answer)
	if old := k.bySeat[key]; old != nil {
		k.bytes -= len(old.config)
	}
	if k.bytes += len(kept.config); k.bySeat == nil || k.bytes > maxKeptBytes {
		k.bySeat, k.bytes = map[seatKey]*keptConfig{}, len(kept.config)
	}
	k.bySeat[key] = kept
}
