package consul_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestFoundGrowAndReplaceEach(t *testing.T) {
	c := start(t, "size: 3")
	members := c.Found(11, 12, 13)
	heard(t, "new", members...)
	autopilot, err := c.Client(members[0].Seen().ClientURL).Operator().AutopilotGetConfiguration(nil)
	testenv.Must(t, err)
	testenv.Equal(t, "cleanup_dead_servers", autopilot.CleanupDeadServers, false)

	c.Declare(plain + "size: 5")
	members = append(members, c.Boot(14, 15)...)
	c.Verify(members...)
	testenv.Equal(t, "the changes", strings.NewReplacer("-3", "", "-4", "").Replace(fmt.Sprint(c.Changes())), "[added prod promoted prod added prod promoted prod]")

	c.Declare(plain + "size: 5\nreplace_after: 3s")
	for i, old := range members {
		old.PowerOff()
		members[i] = c.Boot(21 + i)[0]
		c.Verify(members...)
		testenv.Equal(t, "the seat of "+members[i].ID, members[i].Seen().Name, old.Seen().Name)
	}
	heard(t, "existing", members...)

	// No predecessor lingers in gossip or in the catalog.
	client := c.Client(members[0].Seen().ClientURL)
	testenv.Eventually(t, rig.Deadline, func() error {
		gossip, err := client.Agent().Members(false)
		if err != nil {
			return err
		}
		nodes, _, err := client.Catalog().Nodes(nil)
		if err == nil && (len(gossip) != 5 || len(nodes) != 5) {
			err = fmt.Errorf("gossip has %d nodes, and the catalog %d", len(gossip), len(nodes))
		}
		return err
	})
}

func TestNewcomersElectNobodyWhileTheOldServersAreStopped(t *testing.T) {
	c := start(t, "size: 3\nmax_size: 6\nreplace_after: 1h")
	old := c.Found(11, 12, 13)
	before := c.Verify(old...)
	for _, m := range old {
		m.PowerOff()
	}
	newcomers := c.Boot(21, 22, 23)
	for _, m := range newcomers {
		c.AwaitReason(m, "the cluster has no quorum: 0 of 3 voters answer")
	}
	for _, m := range newcomers {
		m.PowerOff()
		testenv.Equal(t, "the starts of "+m.ID, m.Seen().Starts, 0)
	}

	c.Declare(plain + "size: 3\nreplace_after: 1h")
	for _, m := range slices.Concat(newcomers, old) {
		m.Boot()
	}
	after := c.Verify(old...)
	for _, m := range old {
		testenv.Equal(t, "the ID of "+m.ID, after[m.ID].ID, before[m.ID].ID)
		config, err := os.ReadFile(filepath.Join(m.Dir, "consul.json"))
		testenv.Must(t, err)
		testenv.Equal(t, m.ID+" restarted with bootstrap_expect", strings.Contains(string(config), "bootstrap"), false)
	}
	heard(t, "new", old...)
	for _, m := range newcomers {
		c.AwaitReason(m, "standby")
	}
	heard(t, "", newcomers...)
}

func TestSameAddressAndWipedFolder(t *testing.T) {
	c := start(t, "size: 3\nreplace_after: 1h")
	members := c.Found(11, 12, 13)
	before := c.AwaitRaft(members...)

	members[0].PowerOff()
	members[0] = c.Boot(11)[0]
	c.Await(func(api.Cluster) error { return changed(c, 3) })
	testenv.Must(t, members[1].Wipe())
	c.Await(func(api.Cluster) error { return changed(c, 6) })
	after := c.Verify(members...)
	for _, m := range members[:2] {
		testenv.Equal(t, m.ID+" has its predecessor's ID", after[m.ID].ID == before[m.ID].ID, false)
		testenv.Equal(t, m.ID+" has its predecessor's node name", after[m.ID].Node == before[m.ID].Node, false)
	}
	heard(t, "existing", members[0])
	heard(t, "new existing", members[1])
}

func changed(c *rig.Consul, count int) error {
	if changes := c.Changes(); len(changes) < count {
		return fmt.Errorf("the changes are %q", changes)
	}
	return nil
}

func TestRetireTheLeaderAndRemoveAMemberThatComesBack(t *testing.T) {
	c := start(t, "size: 5")
	members := c.Found(11, 12, 13, 14, 15)
	c.Declare(plain + "size: 3")
	first := leader(c, members)
	c.Run("retire", "prod", first.ID)
	members = rig.Without(members, first)
	c.Verify(members...)
	rig.AwaitEnded(t, first, "")

	// Cut off from muster, a retired server is never told, and joins again with its old data.
	second := rig.Without(members, leader(c, members))[0]
	members = rig.Without(members, second)
	second.PowerOff()
	c.Run("retire", "prod", second.ID)
	c.Verify(members...)
	second.BootURL = c.URL + "/nowhere"
	second.Boot()
	rig.AwaitMachine(t, second, func(seen machine.Seen) bool { return seen.Starts >= 2 && !seen.Running }) // it is sent away
	c.Verify(members...)

	// Without the leader, the refusal would be for the election.
	followers := rig.Without(members, leader(c, members))
	followers[0].PowerOff()
	c.Refuses("quorum", "", "retire", "prod", followers[1].ID)
}

func TestLeaseAndRoll(t *testing.T) {
	c := start(t, "size: 3\nreplace_after: 1h")
	members := c.Found(11, 12, 13)
	c.Run("lease", "prod", members[0].ID, "--reason", "reboot")
	c.Refuses("has a reboot lease", "", "lease", "prod", members[1].ID, "--reason", "reboot", "--timeout", "0s")
	members[0].PowerOff()
	members[0].Boot()
	c.Verify(members...)
	c.Run("lease", "prod", members[0].ID, "--release")

	// The step only names its member. The test plays the cloud, and creates the successor before it destroys.
	dir := t.TempDir()
	rolled := make(chan error, 1)
	go func() {
		_, err := c.Try("", "roll", "prod", "--journal", dir+"/journal", "--timeout", rig.Deadline.String(), "--exec", `touch "`+dir+`/$MUSTER_INSTANCE_ID"`)
		rolled <- err
	}()
	var successors machines
	for len(members) > 0 {
		at := -1
		testenv.Eventually(t, rig.Deadline, func() error {
			if at = slices.IndexFunc(members, func(m *machine.Machine) bool { _, err := os.Stat(dir + "/" + m.ID); return err == nil }); at < 0 {
				return fmt.Errorf("no step has run for the last %d members", len(members))
			}
			return nil
		})
		successors = append(successors, c.Boot(21+len(successors))...)
		rig.AwaitEnded(t, members[at], "")
		members = rig.Without(members, members[at])
	}
	testenv.Must(t, <-rolled)
	c.Verify(successors...)
	testenv.Equal(t, "the leases left", len(c.Status("prod").Leases), 0)
}
