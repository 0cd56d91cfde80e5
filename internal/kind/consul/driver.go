package consul

import (
	"crypto/rand"
	"net/http"
	"net/netip"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

const tokenHeader = "X-Consul-Token" //nolint:gosec // a header's name

// maxAnswer has room for the gossip members of a datacenter with tens of thousands of clients.
const maxAnswer = 32 << 20

// Driver keeps its connections from one round to the next. The zero value is ready for one cluster.
type Driver struct {
	transport *http.Transport
	spec      *spec.Spec
	redial    driver.Redial
}

// follow starts afresh with each revision of the spec, whose credentials may have changed.
func (d *Driver) follow(s *spec.Spec) {
	if s != d.spec {
		d.Close()
		d.transport, d.spec = newTransport(s), s
	}
}

func (d *Driver) connect(address netip.Addr) (*api.Client, error) {
	return newClient(d.spec, address, sealed{d.transport, d.spec.Auth.Token, maxAnswer})
}

// Close implements driver.Driver.
func (d *Driver) Close() {
	if d.transport != nil {
		d.transport.CloseIdleConnections()
	}
}

// Client returns a client for the member at address, with the spec's certificates and ACL token and nothing from the
// environment. It keeps no connection, so there is nothing to close. It has no deadline: give each call a context.
func Client(s *spec.Spec, address netip.Addr) (*api.Client, error) {
	transport := newTransport(s)
	transport.DisableKeepAlives = true
	return newClient(s, address, sealed{transport: transport, token: s.Auth.Token})
}

// newTransport uses no proxy. It asks for Consul's server name, since a provided certificate seldom has the address.
func newTransport(s *spec.Spec) *http.Transport {
	config := driver.ClientTLS(s, "muster")
	if config != nil {
		config.ServerName = s.ServerName()
	}
	return &http.Transport{TLSClientConfig: config, MaxResponseHeaderBytes: 64 << 10, IdleConnTimeout: 30 * time.Second}
}

func newClient(s *spec.Spec, address netip.Addr, through sealed) (*api.Client, error) {
	return api.NewClient(&api.Config{
		Address:    s.ClientURL(address),
		Scheme:     "http",      // an https address overrides it
		Token:      rand.Text(), // never sent; with none, NewClient would read CONSUL_HTTP_TOKEN_FILE
		HttpClient: driver.HTTPClient(through),
	})
}

// sealed takes out of each request what api.NewClient has taken from CONSUL_* variables.
type sealed struct {
	transport *http.Transport
	token     string
	limit     int64 // of an answer's bytes, if set
}

// RoundTrip implements http.RoundTripper.
func (s sealed) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	query := request.URL.Query()
	query.Del("ns")
	query.Del("partition")
	request.URL.RawQuery = query.Encode()
	if request.Header.Del(tokenHeader); s.token != "" {
		request.Header.Set(tokenHeader, s.token)
	}
	response, err := s.transport.RoundTrip(request)
	if err == nil && s.limit > 0 {
		response.Body = http.MaxBytesReader(nil, response.Body, s.limit)
	}
	return response, err
}
