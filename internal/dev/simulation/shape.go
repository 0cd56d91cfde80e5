package simulation

import (
	"fmt"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

const (
	clusterName = "c"
	// Short, so that a storm of two minutes sees several replacements.
	replaceAfter = 12 * time.Second
	joinTimeout  = 40 * time.Second
	// foundAfter is the default, for a boot token that was given.
	foundAfter = 30 * time.Second
)

// shape is what varies between specs.
type shape struct {
	kind        spec.Kind
	size, spare int  // max_size is their sum
	persistent  bool // not for a group
	checked     bool // group only: it has a `check`
	adopt       bool
	config      int // stands for the settings
	unavailable int // leases that may be out at once
}

func (w *world) chooseShape() shape {
	if w.chance(20) {
		return shape{kind: spec.Group, size: pick(w, 2, 3, 4), spare: pick(w, 0, 1), checked: w.chance(60), unavailable: pick(w, 1, 2)}
	}
	return shape{kind: pick(w, spec.Etcd, spec.Etcd, spec.Consul), size: pick(w, 1, 2, 3, 3, 3, 3, 3, 4, 5, 5), spare: pick(w, 0, 0, 2), persistent: w.chance(20), unavailable: 1}
}

// specOf reads each spec once: reading one takes as long as a good part of a schedule.
func (s *Simulator) specOf(shape shape) *spec.Spec {
	if known := s.specs[shape]; known != nil {
		return known
	}
	text := fmt.Sprintf("name: %s\nkind: %s\ntls: none\nsize: %d\nmax_size: %d\nreplace_after: %s\njoin_timeout: %s\n",
		clusterName, shape.kind, shape.size, shape.size+shape.spare, replaceAfter, joinTimeout)
	if shape.persistent {
		text += "persistent_data: true\n"
	}
	if shape.adopt {
		text += fmt.Sprintf("adopt: [%s]\n", adoptAddress)
	}
	if shape.config > 0 {
		text += fmt.Sprintf("vars: {config: %d}\n", shape.config)
	}
	if shape.checked {
		text += "check: {tcp: 22}\n"
	}
	if shape.unavailable > 1 {
		text += fmt.Sprintf("max_unavailable: %d\n", shape.unavailable)
	}
	parsed, err := spec.Parse([]byte(text))
	if err != nil {
		panic(err) // the text is ours
	}
	if s.specs == nil {
		s.specs = make(specs)
	}
	s.specs[shape] = parsed
	return parsed
}

type specs map[shape]*spec.Spec
