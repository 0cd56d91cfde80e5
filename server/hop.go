package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/textproto"
	"strings"
	"sync"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/steward"
)

// The hop to the leader is always TLS, on an address of its own, and both ends show a certificate that only the store's key can make.
// These headers are read there and nowhere else.
const (
	sourceHeader   = "Muster-Source"
	audienceHeader = "Muster-Audience"
)

const (
	// roleHeader, on /readyz, tells which replica leads.
	roleHeader  = "Muster-Role"
	replicaName = "replica.muster.invalid"
	// hopPatience is how long the leader may take over a connection or a ping.
	hopPatience = 3 * time.Second
)

// hopByHop are the headers that belong to one connection, and X-Forwarded-For, which the first replica has used.
var hopByHop = []string{"Connection", "Expect", "Keep-Alive", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "X-Forwarded-For"}

var (
	errStoreAway  = &fault{http.StatusServiceUnavailable, "store_failing", "", steward.ErrStore.Error() + "; the server's log says why"}
	errNoLeader   = &fault{http.StatusServiceUnavailable, "no_leader", "", "no replica of muster leads just now; an election is under way"}
	errLeaderAway = &fault{http.StatusServiceUnavailable, "no_leader", "", "the replica of muster that leads does not answer; if it is down, another is about to be elected"}
)

func (p *replica) listenForReplicas() error {
	address := p.config.ReplicaListen
	if address == "" {
		beside := *p.listeners.boot.Addr().(*net.TCPAddr)
		if beside.Port++; strings.HasSuffix(p.config.Listen, ":0") {
			beside.Port = 0
		}
		address = beside.String()
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--replica-listen: %w", err)
	}
	authority := pki.DeriveAuthority(p.handlers.key.For("replica CA"))
	pool, certificate := pki.Pool(authority.PEM), ownCertificate(authority, pki.Subject{CommonName: "muster replica", Names: []string{replicaName}})
	// HTTP/2 carries many held requests on one connection, and its pings find a leader that has gone silent.
	p.listeners.replicas = tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, GetCertificate: certificate, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: pool,
	})
	p.hop = &http.Transport{
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS13, ServerName: replicaName, RootCAs: pool,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(nil) },
		},
		DialContext: (&net.Dialer{Timeout: hopPatience}).DialContext, TLSHandshakeTimeout: hopPatience, IdleConnTimeout: idleTimeout / 2,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: time.Second, PingTimeout: hopPatience}, DisableCompression: true,
	}
	if p.config.ReplicaAddress == "" && listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		return errors.New("--store needs --replica-address HOST:PORT where the server listens on every address, since other replicas must know which to use")
	}
	p.address = cmp.Or(p.config.ReplicaAddress, listener.Addr().String())
	return nil
}

// routes is the replica as instances and operators see it.
func (p *replica) routes(a audience) http.Handler {
	complaints := sampled(p.config.Log)
	forward := p.handlers.resolveSource(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		leader := *p.leader.Load()
		if leader == "" || leader == p.address || leader == restorerAddress {
			p.unavailable(w, r, errNoLeader)
		} else if err := p.forward(w, r, leader, a); err != nil {
			if r.Context().Err() == nil {
				complaints.Warn().Str("leader", leader).Err(err).Msg("a request could not be forwarded")
			}
			p.unavailable(w, r, errLeaderAway)
		}
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/healthz":
			p.handlers.GetHealth(w, r)
			return
		case "/readyz":
			if w.Header().Set(roleHeader, "follower"); p.office.Load() != nil {
				w.Header().Set(roleHeader, "leader")
			}
		}
		if !p.answer(w, r, a) {
			forward.ServeHTTP(w, r)
		}
	})
}

func (p *replica) unavailable(w http.ResponseWriter, r *http.Request, reason *fault) {
	if p.failing.Load() || (reason == errNoLeader && p.unfit.Load()) {
		reason = errStoreAway
	}
	if strings.HasPrefix(r.URL.Path, "/boot/") {
		p.handlers.refuse(w, reason)
	} else {
		p.handlers.problem(w, r, reason)
	}
}

// forward has written nothing if it returns an error.
func (p *replica) forward(w http.ResponseWriter, r *http.Request, leader string, a audience) error {
	out := r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{Got1xxResponse: func(int, textproto.MIMEHeader) error {
		p.handlers.prove(r)
		if strings.HasSuffix(r.URL.Path, "/snapshot-uploads") {
			allowTransfer(w)
		}
		return nil
	}}))
	out.URL.Scheme, out.URL.Host, out.RequestURI, out.Close, out.Trailer = "https", leader, "", false, nil
	if out.Body = (&patientBody{ReadCloser: r.Body, w: w}); r.ContentLength == 0 {
		out.Body = nil
	}
	for _, name := range hopByHop {
		out.Header.Del(name)
	}
	out.Header.Set(sourceHeader, r.RemoteAddr)
	out.Header.Set(audienceHeader, string(a))
	response, err := p.hop.RoundTrip(out)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	patientWriter{w}.extend()
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(patientWriter{w}, response.Body); err != nil {
		panic(http.ErrAbortHandler) // half an answer must not look whole
	}
	return nil
}

// farConnection is the caller's connection to the replica that forwarded its request.
type farConnection struct {
	w    http.ResponseWriter
	once sync.Once
}

// prove tells that replica at once, since the answer may be held for a minute.
func (f *farConnection) prove() { f.once.Do(func() { f.w.WriteHeader(http.StatusProcessing) }) }

// receive takes a request from another replica, and never forwards it again.
func (p *replica) receive(w http.ResponseWriter, r *http.Request) {
	p.handlers.prove(r)
	a := audience(r.Header.Get(audienceHeader))
	if _, err := netip.ParseAddrPort(r.Header.Get(sourceHeader)); err != nil || (a != forInstances && a != forOperators && a != forBoth) {
		p.handlers.problem(w, r, badValue("", "this address is for other replicas of muster"))
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), connectionKey{}, &farConnection{w: w}))
	if !p.config.servesTLS() {
		r.TLS = nil // it is the hop's, not the caller's
	}
	if r.RemoteAddr = r.Header.Get(sourceHeader); !p.answer(w, r, a) {
		p.unavailable(w, r, errNoLeader)
	}
}
