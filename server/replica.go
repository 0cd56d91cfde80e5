package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/store"
)

const storeCheckTimeout = 5 * time.Second

func (c *Config) checkReplica() error {
	switch {
	case c.Store == "" && c.ReplicaListen+c.ReplicaAddress != "":
		return errors.New("--replica-listen and --replica-address need --store")
	case c.Store == "":
		return nil
	case c.Key+c.KeyFile == "":
		return errors.New("--store needs MUSTER_KEY or --key-file, the same on every replica, since no replica may make up a key of its own; make one with `openssl rand -base64 32`")
	case c.AdminToken == "":
		return errors.New("--store needs MUSTER_ADMIN_TOKEN, the same on every replica, since no replica may make up a token of its own")
	case c.URL == "":
		return errors.New("--store needs --url, the same on every replica: it is part of user_data, which must not depend on who leads")
	}
	if _, _, err := net.SplitHostPort(c.ReplicaAddress); err != nil && c.ReplicaAddress != "" {
		return fmt.Errorf("--replica-address: %w", err)
	}
	return nil
}

func (s *Server) openReplica(ctx context.Context) (err error) {
	config, h := &s.config, s.handlers
	if h.key, err = config.readKey(""); err != nil {
		return err
	}
	if s.shared, err = store.OpenShared(config.Store); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	readable, err := s.checkSharedStore(ctx)
	if err != nil {
		return err
	}
	if config.TLSAuto { // for CAFile
		if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
			return err
		}
	}
	if h.origins, err = s.listen(h.key); err != nil {
		return err
	}
	if err := s.listenForReplicas(); err != nil {
		return err
	}
	address := cmp.Or(config.ReplicaAddress, s.listeners.replicas.Addr().String())
	config.Log.Info().Stringer("store", s.shared).Str("replica", address).Msg("this server is a replica")
	s.replica = replica.Start(ctx, replica.Options{
		Store: s.shared, StoreFailing: !readable, Address: address, Authority: pki.DeriveAuthority(h.key.For("replica CA")), Open: s.openTerm,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout, Log: config.Log,
	})
	return nil
}

// checkSharedStore refuses to start on what waiting would not mend. A store that is away is no such thing.
func (s *Server) checkSharedStore(ctx context.Context) (readable bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, storeCheckTimeout)
	defer cancel()
	records, err := s.shared.Read(ctx)
	if errors.Is(err, store.ErrUnfit) {
		return false, err
	}
	if err != nil {
		s.config.Log.Error().Err(err).Msg("the store cannot be read; requests get 503 until it can")
		return false, nil
	}
	sealed, err := seal.IsSealed(ctx, records)
	if sealed {
		_, err = s.config.unseal(ctx, records, s.handlers.key)
	}
	return true, err
}

func (s *Server) listenForReplicas() (err error) {
	address := s.config.ReplicaListen
	if address == "" {
		beside := *s.listeners.boot.Addr().(*net.TCPAddr)
		beside.Port++
		if strings.HasSuffix(s.config.Listen, ":0") {
			beside.Port = 0
		}
		address = beside.String()
	}
	if s.listeners.replicas, err = net.Listen("tcp", address); err != nil {
		return fmt.Errorf("--replica-listen: %w", err)
	}
	if s.config.ReplicaAddress == "" && s.listeners.replicas.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		return errors.New("--store needs --replica-address HOST:PORT where the server listens on every address, since other replicas must know which to use")
	}
	return nil
}

// openTerm gives each term as leader its own copy of the handlers, which reads the store afresh.
func (s *Server) openTerm(ctx context.Context, term *store.Term) (replica.Service, error) {
	h := *s.handlers
	if err := s.openSteward(ctx, &h, term.Store, term.Confirm); err != nil {
		return replica.Service{}, err
	}
	routes := map[replica.Audience]http.Handler{}
	for _, audience := range audiences {
		routes[audience] = h.routes(audience)
	}
	return replica.Service{Routes: routes, Close: h.steward.Close}, nil
}
