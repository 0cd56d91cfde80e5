package server

import (
	"errors"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/muster-boot/muster/internal/auth/identity"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/render"
)

const bootPrefix = "/boot/{name}/{token}"

// errNoBootURL is the same for an unknown cluster and a wrong token, so that neither can be guessed alone.
var errNoBootURL = &fault{http.StatusNotFound, "not_found", "", "no such cluster, or the boot token is wrong"}

// boot is one request to a boot route, with its token and parameters checked.
type boot struct {
	bootForm
	w       http.ResponseWriter
	r       *http.Request
	cluster *steward.Cluster
	origin  render.Origin
}

func (h *handlers) bootRoutes(router chi.Router) {
	for path, serve := range map[string]func(*boot) error{
		"/loader":       (*boot).loader,
		"/cloud-config": (*boot).cloudConfig,
		ignitionRoute:   (*boot).ignition,
		"/start":        (*boot).start,
		"/facts":        (*boot).facts,
		"/ready":        (*boot).ready,
		checkinRoute:    (*boot).checkIn,
		"/snapshot":     (*boot).snapshot,
		"/files":        (*boot).files,
		"/order":        (*boot).order,
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodHead} {
			router.MethodFunc(method, bootPrefix+path, h.bootHandler(path, serve))
		}
	}
	router.Post(bootPrefix+publishRoute, h.bootHandler(publishRoute, (*boot).publish))
	router.Put(bootPrefix+salvageRoute, h.bootHandler(salvageRoute, (*boot).salvage))
	router.Post(bootPrefix+"/v1/pre-reboot", h.fleetLock(preReboot))
	router.Post(bootPrefix+"/v1/steady-state", h.fleetLock(steadyState))
}

func (h *handlers) bootHandler(path string, serve func(*boot) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b, err := h.openBoot(w, r)
		if err == nil {
			err = serve(b)
		}
		if errors.Is(err, errNoBootURL) && path == checkinRoute {
			h.noteUnknownToken(w, r)
		}
		if err != nil {
			h.refuse(w, bootError(path, err))
		}
	}
}

// bootCluster returns the cluster of the request's URL, and the ID of the boot token in it.
func (h *handlers) bootCluster(r *http.Request) (*steward.Cluster, string, error) {
	if cluster := h.steward.Cluster(chi.URLParam(r, "name")); cluster != nil {
		if id := cluster.Spec().AcceptsBootToken(chi.URLParam(r, "token")); id != "" {
			h.prove(r)
			return cluster, id, nil
		}
	}
	h.echoes.hear(r)
	return nil, "", errNoBootURL
}

func (h *handlers) openBoot(w http.ResponseWriter, r *http.Request) (b *boot, err error) {
	b = &boot{w: w, r: r}
	var tokenID string
	if b.cluster, tokenID, err = h.bootCluster(r); err != nil {
		return nil, err
	}
	if b.bootForm, err = readBootForm(w, r); err != nil {
		return nil, err
	}
	b.origin, err = h.origins.of(r)
	b.BootToken, b.origin.BootToken = tokenID, chi.URLParam(r, "token")
	return b, err
}

func (b *boot) loader() error {
	writeText(b.w, http.StatusOK, render.Loader(b.origin, b.cluster.Spec()))
	return nil
}

func (b *boot) checkIdentity() {
	if aws := b.cluster.Spec().AWS; aws != nil {
		if err := identity.CheckAWS(*aws, b.identity, b.ID, b.Address); err != nil {
			b.Unproven = err.Error()
		}
	}
}

// ask seats the instance, but for HEAD, which only tells whether it has a seat.
func (b *boot) ask() (*steward.Answer, error) {
	if b.r.Method != http.MethodHead {
		b.checkIdentity()
		return b.cluster.Ask(b.r.Context(), &b.Request, b.wait)
	}
	return b.peek()
}

func (b *boot) peek() (*steward.Answer, error) {
	answer, err := b.cluster.Facts(b.r.Context(), b.Request)
	if no, refused := errors.AsType[*roster.Refusal](err); refused && no.Code == roster.NoSeat {
		no.Code = roster.NotYet
	}
	return &answer, err
}

func (b *boot) start() error {
	b.Start = true
	answer, err := b.ask()
	if err == nil {
		writeText(b.w, http.StatusOK, render.Start(answer.Spec, answer.Facts))
	}
	return err
}

func (b *boot) facts() error {
	answer, err := b.cluster.Facts(b.r.Context(), b.Request)
	return respond(b.w, http.StatusOK, answer.Facts, err)
}

func (b *boot) ready() error {
	err := b.cluster.InstanceReady(b.r.Context(), b.Request, b.wait)
	if err == nil {
		writeText(b.w, http.StatusOK, []byte("ready\n"))
	}
	return err
}
