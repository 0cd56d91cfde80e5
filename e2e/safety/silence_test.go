//go:build linux

package safety_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestGroupThatFallsSilentKeepsItsSeats(t *testing.T) {
	t.Parallel()
	for name, cutOff := range map[string]bool{"standbys cut off too": true, "standbys still asking": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fallSilent(t, cutOff)
		})
	}
}

func fallSilent(t *testing.T, standbysCutOff bool) {
	const (
		outage = 65 * time.Second
		// Real members check in every 15 s, each at a moment of its own. So they fall silent, and come back, this many seconds apart.
		apart = 3
	)
	g := start(t).NewGroup("prod", "size: 5\nreplace_after: 5s")
	members := g.Boot(11, 12, 13, 14, 15)
	before := seating(awaitPhase(g.Service, "prod", api.PhaseHealthy))
	standbys := g.Boot(21, 22, 23, 24, 25)
	for _, m := range standbys {
		awaitKeptOut(t, m, "standby")
		if standbysCutOff {
			m.PowerOff()
		}
	}

	over := time.After(outage)
	members[0].Mute(true)
	for _, m := range members[1:] {
		awaitOK(t, apart, m)
		m.Mute(true)
	}
	<-over // the outage is measured, since it is muster's own clock that is under test
	during := g.Status("prod")
	testenv.Equal(t, "the seats during the outage", seating(during), before)
	if _, err := finding(during, "silence"); err != nil {
		t.Error(err)
	}

	// The standbys are back first, since they ask again without a pause.
	for _, m := range standbys {
		m.PowerOff()
		status, _, err := m.Ask(t.Context(), "cloud-config", 0)
		testenv.Must(t, err)
		testenv.Equal(t, "the answer to "+m.ID, status, http.StatusServiceUnavailable)
		m.Boot()
	}
	for _, m := range members {
		m.Mute(false)
		awaitOK(t, apart, m)
	}
	after := awaitPhase(g.Service, "prod", api.PhaseHealthy)
	testenv.Equal(t, "the seats after the outage", seating(after), before)
	if stale, err := finding(after, "silence"); err == nil {
		t.Errorf("the silence is over, but status has %+v", stale)
	}
	for _, m := range standbys {
		testenv.Equal(t, "the seat of "+m.ID, m.Seen().Name, "")
	}
}

func seating(status api.Cluster) (text string) {
	for _, m := range status.Members {
		text += fmt.Sprintf("%s=%s ", m.Name, m.InstanceID)
	}
	return text
}
