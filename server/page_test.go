package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
)

func TestPagesAndSummaries(t *testing.T) {
	h := startHarness(t)
	h.declare(strings.Replace(groupSpec, "size: 2", "size: 4", 1))
	for host, zone := range []string{"zone-1", "zone-10", "zone-1", "zone-2", "zone-1", "zone-2"} {
		h.boot(fmt.Sprint(11+host), fmt.Sprintf("/cloud-config?wait=0&id=i-%d&disk=d%[1]d&zone=%s", host, zone))
	}
	h.boot("13", "/checkin").is(http.StatusOK)

	for query, want := range map[string]string{
		"":                          "[i-0 i-1 i-2 i-3] of 4, [i-4 i-5] of 2",
		"limit=0":                   "[] of 4, [] of 2",
		"limit=1":                   "[i-0] of 4, [i-4] of 2",
		"limit=2&offset=3":          "[i-3] of 4, [i-4 i-5] of 2",
		"offset=9&waiting_offset=1": "[] of 4, [i-5] of 2",
		"zone=zone-1":               "[i-0 i-2] of 2, [i-4] of 1",
		"zone=zone-1&state=joining": "[i-0] of 1, [] of 0",
		"search=ZONE-1+joining":     "[i-0 i-1] of 2, [] of 0",
		"search=standby+zone-2":     "[] of 0, [i-5] of 1",
		"member=prod-1":             "[i-1] of 1, [] of 0",
		"member=3":                  "[i-3] of 1, [] of 0",
		"member=127.0.0.15":         "[] of 0, [i-4] of 1",
	} {
		c := parse[api.Cluster](h.admin("GET /v1/clusters/prod?"+query, "").is(http.StatusOK))
		members := views(c.Members, func(m api.ClusterMember) string { return m.InstanceID })
		waiters := views(c.Waiting, func(w api.Waiter) string { return w.InstanceID })
		testenv.Equal(t, query, fmt.Sprintf("%v of %d, %v of %d", members, c.Counts.SeatsFound, waiters, c.Counts.WaitingFound), want)
		testenv.Equal(t, query+": the counts", fmt.Sprint(c.Counts.Members, c.Counts.Healthy, c.Counts.Joining, c.Counts.Waiting, c.BootTokens[0].CarrierCount), "4 1 3 2 4")
	}
	for _, route := range []string{"/v1/clusters?", "/v1/clusters/prod?", "/v1/clusters/prod/ready?need=quorum&wait=30&"} {
		h.admin("GET "+route+"limit=0", "").is(http.StatusOK, `"seats_found":4`, `"members":[]`, `"carriers":[]`)
		h.admin("GET "+route+"limit=-1", "").is(http.StatusBadRequest, "limit: must not be negative")
	}
	h.admin("GET /v1/clusters/prod?search="+strings.Repeat("x", 201), "").is(http.StatusBadRequest, "search: must be")
	h.admin("GET /v1/clusters/prod?state=dead", "").is(http.StatusBadRequest, "state: must be")
}

func TestEventsThatAreNoLongerKeptAreCounted(t *testing.T) {
	h := startHarness(t)
	const founders = roster.MaxEvents + 50
	h.declare(strings.Replace(groupSpec, "size: 2", fmt.Sprintf("size: %d\nfounders: %[1]d\nnetworks: [127.0.0.0/8]", founders), 1))
	for n := range founders {
		h.boot("1", fmt.Sprintf("/start?wait=0&address=127.1.%d.%d", n>>8, n&255))
	}
	list := parse[api.EventList](h.admin("GET /v1/clusters/prod/events?after=1", "").is(http.StatusOK))
	last := list.Events[len(list.Events)-1].Sequence
	if list.Missed < 50 || list.Missed+int64(len(list.Events)) != last-1 {
		t.Errorf("%d events up to number %d, and %d missed", len(list.Events), last, list.Missed)
	}
	h.admin(fmt.Sprint("GET /v1/clusters/prod/events?after=", last-1), "").is(http.StatusOK).lacks("missed")
}

func TestPanicInAHandlerIsA500(t *testing.T) {
	h := startHarness(t, func(c *Config) {
		c.Dashboard = func(http.Handler, []byte) http.Handler {
			return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") })
		}
	})
	h.admin("GET /ui/", "").is(http.StatusInternalServerError, "request_id").lacks("a bug")
	testenv.Contains(t, h.log.String(), "panic: a bug")
	h.readiness().is(http.StatusOK)
}
