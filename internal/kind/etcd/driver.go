package etcd

import (
	"net/http"
	"net/netip"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

// Driver keeps one connection to each member. A client with several endpoints would hide which member answered.
type Driver struct {
	mu      sync.Mutex
	clients map[netip.Addr]*clientv3.Client
	peers   *http.Client
	access  access
	redial  driver.Redial
	token   string // from the last login
}

// access is all of a spec that a connection depends on.
type access struct {
	tls          string
	ports        spec.Ports
	certificates [4]string
	auth         spec.Auth
}

// follow starts afresh when the spec's credentials have changed.
func (d *Driver) follow(s *spec.Spec) {
	c := &s.Certificates
	next := access{s.TLS, s.Ports, [4]string{c.CA, c.CAKey, c.ClientCert, c.ClientKey}, s.Auth}
	if next == d.access {
		return
	}
	d.Close()
	d.access, d.token = next, ""
	d.peers = driver.HTTPClient(&http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10, TLSClientConfig: driver.ClientTLS(s, s.PeerCommonName())})
}

// connect does not wait for the member. Calls on the bare connection fail fast, and are never retried.
func (d *Driver) connect(s *spec.Spec, address netip.Addr) (*grpc.ClientConn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	client := d.clients[address]
	if client == nil {
		options := []grpc.DialOption{grpc.WithNoProxy()}
		if s.DNSName != "" {
			options = append(options, grpc.WithAuthority(s.DNSName))
		}
		var err error
		client, err = clientv3.New(clientv3.Config{
			Endpoints:       []string{s.ClientURL(address)},
			TLS:             driver.ClientTLS(s, "root"), // with user auth on, etcd takes the common name for the user
			Logger:          zap.NewNop(),
			MaxUnaryRetries: 1, // counts the first try
			DialOptions:     options,
		})
		if err != nil {
			return nil, err
		}
		d.clients[address] = client
	}
	return client.ActiveConnection(), nil
}

// disconnect drops the connections that match, so that the next call dials afresh instead of sitting out gRPC's back-off.
func (d *Driver) disconnect(match func(netip.Addr) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for address, client := range d.clients {
		if match(address) {
			delete(d.clients, address)
			go client.Close() // it can wait for a silent host
		}
	}
}

func (d *Driver) keepOnly(addresses []netip.Addr) {
	d.disconnect(func(address netip.Addr) bool { return !slices.Contains(addresses, address) })
}

// Close implements driver.Driver.
func (d *Driver) Close() { d.keepOnly(nil) }
