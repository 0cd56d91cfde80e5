package rig

import (
	"crypto/tls"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Login is how a test calls etcd.
type Login struct {
	TLS            *tls.Config
	User, Password string
}

// patience makes the client wait for the member only where it must log in there.
func (l Login) patience() time.Duration {
	if l.User == "" {
		return 0
	}
	return callTimeout
}

// logins holds a Login for each service's subnet.
var logins sync.Map

// LogIn sets the credentials with which the rig calls the members in this service's subnet.
func (s *Service) LogIn(login Login) { LogInTo(s.Address(0), login) }

// LogInTo is LogIn for the subnet of an address.
func LogInTo(address netip.Addr, login Login) { logins.Store(subnetOf(address), login) }

// subnetOf leaves out the last byte.
func subnetOf(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address, address.BitLen()-8).Masked()
}

func loginFor(endpoint string) (login Login) {
	if parsed, err := url.Parse(endpoint); err == nil {
		address, _ := netip.ParseAddr(parsed.Hostname())
		stored, _ := logins.Load(subnetOf(address))
		login, _ = stored.(Login)
	}
	return login
}

// Credentials runs `muster credentials`, and loads the files that its settings name.
func (s *Service) Credentials(cluster string, flags ...string) *tls.Config {
	s.T.Helper()
	settings := decode[map[string]string](s.T, s.Run(append([]string{"credentials", cluster, "--dir", s.T.TempDir(), "-o", "json"}, flags...)...))
	ca, _ := os.ReadFile(settings["ETCDCTL_CACERT"] + settings["CONSUL_CACERT"]) // without it, no member is trusted
	certificate, err := tls.LoadX509KeyPair(settings["ETCDCTL_CERT"]+settings["CONSUL_CLIENT_CERT"], settings["ETCDCTL_KEY"]+settings["CONSUL_CLIENT_KEY"])
	testenv.Must(s.T, err)
	return &tls.Config{RootCAs: pki.Pool(string(ca)), Certificates: []tls.Certificate{certificate}}
}
