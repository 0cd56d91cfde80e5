package server

import (
	"errors"
	"net/http"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/render"
)

const ignitionRoute = "/ignition"

// errNoBootURLYet is errNoBootURL for Ignition, which gives up for good on a 404. The cluster may yet be declared.
var errNoBootURLYet = &fault{http.StatusServiceUnavailable, errNoBootURL.code, "", errNoBootURL.cause}

// bootError is what a boot route tells of err.
func bootError(route string, err error) error {
	switch {
	case !errors.Is(err, steward.ErrNotFound) && !errors.Is(err, errNoBootURL):
		return err
	case route == ignitionRoute:
		return errNoBootURLYet
	default:
		return errNoBootURL
	}
}

func (b *boot) cloudConfig() error {
	return b.config(template.CloudConfig, render.CloudConfig, "text/plain; charset=utf-8")
}

// ignition says "not yet" where the other routes refuse. After a 4xx the machine never boots, though a change of the spec may let it in.
func (b *boot) ignition() error {
	err := b.config(template.Ignition, render.Ignition, "application/vnd.coreos.ignition+json")
	no, refused := errors.AsType[*roster.Refusal](err)
	switch {
	case !refused || (no.Code != roster.Forbidden && no.Code != roster.BadValue):
		return err
	case b.r.Method == http.MethodHead:
		return &roster.Refusal{Code: roster.NotYet, Reason: no.Reason} // HEAD leaves no event
	default:
		return b.cluster.KeepWaiting(b.r.Context(), b.Source, no.Reason)
	}
}

type builder func(render.Origin, *spec.Spec, roster.Facts) ([]byte, error)

func (b *boot) config(format template.Format, build builder, contentType string) error {
	if err := b.checkFormat(format); err != nil {
		return err
	}
	answer, err := b.ask()
	if err != nil {
		return err
	}
	config, err := configs.of(b.origin, answer, format, build)
	if err != nil {
		return b.renderFailed(*answer, err)
	}
	write(b.w, http.StatusOK, contentType, config)
	return nil
}

// checkFormat is asked before a seat is given. The roster vets the templates, but does not know which format is asked for.
func (b *boot) checkFormat(format template.Format) error {
	if set, err := template.Of(b.cluster.Spec()); err == nil {
		if err := set.Serves(format); err != nil {
			return b.renderFailed(steward.Answer{Facts: roster.Facts{Name: b.Source.String()}}, err)
		}
	}
	return nil
}

func (b *boot) renderFailed(answer steward.Answer, cause error) error {
	if b.r.Method == http.MethodHead {
		return &roster.Refusal{Code: roster.NotYet, Reason: cause.Error()} // HEAD leaves no event
	}
	return b.cluster.RenderFailed(b.r.Context(), answer, cause)
}
