package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster-boot/muster/store"
)

var (
	errFenced  = errors.New("this process is not the leader")
	errNoStore = errors.New("the store does not answer")
)

// memory is the store.
type memory struct {
	entries   map[string]entry
	version   uint64
	downUntil time.Time
	late      []store.Write // a commit that timed out, and may yet land
}

type entry struct {
	value   []byte
	version uint64
}

func (m *memory) accepts(writes []store.Write) bool {
	return !slices.ContainsFunc(writes, func(w store.Write) bool { return m.entries[w.Key].version != w.Version })
}

func (m *memory) write(writes []store.Write) {
	m.version++
	for _, write := range writes {
		if write.Value == nil {
			delete(m.entries, write.Key)
		} else {
			m.entries[write.Key] = entry{write.Value, m.version}
		}
	}
}

func (w *world) write(writes []store.Write) {
	w.store.write(writes)
	w.record(writes)
}

func (w *world) landLateCommit() {
	if w.store.late != nil && (w.calm || w.chance(50)) {
		if w.store.accepts(w.store.late) {
			w.reach(lateCommit)
			w.write(w.store.late)
		}
		w.store.late = nil
	}
}

func (p *process) storeDown() bool { return p.crashed || (!p.calm && p.now.Before(p.store.downUntil)) }

// List implements steward.Store. The steward holds its lock meanwhile, so it gives up no turn.
func (p *process) List(_ context.Context, prefix string) ([]store.Entry, error) {
	if p.copy != nil {
		return p.copy.list(prefix), nil
	}
	if p.steward != nil {
		if p.storeDown() {
			return nil, errNoStore
		}
		p.reach(reload)
		p.reloaded = p.now
	}
	return p.store.list(prefix), nil
}

// confirm is the fence that a replicated store puts on commits, for an answer that needs none.
func (p *process) confirm(context.Context) error {
	switch {
	case p.copy != nil:
	case p.storeDown():
		return errNoStore
	case p != p.leader:
		p.counts[fenced]++
		return errFenced
	}
	return nil
}

// Commit implements steward.Store.
func (p *process) Commit(ctx context.Context, writes []store.Write) (uint64, error) {
	if p.copy != nil {
		p.copy.write(writes)
		return p.copy.version, nil
	}
	began := p.now
	p.hazard(crashBeforeCommit)
	if err := p.confirm(ctx); err != nil {
		return 0, err
	}
	if isOwn(writes) {
		p.excuse(writes)
	}
	switch {
	case !p.store.accepts(writes):
		p.reach(conflict)
		return 0, store.ErrConflict
	case p.mishap(2, failedCommit):
		return 0, errNoStore
	case p.mishap(3, failedCommit):
		p.store.late = writes
		return 0, errNoStore
	}
	p.ledger.author = p
	p.write(writes)
	p.ledger.author, p.lastCommit = nil, began
	if p.mishap(3, ambiguousCommit) {
		return 0, errNoStore
	}
	version := p.store.version
	p.acknowledge(writes)
	if p.hazard(crashAfterCommit); p.crashed {
		return 0, errNoStore
	}
	return version, nil
}
