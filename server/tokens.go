package server

import (
	"errors"
	"net/http"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/spec"
)

const maxTokenClusters = 100

func tokenView(t access.Token) api.Token {
	return api.Token{Name: t.Name, Role: api.TokenRole(t.Role), Clusters: append([]string{}, t.Clusters...), Created: stamp(t.Created)}
}

func tokenFault(err error) error {
	switch {
	case errors.Is(err, access.ErrNotFound):
		return &fault{http.StatusNotFound, "token_not_found", "", err.Error()}
	case errors.Is(err, access.ErrExists), errors.Is(err, access.ErrTooMany), errors.Is(err, access.ErrRoot):
		return &fault{http.StatusConflict, "token_conflict", "", err.Error()}
	}
	return err
}

func (h *handlers) GetCaller(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, "application/json", tokenView(caller(r)))
}

func (h *handlers) ListTokens(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, "application/json", api.TokenList{Tokens: views(h.tokens.Tokens(), tokenView)})
}

func (h *handlers) CreateToken(w http.ResponseWriter, r *http.Request) {
	if err := h.createToken(w, r); err != nil {
		h.problem(w, tokenFault(err))
	}
}

func (h *handlers) createToken(w http.ResponseWriter, r *http.Request) error {
	wanted, err := readJSON[api.TokenRequest](w, r)
	switch {
	case err != nil:
		return err
	case spec.CheckName(wanted.Name) != nil:
		return badValue("name", spec.CheckName(wanted.Name).Error())
	case !wanted.Role.Valid():
		return badValue("role", "must be read-only or admin")
	case len(wanted.Clusters) > maxTokenClusters, wanted.Clusters != nil && len(wanted.Clusters) == 0:
		return badValue("clusters", "must name 1 to 100 clusters; leave it out for a token that reaches all")
	}
	for _, name := range wanted.Clusters {
		if err := spec.CheckName(name); err != nil {
			return badValue("clusters", err.Error())
		}
	}
	token, secret, err := h.tokens.Create(r.Context(), caller(r).Name, access.Token{Name: wanted.Name, Role: access.Role(wanted.Role), Clusters: wanted.Clusters})
	if err == nil {
		view := tokenView(token)
		view.Token = secret
		writeJSON(w, http.StatusCreated, "application/json", view)
	}
	return err
}

func (h *handlers) RevokeToken(w http.ResponseWriter, r *http.Request, name string) {
	if err := noContent(w, h.tokens.Revoke(r.Context(), caller(r).Name, name)); err != nil {
		h.problem(w, tokenFault(err))
	}
}

func (h *handlers) ListServiceEvents(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, "application/json", eventsView(h.tokens.Events(), 0))
}
