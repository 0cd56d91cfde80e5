package server

import (
	"net/http"
	"net/netip"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/bucket"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template/preview"
	"github.com/muster-boot/muster/server/internal/connlimit"
)

// handlers parse, call the steward, and write. No rule lives here. A replica copies them for each term.
type handlers struct {
	steward *steward.Steward
	tokens  *access.Book
	records *seal.Store
	key     seal.Key // the one that the process started with
	nextKey func() (seal.Key, error)
	bucket  *bucket.Bucket // nil where there is none
	backups *backups
	gate    *connlimit.Gate
	echoes  *echoes
	quota   *quota
	origins origins
	proxies []netip.Prefix
	log     zerolog.Logger

	dashboard   Dashboard         // nil where there is none
	certificate certificateSource // nil without TLS

	checker preview.Checker
	turns   *turns
}

// Whose routes an address serves. Replicas send each other these words.
const (
	forInstances replica.Audience = "instances"
	forOperators replica.Audience = "operators"
	forBoth      replica.Audience = "both"
)

var audiences = []replica.Audience{forInstances, forOperators, forBoth}

func (h *handlers) routes(audience replica.Audience) http.Handler {
	router := chi.NewRouter()
	router.Use(h.logRequests, h.recoverPanics, h.resolveSource)
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		h.problem(w, &fault{http.StatusNotFound, "not_found", "", "no such route on this address"})
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, _ *http.Request) {
		h.problem(w, &fault{http.StatusMethodNotAllowed, "method_not_allowed", "", "this route does not take that method"})
	})
	if audience != forOperators {
		h.bootRoutes(router)
	}
	if audience == forInstances {
		router.Get("/healthz", h.GetHealth)
		router.Get("/readyz", h.GetReadiness)
		return router
	}
	router.Group(h.apiRoutes)
	h.dashboardRoutes(router)
	return router
}

func (h *handlers) apiRoutes(router chi.Router) {
	router.Use(h.authorize)
	api.HandlerWithOptions(h, api.ChiServerOptions{BaseRouter: router, ErrorHandlerFunc: h.badParameter})
}
