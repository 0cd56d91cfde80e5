package main

// What a quiet cluster notices of a neighbour that is as much trouble as it can be.

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// bomb uses up the whole budget of a rendering, and is then refused.
const bomb = "name: hostile\nkind: group\nsize: 1\n" +
	`templates: [{content: "#cloud-config\n# %{for a in range(1000)}%{for b in range(1000)}%{for c in range(1000)}${a+b+c}%{endfor}%{endfor}%{endfor}"}]`

// beHostile returns once the trouble has begun: members that never answer, newcomers that keep asking for probes, and specs
// that are previewed and applied without pause.
func (s *server) beHostile() (stop func()) {
	const silent = 50
	ctx, cancel := context.WithCancel(life)
	var running sync.WaitGroup
	again := func(method, path, body string) {
		running.Go(func() {
			for ctx.Err() == nil {
				s.callUntil(ctx, method, path, body)
			}
		})
	}
	for n := range silent {
		// The kernel completes the handshake for a listener that never accepts, so every probe runs into its timeout.
		for _, port := range []string{"23790", "23800"} {
			listener := must(net.Listen("tcp", fmt.Sprintf("127.2.0.%d:%s", n+1, port)))
			running.Go(func() { <-ctx.Done(); check(listener.Close()) })
		}
	}
	s.declare("hostile", fmt.Sprintf("kind: etcd\nsize: %d\nmax_size: 100\nnetworks: [127.0.0.0/8]\nports: {client: 23790, peer: 23800}", silent))
	start := func(n int) string {
		return fmt.Sprintf("/boot/hostile/%s/start?wait=55&address=127.2.0.%d", bootToken, n+1)
	}
	s.load(silent, silent, requests(silent, start))
	if status, answer := s.call(http.MethodPost, "/v1/render", bomb); status != http.StatusUnprocessableEntity || !strings.Contains(answer, "limit") {
		check(fmt.Errorf("the bomb gave %d: %s", status, answer))
	}
	again(http.MethodGet, start(silent), "")
	again(http.MethodPost, "/v1/render", bomb)
	again(http.MethodPut, "/v1/clusters/hostile", bomb)
	return func() { cancel(); running.Wait() }
}

func hostileNeighbour() {
	const members, count = 100, 1000
	p99 := func(hostile bool) func() float64 {
		return func() float64 {
			muster := startMuster(tempDir())
			defer muster.stop()
			list := muster.bootRunning("quiet", members)
			if hostile {
				defer muster.beHostile()()
			}
			// Each comes on a connection of its own, as an instance's does.
			took, pace := make([]float64, count), time.Tick(5*time.Millisecond)
			for n := range took {
				<-pace
				took[n] = 1000 * muster.load(1, 1, list[n%members:])
			}
			slices.Sort(took)
			return took[count*99/100]
		}
	}
	took := inTurns(*turns, p99(true), p99(false))
	reportAtMost("The 99th percentile of a quiet cluster's check-ins, beside a hostile cluster and alone", "%.2f ms", took[0], took[1], 2)
}
