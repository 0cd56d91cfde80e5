package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/steward"
)

// need is what a route asks of a token.
type need int

const (
	needAdmin   need = iota // what any route needs that is not listed below
	needService             // an admin token that is limited to no cluster
	needAny
	needNone
)

var needs = map[string]need{
	"GET /healthz":      needNone,
	"GET /readyz":       needNone,
	"GET /openapi.yaml": needNone,

	"GET /metrics":                      needAny,
	"GET /v1/whoami":                    needAny,
	"GET /v1/clusters/{name}/revisions": needAny,

	"GET /v1/clusters":                                      needAny,
	"GET /v1/clusters/{name}":                               needAny,
	"GET /v1/clusters/{name}/ready":                         needAny,
	"GET /v1/clusters/{name}/events":                        needAny,
	"GET /v1/clusters/{name}/members/{member}/cloud-config": needAny,
	"GET /v1/clusters/{name}/snapshots":                     needAny,
	"GET /v1/clusters/{name}/annotations":                   needAny,
	"GET /v1/clusters/{name}/endpoints":                     needAny,
	"GET /v1/targets":                                       needAny,
	"POST /v1/render":                                       needAny,
}

// needOf takes a route about no one cluster to be about the service.
func needOf(method, pattern string) need {
	if n, listed := needs[method+" "+pattern]; listed {
		return n
	}
	if strings.Contains(pattern, "{name}") {
		return needAdmin
	}
	return needService
}

var errUnauthorized = &fault{http.StatusUnauthorized, "unauthorized", "", "the API token is missing or wrong; send it as `Authorization: Bearer TOKEN`"}

func forbidden(format string, args ...any) *fault {
	return &fault{http.StatusForbidden, "forbidden", "", fmt.Sprintf(format, args...)}
}

type callerKey struct{}

// caller returns the token that the request was let in with.
func caller(r *http.Request) access.Token {
	token, _ := r.Context().Value(callerKey{}).(access.Token)
	return token
}

func (h *handlers) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := chi.RouteContext(r.Context())
		wanted := needOf(r.Method, route.RoutePattern())
		if wanted == needNone {
			next.ServeHTTP(w, r)
			return
		}
		token, err := h.authenticate(r)
		if err == nil {
			h.prove(r)
			err = permit(token, wanted, route)
		}
		if err != nil {
			w.Header().Set("WWW-Authenticate", `Bearer realm="muster"`)
			h.problem(w, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(steward.WithActor(context.WithValue(r.Context(), callerKey{}, token), token.Name)))
	})
}

func (h *handlers) authenticate(r *http.Request) (access.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token, found, err := h.tokens.Find(r.Context(), strings.TrimSpace(secret))
	if err == nil && (!found || !strings.EqualFold(scheme, "Bearer")) {
		err = errUnauthorized
	}
	return token, err
}

func permit(token access.Token, wanted need, route *chi.Context) error {
	switch {
	case strings.Contains(route.RoutePattern(), "{name}") && !token.Reaches(route.URLParam("name")):
		return outOfReach(token)
	case wanted != needAny && token.Role != access.Admin:
		return forbidden("the token %s is read-only", token.Name)
	case wanted == needService && !token.RunsService():
		return outOfReach(token)
	}
	return nil
}

// outOfReach is the same whether or not the cluster exists.
func outOfReach(token access.Token) error {
	return forbidden("the token %s is limited to these clusters: %s", token.Name, strings.Join(token.Clusters, ", "))
}
