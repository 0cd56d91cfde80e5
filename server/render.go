package server

import (
	"net/http"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/preview"
	"github.com/muster-boot/muster/render"
)

var errFormat = badValue("format", "must be cloud-config or ignition")

// declare applies a spec whose templates render, and keeps the stored value of each secret that it gives masked.
// The caller has the cluster's turn: another apply in between would have its new secret undone by the one that is kept here.
func (h *handlers) declare(checker preview.Checker, given *spec.Spec, options steward.ApplyOptions) (_ steward.Applied, warnings []string, err error) {
	var inForce *spec.Spec
	if cluster := h.steward.Cluster(given.Name); cluster != nil {
		inForce = cluster.Spec()
	}
	if given, err = given.Unmasked(inForce); err == nil {
		warnings, err = checker.Check(given)
	}
	if err != nil {
		return steward.Applied{}, nil, err
	}
	applied, err := h.steward.Apply(given, options)
	return applied, warnings, err
}

func (h *handlers) diff(r *http.Request, checker preview.Checker, applied steward.Applied) (*api.Diff, error) {
	origin, err := h.origins.of(r)
	if err != nil || !applied.Changed {
		return &api.Diff{}, err
	}
	before, after := applied.Before, applied.Status.Spec
	return &api.Diff{Spec: checker.SpecDiff(before, after), Rendered: checker.RenderedDiff(origin, before, after)}, nil
}

func (h *handlers) RenderSpec(w http.ResponseWriter, r *http.Request, params api.RenderSpecParams) {
	if err := h.renderSpec(w, r, params); err != nil {
		h.problem(w, err)
	}
}

func (h *handlers) renderSpec(w http.ResponseWriter, r *http.Request, params api.RenderSpecParams) error {
	origin, err := h.origins.of(r)
	switch {
	case err != nil:
		return err
	case params.State != "" && !params.State.Valid():
		return badValue("state", "must be new or existing")
	case params.Format != "" && !params.Format.Valid():
		return errFormat
	}
	var rendered preview.Rendered
	err = h.turns.previewBody(w, r, func(body []byte) error {
		b := budget.Preview.Start()
		given, err := spec.ParseWithin(b, body)
		if err == nil {
			rendered, err = h.checker.Within(b).Render(origin, given, preview.Request{Index: params.Index, State: roster.State(params.State), Format: template.Format(params.Format)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return h.turns.answer(len(rendered.Config), func() {
		writeJSON(w, http.StatusOK, "application/json", api.Rendered{
			Format: api.ConfigFormat(rendered.Format), Config: rendered.Config, Warnings: rendered.Warnings,
		})
	})
}

func (h *handlers) GetMemberConfig(w http.ResponseWriter, r *http.Request, name, member string, params api.GetMemberConfigParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		origin, err := h.origins.of(r)
		if err != nil {
			return err
		}
		if params.Format != "" && !params.Format.Valid() {
			return errFormat
		}
		answer, err := cluster.MemberFacts(r.Context(), member)
		if err != nil {
			return err
		}
		// Whoever has the formation's token passes for one of its instances. It is masked before rendering, so no function carries it through.
		if caller(r).Role != access.Admin {
			answer.Facts.Token = spec.Mask
		}
		var config []byte
		err = h.turns.preview(r.Context(), func() (err error) {
			if config, _, err = render.Preview(origin, answer.Spec, nil, answer.Facts, preview.FormatFor(answer.Spec, template.Format(params.Format))); err != nil {
				return &fault{http.StatusConflict, "render_failed", "", err.Error()}
			}
			return nil
		})
		if err != nil {
			return err
		}
		return h.turns.answer(len(config), func() { writeText(w, http.StatusOK, config) })
	})
}
