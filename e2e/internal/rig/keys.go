package rig

import (
	"errors"
	"fmt"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/keys"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/spec"
)

// CheckCompareAndSwap has a write of each sort lose a race in a real KV store. Each must change nothing.
func (c *Fleet) CheckCompareAndSwap(member *machine.Machine) {
	t := c.T
	t.Helper()
	s, err := spec.Parse(c.Status(c.Name).Spec)
	testenv.Must(t, err)
	store, err := kind.Of(s.Kind).OpenKeys(t.Context(), s, member.Address)
	testenv.Must(t, err)
	defer store.Close()
	list := func() []keys.Pair {
		pairs, err := store.List(t.Context(), "race/")
		testenv.Must(t, err)
		return pairs
	}
	write := func(over keys.Pair, value string) keys.Change {
		return keys.Change{Action: keys.Update, Live: over, Value: value}
	}
	commit := func(want error, changes ...keys.Change) {
		t.Helper()
		if err := store.Commit(t.Context(), changes); !errors.Is(err, want) {
			t.Fatalf("%+v gave %v, want %v", changes, err, want)
		}
	}
	absent := keys.Pair{Key: "race/key"}
	commit(nil, write(absent, "first"))
	stale := list()[0]
	commit(nil, write(stale, "second"))

	before := list()
	for _, late := range []keys.Change{write(absent, "late"), write(stale, "late"), {Action: keys.Delete, Live: stale}} {
		commit(keys.ErrRaced, write(keys.Pair{Key: "race/other"}, "with it"), late)
	}
	if after := list(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the writes that lost turned %v into %v", before, after)
	}
}
