package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/render"
)

const checkinRoute = "/checkin"

// noteUnknownToken keeps the source of a refused check-in that says it is a member's. Nothing else in it is believed.
func (h *handlers) noteUnknownToken(w http.ResponseWriter, r *http.Request) {
	name := chi.URLParam(r, "name")
	form, err := readBootForm(w, r)
	if err == nil && form.Formation != "" && r.Method != http.MethodHead && spec.IsHostname(name) {
		h.steward.NoteUnknownToken(strings.Clone(name), form.Source)
	}
}

func (b *boot) checkIn() (err error) {
	var line, certificate string
	if b.r.Method != http.MethodHead {
		b.checkIdentity()
		line, err = b.cluster.CheckIn(b.r.Context(), b.Request)
	}
	if line == "ok" && b.holdsCertificate && renewalIsDue(b.cluster.Spec(), b.Expires) {
		certificate, err = b.renew()
	}
	if err == nil {
		writeText(b.w, http.StatusOK, []byte(line+"\n"+certificate))
	}
	return err
}

// renewalIsDue leaves two thirds of a certificate's life for the service to be away. A shorter lifetime takes effect at once.
func renewalIsDue(s *spec.Spec, expires time.Time) bool {
	lifetime, left := time.Duration(s.Certificates.Lifetime), time.Until(expires)
	return s.TLS == spec.TLSManaged && (left < lifetime/3*2 || left > lifetime)
}

func (b *boot) renew() (string, error) {
	answer, err := b.cluster.Facts(b.r.Context(), b.Request)
	if err != nil || answer.Facts.Address != b.Address {
		return "", err // one that has moved gets a certificate when it has a seat at its new address
	}
	certificate, err := render.Certificate(answer.Spec, answer.Facts, time.Now())
	if err != nil {
		return "", b.renderFailed(answer, err)
	}
	return certificate, nil
}
