package render

import (
	"fmt"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const certificateMask = "(a certificate and its key)\n"

// Certificate issues a member's certificate and key under managed TLS, as the one file that its daemon reads.
// The first line tells the check-in, which has no tool to read a certificate, what this one is for, when it ends, and what it was made from.
func Certificate(s *spec.Spec, f roster.Facts, now time.Time) (string, error) {
	authority, err := s.Authority()
	if err != nil {
		return "", fmt.Errorf("the cluster's CA: %w", err)
	}
	pair, expires, err := authority.Issue(s.MemberSubject(f.Name, f.Address), now, time.Duration(s.Certificates.Lifetime))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("# %s %d %s\n%s%s", f.Address, expires.Unix(), s.CertificateStamp(f.Name), pair.Certificate, pair.Key), nil
}

// certificateFiles holds masks unless the config is for an instance.
func certificateFiles(o Origin, s *spec.Spec, f roster.Facts) ([]file, error) {
	if s.TLS != spec.TLSManaged {
		return nil, nil
	}
	paths, authority, member := s.TLSPaths(), "(the cluster's CA)\n", certificateMask
	if !o.preview {
		var err error
		if member, err = Certificate(s, f, time.Now()); err != nil {
			return nil, err
		}
		authority = s.Certificates.CA
	}
	return []file{{paths.CA, 0o644, authority}, {paths.Cert, 0o600, member}}, nil
}
