package driver

import (
	"cmp"
	"crypto/tls"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// ClientTLS returns how muster calls the members, or nil without TLS.
// Under managed TLS it signs itself a certificate with this common name for each connection, so none is kept or renewed.
func ClientTLS(s *spec.Spec, commonName string) *tls.Config {
	if !s.UsesTLS() {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		ServerName: s.DNSName,
		RootCAs:    pki.Pool(s.Certificates.CA),
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair := pki.Pair{Certificate: s.Certificates.ClientCert, Key: s.Certificates.ClientKey}
			if s.TLS == spec.TLSManaged {
				authority, err := s.Authority()
				if err == nil {
					pair, _, err = authority.Issue(pki.Subject{CommonName: commonName}, time.Now(), 24*time.Hour)
				}
				if err != nil {
					return nil, err
				}
			}
			certificate, err := pair.TLS()
			return &certificate, err
		},
	}
}

// gRPC keeps only the text of a failed handshake.
var certificateError = regexp.MustCompile(`(x509|remote error: tls): [ !#-\[\]-~]{1,150}`)

// CertificateComplaint returns what err says about certificates, if anything.
func CertificateComplaint(err error) string { return certificateError.FindString(err.Error()) }

// ValidityOf returns that of the certificate which the other end presented.
func ValidityOf(state tls.ConnectionState) roster.Validity {
	if len(state.PeerCertificates) == 0 {
		return roster.Validity{}
	}
	return roster.Validity{From: state.PeerCertificates[0].NotBefore, Until: state.PeerCertificates[0].NotAfter}
}

// Redial says when a driver must drop its connections. One that is open goes on working after its certificate has expired
// or been replaced, and so would hide what a client meets.
type Redial struct{ at time.Time }

// Due is asked before a round.
func (r *Redial) Due() bool {
	due := !r.at.IsZero() && time.Now().After(r.at)
	if due {
		r.at = time.Time{}
	}
	return due
}

// Note takes a round's probes.
func (r *Redial) Note(probes map[netip.Addr]roster.Probe) {
	for _, probe := range probes {
		if until := probe.Certificate.Until; !until.IsZero() {
			r.at = slices.MinFunc([]time.Time{cmp.Or(r.at, time.Now().Add(time.Minute)), until}, time.Time.Compare)
		}
	}
}
