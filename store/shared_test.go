package store_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

// connect returns another replica's connection to the same store.
type connect func() *store.Shared

func TestSharing(t *testing.T) {
	t.Parallel()
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := storetest.Start(t, kind)
			for name, test := range map[string]func(*testing.T, connect){
				"one leads at a time":           oneLeads,
				"a deposed leader is fenced":    deposedIsFenced,
				"a cut at any write is atomic":  cutAtAnyWrite,
				"the journal stays small":       journalStaysSmall,
				"a damaged journal is reported": damagedJournal,
			} {
				t.Run(name, func(t *testing.T) {
					prefix := rand.Text()
					test(t, func() *store.Shared { return replica(t, server, prefix) })
				})
			}
		})
	}
}

func lead(t *testing.T, shared *store.Shared, address string) *store.Term {
	t.Helper()
	term, err := shared.Lead(t.Context(), address)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, term.Close()) })
	return term
}

func read(t *testing.T, shared *store.Shared) *store.Store {
	t.Helper()
	s, err := shared.Read(t.Context())
	testenv.Must(t, err)
	return s
}

func oneLeads(t *testing.T, connect connect) {
	other := connect()
	leads := func(want string) {
		t.Helper()
		if got, err := other.Leader(t.Context()); got != want || err != nil {
			t.Errorf("%q leads (%v), not %q", got, err, want)
		}
	}
	leads("")
	first := lead(t, connect(), "first")
	brief, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := other.Lead(brief, "second"); err == nil {
		t.Fatal("two lead at once")
	}
	leads("first")
	testenv.Must(t, first.Confirm(t.Context()))

	// An operator who deletes the lock deposes the leader, which notices.
	testenv.Must(t, first.WriteRaw("leader", nil))
	lead(t, other, "second")
	leads("second")
	testenv.Eventually(t, time.Minute, func() error {
		if first.Context().Err() == nil {
			return errors.New("the first term goes on")
		}
		return nil
	})
}

func deposedIsFenced(t *testing.T, connect connect) {
	for name, try := range map[string]func(*store.Term) error{
		"confirm": func(old *store.Term) error { return old.Confirm(t.Context()) },
		"commit": func(old *store.Term) error {
			_, err := old.Commit(t.Context(), []store.Write{set("a", []byte("stale"), 0)})
			return err
		},
		"drop": func(old *store.Term) error { return old.WriteRaw("journal/", nil) },
	} {
		old, depose, err := connect().LeadFaulty(t.Context(), 1000)
		testenv.Must(t, err)
		depose()
		next := lead(t, connect(), "next")
		version := commit(t, next.Store, set("a", []byte("fresh"), 0))
		if err := try(old); err == nil || !strings.Contains(err.Error(), "no longer leads") {
			t.Errorf("the deposed leader's %s gave %v", name, err)
		}
		testenv.Must(t, old.Close())
		holds(t, read(t, connect()), "", entry("a", []byte("fresh"), version))
		commit(t, next.Store, set("a", nil, version))
		testenv.Must(t, next.Close())
	}
}

// cutAtAnyWrite has each leader get one write further, through commits of two parts and the compaction that the first brings.
func cutAtAnyWrite(t *testing.T, connect connect) {
	shared := connect()
	for writes := range int64(8) {
		before := lead(t, shared, "before")
		version := commit(t, before.Store, set("a", make([]byte, 700<<10), 0), set("b", make([]byte, 700<<10), 0))
		testenv.Must(t, before.Close())
		a, b := entry("a", make([]byte, 700<<10), version), entry("b", make([]byte, 700<<10), version)

		term, _, err := shared.LeadFaulty(t.Context(), writes)
		testenv.Must(t, err)
		var value []byte
		for err == nil {
			value = noise(130 << 10)
			if version, err = term.Commit(t.Context(), []store.Write{set("a", value, a.Version), set("b", value, b.Version)}); err == nil {
				a, b = entry("a", value, version), entry("b", value, version)
			}
		}
		if _, err := term.List(t.Context(), ""); err == nil {
			t.Error("a term goes on after a write of unknown outcome")
		}
		testenv.Must(t, term.Close())

		after := lead(t, shared, "after")
		if got, _ := after.List(t.Context(), "a"); len(got) == 1 && got[0].Version > a.Version {
			// The compaction ended the term while the last part was on its way.
			a, b = entry("a", value, a.Version+1), entry("b", value, b.Version+1)
		}
		holds(t, after.Store, "", a, b)
		a = entry("a", []byte("next"), commit(t, after.Store, set("a", []byte("next"), a.Version)))
		testenv.Must(t, after.Close())
		last := lead(t, shared, "last")
		holds(t, last.Store, "", a, b)
		testenv.Must(t, errors.Join(last.WriteRaw("journal/", nil), last.Close()))
	}
}

func journalStaysSmall(t *testing.T, connect connect) {
	shared := connect()
	term := lead(t, shared, "here")
	kept, last := entry("kept", []byte("x"), commit(t, term.Store, set("kept", []byte("x"), 0))), entry("last", nil, 0)
	rewrite := func(size int) {
		last.Value = noise(size)
		last.Version = commit(t, term.Store, store.Write(last))
	}
	for range 40 {
		rewrite(200 << 10)
	}
	testenv.Eventually(t, time.Minute, func() error {
		rewrite(1)
		if size, err := shared.Footprint(t.Context()); err != nil || size > 3<<19 {
			return fmt.Errorf("the journal takes %d bytes (%w)", size, err)
		}
		return nil
	})
	holds(t, read(t, shared), "", kept, last)
}

func damagedJournal(t *testing.T, connect connect) {
	shared := connect()
	const second = "journal/000000000001/0000000000000002/000000"
	for name, harm := range map[string]store.Write{
		"a commit is gone":        {Key: second},
		"the last commit is gone": {Key: "journal/000000000001/0000000000000003/"},
		"the head is gone":        {Key: "journal/head"},
		"a commit is changed":     {Key: second, Value: []byte("\x01something else")},
		"a stranger's key":        {Key: "journal/notes", Value: []byte("x")},
	} {
		term := lead(t, shared, "here")
		for _, key := range []string{"a", "b", "c"} {
			commit(t, term.Store, set(key, []byte("x"), 0))
		}
		testenv.Must(t, term.WriteRaw(harm.Key, harm.Value))
		if _, err := shared.Read(t.Context()); !errors.Is(err, store.ErrUnfit) || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("%s: got %v", name, err)
		}
		testenv.Must(t, term.WriteRaw("journal/", nil))
		testenv.Must(t, term.Close())
	}
}

// TestCredentials also shows that the next endpoint is tried: nothing listens at the first.
func TestCredentials(t *testing.T) {
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			server := storetest.StartSecure(t, kind)
			host, _, _ := strings.Cut(server.Endpoint(), ":")
			for name, value := range map[string]string{
				"CONSUL_HTTP_TOKEN": server.Secret, "CONSUL_HTTP_TOKEN_FILE": "/absent", "CONSUL_NAMESPACE": "other", "CONSUL_PARTITION": "other",
				"CONSUL_HTTP_SSL_VERIFY": "false", "CONSUL_CACERT": "/absent", "CONSUL_HTTP_ADDR": host + ":9",
			} {
				t.Setenv(name, value)
			}
			good := server.URL("muster")
			withSecret := func(secret string) string {
				user := map[string]string{"etcd": "muster"}[kind]
				options := good[strings.Index(good, "?"):strings.LastIndex(good, "&")]
				return fmt.Sprintf("%s://%s:%s@%s:9,%s%s", kind, user, secret, host, server.Endpoint(), options)
			}
			try := func(url string) (err error) {
				shared, err := store.OpenShared(url)
				testenv.Must(t, err)
				defer shared.Close()
				_, _ = shared.Leader(t.Context()) // Consul moves on to the next endpoint after a failure
				term, err := shared.Lead(t.Context(), "here")
				if err == nil {
					return term.Close()
				}
				if text := fmt.Sprint(shared, err); strings.Contains(text, server.Secret) || strings.Contains(text, "wrong-secret") {
					t.Errorf("a secret shows in %s", text)
				}
				return err
			}
			testenv.Must(t, try(withSecret(server.Secret)))
			refused := map[string]string{"a wrong secret": withSecret("wrong-secret"), "another prefix": server.URL("other")}
			if kind == "consul" {
				refused["only CONSUL_HTTP_TOKEN"] = withSecret("")
				_, withoutCA, _ := strings.Cut(good, "&")
				refused["an unknown CA"] = kind + "://" + server.Endpoint() + "?" + withoutCA
			}
			for name, url := range refused {
				if try(url) == nil {
					t.Errorf("%s was let in", name)
				}
			}
		})
	}
}
