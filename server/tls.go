package server

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/saved"
)

type certificateSource func(*tls.ClientHelloInfo) (*tls.Certificate, error)

// certificates returns what the service presents, which is nil without TLS, and the CA for instances to pin, if any.
func (s *Server) certificates(key seal.Key) (source certificateSource, ca string, err error) {
	switch config := &s.config; {
	case config.TLSAuto:
		if config.Key == "" && config.KeyFile == "" {
			config.Log.Warn().Str("key", config.keySource()).Msg("the CA in user_data comes from the store's key, which is lost with the data folder; move it elsewhere, and give it with --key-file")
		}
		authority := key.ServiceCA()
		source, ca, err = authority.Renewing(s.subject()), authority.PEM, durable.WriteFile(config.inDataDir(CAFile), []byte(authority.PEM))
	case config.TLSCert != "":
		source = s.certificateFiles()
	}
	var pinned []*x509.Certificate
	if s.config.TLSCA != "" {
		text, err := saved.File(s.config.TLSCA)
		if err == nil {
			pinned, ca, err = pki.Certificates(text)
		}
		if err != nil {
			return nil, "", fmt.Errorf("--tls-ca: %w", err)
		}
	}
	var presented *tls.Certificate
	if source != nil && err == nil {
		s.handlers.certificate = source
		presented, err = source(nil)
	}
	s.warnOfStrictClients(presented, pinned)
	return source, ca, err
}

// warnOfStrictClients does not refuse to start, since the same certificates work for older images.
// Behind a proxy, presented is nil.
func (s *Server) warnOfStrictClients(presented *tls.Certificate, pinned []*x509.Certificate) {
	warn := func(c *x509.Certificate, signs bool) {
		if missing := pki.StrictlyMissing(c, signs); missing != nil {
			s.config.Log.Warn().Msgf("the certificate %q lacks %s, so images with Python 3.13 or later, such as Debian 13, will not trust the service; issue it again",
				c.Subject, strings.Join(missing, " and "))
		}
	}
	if presented != nil {
		// A certificate that is itself pinned makes no chain, and only a chain is checked strictly.
		if slices.ContainsFunc(pinned, presented.Leaf.Equal) {
			return
		}
		for i, der := range presented.Certificate {
			if c, err := x509.ParseCertificate(der); err == nil && !slices.ContainsFunc(pinned, c.Equal) {
				warn(c, i > 0)
			}
		}
	}
	for _, c := range pinned {
		warn(c, true)
	}
}

// subject is every name by which the service can know that it is reached.
func (s *Server) subject() pki.Subject {
	hosts := []string{"localhost", "127.0.0.1", "::1"}
	if public, err := url.Parse(s.config.URL); err == nil {
		hosts = append(hosts, public.Hostname())
	}
	boot, api := s.Addresses()
	for _, listening := range []net.Addr{boot, api} {
		ip := listening.(*net.TCPAddr).IP
		if !ip.IsUnspecified() {
			hosts = append(hosts, ip.String())
			continue
		}
		name, _ := os.Hostname()
		hosts = append(hosts, name)
		own, _ := net.InterfaceAddrs() // without them, --url still works
		for _, network := range own {
			if network, is := network.(*net.IPNet); is {
				hosts = append(hosts, network.IP.String())
			}
		}
	}
	subject := pki.Subject{CommonName: "muster service"}
	for _, host := range hosts {
		if address, err := netip.ParseAddr(host); err == nil {
			subject.Addresses = append(subject.Addresses, address)
		} else if host != "" {
			subject.Names = append(subject.Names, host)
		}
	}
	return subject
}

// certificateFiles looks at the files on each handshake, which costs little beside the handshake itself.
// A pair that does not load, as when one file is replaced before the other, leaves the last good one in use.
func (s *Server) certificateFiles() certificateSource {
	var (
		mu      sync.Mutex
		seen    pki.Pair
		current *tls.Certificate
	)
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		certificate, err := saved.File(s.config.TLSCert)
		key, keyErr := saved.File(s.config.TLSKey)
		pair := pki.Pair{Certificate: certificate, Key: key}
		if pair == seen && current != nil {
			return current, nil
		}
		loaded, pairErr := pair.TLS()
		switch seen, err = pair, cmp.Or(err, keyErr, pairErr); {
		case err == nil:
			current = &loaded
			s.config.Log.Info().Time("expires", loaded.Leaf.NotAfter).Msg("the service's certificate was loaded")
		case current == nil:
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		default:
			s.config.Log.Warn().Err(err).Msg("the service's certificate has changed and does not load; the one before stays in use")
		}
		return current, nil
	}
}
