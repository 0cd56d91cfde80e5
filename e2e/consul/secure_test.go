package consul_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	aclToken = "5c0a4bb1-6a3e-4d0e-9d43-0f1c6f0d7a11"
	secure   = "size: 3\ndatacenter: east\nauth: {token: " + aclToken + "}\n"
)

// clients is a group whose template is all that a client agent gets, but for its ports and its token.
const clients = `name: web
kind: group
size: 1
depends_on: [prod]
templates:
  - name: agent
    content: |
      #cloud-config
      write_files:
        - path: /ca.pem
          content: ${jsonencode(muster.dependencies.prod.ca)}
        - path: /agent.json
          content: |
            ${jsonencode({
              node_name = muster.name, bind_addr = muster.address, client_addr = muster.address,
              datacenter = muster.dependencies.prod.datacenter,
              retry_join = muster.dependencies.prod.retry_join,
              encrypt = muster.dependencies.prod.gossip_key,
              ca_file = "ca.pem", verify_outgoing = true, verify_server_hostname = true, auto_encrypt = {tls = true},
            })}
`

func TestManagedTLSWithACLsAndAClientAgent(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewConsul("prod", secure+"certificates: {lifetime: 60s}")
	members := c.Boot(11, 12, 13)
	c.Run("wait", "prod")
	var settings map[string]string
	testenv.Must(t, json.Unmarshal([]byte(c.Run("credentials", "prod", "--dir", t.TempDir(), "-o", "json")), &settings))
	config, err := consulapi.SetupTLSConfig(&consulapi.TLSConfig{CAFile: settings["CONSUL_CACERT"], CertFile: settings["CONSUL_CLIENT_CERT"], KeyFile: settings["CONSUL_CLIENT_KEY"]})
	testenv.Must(t, err)

	c.TLS = &tls.Config{RootCAs: config.RootCAs}
	_, err = c.Client(settings["CONSUL_HTTP_ADDR"]).Status().Leader()
	testenv.Equal(t, "a call with no certificate fails", err != nil, true)
	c.TLS = config
	_, err = c.Client(settings["CONSUL_HTTP_ADDR"]).KV().Put(&consulapi.KVPair{Key: "anonymous"}, nil)
	testenv.Equal(t, fmt.Sprintf("a write with no token is refused (%v)", err), err != nil && strings.Contains(err.Error(), "403"), true)
	c.ACLToken = aclToken
	c.Verify(members...)

	cli := exec.Command(testenv.Consul(t), "kv", "get", "-keys", "written/")
	cli.Env = []string{"CONSUL_HTTP_TOKEN=" + aclToken}
	for name, value := range settings {
		cli.Env = append(cli.Env, name+"="+value)
	}
	output, _ := cli.CombinedOutput()
	testenv.Equal(t, "what Consul's own CLI reads", string(output), "written/000\n")

	var examined api.Examination
	testenv.Must(t, json.Unmarshal([]byte(c.Run("doctor", "prod", "-o", "json")), &examined))
	for _, finding := range examined.Findings {
		// The certificates of this test are short, and its service has no public URL.
		if finding.Check != "tls" && finding.Check != "url" {
			testenv.Equal(t, finding.Detail, finding.Verdict, api.VerdictOk)
		}
	}

	gossipKey := joinClient(t, c)
	for _, shown := range []string{c.Run("status", "prod", "-o", "json"), c.Run("render", "prod", "--member", "0"), c.Run("render", "web", "--member", "0")} {
		testenv.Equal(t, "a secret is shown", strings.Contains(shown, gossipKey) || strings.Contains(shown, aclToken), false)
	}

	// A renewed certificate is served with no restart.
	first := servedUntil(t, c, members[0])
	testenv.Eventually(t, rig.Deadline, func() error {
		if !servedUntil(t, c, members[0]).After(first) {
			return fmt.Errorf("it still serves the certificate that ends at %s", first)
		}
		return nil
	})
	testenv.Equal(t, "the starts of "+members[0].ID, members[0].Seen().Starts, 1)

	c.Declare(strings.Replace(secure, "5c0a", "0000", 1))
	c.AwaitClusterReason("prod", "auth.token")
	c.Declare(secure + "replace_after: 3s")
	members[2].PowerOff()
	c.Verify(members[0], members[1], c.Boot(14)[0])
}

func servedUntil(t *testing.T, c *rig.Consul, m *machine.Machine) time.Time {
	t.Helper()
	connection, err := tls.Dial("tcp", strings.TrimPrefix(m.Seen().ClientURL, "https://"), c.TLS)
	testenv.Must(t, err)
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0].NotAfter
}

// joinClient starts a real client agent from a dependent group's config, and returns the gossip key that it got.
func joinClient(t *testing.T, c *rig.Consul) string {
	t.Helper()
	m := &machine.Machine{ID: "i-50", Address: c.Address(50), BootURL: c.Apply(clients), Dir: t.TempDir()}
	files, err := machine.Files(rig.AwaitAnswer(t, m, "cloud-config", 3, http.StatusOK, ""))
	testenv.Must(t, err)
	for _, name := range []string{"/ca.pem", "/agent.json"} {
		testenv.Must(t, os.WriteFile(m.Dir+name, []byte(files[name]), 0o600))
	}
	rig.ByHand(t, m.Dir, testenv.Consul(t), "agent", "-config-file=agent.json", "-data-dir=data", "-hcl", `disable_update_check = true
		ports {http = 18500, dns = -1, serf_lan = 18301, server = 18300}
		acl {enabled = true, tokens {agent = "`+aclToken+`"}}`)
	testenv.Eventually(t, rig.Deadline, func() error { return c.Holds(t.Context(), "http://"+m.Address.String()+":18500") })

	var given struct{ Encrypt string }
	testenv.Must(t, json.Unmarshal([]byte(files["/agent.json"]), &given))
	return given.Encrypt
}

func TestProvidedTLS(t *testing.T) {
	t.Parallel()
	root := pki.NewAuthority("the user's", time.Now())
	authority, err := pki.ParseAuthority(root)
	testenv.Must(t, err)
	// Like those of `consul tls cert create`, the servers' certificate names no address.
	server, _, err := authority.Issue(pki.Subject{CommonName: "server", Names: []string{"server.dc1.consul"}}, time.Now(), time.Hour)
	testenv.Must(t, err)
	client, _, err := authority.Issue(pki.Subject{CommonName: "client"}, time.Now(), time.Hour)
	testenv.Must(t, err)
	c := rig.StartService(t).NewConsul("prod", fmt.Sprintf(`size: 2
founders: 1
tls: provided
certificates: {ca: %q, client_cert: %q, client_key: %q, paths: {ca: /pki/ca.pem, cert: /pki/cert.pem, key: /pki/key.pem}}`,
		root.Certificate, client.Certificate, client.Key))
	certificate, err := client.TLS()
	testenv.Must(t, err)
	c.TLS = &tls.Config{RootCAs: pki.Pool(root.Certificate), Certificates: []tls.Certificate{certificate}, ServerName: "server.dc1.consul"}

	members := machines{c.Machine(11), c.Machine(12)}
	for _, m := range members {
		testenv.Must(t, os.MkdirAll(m.Dir+"/pki", 0o700))
		for name, content := range map[string]string{"ca.pem": root.Certificate, "cert.pem": server.Certificate, "key.pem": server.Key} {
			testenv.Must(t, os.WriteFile(filepath.Join(m.Dir, "pki", name), []byte(content), 0o600))
		}
		m.Boot()
	}
	c.Verify(members...)
}
