package server

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"
)

const requestIDHeader = "X-Request-Id"

// newRequestID need only be unique, not secret. The caller's own is never taken: it would put a stranger's text in the log.
func newRequestID() string { return fmt.Sprintf("%016x", rand.Uint64()) }

func requestID(w http.ResponseWriter) string { return w.Header().Get(requestIDHeader) }

// statusWriter remembers the status for the log.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// sampled is for lines that a stranger can cause at will.
func sampled(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second})
}

// logRequests logs the route's pattern and never the path, which on a boot route holds the token.
// What changes a cluster is logged as its event, so the steady run of reads and check-ins is for debugging only.
func (h *handlers) logRequests(next http.Handler) http.Handler {
	refusals := sampled(h.log)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, recorder := time.Now(), &statusWriter{w, http.StatusOK}
		w.Header().Set(requestIDHeader, newRequestID())
		next.ServeHTTP(recorder, r)
		route, took := chi.RouteContext(r.Context()), time.Since(began)
		pattern := route.RoutePattern()
		requestSeconds.WithLabelValues(cmp.Or(pattern, "none"), strconv.Itoa(recorder.status)).Observe(took.Seconds())
		log, level := &h.log, zerolog.DebugLevel
		switch {
		case recorder.status >= http.StatusBadRequest && recorder.status != http.StatusServiceUnavailable:
			log, level = &refusals, zerolog.WarnLevel
		case r.Method != http.MethodGet && !strings.HasPrefix(r.URL.Path, "/boot/"):
			level = zerolog.InfoLevel
		}
		entry := log.WithLevel(level)
		if !entry.Enabled() {
			return
		}
		var cluster string
		// Only a declared name is logged: a mistyped URL can have the token in its place.
		if name := route.URLParam("name"); name != "" && h.steward.Cluster(name) != nil {
			cluster = name
		}
		entry.Str("request_id", requestID(w)).Str("method", r.Method[:min(len(r.Method), 10)]).Str("route", pattern).Str("cluster", cluster).
			Int("status", recorder.status).Str("source", r.RemoteAddr).Dur("took", took).Msg("request")
	})
}

// recoverPanics answers with 500 where net/http would close the connection.
func (h *handlers) recoverPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				h.problem(w, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}
