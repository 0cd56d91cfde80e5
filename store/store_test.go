package store_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

// place is where one store lives. Only one opening of it may be in use at a time.
type place struct {
	open      func() (*store.Store, error)
	setFormat func(format string) error
}

func (p place) use(t *testing.T) *store.Store {
	t.Helper()
	s, err := p.open()
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

func (p place) reopen(t *testing.T, s *store.Store) *store.Store {
	t.Helper()
	testenv.Must(t, s.Close())
	return p.use(t)
}

// replica connects with a lock that no busy machine lets run out.
func replica(t *testing.T, server *storetest.Server, prefix string) *store.Shared {
	t.Helper()
	shared, err := store.OpenShared(server.URL("muster/"+prefix, "ttl=2m"))
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, shared.Close()) })
	return shared
}

func sharedPlace(t *testing.T, server *storetest.Server) place {
	shared := replica(t, server, rand.Text())
	return place{
		open: func() (*store.Store, error) {
			term, err := shared.Lead(t.Context(), "here")
			if err != nil {
				return nil, err
			}
			return term.Store, nil
		},
		setFormat: func(format string) error {
			term, err := shared.Lead(t.Context(), "here")
			testenv.Must(t, err)
			return errors.Join(term.WriteRaw("journal/head", []byte(format+" whatever follows")), term.Close())
		},
	}
}

var contract = map[string]func(*testing.T, place){
	"a commit is all or nothing": allOrNothing,
	"a commit has any size":      anySize,
	"one of many writers wins":   oneWriterWins,
	"a newer format is refused":  newerFormat,
}

// TestContract runs on servers with TLS, and with credentials that open only muster's prefix.
func TestContract(t *testing.T) {
	t.Parallel()
	for _, kind := range append([]string{"bbolt"}, storetest.Kinds...) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			newPlace := func(t *testing.T) place {
				dir := t.TempDir()
				return place{func() (*store.Store, error) { return store.OpenDir(dir) }, func(format string) error { return store.SetDirFormat(dir, format) }}
			}
			if kind != "bbolt" {
				server := storetest.StartSecure(t, kind)
				newPlace = func(t *testing.T) place { return sharedPlace(t, server) }
			}
			for name, test := range contract {
				t.Run(name, func(t *testing.T) { test(t, newPlace(t)) })
			}
		})
	}
}

func commit(t *testing.T, s *store.Store, writes ...store.Write) uint64 {
	t.Helper()
	version, err := s.Commit(t.Context(), writes)
	testenv.Must(t, err)
	return version
}

func holds(t *testing.T, s *store.Store, prefix string, want ...store.Entry) {
	t.Helper()
	got, err := s.List(t.Context(), prefix)
	testenv.Must(t, err)
	if !slices.EqualFunc(got, want, func(a, b store.Entry) bool {
		return a.Key == b.Key && a.Version == b.Version && bytes.Equal(a.Value, b.Value)
	}) {
		t.Fatalf("under %q the store holds %d entries, not these %d:\n%.300s\n%.300s", prefix, len(got), len(want), describe(got), describe(want))
	}
}

func describe(entries []store.Entry) (text string) {
	for _, entry := range entries[:min(len(entries), 5)] {
		text += fmt.Sprintf("%s@%d=%.20q ", entry.Key, entry.Version, entry.Value)
	}
	return text
}

func entry(key string, value []byte, version uint64) store.Entry {
	return store.Entry{Key: key, Value: value, Version: version}
}

func set(key string, value []byte, version uint64) store.Write {
	return store.Write(entry(key, value, version))
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func allOrNothing(t *testing.T, p place) {
	s, one, two, odd := p.use(t), []byte("one"), []byte("two"), "b//../\x00 é"
	first := commit(t, s, set("a/2", two, 0), set("a/1", one, 0), set("ab", []byte{}, 0), set(odd, one, 0))
	for _, stale := range []store.Write{set("a/2", one, 0), set("a/2", nil, first+1), set("a/3", nil, first), set("a/1", one, first)} {
		if _, err := s.Commit(t.Context(), []store.Write{set("a/1", nil, first), stale}); !errors.Is(err, store.ErrConflict) {
			t.Errorf("%+v gave %v", stale, err)
		}
	}
	holds(t, s, "a/", entry("a/1", one, first), entry("a/2", two, first))
	second := commit(t, s, set("a/1", nil, first), set("a/2", one, first))
	s = p.reopen(t, s)
	holds(t, s, "", entry("a/2", one, second), entry("ab", nil, first), entry(odd, one, first))
	if third := commit(t, s, set("a/1", one, 0)); first == 0 || second <= first || third <= second {
		t.Errorf("the versions were %d, %d and %d", first, second, third)
	}
}

func anySize(t *testing.T, p place) {
	s := p.use(t)
	writes := []store.Write{set("a spec", noise(4<<20), 0)}
	for i := range 100_000 {
		writes = append(writes, set(fmt.Sprintf("seat/%012d", i), []byte("x"), 0))
	}
	for i := range 10_000 {
		writes[1+i].Value = noise(300)
	}
	began := time.Now()
	version := commit(t, s, writes...)
	t.Logf("a commit of 100,001 records and 9 MB took %s", time.Since(began).Round(10*time.Millisecond))
	want := make([]store.Entry, len(writes))
	for i, write := range writes {
		want[i], writes[i] = entry(write.Key, write.Value, version), set(write.Key, nil, version)
	}
	s = p.reopen(t, s)
	if _, err := s.Commit(t.Context(), append(writes, set("absent", nil, version))); !errors.Is(err, store.ErrConflict) {
		t.Fatalf("a stale last write gave %v", err)
	}
	holds(t, s, "", want...)
	began = time.Now()
	commit(t, s, writes...)
	t.Logf("deleting them took %s", time.Since(began).Round(10*time.Millisecond))
	holds(t, p.reopen(t, s), "")
}

func oneWriterWins(t *testing.T, p place) {
	s := p.use(t)
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			if _, err := s.Commit(t.Context(), []store.Write{set(fmt.Sprint("won/", i), []byte{}, 0), set("prize", []byte{}, 0)}); err != nil && !errors.Is(err, store.ErrConflict) {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if winners, err := p.reopen(t, s).List(t.Context(), "won/"); err != nil || len(winners) != 1 {
		t.Errorf("the winners are %s (%v)", describe(winners), err)
	}
}

func newerFormat(t *testing.T, p place) {
	testenv.Must(t, p.use(t).Close())
	testenv.Must(t, p.setFormat("999"))
	if _, err := p.open(); !errors.Is(err, store.ErrUnfit) || !strings.Contains(err.Error(), "has format 999") {
		t.Errorf("got %v", err)
	}
}
