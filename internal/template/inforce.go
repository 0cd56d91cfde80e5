package template

import (
	"runtime"
	"sync"
	"weak"

	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cache"
)

// maxSetBytes has room for the largest Set that apply lets in, or for thousands of usual ones.
const maxSetBytes = 128 << 20

// setBytes is the size of a Set without templates.
const setBytes = 2 << 10

var (
	sets = cache.New[weak.Pointer[spec.Spec], outcome](maxSetBytes)
	// parsing has a lock for each living spec, so that its instances share one parse, and wait for no other cluster's.
	parsing sync.Map // of weak.Pointer[spec.Spec] to *sync.Mutex
)

type outcome struct {
	set *Set
	err error
}

// Of returns the templates of a spec in force. They are kept until the spec is gone, or others need the room.
// To parse the benchmarks' template of 2 KB takes 230 µs, which is over ten times a fetch, and a boot asks for it several times.
// The key is weak because a spec is never changed, only replaced, and nothing else says when the last request has let go of it.
func Of(s *spec.Spec) (*Set, error) {
	key := weak.Make(s)
	kept, found := sets.Get(key)
	if found {
		return kept.set, kept.err
	}
	lock, known := parsing.LoadOrStore(key, new(sync.Mutex))
	if !known {
		runtime.AddCleanup(s, forget, key)
	}
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if kept, found = sets.Get(key); !found {
		b := budget.Stored.Start()
		if kept.set, kept.err = Parse(b, s); kept.err != nil {
			b.Release(0)
		}
		sets.Put(key, kept, setBytes+b.Held())
	}
	runtime.KeepAlive(s) // or it could be forgotten before it is kept
	return kept.set, kept.err
}

// Turn waits until fewer of this spec's configs are being made than there are processors. More at once would end no sooner,
// and when a fleet boots each would hold its memory, and run out its time, while it waited for a processor.
func (set *Set) Turn() (end func()) {
	set.turns <- struct{}{}
	return func() { <-set.turns }
}

func forget(key weak.Pointer[spec.Spec]) {
	sets.Remove(key)
	parsing.Delete(key)
}
