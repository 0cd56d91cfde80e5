package access

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

// MaxTokens is how many tokens may exist.
const MaxTokens = 1000

// The stored format.
const (
	prefix      = "access/"
	tokenPrefix = prefix + "token/"
	eventPrefix = prefix + "event/"
)

// The refusals of a Book.
var (
	ErrExists   = errors.New("a token has that name already")
	ErrNotFound = errors.New("no token has that name")
	ErrTooMany  = fmt.Errorf("%d tokens exist, which is the limit", MaxTokens)
	ErrRoot     = errors.New("the token named " + RootName + " is the server's own; change MUSTER_ADMIN_TOKEN, or delete its file, and restart")
)

// Book is the tokens and events of one store.
type Book struct {
	records steward.Store
	root    string // a digest
	log     zerolog.Logger

	writing sync.Mutex
	stale   atomic.Bool // a commit has failed, and may have been applied all the same
	page    atomic.Pointer[page]
}

// page is what the store held when it was last read. Nothing changes it.
type page struct {
	byDigest map[string]Token
	events   []roster.Event
	versions map[string]uint64
}

// Open reads the book. root is the secret of the token named RootName.
func Open(ctx context.Context, records steward.Store, root string, log zerolog.Logger) (*Book, error) {
	b := &Book{records: records, root: digest(root), log: log}
	return b, b.read(ctx)
}

func (b *Book) read(ctx context.Context) error {
	entries, err := b.records.List(ctx, prefix)
	p := &page{byDigest: map[string]Token{}, versions: map[string]uint64{}}
	for _, entry := range entries {
		if p.versions[entry.Key] = entry.Version; strings.HasPrefix(entry.Key, tokenPrefix) {
			var token Token
			err = errors.Join(err, json.Unmarshal(entry.Value, &token))
			p.byDigest[token.Digest] = token
		} else {
			var event roster.Event
			err = errors.Join(err, json.Unmarshal(entry.Value, &event))
			p.events = append(p.events, event)
		}
	}
	if b.stale.Store(err != nil); err != nil {
		return fmt.Errorf("%w: reading the API tokens: %w", steward.ErrStore, err)
	}
	b.page.Store(p)
	return nil
}

// Find returns the token that has this secret. While the store is in doubt only the root token works, as another may have been revoked.
func (b *Book) Find(ctx context.Context, secret string) (Token, bool, error) {
	given := digest(secret)
	if given == b.root {
		return Token{Name: RootName, Role: Admin}, true, nil
	}
	if b.stale.Load() {
		b.writing.Lock()
		defer b.writing.Unlock()
		if err := b.read(ctx); err != nil {
			return Token{}, false, err
		}
	}
	token, found := b.page.Load().byDigest[given]
	return token, found, nil
}

// Tokens returns the stored tokens, in order of name.
func (b *Book) Tokens() []Token {
	return slices.SortedFunc(maps.Values(b.page.Load().byDigest), func(a, b Token) int { return strings.Compare(a.Name, b.Name) })
}

// Events returns the kept events, the oldest first. The caller must not change them.
func (b *Book) Events() []roster.Event { return b.page.Load().events }

// Create makes a token, and returns its secret, which is not kept.
func (b *Book) Create(ctx context.Context, by string, token Token) (Token, string, error) {
	secret := "muster_" + rand.Text()
	token.Created, token.Digest = time.Now(), digest(secret)
	reach := "every cluster"
	if len(token.Clusters) > 0 {
		reach = strings.Join(token.Clusters, ", ")
	}
	event := roster.Event{Type: "token-created", Token: by, Message: fmt.Sprintf("the token %s was created: %s, for %s", token.Name, token.Role, reach)}
	return token, secret, b.change(ctx, event, func(p *page) ([]store.Write, error) {
		switch {
		case token.Name == RootName || p.versions[tokenPrefix+token.Name] != 0:
			return nil, ErrExists
		case len(p.byDigest) >= MaxTokens:
			return nil, ErrTooMany
		}
		value, err := json.Marshal(token)
		return []store.Write{{Key: tokenPrefix + token.Name, Value: value}}, err
	})
}

// Revoke ends a token at once.
func (b *Book) Revoke(ctx context.Context, by, name string) error {
	event := roster.Event{Type: "token-revoked", Token: by, Message: fmt.Sprintf("the token %s was revoked", name)}
	return b.change(ctx, event, func(p *page) ([]store.Write, error) {
		switch {
		case name == RootName:
			return nil, ErrRoot
		case p.versions[tokenPrefix+name] == 0:
			return nil, ErrNotFound
		}
		return []store.Write{{Key: tokenPrefix + name, Version: p.versions[tokenPrefix+name]}}, nil
	})
}

// Note records a change that leaves no cluster to keep its event.
func (b *Book) Note(ctx context.Context, by, kind, message string) error {
	return b.change(ctx, roster.Event{Type: kind, Token: by, Message: message}, func(*page) ([]store.Write, error) { return nil, nil })
}

func eventKey(sequence int64) string { return fmt.Sprintf("%s%012d", eventPrefix, sequence) }

// change commits the writes together with their event, even if the caller hangs up meanwhile.
func (b *Book) change(ctx context.Context, event roster.Event, plan func(*page) ([]store.Write, error)) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	b.writing.Lock()
	defer b.writing.Unlock()
	if err := b.read(ctx); err != nil {
		return err
	}
	p := b.page.Load()
	writes, err := plan(p)
	if err != nil {
		return err
	}
	if event.Time, event.Sequence = time.Now(), 1; len(p.events) > 0 {
		event.Sequence = p.events[len(p.events)-1].Sequence + 1
	}
	if len(p.events) >= roster.MaxEvents {
		oldest := eventKey(p.events[0].Sequence)
		writes = append(writes, store.Write{Key: oldest, Version: p.versions[oldest]})
	}
	value, err := json.Marshal(event)
	if err == nil {
		_, err = b.records.Commit(ctx, append(writes, store.Write{Key: eventKey(event.Sequence), Value: value}))
	}
	if err != nil {
		b.stale.Store(true)
		b.log.Error().Err(err).Msg("a commit failed")
		return fmt.Errorf("%w: %w", steward.ErrStore, err)
	}
	b.log.Info().Str("event", event.Type).Str("by", event.Token).Msg(event.Message)
	return b.read(ctx)
}
