package pki

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
)

var basicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}

// StrictlyMissing names the extensions that RFC 5280 requires and that c lacks. Go and curl do without them, but OpenSSL's
// strict mode, which is Python's default from 3.13 on, does not. signs says whether c serves as a CA.
func StrictlyMissing(c *x509.Certificate, signs bool) (missing []string) {
	if len(c.AuthorityKeyId) == 0 && !bytes.Equal(c.RawIssuer, c.RawSubject) {
		missing = append(missing, "authorityKeyIdentifier")
	}
	if !signs {
		return missing
	}
	if !slices.ContainsFunc(c.Extensions, func(e pkix.Extension) bool { return e.Critical && e.Id.Equal(basicConstraints) }) {
		missing = append(missing, "critical basicConstraints")
	}
	if c.KeyUsage == 0 {
		missing = append(missing, "keyUsage")
	}
	if len(c.SubjectKeyId) == 0 {
		missing = append(missing, "subjectKeyIdentifier")
	}
	return missing
}
