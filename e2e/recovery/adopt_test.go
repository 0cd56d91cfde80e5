package recovery_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// boot powers on a machine for a cluster that the rig did not declare.
func boot(t *testing.T, s *rig.Service, host int, m *machine.Machine) *machine.Machine {
	m.ID, m.Address, m.Dir, m.CheckinEvery = fmt.Sprint("i-", host), s.Address(host), t.TempDir(), time.Second
	m.Boot()
	t.Cleanup(m.PowerOff)
	return m
}

func putKept(t *testing.T, url string) (revision int64) {
	t.Helper()
	return rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.PutResponse, error) {
		return c.Put(ctx, "kept", "safe")
	}).Header.Revision
}

func getKept(t *testing.T, url string) *clientv3.GetResponse {
	t.Helper()
	return rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.GetResponse, error) {
		return c.Get(ctx, "kept")
	})
}

func membership(t *testing.T, url string) string {
	t.Helper()
	var lines []string
	for _, m := range rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberListResponse, error) {
		return c.MemberList(ctx)
	}).Members {
		lines = append(lines, fmt.Sprint(m.Name, m.PeerURLs, m.ID))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// TestAdoptEtcd adopts members with DNS names and ports of their own, replaces a dead one, and rolls the rest.
func TestAdoptEtcd(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		s, etcd := rig.StartService(t), rig.Etcd(t, version)
		client, peer := testenv.FreePorts(t)
		old := []struct {
			name, host, listen string
			client, peer       int
		}{
			{"alpha", s.Address(11).String(), s.Address(11).String(), 23790, 23800},
			{"beta", "localhost", "127.0.0.1", client, peer},
			{"gamma", s.Address(13).String(), s.Address(13).String(), 23791, 23801},
		}
		var initial, urls []string
		for _, m := range old {
			initial, urls = append(initial, fmt.Sprintf("%s=http://%s:%d", m.name, m.host, m.peer)), append(urls, fmt.Sprintf("http://%s:%d", m.listen, m.client))
		}
		kill := map[string]func(){}
		for i, m := range old {
			kill[m.name] = rig.ByHand(t, t.TempDir(), etcd, "--name", m.name, "--data-dir", t.TempDir(), "--initial-cluster", strings.Join(initial, ","),
				"--listen-client-urls", urls[i], "--advertise-client-urls", fmt.Sprintf("http://%s:%d", m.host, m.client),
				"--listen-peer-urls", fmt.Sprintf("http://%s:%d", m.listen, m.peer), "--initial-advertise-peer-urls", fmt.Sprintf("http://%s:%d", m.host, m.peer))
		}
		revision := putKept(t, urls[0])
		for _, url := range urls {
			getKept(t, url)
		}
		before := membership(t, urls[0])

		s.Refuses("no member answers", "", "adopt", "prod", "--kind", "etcd", "--endpoint", s.Address(99).String()+":23790", "--timeout", "0s")
		printed := s.Run("adopt", "prod", "--kind", "etcd", "--endpoint", urls[0], "--peer-port", "23800", "--timeout", rig.Deadline.String())
		awaitHealthy(s, "alpha", "beta", "gamma")
		applied, err := s.Try(printed, "apply", "-f", "-")
		testenv.Must(t, err)
		testenv.Equal(t, "applying the printed spec", applied, "cluster prod is unchanged\n")
		testenv.Equal(t, "the membership", membership(t, urls[0]), before)
		testenv.Equal(t, "the revision", getKept(t, urls[0]).Header.Revision, revision)

		bootURL := s.Apply(printed + "replace_after: 3s\n")
		kill["gamma"]()
		heir := boot(t, s, 23, &machine.Machine{BootURL: bootURL, Etcd: etcd})
		s.AwaitThat("prod", "gamma's heir", func(c api.Cluster) bool { return len(c.Members) == 3 && c.Members[2].InstanceID == heir.ID })
		awaitHealthy(s, "alpha", "beta", "gamma")
		testenv.Equal(t, "what the heir heard", fmt.Sprint(slices.Compact(heir.Seen().States)), "[existing]")
		testenv.Equal(t, "the others' entries", strings.Split(membership(t, urls[0]), "gamma")[0], strings.Split(before, "gamma")[0])

		// The step only names its member, and the test plays the cloud. The heir is rolled too.
		s.Apply(printed)
		kill["gamma"] = heir.PowerOff
		dir, rolled := t.TempDir(), make(chan error, 1)
		go func() {
			_, err := s.Try("", "roll", "prod", "--journal", dir+"/journal", "--timeout", rig.Deadline.String(), "--exec", `touch "`+dir+`/$MUSTER_NAME"`)
			rolled <- err
		}()
		for host := 31; len(kill) > 0; host++ {
			testenv.Eventually(t, rig.Deadline, func() error {
				for name, stop := range kill {
					if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
						stop()
						delete(kill, name)
						return nil
					}
				}
				return fmt.Errorf("no step has run for the last %d members", len(kill))
			})
			heir = boot(t, s, host, &machine.Machine{BootURL: bootURL, Etcd: etcd})
		}
		testenv.Must(t, <-rolled)
		for _, m := range awaitHealthy(s, "alpha", "beta", "gamma").Members {
			testenv.Equal(t, m.Name+" is one of the old", m.Adopted, false)
		}
		testenv.Equal(t, "the keys", getKept(t, heir.Seen().ClientURL).Count, 1)
	})
}

func TestAdoptEtcdWhoseCertificateHasOnlyADNSName(t *testing.T) {
	t.Parallel()
	s, dir := rig.StartService(t), t.TempDir()
	root := pki.NewAuthority("the user's", time.Now())
	authority, err := pki.ParseAuthority(root)
	testenv.Must(t, err)
	pair, _, err := authority.Issue(pki.Subject{CommonName: "root", Names: []string{"localhost"}}, time.Now(), time.Hour)
	testenv.Must(t, err)
	for name, content := range map[string]string{"/ca": root.Certificate, "/cert": pair.Certificate, "/key": pair.Key} {
		testenv.Must(t, os.WriteFile(dir+name, []byte(content), 0o600))
	}
	client, peer := testenv.FreePorts(t)
	endpoint := fmt.Sprint("https://localhost:", client)
	rig.ByHand(t, t.TempDir(), rig.Etcd(t, "3.7"), "--name", "solo", "--data-dir", t.TempDir(), "--listen-client-urls", fmt.Sprint("https://127.0.0.1:", client),
		"--advertise-client-urls", endpoint, "--listen-peer-urls", fmt.Sprint("http://127.0.0.1:", peer),
		"--initial-advertise-peer-urls", fmt.Sprint("http://localhost:", peer), "--initial-cluster", fmt.Sprint("solo=http://localhost:", peer),
		"--client-cert-auth", "--trusted-ca-file", dir+"/ca", "--cert-file", dir+"/cert", "--key-file", dir+"/key")

	s.Run("adopt", "prod", "--kind", "etcd", "--endpoint", endpoint, "--cacert", dir+"/ca", "--cert", dir+"/cert", "--key", dir+"/key", "--timeout", rig.Deadline.String())
	awaitHealthy(s, "solo")
	taken := s.Run("snapshot", "take", "prod")
	testenv.Equal(t, "the snapshot is listed", strings.Contains(s.Run("snapshot", "list", "prod"), strings.TrimSpace(taken)), true)
}

// saved returns a file with the secret, as an editor on Windows leaves it.
func saved(t *testing.T, secret string) string {
	path := filepath.Join(t.TempDir(), "secret")
	testenv.Must(t, os.WriteFile(path, []byte("\ufeff"+secret+"\r\n"), 0o600))
	return path
}

func TestAdoptEtcdWithUserAuthThatIsThenChangedByHand(t *testing.T) {
	t.Parallel()
	s := rig.StartService(t)
	peer := func(host int) string { return fmt.Sprintf("http://%s:23800", s.Address(host)) }
	start := func(name string, host int, state, peers string) (url string) {
		url = fmt.Sprintf("http://%s:23790", s.Address(host))
		rig.ByHand(t, t.TempDir(), rig.Etcd(t, "3.7"), "--name", name, "--data-dir", t.TempDir(), "--listen-client-urls", url, "--advertise-client-urls", url, "--bcrypt-cost", "4",
			"--listen-peer-urls", peer(host), "--initial-advertise-peer-urls", peer(host), "--initial-cluster", peers, "--initial-cluster-state", state)
		return url
	}
	url := start("first", 11, "new", "first="+peer(11))
	putKept(t, url)
	rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.AuthEnableResponse, error) {
		_, added := c.UserAdd(ctx, "root", "sesame")
		_, made := c.RoleAdd(ctx, "root")
		_, granted := c.UserGrantRole(ctx, "root", "root")
		testenv.Must(t, errors.Join(added, made, granted))
		return c.AuthEnable(ctx)
	})
	s.LogIn(rig.Login{User: "root", Password: "sesame"})
	s.Run("adopt", "prod", "--kind", "etcd", "--endpoint", url, "--password-file", saved(t, "sesame"), "--timeout", rig.Deadline.String())
	awaitHealthy(s, "first")

	added := rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberAddResponse, error) {
		return c.MemberAdd(ctx, []string{peer(12)})
	})
	start("second", 12, "existing", "first="+peer(11)+",second="+peer(12))
	awaitHealthy(s, "first", "second")
	rig.AwaitCallAt(t, url, func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberRemoveResponse, error) {
		return c.MemberRemove(ctx, added.Member.ID)
	})
	awaitHealthy(s, "first")
}

func consulAt(t *testing.T, address netip.Addr) *consulapi.Client {
	client, err := consulapi.NewClient(&consulapi.Config{Address: address.String() + ":18500", Token: aclToken, HttpClient: &http.Client{
		Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true},
	}})
	testenv.Must(t, err)
	return client
}

func TestAdoptConsul(t *testing.T) {
	t.Parallel()
	s, consul := rig.StartService(t), testenv.Consul(t)
	var kills []func()
	for i, name := range []string{"alpha", "beta", "gamma"} {
		address := s.Address(11 + i).String()
		kills = append(kills, rig.ByHand(t, t.TempDir(), consul, "agent", "-server", "-bootstrap-expect=3", "-node", name, "-data-dir", t.TempDir(), "-datacenter", "east",
			"-bind", address, "-client", address, "-retry-join", s.Address(11+(i+1)%3).String()+":18301", "-retry-interval", "1s",
			"-encrypt", "c29tZWJvZHkgZWxzZSBtYWRlIHRoaXMga2V5IGhlcmU=", "-hcl", `disable_update_check = true
			ports {http = 18500, server = 18300, serf_lan = 18301, serf_wan = -1, dns = -1}
			acl {enabled = true, default_policy = "deny", tokens {master = "`+aclToken+`", agent = "`+aclToken+`"}}
			performance {raft_multiplier = 2}
			autopilot {server_stabilization_time = "1s", last_contact_threshold = "2s"}`))
	}
	first := consulAt(t, s.Address(11))
	testenv.Eventually(t, rig.Deadline, func() error {
		_, err := first.KV().Put(&consulapi.KVPair{Key: "kept"}, nil)
		return err
	})

	flags := []string{
		"adopt", "prod", "--kind", "consul", "--endpoint", s.Address(11).String() + ":18500", "--peer-port", "18300", "--gossip-port", "18301",
		"--acl-token-file", saved(t, aclToken), "--networks", netip.PrefixFrom(s.Address(0), 24).String(),
	}
	s.Apply(fmt.Sprintf("name: prod\nkind: consul\nsize: 3\ntls: none\nauth: {token: %s}\nadopt: %s\n%s", aclToken, s.Address(11), rig.ConsulFields))
	s.AwaitClusterReason("prod", "the spec must match its `datacenter: east`")
	s.Run("delete", "prod", "--force")
	printed := s.Run(append(flags, "--datacenter", "east", "--timeout", rig.Deadline.String())...)
	before := awaitHealthy(s, "alpha", "beta", "gamma")

	_, settings, _ := strings.Cut(rig.ConsulFields, "\n")
	bootURL := s.Apply(printed + settings + "replace_after: 3s\n")
	kills[2]()
	heir := boot(t, s, 23, &machine.Machine{BootURL: bootURL, Consul: consul})
	s.AwaitThat("prod", "gamma's heir", func(c api.Cluster) bool { return len(c.Members) == 3 && c.Members[2].InstanceID == heir.ID })
	after := awaitHealthy(s, "alpha", "beta", "gamma")
	testenv.Equal(t, "the others' seats", strings.Split(seats(after), "gamma")[0], strings.Split(seats(before), "gamma")[0])
	testenv.Equal(t, "what the heir heard", fmt.Sprint(heir.Seen().States), "[existing]")
	testenv.Eventually(t, rig.Deadline, func() error {
		keys, _, err := consulAt(t, heir.Address).KV().Keys("", "", &consulapi.QueryOptions{AllowStale: true})
		if err == nil && fmt.Sprint(keys) != "[kept]" {
			err = fmt.Errorf("the heir holds %q", keys)
		}
		return err
	})
}
