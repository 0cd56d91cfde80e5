package storetest

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/auth/pki"
)

// StartSecure starts a server that wants a client certificate, and a password or a token with the rights that the manual names.
func StartSecure(t testing.TB, kind string) *Server {
	t.Helper()
	s := newServer(t, kind)
	authority := pki.DeriveAuthority([]byte(rand.Text()))
	pair, _, err := authority.Issue(pki.Subject{CommonName: "store", Addresses: []netip.Addr{s.address}}, time.Now(), time.Hour)
	s.must(err)
	certificate, err := pair.TLS()
	s.must(err)
	s.tls = &tls.Config{RootCAs: pki.Pool(authority.PEM), Certificates: []tls.Certificate{certificate}}
	ca, cert, key := s.write("ca.pem", authority.PEM), s.write("cert.pem", pair.Certificate), s.write("key.pem", pair.Key)
	s.options = fmt.Sprintf("ca=%s&cert=%s&key=%s", ca, cert, key)
	s.configure()
	if kind == "etcd" {
		s.command = append(s.command, "--client-cert-auth", "--trusted-ca-file="+ca, "--cert-file="+cert, "--key-file="+key)
		s.Start()
		s.addUser()
		s.user, s.options = "muster@", s.options+"&password_file="+s.write("secret", s.Secret+"\n")
	} else {
		root := rand.Text()
		s.command = append(s.command, "-hcl=verify_incoming_https = true",
			fmt.Sprintf("-hcl=ca_file = %q\ncert_file = %q\nkey_file = %q", ca, cert, key),
			fmt.Sprintf(`-hcl=acl { enabled = true, default_policy = "deny", tokens { master = %q } }`, root))
		s.Start()
		s.addToken(root)
		s.options += "&token_file=" + s.write("secret", s.Secret+"\n")
	}
	s.awaitReady()
	return s
}

func (s *Server) write(name, content string) string {
	s.must(os.WriteFile(s.file(name), []byte(content), 0o600))
	return s.file(name)
}

func failure[T any](_ T, err error) error { return err }

func (s *Server) addUser() {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.Endpoint()}, TLS: s.tls, Logger: zap.NewNop()})
	s.must(err)
	defer client.Close()
	s.eventually(func(ctx context.Context) error { return failure(client.Get(ctx, "anything")) })
	ctx := s.t.Context()
	s.Secret = rand.Text()
	s.must(errors.Join(
		failure(client.UserAdd(ctx, "root", rand.Text())),
		failure(client.UserGrantRole(ctx, "root", "root")),
		failure(client.RoleAdd(ctx, "muster")),
		failure(client.RoleGrantPermission(ctx, "muster", "muster/", "muster0", clientv3.PermissionType(clientv3.PermReadWrite))),
		failure(client.UserAdd(ctx, "muster", s.Secret)),
		failure(client.UserGrantRole(ctx, "muster", "muster")),
		failure(client.AuthEnable(ctx)),
	))
}

func (s *Server) addToken(root string) {
	transport := &http.Transport{TLSClientConfig: s.tls}
	defer transport.CloseIdleConnections()
	client, err := api.NewClient(&api.Config{Address: s.Endpoint(), Scheme: "https", Token: root, HttpClient: &http.Client{Transport: transport}})
	s.must(err)
	policy := &api.ACLPolicy{Name: "muster", Rules: `key_prefix "muster/" { policy = "write" } session_prefix "" { policy = "write" }`}
	s.eventually(func(context.Context) error {
		_, _, err := client.ACL().PolicyCreate(policy, nil)
		return err
	})
	token, _, err := client.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLTokenPolicyLink{{Name: policy.Name}}}, nil)
	s.must(err)
	s.Secret = token.SecretID
}
