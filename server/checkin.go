package server

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/muster-boot/muster/internal/roster"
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
	var todo roster.Instructions
	if b.r.Method != http.MethodHead {
		b.checkIdentity()
		line, todo, err = b.cluster.CheckIn(b.r.Context(), b.Request)
	}
	if line == "ok" && b.holdsCertificate && !todo.NoRenewal && (todo.Certificates || renewalIsDue(b.cluster.Spec(), b.Expires)) {
		certificate, err = b.renew()
	}
	if err == nil {
		writeText(b.w, http.StatusOK, []byte(line+"\n"+directives(todo)+certificate))
	}
	return err
}

// directives are the lines that checkin.sh reads with `field`.
func directives(todo roster.Instructions) (text string) {
	if todo.Order != nil {
		text += fmt.Sprintf("order=%s %s\n", todo.Order.ID, todo.Order.Kind)
	}
	if todo.Soon {
		text += "soon=1\n"
	}
	if todo.Held {
		text += "held=1\n"
	}
	if todo.Files {
		text += "files=1\n"
	}
	return text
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
	if b.Config == "" {
		return certificate, nil // its scripts would take the CA for a part of the certificate
	}
	return "ca=" + base64.StdEncoding.EncodeToString([]byte(answer.Spec.Certificates.CA)) + "\n" + certificate, nil
}
