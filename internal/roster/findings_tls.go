package roster

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

const day = 24 * time.Hour

// Validity is the time for which a certificate holds.
type Validity struct{ From, Until time.Time }

// EndsSoon is true for the last third of a certificate's life, up to 30 days. Somebody gets two weeks to renew it by hand,
// unless muster does that, or it is so short-lived that something must.
func (v Validity) EndsSoon(managed bool, now time.Time) bool {
	life := v.Until.Sub(v.From)
	notice := min(life/3, 30*day)
	if !managed && life >= 7*day {
		notice = max(notice, 14*day)
	}
	return !v.Until.IsZero() && v.Until.Sub(now) < notice
}

func (v Validity) phrase(now time.Time) string {
	if now.After(v.Until) {
		return "expired at " + v.Until.UTC().Format(time.RFC3339)
	}
	return "expires at " + v.Until.UTC().Format(time.RFC3339)
}

// certificateFindings warn before a certificate ends. Afterwards the handshake fails, which daemonFindings shows as the fault.
func (r *Roster) certificateFindings(now time.Time) (all []Finding) {
	if !r.spec.UsesTLS() {
		return nil
	}
	for _, s := range r.seats {
		if s.Member == nil || s.watch.refuses {
			continue
		}
		validity, managed := s.watch.certificate, r.spec.TLS == spec.TLSManaged
		if until := s.Member.Expires; managed && !until.IsZero() {
			validity = Validity{until.Add(-time.Duration(r.spec.Certificates.Lifetime)), until}
		}
		if validity.EndsSoon(managed, now) {
			all = append(all, Finding{Check: "tls", Member: s.Name, Detail: "its certificate " + validity.phrase(now), Mend: r.renewal()})
		}
	}
	held := r.spec.Certificates
	for _, one := range [][2]string{{"ca", held.CA}, {"client_cert", held.ClientCert}} {
		certificates, _, _ := pki.Certificates(one[1]) // none where the spec has none
		for _, c := range certificates {
			if validity := (Validity{c.NotBefore, c.NotAfter}); validity.EndsSoon(false, now) {
				all = append(all, Finding{
					Check: "tls", Fault: now.After(c.NotAfter), Detail: fmt.Sprintf("the spec's certificates.%s %s", one[0], validity.phrase(now)),
					Mend: r.replacement(one[0]),
				})
			}
		}
	}
	return all
}

func (r *Roster) replacement(field string) string {
	if r.spec.TLS == spec.TLSManaged {
		return fmt.Sprintf("run `muster rotate-ca %s`", r.spec.Name)
	}
	return fmt.Sprintf("put a renewed one in the spec's `certificates.%s`, and apply it", field)
}

func (r *Roster) renewal() string {
	if r.spec.TLS == spec.TLSManaged {
		return "it renews at check-in, so let it reach muster's URL, and read `journalctl -u muster-checkin` there"
	}
	return "issue it another certificate, and have its daemon load that"
}

// complaintFinding words a Probe's Complaint. Go's TLS errors begin with "x509:" for the member's certificate, and with "remote error:" for muster's.
func (r *Roster) complaintFinding(complaint string) (check, detail, mend string) {
	switch {
	case strings.HasPrefix(complaint, "x509: certificate has expired"):
		return "tls", "its certificate has expired, or a clock is wrong: " + complaint, r.renewal()
	case strings.HasPrefix(complaint, "x509:"):
		return "tls", "muster does not trust its certificate: " + complaint, "give it a certificate for its address from the CA in the spec"
	case strings.HasPrefix(complaint, "remote error:"):
		return "tls", "it refuses muster's certificate: " + complaint, "put a CA and a client certificate that it trusts in the spec's `certificates`, and apply it"
	default:
		return "credentials", complaint, "mend the spec's `auth`, and apply it"
	}
}

// noteCertificate keeps the last one that was seen, for when the member is down.
func (w *watch) noteCertificate(probe Probe) {
	w.certificate = cmp.Or(probe.Certificate, w.certificate)
}
