package driver

import (
	"crypto/tls"
	"regexp"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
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
