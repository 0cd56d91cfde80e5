package roster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestOldBootTokensAreLimited(t *testing.T) {
	r := declared(t, "size: 1")
	for n := range 9 {
		no := r.RotateBootToken(fmt.Sprint("token-", n), time.Time{})
		testenv.Equal(t, fmt.Sprint("rotation ", n, " is refused"), no != nil && strings.Contains(no.Reason, "the limit"), n == 8)
	}
}

func TestApprovalsAreLimited(t *testing.T) {
	r, now := declared(t, "size: 1\nadmission: manual"), time.Unix(1, 0)
	for n := range 257 {
		_, _ = r.Ask(nth(n), now) // it is told to wait
		if _, no := r.Approve(nth(n).Address.String(), now); no != nil {
			t.Fatal(no)
		}
	}
	testenv.Equal(t, "approvals", len(r.head.Approved), 256)
	testenv.Equal(t, "the oldest", r.head.Approved[0].Address, nth(1).Address)
}

func TestPastFormationsAreLimited(t *testing.T) {
	r := declared(t, "size: 1")
	for n := range 101 {
		if _, no := r.Ask(nth(n), time.Time{}); no != nil {
			t.Fatal(no)
		}
		r.Reset(true, time.Time{})
	}
	testenv.Equal(t, "past formations", len(r.head.Past), 100)
}
