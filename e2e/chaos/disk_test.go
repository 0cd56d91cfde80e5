//go:build linux

package chaos_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestFullDisk(t *testing.T) {
	isolate(t)
	const size = 2 << 20
	s := rig.NewService(t)
	testenv.Must(t, os.Mkdir(s.DataDir, 0o700))
	testenv.Must(t, unix.Mount("tmpfs", s.DataDir, "tmpfs", 0, fmt.Sprint("size=", size)))
	t.Cleanup(func() { testenv.Must(t, unix.Unmount(s.DataDir, unix.MNT_DETACH)) })
	s.Start()
	bootURL := s.Apply("name: fleet\nkind: group\nsize: 250\n")
	ask := func(host int) (int, string) {
		status, body, err := (&machine.Machine{ID: fmt.Sprint("i-", host), Address: s.Address(host), BootURL: bootURL}).Ask(t.Context(), "cloud-config", 0)
		testenv.Must(t, err)
		return status, body
	}
	awaitReadiness := func(want int) {
		testenv.Eventually(t, rig.Deadline, func() error {
			response, err := http.Get(s.URL + "/readyz")
			testenv.Must(t, err)
			if response.Body.Close(); response.StatusCode != want {
				return fmt.Errorf("/readyz says %s", response.Status)
			}
			return nil
		})
	}

	ballast := filepath.Join(s.DataDir, "ballast")
	// fill boots instances until the store has used up the free pages in its own file, and returns the first that was refused.
	fill := func(host int) int {
		if err := os.WriteFile(ballast, make([]byte, size), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		for ; host < 250; host++ {
			if status, body := ask(host); status == http.StatusServiceUnavailable && strings.Contains(body, "store is failing") {
				return host
			} else if status != http.StatusOK {
				t.Fatalf("instance %d got %d: %s", host, status, body)
			}
		}
		t.Fatal("the store never ran out of room")
		return 0
	}

	refused := fill(2)
	awaitReadiness(http.StatusServiceUnavailable)
	testenv.Must(t, os.Remove(ballast))
	awaitReadiness(http.StatusOK)
	if status, body := ask(refused); status != http.StatusOK {
		t.Fatalf("with room again, the instance got %d: %s", status, body)
	}

	// Exactly those that were answered have a seat after a crash, which the disk is still full for.
	refused = fill(refused + 1)
	s.Kill()
	s.Start()
	members := s.Status("fleet").Members
	for i, member := range members {
		if member.Address != s.Address(2+i).String() {
			t.Errorf("seat %d is at %s", i, member.Address)
		}
	}
	if len(members) != refused-2 {
		t.Errorf("%d instances were answered, and %d have a seat", refused-2, len(members))
	}
}
