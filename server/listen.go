package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/render"
)

const (
	// defaultMaxConnections has room for a cluster's every waiter to be held.
	defaultMaxConnections = 25_000
	maxUnproven           = 2048

	maxHeaderBytes  = 16 << 10
	maxWaitSeconds  = 55 // below the 60 s at which proxies and the loader give up
	headerTimeout   = 10 * time.Second
	readTimeout     = 30 * time.Second
	writeTimeout    = 90 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
)

func (c *Config) servesTLS() bool { return c.TLSAuto || c.TLSCert != "" }

// check finds what can be found before anything is made.
func (c *Config) check() error {
	switch {
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("give both --tls-cert and --tls-key")
	case c.TLSAuto && c.TLSCert+c.TLSCA != "":
		return errors.New("--tls-auto brings its own certificate and CA; leave out --tls-cert, --tls-key and --tls-ca")
	case c.Key != "" && c.KeyFile != "":
		return errTwoKeys
	case c.MaxConnections < 0:
		return errors.New("--max-connections must not be negative")
	case c.URL != "" && render.CheckURL(c.URL) != nil:
		return fmt.Errorf("--url %w", render.CheckURL(c.URL))
	case c.servesTLS() && strings.HasPrefix(c.URL, "http:"):
		return errors.New("--url (or MUSTER_PUBLIC_URL, or MUSTER_URL) begins with http://, and the server speaks TLS; make it https://")
	case c.TLSCA != "" && !c.servesTLS() && !strings.HasPrefix(c.URL, "https:"):
		return errors.New("--tls-ca needs --tls-cert, or the https:// --url of a proxy in front")
	}
	if err := c.checkReplica(); err != nil {
		return err
	}
	for i, flag := range []string{"--listen", "--api-listen"} {
		text := []string{c.Listen, cmp.Or(c.APIListen, c.Listen)}[i]
		address, err := net.ResolveTCPAddr("tcp", text)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", flag, err)
		case !address.IP.IsLoopback() && !c.servesTLS() && !c.InsecureHTTP:
			return fmt.Errorf("%s %s would send tokens and keys over the network in the clear; use --tls-auto, or --tls-cert and --tls-key, or accept that with --insecure-http", flag, text)
		case i == 0 && c.APIListen != "" && c.URL == "" && (address.IP == nil || address.IP.IsUnspecified()):
			return errors.New("--api-listen needs --url where --listen is every address, since the API must know how instances reach the boot routes")
		}
	}
	return nil
}

// listeners has api only where that is apart from boot, and replicas only on a shared store.
type listeners struct{ boot, api, replicas net.Listener }

func (l listeners) close() {
	for _, listener := range []net.Listener{l.boot, l.api, l.replicas} {
		if listener != nil {
			_ = listener.Close() // Serve has usually done it
		}
	}
}

func (s *Server) listen(key seal.Key) (_ origins, err error) {
	l := &s.listeners
	if l.boot, err = net.Listen("tcp", s.config.Listen); err != nil {
		return origins{}, fmt.Errorf("--listen: %w", err)
	}
	if s.config.APIListen != "" {
		if l.api, err = net.Listen("tcp", s.config.APIListen); err != nil {
			return origins{}, fmt.Errorf("--api-listen: %w", err)
		}
	}
	certificate, ca, err := s.certificates(key)
	if err != nil || certificate == nil {
		return newOrigins("http", s.config.URL, ca, l.boot.Addr()), err
	}
	// No HTTP/2: one of its connections carries many requests, past the limit on connections.
	secure := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: certificate, NextProtos: []string{"http/1.1"}}
	if l.boot = tls.NewListener(l.boot, secure); l.api != nil {
		l.api = tls.NewListener(l.api, secure)
	}
	return newOrigins("https", s.config.URL, ca, l.boot.Addr()), nil
}

// Addresses returns where the boot routes and the API listen, which may be the same.
func (s *Server) Addresses() (boot, api net.Addr) {
	return s.listeners.boot.Addr(), cmp.Or(s.listeners.api, s.listeners.boot).Addr()
}

// Serve answers until ctx ends. Requests that are being held then get their "not yet" at once.
func (s *Server) Serve(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := map[net.Listener]http.Handler{s.listeners.boot: s.routes(forBoth)}
	if s.listeners.api != nil {
		served[s.listeners.boot], served[s.listeners.api] = s.routes(forInstances), s.routes(forOperators)
	}
	if s.replica != nil {
		served[s.replica.Secure(s.listeners.replicas)] = http.HandlerFunc(s.serveForwarded)
		var watching sync.WaitGroup
		defer watching.Wait()
		watching.Go(func() { s.watchQuota(ctx) })
	}
	ended := make(chan error, len(served))
	for listener, routes := range served {
		go func() {
			defer cancel()
			ended <- s.serve(ctx, listener, routes)
		}()
	}
	for range served {
		err = errors.Join(err, <-ended)
	}
	return err
}

func (s *Server) routes(audience replica.Audience) http.Handler {
	if s.replica != nil {
		return s.replicaRoutes(audience)
	}
	return s.handlers.routes(audience)
}

type connectionKey struct{}

func (s *Server) serve(ctx context.Context, listener net.Listener, routes http.Handler) error {
	web := &http.Server{
		Handler:     routes,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, connection net.Conn) context.Context {
			s.handlers.gate.Enter(connection)
			return context.WithValue(ctx, connectionKey{}, connection)
		},
		ConnState: func(connection net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.handlers.gate.Leave(connection)
			}
		},
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          stdlog.New(warnings{sampled(s.config.Log)}, "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}

// warnings takes what net/http has to say, such as a failed handshake.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Msg(strings.TrimSpace(string(line)))
	return len(line), nil
}

// prove lifts the request's connection out of those that a flood of strangers may crowd out.
func (h *handlers) prove(r *http.Request) {
	switch connection := r.Context().Value(connectionKey{}).(type) {
	case net.Conn:
		h.gate.Prove(connection)
	case *forwardedConnection:
		connection.prove()
	}
}
