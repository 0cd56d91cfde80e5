package etcd_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// fetch makes a plain HTTPS request to one of a member's ports.
func fetch(config *tls.Config, m *machine.Machine, portAndPath string) error {
	client := http.Client{Timeout: rig.Deadline, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Get(fmt.Sprintf("https://%s:%s", m.Address, portAndPath))
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestManagedTLSKeepsOthersOut(t *testing.T) {
	onEachVersion(t, "size: 3\ntls: managed", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)
		members[0].PowerOff()
		members[0] = c.Boot(11)[0]
		c.Verify(members...)

		c.Apply("name: other\nkind: etcd\nsize: 1")
		own, other := c.Credentials("prod"), c.Credentials("other")
		testenv.Must(t, fetch(own, members[0], "23790/version"))
		// The callback sends the certificate even though the member does not ask for its issuer.
		foreign := &tls.Config{RootCAs: own.RootCAs, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &other.Certificates[0], nil }}
		for name, config := range map[string]*tls.Config{"no certificate": {RootCAs: own.RootCAs}, "another cluster's": foreign} {
			for _, port := range []string{"23790/version", "23800/members"} {
				if fetch(config, members[0], port) == nil {
					t.Errorf("%s was let in at %s", name, port)
				}
			}
		}
		if fetch(own, members[0], "23800/members") == nil {
			t.Error("a client's certificate was let in at the peer port")
		}
	})
}

func TestCertificatesAreRenewedWithNoRestart(t *testing.T) {
	onEachVersion(t, "size: 3\nmax_size: 4\ntls: managed\ncertificates: {lifetime: 45s}", func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)
		starts := members[0].Seen().Starts
		var first time.Time
		c.Await(func(status api.Cluster) error {
			for _, m := range status.Members {
				if m.CertificateExpires.IsZero() {
					return errors.New("status shows no expiry")
				}
				if m.CertificateExpires.After(first) {
					first = m.CertificateExpires
				}
			}
			return nil
		})
		c.Await(func(status api.Cluster) error {
			for _, m := range status.Members {
				if !time.Now().After(first) || !m.CertificateExpires.After(time.Now()) {
					return fmt.Errorf("%s is not past its first certificate", m.Name)
				}
			}
			return nil
		})
		// A newcomer makes fresh connections on both ports.
		c.Verify(append(members, c.Boot(14)...)...)
		testenv.Equal(t, "the starts", members[0].Seen().Starts, starts)
	})
}

func TestProvidedTLS(t *testing.T) {
	ca := pki.NewAuthority("elsewhere", time.Now())
	authority, err := pki.ParseAuthority(ca)
	testenv.Must(t, err)
	issue := func(subject pki.Subject) pki.Pair {
		pair, _, err := authority.Issue(subject, time.Now(), time.Hour)
		testenv.Must(t, err)
		return pair
	}
	client := issue(pki.Subject{CommonName: "operator"})
	onEachVersion(t, "size: 1", func(t *testing.T, c *rig.Cluster) {
		shared := issue(pki.Subject{CommonName: "member", Addresses: []netip.Addr{c.Address(11), c.Address(12), netip.MustParseAddr("127.0.0.1")}})
		spec := func(trusted string) string {
			return fmt.Sprintf(`size: 1
max_size: 2
tls: provided
certificates: {ca: %q, client_cert: %q, client_key: %q, paths: {ca: /pki/ca.pem, cert: /pki/cert.pem, key: /pki/key.pem}}
vars: {ca: %q, cert: %q}
secrets: {key: %q}
templates:
  - content: |
      #cloud-config
      write_files:
        - {path: /pki/ca.pem, content: ${jsonencode(ca)}}
        - {path: /pki/cert.pem, content: ${jsonencode(cert)}}
        - {path: /pki/key.pem, content: ${jsonencode(key)}}`, trusted, client.Certificate, client.Key, ca.Certificate, shared.Certificate, shared.Key)
		}
		certificate, err := client.TLS()
		testenv.Must(t, err)
		c.LogIn(rig.Login{TLS: &tls.Config{RootCAs: pki.Pool(ca.Certificate), Certificates: []tls.Certificate{certificate}}})

		c.Declare(spec(pki.NewAuthority("wrong", time.Now()).Certificate))
		members := c.Boot(11)
		c.AwaitClusterReason("prod", "x509: certificate signed by unknown authority")
		c.Declare(spec(ca.Certificate))
		c.Verify(append(members, c.Boot(12)...)...)
	})
}

func TestUserAuth(t *testing.T) {
	const fields = "size: 3\nsettings: {bcrypt-cost: 4}\n"
	onEachVersion(t, fields, func(t *testing.T, c *rig.Cluster) {
		members := c.Found(11, 12, 13)
		_, err := rig.OnEtcd(members[0].Seen().ClientURL, func(_ context.Context, client *clientv3.Client) (*clientv3.AuthEnableResponse, error) {
			_, added := client.UserAdd(t.Context(), "root", "sesame")
			_, made := client.RoleAdd(t.Context(), "root")
			_, granted := client.UserGrantRole(t.Context(), "root", "root")
			testenv.Must(t, errors.Join(added, made, granted))
			return client.AuthEnable(t.Context())
		})
		testenv.Must(t, err)
		c.LogIn(rig.Login{User: "root", Password: "sesame"})
		c.AwaitClusterReason("prod", "it has user auth on")
		c.Declare(fields + "auth: {password: wrong}")
		c.AwaitClusterReason("prod", "it refuses the spec's auth.user or auth.password")

		c.Declare(fields + "auth: {user: root, password: sesame}")
		leader := c.Leader(members)
		c.Run("retire", "prod", leader.ID)
		c.Verify(append(rig.Without(members, leader), c.Boot(14)...)...)
	})
}
