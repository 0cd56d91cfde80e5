package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func isOutOfDate(err error) bool {
	invalid, found := errors.AsType[x509.CertificateInvalidError](err)
	return found && invalid.Reason == x509.Expired
}

func endsSoon(c *x509.Certificate, managed bool) bool {
	return roster.Validity{From: c.NotBefore, Until: c.NotAfter}.EndsSoon(managed, time.Now())
}

func end(c *x509.Certificate) string { return c.NotAfter.UTC().Format(time.RFC3339) }

func handshake(ctx context.Context, endpoint netip.AddrPort, config *tls.Config) (*x509.Certificate, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: patience}, Config: config}
	connection, err := dialer.DialContext(ctx, "tcp", endpoint.String())
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

func checkHandshake(ctx context.Context, s *spec.Spec, address netip.Addr, probe roster.Probe) []api.Finding {
	endpoint := netip.AddrPortFrom(address, s.Ports.Client)
	const foreign = "replace the instance, or take the daemon's own TLS settings out of its image and the templates"
	if !s.UsesTLS() {
		if probe.Answers {
			return nil
		}
		// Nothing is trusted, so whatever speaks TLS fails in this one way.
		if _, err := handshake(ctx, endpoint, &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}); is[*tls.CertificateVerificationError](err) {
			return []api.Finding{fault(tlsCheck, foreign, "%s speaks TLS, and the spec has `tls: none`", endpoint)}
		}
		return nil
	}
	renew, reissue := "issue it another certificate", "issue it a certificate for its address from the CA in the spec's `certificates.ca`"
	if s.TLS == spec.TLSManaged {
		renew, reissue = "it renews at check-in, so let it reach the public URL, and read `journalctl -u muster-checkin` there", foreign
	}
	config := driver.ClientTLS(s, "root")
	config.ServerName = cmp.Or(s.ServerName(), config.ServerName)
	leaf, err := handshake(ctx, endpoint, config)
	var f api.Finding
	switch {
	case err == nil && endsSoon(leaf, s.TLS == spec.TLSManaged):
		f = warning(tlsCheck, renew, "its certificate ends at %s", end(leaf))
	case err == nil:
		return nil
	case isOutOfDate(err):
		f = fault(tlsCheck, "check the clock of this server; if that is right, "+renew, "its certificate is out of date: %s", driver.OneLine(err))
	case is[x509.HostnameError](err):
		f = fault(tlsCheck, reissue, "its certificate is for another address: %s", driver.OneLine(err))
	case is[*tls.CertificateVerificationError](err):
		f = fault(tlsCheck, reissue, "its certificate is not from the cluster's CA: %s", driver.OneLine(err))
	default:
		f = fault(tlsCheck, "make the daemon serve TLS on this port; while it waits for its peers, etcd completes no handshake",
			"%s does not speak TLS, and the spec has `tls: %s`: %s", endpoint, s.TLS, driver.OneLine(err))
	}
	return []api.Finding{f}
}
