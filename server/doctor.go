package server

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"github.com/go-chi/chi/v5"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/version"
	"github.com/muster-boot/muster/server/internal/doctor"
)

// echoes are the made-up boot tokens that the doctor is sending to the public URL. One that arrives proves that the URL
// leads to these boot routes, and no real token goes to what may be a stranger.
type echoes struct {
	mu      sync.Mutex
	arrived map[string]doctor.Arrival
}

func newEchoes() *echoes { return &echoes{arrived: map[string]doctor.Arrival{}} }

// expect returns a word to send, and a function that tells what became of it and forgets it.
func (e *echoes) expect() (string, func() doctor.Arrival) {
	word := rand.Text()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.arrived[word] = doctor.Arrival{}
	return word, func() doctor.Arrival {
		e.mu.Lock()
		defer e.mu.Unlock()
		defer delete(e.arrived, word)
		return e.arrived[word]
	}
}

func (e *echoes) hear(r *http.Request) {
	word := chi.URLParam(r, "token")
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, expected := e.arrived[word]; expected {
		e.arrived[word] = doctor.Arrival{Source: source(r), Proxied: r.Header.Get("X-Forwarded-For") != ""}
	}
}

func (h *handlers) ExamineCluster(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		status, err := cluster.Status(r.Context(), roster.Whole)
		if err != nil {
			return err
		}
		// A driver of its own: the loop's takes one call at a time.
		prober := h.steward.NewDriver(status.Spec.Kind)
		defer prober.Close()
		// Not h.origins.of(r), which could let the caller's Host header choose what is dialled.
		public := doctor.Public{URL: h.origins.url, CA: h.origins.ca, TrustsProxies: len(h.proxies) > 0, Expect: h.echoes.expect}
		findings := doctor.Examine(r.Context(), status, prober, public)
		// What the doctor has just probed for itself is not said twice.
		for _, f := range status.Findings {
			if f.Member == "" || !slices.Contains([]string{"member", "tls", "credentials", "identity"}, f.Check) {
				findings = append(findings, findingView(f))
			}
		}
		writeJSON(w, http.StatusOK, "application/json", api.Examination{Version: version.String(), Findings: h.withOwnFindings(findings)})
		return nil
	})
}
