// Package server is muster's HTTP service: the boot routes for instances, and the API of openapi.yaml for operators.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/auth/access"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/bucket"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/replica"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/preview"
	"github.com/muster-boot/muster/render"
	"github.com/muster-boot/muster/server/internal/connlimit"
	"github.com/muster-boot/muster/store"
)

// Config is what a server needs. Each field is the flag of `muster serve` with the like name.
type Config struct {
	// DataDir holds the store. It is made if it is missing.
	DataDir string
	// SnapshotDir holds the clusters' snapshots. If empty, it is the folder snapshots in DataDir.
	SnapshotDir string
	// Store is the URL of an etcd or a Consul to keep the store in instead, which makes this server one of its replicas.
	Store string
	// ReplicaListen is where the other replicas connect: by default the port after Listen's. ReplicaAddress is how they reach it, if that differs.
	ReplicaListen, ReplicaAddress string
	// Listen is the address of the boot routes, and of the API unless APIListen is set.
	Listen, APIListen string
	// URL is the service as instances reach it. If empty, it is taken from Listen or from the request.
	URL string
	// AdminToken opens the API. If empty, it is read from AdminTokenFile in DataDir, and made the first time.
	AdminToken string
	// Key encrypts the store. If empty it is read from KeyFile, and if that is empty too from a file in DataDir that is made the first time.
	Key, KeyFile string
	// NextKey is the key that a rotation changes to. If empty, that is read from the key's file with .next added to its name.
	NextKey string

	// Bucket, if set, is the s3:// URL to which snapshots and backups of the store are copied.
	Bucket string
	// BackupEvery is an hour if it is 0, and BackupKeep is 48.
	BackupEvery time.Duration
	BackupKeep  int

	// TLSCert and TLSKey are files, which are read again when they change. TLSCA is a file whose CAs the stub pins.
	TLSCert, TLSKey, TLSCA string
	// TLSAuto serves a certificate from the service's own CA, which the stub pins.
	TLSAuto bool
	// InsecureHTTP allows plain HTTP on an address that is not loopback.
	InsecureHTTP bool
	// TrustedProxies are those whose X-Forwarded-For counts.
	TrustedProxies []netip.Prefix
	// MaxConnections is 25,000 if it is 0.
	MaxConnections int

	// Dashboard, if set, is served at /ui/ on the API's address. It has no flag.
	Dashboard Dashboard

	// CloudInitSchema is the path of cloud-init's JSON schema. If empty, that of an installed cloud-init is used.
	CloudInitSchema string
	Log             zerolog.Logger
}

// Server is an open store and the listeners in front of it.
type Server struct {
	config    Config
	store     *store.Store  // nil for a replica
	shared    *store.Shared // nil but for a replica
	replica   *replica.Replica
	handlers  *handlers
	listeners listeners
}

// Open takes the data folder and the addresses for this process, and starts to look after the clusters in the store.
func Open(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Server{config: config, handlers: &handlers{log: config.Log, proxies: config.TrustedProxies, dashboard: config.Dashboard, echoes: newEchoes(), quota: new(quota), backups: new(backups)}}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) open(ctx context.Context) (err error) {
	config, h := &s.config, s.handlers
	most := cmp.Or(config.MaxConnections, defaultMaxConnections)
	h.gate = connlimit.New(most, min(maxUnproven, most))
	if h.checker, err = preview.NewChecker(config.CloudInitSchema); err != nil {
		return err
	}
	if h.nextKey = config.nextKey; config.Bucket != "" {
		if h.bucket, err = bucket.Open(config.Bucket); err != nil {
			return fmt.Errorf("--bucket: %w", err)
		}
	}
	if config.BackupEvery < 0 || config.BackupKeep < 0 {
		return errors.New("--backup-every and --backup-keep must not be negative")
	}
	if config.Store != "" {
		return s.openReplica(ctx)
	}
	if s.store, err = store.OpenDir(config.DataDir); err != nil {
		return err
	}
	if h.key, err = config.keyFor(ctx, s.store); err != nil {
		return err
	}
	if config.AdminToken == "" {
		if config.AdminToken, err = secretFile(config.inDataDir(AdminTokenFile), rand.Text()); err != nil {
			return fmt.Errorf("the admin token: %w", err)
		}
	}
	if h.origins, err = s.listen(h.key); err != nil {
		return err
	}
	return s.openSteward(ctx, h, s.store, nil)
}

// openSteward gives the handlers a store and its steward: once, or for a replica in each of its terms.
func (s *Server) openSteward(ctx context.Context, h *handlers, sealed *store.Store, confirm func(context.Context) error) error {
	config := &s.config
	records, err := config.unseal(ctx, sealed, h.key)
	if err != nil {
		return err
	}
	h.records, h.turns = records, newTurns()
	if h.tokens, err = access.Open(ctx, records, config.AdminToken, config.Log); err != nil {
		return err
	}
	world := roster.World{Token: rand.Text, Vet: render.Vet, ReadsPeers: template.ReadsPeers, Authority: newAuthority, Fingerprint: render.Fingerprint, References: template.References}
	h.steward, err = steward.Open(ctx, steward.Options{
		Store: records, World: world, NewDriver: kind.NewDriver, Snapshots: config.snapshots(h.bucket), Log: config.Log, Confirm: confirm,
	})
	if err == nil && h.bucket != nil {
		h.steward.Beside(func(ctx context.Context) { h.keepBackups(ctx, config) })
	}
	return err
}

func newAuthority(cluster string) pki.Pair { return pki.NewAuthority("muster "+cluster, time.Now()) }

// Close stops looking after the clusters, and releases the addresses and the data folder. Call it after Serve has returned.
func (s *Server) Close() error {
	s.listeners.close()
	if s.replica != nil {
		s.replica.Close()
	}
	if s.shared != nil {
		return s.shared.Close()
	}
	if s.handlers.steward != nil {
		s.handlers.steward.Close()
	}
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}
