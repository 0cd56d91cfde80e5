// Package flood_test checks that a service of its own, on loopback, stays within its stated memory and still serves a real boot.
package flood_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
)

// The limit that docs/limits.md states.
const maxMemoryMiB = 384

func TestMain(m *testing.M) { rig.Main(m) }

// flood makes count requests over 16 connections, or fewer if ctx ends. Each must get the status want.
func flood(ctx context.Context, t *testing.T, from net.Addr, count, want int, url func(n int) string) {
	transport := &http.Transport{DialContext: (&net.Dialer{LocalAddr: from}).DialContext, MaxIdleConnsPerHost: 16}
	defer transport.CloseIdleConnections()
	var (
		next    atomic.Int64
		running sync.WaitGroup
	)
	for range 16 {
		running.Go(func() {
			for n := int(next.Add(1)); n <= count && ctx.Err() == nil; n = int(next.Add(1)) {
				response, err := (&http.Client{Transport: transport, Timeout: rig.Deadline}).Get(url(n))
				if err != nil {
					t.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				if response.Body.Close(); response.StatusCode != want {
					t.Errorf("request %d got %s", n, response.Status)
					return
				}
			}
		})
	}
	running.Wait()
}

func TestFloodsLeaveRoomForARealBoot(t *testing.T) {
	s := rig.StartPlainService(t)
	flooder := &net.TCPAddr{IP: s.Address(66).AsSlice()}
	bootURL := s.Apply("name: prod\nkind: group\nsize: 1\nadmission: manual\nnetworks: [127.0.0.0/8]")
	flood(t.Context(), t, flooder, 10_000, http.StatusNotFound, func(n int) string { return fmt.Sprintf("%s/boot/prod/wrong-token-%016d/start", s.URL, n) })

	// More made-up instances than may wait, and they go on coming until the test ends.
	ctx, stop := context.WithCancel(t.Context())
	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer stop()
	filler, full := strings.Repeat("x", 4<<10), make(chan struct{})
	overflow := sync.OnceFunc(func() { close(full) })
	flooding.Go(func() {
		defer overflow()
		flood(ctx, t, flooder, 200_000, http.StatusServiceUnavailable, func(n int) string {
			if n > roster.MaxWaiters {
				overflow()
			}
			return fmt.Sprintf("%s/cloud-config?wait=0&id=made-up-%d&address=127.251.%d.%d&filler=%s", bootURL, n, n>>8&255, n&255, filler)
		})
	})
	<-full

	// Nearly the largest headers, never finished, on twice as many connections as are allowed without a token.
	unfinished := "GET /healthz HTTP/1.1\r\nX-Filler: " + strings.Repeat("a", 15<<10)
	for range 4096 {
		connection, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: s.Address(67).AsSlice()}}).Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		testenv.Must(t, err)
		defer connection.Close()
		_, _ = io.WriteString(connection, unfinished) // the service may have closed it already
	}

	instance := &machine.Machine{ID: "i-real", Address: s.Address(11), BootURL: bootURL}
	if _, reason, err := instance.Ask(t.Context(), "cloud-config", 0); err != nil || !strings.Contains(reason, "must approve") {
		t.Fatalf("the real instance was told %q (%v)", reason, err)
	}
	s.Run("approve", "prod", "i-real")
	if status, body, err := instance.Ask(t.Context(), "cloud-config", 0); status != http.StatusOK {
		t.Errorf("the real instance got %d %q (%v)", status, body, err)
	}

	peak := s.PeakMemoryMiB()
	t.Logf("the service's memory peaked at %d MiB", peak)
	if peak > maxMemoryMiB {
		t.Errorf("that is more than %d MiB", maxMemoryMiB)
	}
}
