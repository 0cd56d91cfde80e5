package upkeep_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// call makes one HTTPS request with a client's files.
func call(with *tls.Config, url string) error {
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: with, DisableKeepAlives: true}}).Get(url)
	if err == nil {
		err = response.Body.Close()
	}
	return err
}

// rotate has the clients change their files at the pause, and checks who is let in at the end.
func rotate(t *testing.T, s *rig.Service, members machines, path string, use func(*tls.Config)) {
	old := s.Credentials("prod")
	s.Refuses("do not trust a new CA yet", "", "rotate-ca", "prod", "--continue")
	underKills(s, api.OperationStatePaused, "rotate-ca", "prod")
	awaitFinding(s, "prod", "--continue")
	renewed := s.Credentials("prod")
	for _, url := range rig.Endpoints(members...) {
		testenv.Must(t, errors.Join(call(old, url+path), call(renewed, url+path)))
	}
	use(renewed)
	underKills(s, api.OperationStateDone, "rotate-ca", "prod", "--continue")

	old.RootCAs = renewed.RootCAs // so that it is the member which refuses
	for _, url := range rig.Endpoints(members...) {
		testenv.Must(t, call(renewed, url+path))
		if call(old, url+path) == nil {
			t.Errorf("%s still takes a certificate of the old CA", url)
		}
	}
	for _, event := range s.Events("prod") {
		testenv.Equal(t, "an event says that quorum was lost", event.Type == "no-quorum", false)
	}
	testenv.Equal(t, "the starts", fmt.Sprint(starts(members)), "[3 3 3]")
}

func TestRotateTheCAOfEtcd(t *testing.T) {
	long(t)
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 3\ntls: managed")
		members := c.Found(11, 12, 13)
		rotate(t, c.Service, members, "/version", func(renewed *tls.Config) { c.LogIn(rig.Login{TLS: renewed}) })
		c.Verify(members...)
	})
}

func TestRotateTheCAOfConsul(t *testing.T) {
	long(t)
	c := newService(t).NewConsul("prod", "size: 3")
	c.TLS = c.Credentials("prod")
	members := c.Found(11, 12, 13)
	verifyWrites := keepWriting(c, members)
	rotate(t, c.Service, members, "/v1/status/leader", func(renewed *tls.Config) {
		verifyWrites()
		c.TLS = renewed
		verifyWrites = keepWriting(c, members)
	})
	verifyWrites()
	c.Verify(members...)
}

func TestFurtherNamesReachARunningMember(t *testing.T) {
	c := newService(t).NewCluster("prod", "3.7", "size: 1\ntls: managed")
	url := c.Found(11)[0].Seen().ClientURL + "/version"
	balanced := c.Credentials("prod")
	balanced.ServerName = "etcd.example.test"
	testenv.Contains(t, fmt.Sprint(call(balanced, url)), "not etcd.example.test")
	c.Declare("size: 1\ntls: managed\ncertificates: {names: [etcd.example.test, 192.0.2.7]}")
	testenv.Eventually(t, rig.Deadline, func() error { return call(balanced, url) })
	balanced.ServerName = "192.0.2.7"
	testenv.Must(t, call(balanced, url))

	applied, err := c.Try(c.Run("get", "prod"), "apply", "-f", "-")
	testenv.Must(t, err)
	testenv.Contains(t, applied, "unchanged")
}

func TestLimitedCredentialsForEtcd(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 1\ntls: managed")
		m := c.Found(11)[0]
		c.Refuses("user auth is off", "", "credentials", "prod", "--access", "read", "--dir", t.TempDir())
		owner, reader := c.Credentials("prod", "--access", "write", "--prefix", "app/", "--enable-auth"), c.Credentials("prod", "--access", "read")
		testenv.Equal(t, "it ends within an hour", time.Until(reader.Certificates[0].Leaf.NotAfter) <= time.Hour, true)
		c.Verify(m)

		denied := func(with *tls.Config, operation clientv3.Op) bool {
			c.LogIn(rig.Login{TLS: with})
			return rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (bool, error) {
				_, err := client.Do(ctx, operation)
				if errors.Is(err, rpctypes.ErrPermissionDenied) {
					return true, nil
				}
				return false, err
			})
		}
		testenv.Equal(t, "what is denied", fmt.Sprint(
			denied(owner, clientv3.OpPut("app/key", "1")), denied(owner, clientv3.OpPut("other", "1")), denied(owner, clientv3.OpGet("other")),
			denied(reader, clientv3.OpGet("other")), denied(reader, clientv3.OpPut("app/key", "2")),
		), "false true true false true")
	})
}

func TestLimitedCredentialsForConsul(t *testing.T) {
	long(t)
	c := newService(t).NewConsul("prod", "size: 1\nauth: {token: "+aclToken+"}")
	c.TLS, c.ACLToken = c.Credentials("prod"), aclToken
	url := c.Found(11)[0].Seen().ClientURL
	for _, access := range []string{"read", "write", "write"} {
		_, token, _ := strings.Cut(c.Run("credentials", "prod", "--access", access, "--prefix", "app/", "--dir", t.TempDir()), "CONSUL_HTTP_TOKEN='")
		c.ACLToken = strings.TrimSuffix(token, "'\n")
		store := c.Client(url).KV()
		_, inside := store.Put(&consulapi.KVPair{Key: "app/key"}, nil)
		_, outside := store.Put(&consulapi.KVPair{Key: "other"}, nil)
		_, _, read := store.Get("app/key", nil)
		testenv.Equal(t, "what is allowed", fmt.Sprint(inside == nil, outside == nil, read == nil), fmt.Sprint(access == "write", false, true))
		own, _, err := c.Client(url).ACL().TokenReadSelf(nil)
		testenv.Must(t, err)
		testenv.Equal(t, "it ends within an hour", time.Until(*own.ExpirationTime) <= time.Hour, true)
	}
}

func TestRotateTheStoresKey(t *testing.T) {
	s := newService(t)
	c := s.NewGroup("prod", "size: 2")
	c.Boot(11)
	key := filepath.Join(s.DataDir, "store-key")
	old, ca := filepath.Join(t.TempDir(), "old"), s.Run("ca", "--key-file", key)
	s.Refuses("has no next key", "", "rotate-key")
	testenv.Must(t, os.WriteFile(key+".next", []byte(s.Run("new-key", "--key-file", key)), 0o600))
	s.Run("rotate-key")
	c.Boot(12)
	s.Run("wait", "prod")

	// It is killed before the operator's last step, and again after it.
	s.Kill()
	s.Start()
	testenv.Equal(t, "the members", s.Status("prod").Counts.Members, 2)
	testenv.Must(t, errors.Join(os.Rename(key, old), os.Rename(key+".next", key)))
	s.Kill()
	s.Refuses("not the one that this store was encrypted with", "", "serve", "--data-dir", s.DataDir, "--key-file", old, "--listen", "127.0.0.1:0")
	s.Start()
	s.Run("wait", "prod")
	testenv.Equal(t, "the service's CA", s.Run("ca", "--key-file", key), ca)
}
