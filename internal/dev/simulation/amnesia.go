package simulation

// The store is lost, comes back from a backup, or is copied for a drill.

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

func (w *world) takeBackup() {
	w.backup = w.store.list("")
	w.note("a backup is taken")
}

func (w *world) useBackup() {
	switch {
	case len(w.backup) == 0 || w.chance(20):
		w.takeBackup()
	case w.drill == nil && w.chance(50):
		w.reach(drill)
		w.drill = w.newProcess()
		w.drill.copy = &memory{entries: map[string]entry{}}
		w.drill.copy.write(w.fromBackup())
		w.drill.open()
	case w.chance(50):
		w.restoreBackup()
	}
}

func (w *world) fromBackup() []store.Write {
	writes, err := steward.FromBackup(w.backup, w.now)
	if err != nil {
		w.fail("the backup cannot be restored: %v", err)
	}
	return writes
}

func (w *world) restoreBackup() {
	w.reach(restoredBackup)
	for _, r := range w.rafts {
		r.forkForgotten = r.forked
	}
	w.replaceStore(w.fromBackup())
}

func (w *world) loseStore() {
	w.reach(lostStore)
	w.replaceStore(nil)
	w.operator.newToken = w.chance(35)
	for range pick(w, 0, w.shape.size) {
		w.launch() // enough to found another
	}
}

// replaceStore takes so long that no call or order of the old service is still on its way.
func (w *world) replaceStore(writes []store.Write) {
	w.leader.crash()
	w.deposed.crash()
	w.deposed, w.pending = nil, nil
	w.store = memory{entries: map[string]entry{}, version: w.store.version}
	w.store.write(writes)
	w.forget()
	w.ledger.rereading = true
	w.record(writes)
	w.ledger.rereading = false
	for _, former := range w.formers(writes) {
		w.ledger.members[former.MemberID] = false // this store has its removal on record, whatever a later one did
	}
	w.elect()
}

// forget notes that muster has lost what it knew, its leases and orders too. It is not to blame for those.
func (w *world) forget() {
	w.harms++
	w.forgot, w.operator.applied = true, false
	w.store.late = nil // it would leave records with no cluster; a real store ends the term of a leader whose commit is in doubt
	for _, m := range w.machines {
		if m.order != nil {
			m.order.forgotten = true
		}
	}
	w.ledger.head, w.ledger.seats = storedHead{}, nil
	clear(w.ledger.leased)
}

func (m *memory) list(prefix string) (entries []store.Entry) {
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if e := m.entries[key]; strings.HasPrefix(key, prefix) {
			entries = append(entries, store.Entry{Key: key, Value: e.value, Version: e.version})
		}
	}
	return entries
}
