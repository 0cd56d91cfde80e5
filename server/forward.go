package server

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/internal/steward"
)

// roleHeader, on /readyz, tells which replica leads.
const roleHeader = "Muster-Role"

var (
	errNoLeader   = &fault{http.StatusServiceUnavailable, "no_leader", "", "no replica of muster leads just now; an election is under way"}
	errLeaderAway = &fault{http.StatusServiceUnavailable, "no_leader", "", "the replica of muster that leads does not answer; if it is down, another is about to be elected"}
)

// replicaRoutes is a replica as instances and operators see it. It answers while it leads, and otherwise forwards.
func (s *Server) replicaRoutes(audience replica.Audience) http.Handler {
	forward := s.handlers.resolveSource(s.forwarder(audience))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/healthz":
			s.handlers.GetHealth(w, r)
			return
		case "/readyz":
			role := "follower"
			if s.replica.Leads() {
				role = "leader"
			}
			w.Header().Set(roleHeader, role)
		}
		if err := s.replica.Answer(w, r, audience); errors.Is(err, replica.ErrNoLeader) {
			forward.ServeHTTP(w, r)
		} else if err != nil {
			s.unavailable(w, r, err)
		}
	})
}

func (s *Server) forwarder(audience replica.Audience) http.HandlerFunc {
	log := sampled(s.config.Log)
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.replica.Forward(w, r, audience, func() {
			s.handlers.prove(r)
			if strings.HasSuffix(r.URL.Path, "/snapshot-uploads") {
				allowTransfer(w)
			}
		})
		if err == nil {
			return
		}
		if r.URL.Path == backupPath && audience != forInstances && s.backUpWithoutLeader(w, r, audience) == nil {
			return
		}
		if !errors.Is(err, replica.ErrNoLeader) && r.Context().Err() == nil {
			log.Warn().Err(err).Msg("a request could not be forwarded")
		}
		s.unavailable(w, r, err)
	}
}

// serveForwarded takes a request from another replica, and never forwards it again.
func (s *Server) serveForwarded(w http.ResponseWriter, r *http.Request) {
	s.handlers.prove(r)
	source, audience := r.Header.Get(replica.SourceHeader), replica.Audience(r.Header.Get(replica.AudienceHeader))
	if _, err := netip.ParseAddrPort(source); err != nil || !slices.Contains(audiences, audience) {
		s.handlers.problem(w, badValue("", "this address is for other replicas of muster"))
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), connectionKey{}, &forwardedConnection{w: w}))
	r.RemoteAddr = source
	if !s.config.servesTLS() {
		r.TLS = nil // it is the other replica's, not the caller's
	}
	if err := s.replica.Answer(w, r, audience); err != nil {
		s.unavailable(w, r, err)
	}
}

// forwardedConnection is the caller's connection to the replica that forwarded its request.
type forwardedConnection struct {
	w    http.ResponseWriter
	once sync.Once
}

// prove tells that replica at once, since the answer may be held for a minute.
func (f *forwardedConnection) prove() { f.once.Do(func() { f.w.WriteHeader(http.StatusProcessing) }) }

// unavailable answers a request that no leader has answered.
func (s *Server) unavailable(w http.ResponseWriter, r *http.Request, cause error) {
	var reason error = errLeaderAway
	switch {
	case s.replica.StoreIsToBlame(cause):
		reason = steward.ErrStore
	case errors.Is(cause, replica.ErrNoLeader):
		reason = errNoLeader
	}
	if strings.HasPrefix(r.URL.Path, "/boot/") {
		s.handlers.refuse(w, reason)
	} else {
		s.handlers.problem(w, reason)
	}
}
