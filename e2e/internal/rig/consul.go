package rig

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	consulapi "github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// ConsulFields are lines for a spec. The ports are not Consul's own, and the settings make it elect and promote as fast as it can.
const ConsulFields = `ports: {client: 18500, peer: 18300, gossip: 18301}
settings:
  disable_update_check: true
  retry_interval: 1s
  ports: {dns: -1}
  performance: {raft_multiplier: 1, leave_drain_time: 100ms}
  autopilot: {server_stabilization_time: 1s, last_contact_threshold: 2s}
  gossip_lan: {probe_interval: 500ms, probe_timeout: 400ms}
`

// Consul is one declared Consul cluster and the machines that a test has made for it.
type Consul struct {
	*Service
	Name, BootURL string
	// TLS and ACLToken are what the rig calls the members with.
	TLS      *tls.Config
	ACLToken string

	program, dir string
	machines     []*machine.Machine
	written      []string
}

// NewConsul declares a Consul cluster. fields are further lines of its spec, whose `tls` is managed unless they say otherwise.
func (s *Service) NewConsul(name, fields string) *Consul {
	s.T.Helper()
	c := &Consul{Service: s, Name: name, program: testenv.Consul(s.T), dir: s.T.TempDir()}
	c.Declare(fields)
	s.T.Cleanup(func() {
		for _, m := range c.machines {
			m.PowerOff()
			if log, _ := os.ReadFile(m.LogFile()); s.T.Failed() {
				s.T.Logf("%s: %+v; its Consul ended with:\n%s", m.ID, m.Seen(), log[max(0, len(log)-2500):])
			}
		}
	})
	return c
}

// Declare applies the cluster's spec with other fields.
func (c *Consul) Declare(fields string) {
	c.T.Helper()
	c.BootURL = c.Apply(c.Spec(fields))
}

// Spec returns the cluster's spec with these fields.
func (c *Consul) Spec(fields string) string {
	return fmt.Sprintf("name: %s\nkind: consul\n%s%s\n", c.Name, ConsulFields, fields)
}

// Machine makes a machine with an empty disk at an address of the subnet, and leaves it off. Its id is i-HOST.
func (c *Consul) Machine(host int) *machine.Machine {
	m := &machine.Machine{
		ID: fmt.Sprint("i-", host), Address: c.Address(host), BootURL: c.BootURL, Consul: c.program,
		Dir: filepath.Join(c.dir, fmt.Sprint(len(c.machines))), CheckinEvery: time.Second,
	}
	c.machines = append(c.machines, m)
	return m
}

// Boot makes machines and powers them on.
func (c *Consul) Boot(hosts ...int) (machines []*machine.Machine) {
	for _, host := range hosts {
		m := c.Machine(host)
		m.Boot()
		machines = append(machines, m)
	}
	return machines
}

// Found boots the founders, and waits until they are the voters and have taken a write.
func (c *Consul) Found(hosts ...int) []*machine.Machine {
	c.T.Helper()
	founders := c.Boot(hosts...)
	c.Verify(founders...)
	return founders
}

// Client calls the agent at url, on a new connection each time.
func (c *Consul) Client(url string) *consulapi.Client {
	c.T.Helper()
	client, err := consulapi.NewClient(&consulapi.Config{Address: url, Token: c.ACLToken, HttpClient: &http.Client{
		Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: c.TLS},
	}})
	if err != nil {
		c.T.Fatal(err)
	}
	return client
}

// Await waits for the cluster's status to pass check.
func (c *Consul) Await(check func(api.Cluster) error) api.Cluster {
	c.T.Helper()
	return c.AwaitCluster(c.Name, check)
}

// AwaitReason waits until status shows the machine waiting for a reason that holds text.
func (c *Consul) AwaitReason(m *machine.Machine, text string) {
	c.T.Helper()
	(&Cluster{Service: c.Service, Name: c.Name}).AwaitReason(m, text)
}

// Changes returns the membership changes among the cluster's events, each as "type seat".
func (c *Consul) Changes() []string {
	c.T.Helper()
	return (&Cluster{Service: c.Service, Name: c.Name}).Changes()
}

// AwaitRaft waits until each of these machines says that exactly they are the raft peers, all voters, and that one leads.
// It does not ask muster. It returns the peers by the machines' ids.
func (c *Consul) AwaitRaft(voters ...*machine.Machine) map[string]*consulapi.RaftServer {
	c.T.Helper()
	peers := map[string]*consulapi.RaftServer{}
	testenv.Eventually(c.T, Deadline, func() error {
		for _, m := range voters {
			if !m.Seen().Running {
				return fmt.Errorf("%s runs no Consul; its console says: %s", m.ID, m.Seen().Said)
			}
		}
		for _, m := range voters {
			raft, err := c.Client(m.Seen().ClientURL).Operator().RaftGetConfiguration(&consulapi.QueryOptions{AllowStale: true})
			if err != nil {
				return fmt.Errorf("%s: %w", m.ID, err)
			}
			if len(raft.Servers) != len(voters) || !slices.ContainsFunc(raft.Servers, func(s *consulapi.RaftServer) bool { return s.Leader }) {
				return fmt.Errorf("%s lists %d peers, or no leader", m.ID, len(raft.Servers))
			}
			for _, voter := range voters {
				at := slices.IndexFunc(raft.Servers, func(s *consulapi.RaftServer) bool { return s.Voter && s.Address == voter.Address.String()+":18300" })
				if at < 0 {
					return fmt.Errorf("%s does not list %s as a voter", m.ID, voter.ID)
				}
				peers[voter.ID] = raft.Servers[at]
			}
		}
		return nil
	})
	return peers
}

// Verify is AwaitRaft, and waits for muster to agree. Then it writes a key, and reads every key so far from each voter's own state.
func (c *Consul) Verify(voters ...*machine.Machine) map[string]*consulapi.RaftServer {
	c.T.Helper()
	peers := c.AwaitRaft(voters...)
	c.Await(func(status api.Cluster) error {
		for _, m := range voters {
			if !slices.ContainsFunc(status.Members, func(member api.ClusterMember) bool {
				return member.InstanceID == m.ID && member.Healthy && member.Role == api.RoleVoter && member.MemberID == peers[m.ID].ID
			}) {
				return fmt.Errorf("muster does not show %s as a healthy voter", m.ID)
			}
		}
		if len(status.Members) != len(voters) {
			return fmt.Errorf("muster shows %d members", len(status.Members))
		}
		return nil
	})
	key := fmt.Sprintf("written/%03d", len(c.written))
	testenv.Eventually(c.T, Deadline, func() error {
		_, err := c.Client(voters[0].Seen().ClientURL).KV().Put(&consulapi.KVPair{Key: key}, nil)
		return err
	})
	c.written = append(c.written, key)
	for _, m := range voters {
		testenv.Eventually(c.T, Deadline, func() error { return c.Holds(c.T.Context(), m.Seen().ClientURL) })
	}
	return peers
}

// Holds reports whether the agent at url has exactly the keys that Verify has written.
func (c *Consul) Holds(ctx context.Context, url string) error {
	keys, _, err := c.Client(url).KV().Keys("written/", "", (&consulapi.QueryOptions{AllowStale: true}).WithContext(ctx))
	if err != nil || !slices.Equal(keys, c.written) {
		return errors.Join(err, fmt.Errorf("%s holds %q, not %q", url, keys, c.written))
	}
	return nil
}
