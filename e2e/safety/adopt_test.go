//go:build linux

package safety_test

import (
	"fmt"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestClusterIsNotAdoptedUnderASecondName(t *testing.T) {
	t.Parallel()
	t.Run("etcd", func(t *testing.T) {
		t.Parallel()
		c := start(t).NewCluster("prod", "3.7", "size: 1")
		member := c.Found(11)[0]
		adoptTwice(t, c.Service, member, "kind: etcd\n"+rig.Ports,
			"--kind", "etcd", "--endpoint", member.Seen().ClientURL, "--peer-port", fmt.Sprint(rig.PeerPort))
		c.Verify(member)
	})
	t.Run("consul", func(t *testing.T) {
		t.Parallel()
		c := start(t).NewConsul("prod", "size: 1\ntls: none")
		member := c.Found(11)[0]
		adoptTwice(t, c.Service, member, "kind: consul\n"+rig.ConsulFields,
			"--kind", "consul", "--endpoint", member.Seen().ClientURL, "--peer-port", "18300", "--gossip-port", "18301")
		c.Verify(member)
	})
}

// adoptTwice tries to adopt the member's cluster by a spec with these fields, and by the command with these flags.
func adoptTwice(t *testing.T, s *rig.Service, member *machine.Machine, fields string, flags ...string) {
	const reason = "is already cluster prod"
	stillRuns := noteStarts(t, member)

	if err := refusal(s, append([]string{"adopt", "twin", "--timeout", "15s"}, flags...), exitRefused, reason); err != nil {
		t.Error(err)
	} else {
		testenv.Must(t, refusal(s, []string{"status", "twin"}, exitNotFound, "is not declared"))
	}

	s.Apply(fmt.Sprintf("name: double\nsize: 1\ntls: none\nadopt: %s\n%s", member.Address, fields))
	stillGathers := func(status api.Cluster) error {
		if status.Phase != api.PhaseGathering || len(status.Members) > 0 {
			t.Fatalf("the second name is %s, with the members %+v", status.Phase, status.Members)
		}
		return holds(status.Reason, reason)
	}
	s.AwaitCluster("double", stillGathers)
	awaitOK(t, 5, member)
	testenv.Must(t, stillGathers(s.Status("double")))
	stillRuns()
}

func TestUsedAdoptTakesNoOtherClusterAfterAReset(t *testing.T) {
	t.Parallel()
	for name, startOther := range map[string]func(*testing.T, *rig.Service) *machine.Machine{
		"declared": func(_ *testing.T, s *rig.Service) *machine.Machine {
			return s.NewCluster("other", "3.7", "size: 1").Found(11)[0]
		},
		"undeclared": func(t *testing.T, s *rig.Service) *machine.Machine { return foundByHand(t, s, 11, "other") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			first := foundByHand(t, s, 11, "first")
			s.Apply(fmt.Sprintf("name: prod\nkind: etcd\nsize: 1\ntls: none\nadopt: %s\n%s", first.Address, rig.Ports) +
				"keys: [{prefix: config/, adopt: true, prune: true, values: {owner: prod}}]\n")
			s.Run("wait", "prod", "--timeout", rig.Deadline.String())
			testenv.Equal(t, "the adopted cluster's keys", keys(t, first, "config/"), "config/owner=prod")

			first.PowerOff()
			other := startOther(t, s)
			put(t, other, "config/owner", "other")
			put(t, other, "config/undeclared", "kept")
			s.Run("reset", "prod")

			// Each of these waits for a probe that began after it, and would write the keys if that had found a cluster.
			for range 5 {
				if err := refusal(s, []string{"keys", "sync", "prod"}, exitNotYet, "prod is gathering"); err != nil {
					t.Error(err)
				}
			}
			status := s.Status("prod")
			testenv.Equal(t, "the phase", status.Phase, api.PhaseGathering)
			testenv.Equal(t, "the number of members", len(status.Members), 0)
			testenv.Equal(t, "the other cluster's keys", keys(t, other, "config/"), "config/owner=other config/undeclared=kept")
		})
	}
}

// foundByHand starts an etcd cluster of one that muster knows nothing of. The name makes its cluster ID differ from others'.
func foundByHand(t *testing.T, s *rig.Service, host int, name string) *machine.Machine {
	t.Helper()
	m := &machine.Machine{ID: name, Address: s.Address(host), Etcd: rig.Etcd(t, "3.7"), Dir: t.TempDir()}
	client, peer := fmt.Sprintf("http://%s:%d", m.Address, rig.ClientPort), peerURL(m.Address)
	m.BootWithout(machine.Settings{
		"ETCD_NAME": name, "ETCD_DATA_DIR": m.DataDir(), "ETCD_INITIAL_CLUSTER": name + "=" + peer, "ETCD_INITIAL_CLUSTER_TOKEN": name,
		"ETCD_LISTEN_CLIENT_URLS": client, "ETCD_ADVERTISE_CLIENT_URLS": client,
		"ETCD_LISTEN_PEER_URLS": peer, "ETCD_INITIAL_ADVERTISE_PEER_URLS": peer,
	})
	t.Cleanup(m.PowerOff)
	put(t, m, "founded", "by hand")
	return m
}
