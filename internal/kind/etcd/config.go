package etcd

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

func start(s *spec.Spec, f roster.Facts) string {
	e := memberEnv(s, f)
	if f.Restore != "" {
		e.Set("MUSTER_RESTORE", f.Restore)
	}
	e.Set("ETCD_INITIAL_CLUSTER", f.InitialCluster)
	e.Set("ETCD_INITIAL_CLUSTER_TOKEN", f.Token)
	e.Set("ETCD_INITIAL_CLUSTER_STATE", string(f.State))
	return e.String()
}

// settings says `existing` and names no peer: started on these with no data, etcd exits.
func settings(s *spec.Spec, f roster.Facts) string {
	e := memberEnv(s, f)
	e.Set("ETCD_INITIAL_CLUSTER_STATE", string(roster.Existing))
	return e.String()
}

func memberEnv(s *spec.Spec, f roster.Facts) *driver.Env {
	clients := s.ClientURL(f.Address)
	// Members on loopback addresses share one machine, and so one 127.0.0.1.
	if !f.Address.IsLoopback() {
		clients += "," + s.ClientURL(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	e := &driver.Env{}
	e.Set("ETCD_NAME", f.Name)
	e.Set("ETCD_DATA_DIR", s.DataDir)
	e.Set("ETCD_LISTEN_CLIENT_URLS", clients)
	e.Set("ETCD_ADVERTISE_CLIENT_URLS", s.ClientURL(f.Address))
	e.Set("ETCD_LISTEN_PEER_URLS", s.PeerURL(f.Address))
	e.Set("ETCD_INITIAL_ADVERTISE_PEER_URLS", s.PeerURL(f.Address))
	setTLS(e, s)
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		e.Set("ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), s.Setting(name))
	}
	return e
}

func setTLS(e *driver.Env, s *spec.Spec) {
	paths := s.TLSPaths()
	if paths.CA == "" {
		return
	}
	e.Set("ETCD_TRUSTED_CA_FILE", paths.CA)
	e.Set("ETCD_CERT_FILE", paths.Cert)
	e.Set("ETCD_KEY_FILE", paths.Key)
	e.Set("ETCD_CLIENT_CERT_AUTH", "true")
	e.Set("ETCD_PEER_TRUSTED_CA_FILE", paths.CA)
	e.Set("ETCD_PEER_CERT_FILE", paths.PeerCert)
	e.Set("ETCD_PEER_KEY_FILE", paths.PeerKey)
	e.Set("ETCD_PEER_CLIENT_CERT_AUTH", "true")
	if s.TLS == spec.TLSManaged {
		e.Set("ETCD_PEER_CERT_ALLOWED_CN", s.PeerCommonName())
	}
}
