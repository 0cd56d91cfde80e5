package rig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Cluster is one declared etcd cluster and the machines that a test has made for it.
type Cluster struct {
	*Service
	Name, BootURL string
	Writer        *Writer
	etcd, dir     string
	clusterID     uint64

	mu       sync.Mutex
	machines []*machine.Machine
}

// NewCluster declares an etcd cluster whose machines run the given version. fields are further lines of its spec.
func (s *Service) NewCluster(name, version, fields string) *Cluster {
	s.T.Helper()
	c := &Cluster{Service: s, Name: name, etcd: Etcd(s.T, version), dir: s.T.TempDir()}
	c.Declare(fields)
	s.T.Cleanup(c.finish)
	c.Writer = startWriter(s.T, s.pace(), c.running)
	return c
}

// Declare applies the cluster's spec with other fields. It has no TLS unless they say so.
func (c *Cluster) Declare(fields string) {
	c.T.Helper()
	if !strings.Contains(fields, "tls:") {
		fields += "\ntls: none"
	}
	c.BootURL = c.Apply(fmt.Sprintf("name: %s\nkind: etcd\n%s%s\n", c.Name, Ports, fields))
	if strings.Contains(fields, "tls: managed") {
		c.LogIn(Login{TLS: c.Credentials(c.Name)})
	}
}

// Machine makes a machine with an empty disk at an address of the subnet, and leaves it off. Its id is i-HOST.
func (c *Cluster) Machine(host int) *machine.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &machine.Machine{
		ID: fmt.Sprint("i-", host), Address: c.Address(host), BootURL: c.BootURL, Etcd: c.etcd,
		Dir: filepath.Join(c.dir, fmt.Sprint(len(c.machines))), CheckinEvery: time.Second,
	}
	c.machines = append(c.machines, m)
	return m
}

// Boot makes machines and powers them on together.
func (c *Cluster) Boot(hosts ...int) []*machine.Machine {
	var machines []*machine.Machine
	for _, host := range hosts {
		machines = append(machines, c.Machine(host))
	}
	for _, m := range machines {
		m.Boot()
	}
	return machines
}

// Found boots the founders, and waits until they are the voters and take writes.
func (c *Cluster) Found(hosts ...int) []*machine.Machine {
	c.T.Helper()
	founders := c.Boot(hosts...)
	c.AwaitVoters(founders...)
	return founders
}

// ExpectAnother lets the next cluster ID that is seen be another, as it is after a restore. It returns the one so far.
func (c *Cluster) ExpectAnother() (clusterID uint64) {
	clusterID, c.clusterID = c.clusterID, 0
	return clusterID
}

func (c *Cluster) running() (endpoints []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.machines {
		if seen := m.Seen(); seen.Running {
			endpoints = append(endpoints, seen.ClientURL)
		}
	}
	return endpoints
}

// Await waits for the cluster's status to pass check.
func (c *Cluster) Await(check func(api.Cluster) error) api.Cluster {
	c.T.Helper()
	return c.AwaitCluster(c.Name, check)
}

// AwaitCluster waits for the status of any of the service's clusters to pass check.
func (s *Service) AwaitCluster(name string, check func(api.Cluster) error) (status api.Cluster) {
	s.T.Helper()
	testenv.Eventually(s.T, Deadline, func() error {
		status = s.Status(name)
		if err := check(status); err != nil {
			return fmt.Errorf("%w; the cluster is %s: %s; waiting: %v", err, status.Phase, status.Reason, status.Waiting)
		}
		return nil
	})
	return status
}

// List asks etcd itself, through one machine, for its members.
func List(m *machine.Machine) (*clientv3.MemberListResponse, error) {
	return OnEtcd(m.Seen().ClientURL, func(ctx context.Context, client *clientv3.Client) (*clientv3.MemberListResponse, error) {
		return client.MemberList(ctx)
	})
}

// AwaitEtcd waits until each of these machines says that exactly they are the voters, under the names that they were given
// and the cluster ID that was first seen. It does not ask muster. It returns their member IDs by name.
func (c *Cluster) AwaitEtcd(voters ...*machine.Machine) map[string]uint64 {
	c.T.Helper()
	var ids map[string]uint64
	testenv.Eventually(c.T, Deadline, func() error {
		var want []string
		for _, m := range voters {
			want = append(want, fmt.Sprintf("%s [%s] learner=false", m.Seen().Name, m.Seen().ClientURL))
		}
		slices.Sort(want)
		for _, m := range voters {
			if !m.Seen().Running {
				return fmt.Errorf("%s runs no etcd; its console says: %s", m.ID, m.Seen().Said)
			}
			list, err := List(m)
			if err != nil {
				return fmt.Errorf("%s: %w", m.ID, err)
			}
			if c.clusterID == 0 {
				c.clusterID = list.Header.ClusterId
			}
			if list.Header.ClusterId != c.clusterID {
				c.T.Fatalf("%s is in cluster %x, not %x", m.ID, list.Header.ClusterId, c.clusterID)
			}
			var got []string
			ids = map[string]uint64{}
			for _, member := range list.Members {
				got, ids[member.Name] = append(got, fmt.Sprintf("%s %v learner=%t", member.Name, member.ClientURLs, member.IsLearner)), member.ID
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				return fmt.Errorf("%s lists %q, not %q", m.ID, got, want)
			}
		}
		return nil
	})
	return ids
}

// AwaitVoters is AwaitEtcd, and also waits for muster to agree and for writes to be acknowledged.
func (c *Cluster) AwaitVoters(voters ...*machine.Machine) map[string]uint64 {
	c.T.Helper()
	ids := c.AwaitEtcd(voters...)
	c.Await(func(status api.Cluster) error {
		for _, m := range voters {
			if !slices.ContainsFunc(status.Members, func(member api.ClusterMember) bool {
				return member.InstanceID == m.ID && member.Healthy && member.Role == api.RoleVoter && member.MemberID == fmt.Sprintf("%x", ids[m.Seen().Name])
			}) {
				return fmt.Errorf("muster does not show %s as a healthy voter", m.ID)
			}
		}
		if len(status.Members) != len(voters) {
			return fmt.Errorf("muster shows %d members", len(status.Members))
		}
		return nil
	})
	c.Writer.AwaitWrites()
	return ids
}

// Verify is AwaitVoters, and then checks that each of them holds every acknowledged write.
func (c *Cluster) Verify(voters ...*machine.Machine) map[string]uint64 {
	c.T.Helper()
	ids := c.AwaitVoters(voters...)
	c.Writer.Verify(Endpoints(voters...))
	return ids
}

// Leader returns the one of these machines that leads.
func (c *Cluster) Leader(machines []*machine.Machine) (leader *machine.Machine) {
	c.T.Helper()
	c.Await(func(status api.Cluster) error {
		for _, member := range status.Members {
			if at := slices.IndexFunc(machines, func(m *machine.Machine) bool { return m.ID == member.InstanceID }); member.Leader && at >= 0 {
				leader = machines[at]
				return nil
			}
		}
		return fmt.Errorf("none of the %d machines leads", len(machines))
	})
	return leader
}

// AwaitReason waits until status shows the machine waiting for a reason that holds text.
func (c *Cluster) AwaitReason(m *machine.Machine, text string) {
	c.T.Helper()
	c.Await(func(status api.Cluster) error {
		if !slices.ContainsFunc(status.Waiting, func(w api.Waiter) bool { return w.InstanceID == m.ID && strings.Contains(w.Reason, text) }) {
			return fmt.Errorf("%s does not wait for %q", m.ID, text)
		}
		return nil
	})
}

// Changes returns the membership changes among the cluster's events, each as "type seat".
func (c *Cluster) Changes() (changes []string) {
	c.T.Helper()
	for _, event := range c.Events(c.Name) {
		if slices.Contains([]string{"added", "promoted", "removed", "retired", "superseded", "expired"}, event.Type) {
			changes = append(changes, event.Type+" "+event.Member)
		}
	}
	return changes
}

func (c *Cluster) finish() {
	for _, m := range c.machines {
		m.PowerOff()
		if log, _ := os.ReadFile(m.LogFile()); c.T.Failed() {
			c.T.Logf("%s: %+v; its etcd ended with:\n%s", m.ID, m.Seen(), log[max(0, len(log)-1500):])
		}
	}
}

// PowerOff powers every machine off.
func (c *Cluster) PowerOff() {
	for _, m := range c.machines {
		m.PowerOff()
	}
}
