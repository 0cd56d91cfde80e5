package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Cluster is one declared etcd cluster and the machines that a test has made for it.
type Cluster struct {
	*Fleet
	Writer    *Writer
	clusterID uint64
}

// NewCluster declares an etcd cluster whose machines run the given version. fields are further lines of its spec.
func (s *Service) NewCluster(name, version, fields string) *Cluster {
	s.T.Helper()
	etcd := Etcd(s.T, version)
	c := &Cluster{Fleet: s.newFleet(name, func(m *machine.Machine) { m.Etcd = etcd })}
	c.Declare(fields)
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
	c.awaitShown(voters, func(m *machine.Machine) string { return fmt.Sprintf("%x", ids[m.Seen().Name]) })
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
