package rig

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	consulapi "github.com/hashicorp/consul/api"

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
	*Fleet
	// TLS and ACLToken are what the rig calls the members with.
	TLS      *tls.Config
	ACLToken string

	written []string
}

// NewConsul declares a Consul cluster. fields are further lines of its spec, whose `tls` is managed unless they say otherwise.
func (s *Service) NewConsul(name, fields string) *Consul {
	s.T.Helper()
	consul := testenv.Consul(s.T)
	c := &Consul{Fleet: s.newFleet(name, func(m *machine.Machine) { m.Consul = consul })}
	c.Declare(fields)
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
	testenv.Must(c.T, err)
	return client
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
	c.awaitShown(voters, func(m *machine.Machine) string { return peers[m.ID].ID })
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
