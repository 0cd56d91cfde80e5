package steward

import (
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// failedProbeRate is how many probes a second may fail in the whole service. A probe that fails needs a new connection each time,
// and may hold it until its timeout, so it costs many times as much as one that passes.
const failedProbeRate = 200

// share returns for how long the loop must rest after a round that took this long, whoever asks for the next.
//
// The clusters whose probes fail get equal parts of failedProbeRate, so none waits for another. A Raft cluster with quorum does not
// count: only a minority of it fails, and it may be about to repair itself.
func (l *loop) share(round roster.Round, probes map[netip.Addr]roster.Probe, hasQuorum bool, took time.Duration) time.Duration {
	var failed int64
	if !hasQuorum || !round.Spec.Traits().Raft() {
		for _, probe := range probes {
			if !probe.Serves {
				failed++
			}
		}
	}
	l.setFailing(failed > 0)
	return time.Duration(failed*l.steward.failing.Load())*time.Second/failedProbeRate - took
}

func (l *loop) setFailing(failing bool) {
	switch {
	case failing && !l.failing:
		l.steward.failing.Add(1)
	case l.failing && !failing:
		l.steward.failing.Add(-1)
	}
	l.failing = failing
}
