package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// Public is the service as user_data names it.
type Public struct {
	// URL is empty where the server was given none, and cannot tell. CA is the one that user_data pins, if any.
	URL, CA       string
	TrustsProxies bool
	// Expect returns a made-up boot token, and a function that tells whether it has come to the boot routes.
	Expect func() (token string, outcome func() Arrival)
}

// Arrival is a request as the boot routes saw it. It is zero if none came.
type Arrival struct {
	Source  netip.Addr
	Proxied bool
}

const setURL = "start the server with `--url` set to how instances reach it; that changes user_data"

func checkURL(ctx context.Context, status roster.Status, public Public) []api.Finding {
	address, err := url.Parse(public.URL)
	if public.URL == "" || err != nil {
		return []api.Finding{warning(urlCheck, setURL, "the server has no public URL, so user_data names whichever host it was asked at")}
	}
	findings := callURL(ctx, status.Spec.Name, public)
	host, _ := netip.ParseAddr(address.Hostname())
	if host.IsLoopback() || address.Hostname() == "localhost" {
		elsewhere := slices.ContainsFunc(status.Members, func(m roster.MemberStatus) bool { return !m.Address.IsLoopback() }) ||
			slices.ContainsFunc(status.Spec.Networks, func(network netip.Prefix) bool { return !network.Addr().IsLoopback() })
		if elsewhere || len(status.Members) == 0 {
			f := warning(urlCheck, setURL, "%s is a loopback address, which no other machine can reach", public.URL)
			if elsewhere {
				f.Verdict = api.VerdictFault
			}
			findings = append(findings, f)
		}
	} else if address.Scheme == "http" {
		findings = append(findings, warning(urlCheck, "start the server with `--tls-auto`; that changes user_data", "%s carries boot tokens and keys in the clear", public.URL))
	}
	return findings
}

// callURL asks as an instance does: with the pinned CA alone, and through no proxy of this server's.
func callURL(ctx context.Context, cluster string, public Public) []api.Finding {
	transport := &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10}
	if public.CA != "" {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: pki.Pool(public.CA)}
	}
	client := http.Client{Transport: transport, Timeout: 2 * patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, outcome := public.Expect()
	var response *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, public.URL+"/boot/"+cluster+"/"+token+"/loader", nil)
	if err == nil {
		response, err = client.Do(request)
	}
	arrival := outcome()
	if err != nil {
		return []api.Finding{unreachable(public.URL, err)}
	}
	defer response.Body.Close()
	if !arrival.Source.IsValid() {
		return []api.Finding{fault(urlCheck, "point the URL, or the proxy behind it, at the address of `--listen`, and pass /boot/ on unchanged",
			"%s answers with status %d, but does not lead to this service's boot routes", public.URL, response.StatusCode)}
	}
	findings := []api.Finding{ok(urlCheck, "%s leads to this service's boot routes", public.URL)}
	if arrival.Proxied && !public.TrustsProxies {
		findings = append(findings, warning(urlCheck, "start the server with `--trusted-proxies "+arrival.Source.String()+"`",
			"a proxy is in front and is not trusted, so every instance seems to ask from %s", arrival.Source))
	}
	if response.TLS != nil && endsSoon(response.TLS.PeerCertificates[0], false) {
		findings = append(findings, warning(urlCheck, "renew it; the server reads `--tls-cert` again when it changes", "the certificate of %s ends at %s", public.URL, end(response.TLS.PeerCertificates[0])))
	}
	return findings
}

func unreachable(address string, err error) api.Finding {
	if failed, found := errors.AsType[*url.Error](err); found {
		err = failed.Err
	}
	mend := "open the port of `--listen` in the firewall, or correct `--url`; some networks let instances reach an address that the server itself cannot"
	switch {
	case is[*net.DNSError](err):
		mend = "give the name a DNS record, or correct `--url`"
	case errors.Is(err, http.ErrSchemeMismatch):
		mend = "it speaks plain HTTP: serve TLS there, or make `--url` begin with http://"
	case isOutOfDate(err):
		mend = "renew the certificate, and check the clock of this server"
	case is[x509.HostnameError](err):
		mend = "serve a certificate for the host in `--url`"
	case is[*tls.CertificateVerificationError](err):
		mend = "serve the whole chain, and give its CA with `--tls-ca` for user_data to pin"
	}
	return fault(urlCheck, mend, "%s cannot be reached: %s", address, driver.OneLine(err))
}
