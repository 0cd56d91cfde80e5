package access

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

// withTokens is a store that holds so many tokens, whatever is committed.
type withTokens int

func (withTokens) Commit(context.Context, []store.Write) (uint64, error) { return 2, nil }

func (count withTokens) List(context.Context, string) (entries []store.Entry, _ error) {
	for n := range count {
		entries = append(entries, store.Entry{Key: fmt.Sprint(tokenPrefix, n), Value: fmt.Appendf(nil, `{"name": "%d", "digest": "%[1]d"}`, n), Version: 1})
	}
	return entries, nil
}

func TestTokensAreLimited(t *testing.T) {
	for count, want := range map[withTokens]error{MaxTokens - 1: nil, MaxTokens: ErrTooMany} {
		book, err := Open(t.Context(), count, "root", zerolog.Nop())
		testenv.Must(t, err)
		if _, _, err = book.Create(t.Context(), RootName, Token{Name: "more", Role: Admin}); !errors.Is(err, want) {
			t.Errorf("one more than %d gave %v", count, err)
		}
	}
}
