package replica

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
)

// Requests are forwarded to an address of their own, where both ends show a certificate of Options.Authority.
// These headers are believed there and nowhere else.
const (
	SourceHeader   = "Muster-Source"
	AudienceHeader = "Muster-Audience"
)

const (
	// ServerName is in every replica's certificate.
	ServerName = "replica.muster.invalid"
	// connectTimeout is how long the leader may take over a connection or a ping.
	connectTimeout = 3 * time.Second
)

// unforwarded are the headers that belong to one connection, and X-Forwarded-For, which the first replica has used.
var unforwarded = []string{"Connection", "Expect", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "X-Forwarded-For"}

// mutualTLS serves both ends of a connection between replicas.
func mutualTLS(authority *pki.Authority) *tls.Config {
	pool, certificate := pki.Pool(authority.PEM), authority.Renewing(pki.Subject{CommonName: "muster replica", Names: []string{ServerName}})
	return &tls.Config{
		// HTTP/2 carries many held requests on one connection, and its pings find a leader that has gone silent.
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"},
		GetCertificate: certificate, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: pool,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(nil) },
		ServerName:           ServerName, RootCAs: pool,
	}
}

func newTransport(config *tls.Config, idleTimeout time.Duration) *http.Transport {
	return &http.Transport{
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSClientConfig: config.Clone(), TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: time.Second, PingTimeout: connectTimeout},
		IdleConnTimeout: idleTimeout / 2, DisableCompression: true,
	}
}

// Secure lets only other replicas through a listener.
func (p *Replica) Secure(listener net.Listener) net.Listener { return tls.NewListener(listener, p.tls) }

// Forward has the leader answer a request. It calls accepted if the leader sends a 1xx status first, by which it says that
// the caller's token is valid. With an error it has written nothing.
func (p *Replica) Forward(w http.ResponseWriter, r *http.Request, audience Audience, accepted func()) error {
	leader := *p.leader.Load()
	if leader == "" || leader == p.options.Address || leader == RestorerAddress {
		return ErrNoLeader
	}
	out := r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error {
		accepted()
		return nil
	}}))
	out.URL.Scheme, out.URL.Host, out.RequestURI, out.Close, out.Trailer = "https", leader, "", false, nil
	out.Body = nil
	if r.ContentLength != 0 {
		out.Body = &deadlineBody{ReadCloser: r.Body, w: w, timeout: p.options.ReadTimeout}
	}
	for _, name := range unforwarded {
		out.Header.Del(name)
	}
	out.Header.Set(SourceHeader, r.RemoteAddr)
	out.Header.Set(AudienceHeader, string(audience))
	response, err := p.transport.RoundTrip(out)
	if err != nil {
		return fmt.Errorf("the leader at %s: %w", leader, err)
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	body := deadlineWriter{w, p.options.WriteTimeout}
	body.extend()
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(body, response.Body); err != nil {
		panic(http.ErrAbortHandler) // half an answer must not look whole
	}
	return nil
}
