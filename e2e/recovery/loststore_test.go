package recovery_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	kept = "size: 3\nboot_token: kept-with-the-secrets\nmember_name: \"n${index * 7}\"\n"
	// Founding waits for the test, however slow the machine is.
	patient, atOnce = "found_after: 1h\n", "found_after: 0s\n"
)

// fleet is a cluster of either kind.
type fleet struct {
	*rig.Service
	declare func(fields string)
	boot    func(hosts ...int) machines
	verify  func(voters ...*machine.Machine)
	// login lets the rig call the members under managed TLS.
	login func()
}

func etcdFleet(t *testing.T, version, fields string) fleet {
	c := rig.StartService(t).NewCluster("prod", version, fields)
	return fleet{c.Service, c.Declare, c.Boot, func(voters ...*machine.Machine) { c.AwaitVoters(voters...) }, func() { c.LogIn(rig.Login{TLS: c.Credentials("prod")}) }}
}

func consulFleet(t *testing.T, fields string) fleet {
	c := rig.StartService(t).NewConsul("prod", fields)
	return fleet{c.Service, c.Declare, c.Boot, func(voters ...*machine.Machine) { c.Verify(voters...) }, func() { c.TLS = c.Credentials("prod") }}
}

func TestLostStore(t *testing.T) {
	t.Parallel()
	for _, test := range [][2]string{{"3.4", "none"}, {"3.7", "none"}, {"3.7", "managed"}, {"consul", "none"}, {"consul", "managed"}} {
		t.Run(test[0]+"-"+test[1], func(t *testing.T) {
			t.Parallel()
			fields := kept + "tls: " + test[1] + "\n"
			if test[0] == "consul" {
				loseStore(t, consulFleet(t, fields+atOnce), fields, test[1] == "managed")
			} else {
				loseStore(t, etcdFleet(t, test[0], fields+atOnce), fields, test[1] == "managed")
			}
		})
	}
}

func loseStore(t *testing.T, c fleet, fields string, managed bool) {
	var authority string
	if managed {
		authority = c.Run("credentials", "prod", "--export-ca", "--dir", t.TempDir())
		c.login()
	}
	old := c.boot(11, 12, 13)
	c.verify(old...)
	before := seats(c.Status("prod"))
	starts := func() (all []int) {
		for _, m := range old {
			all = append(all, m.Seen().Starts)
		}
		return all
	}
	startsBefore := fmt.Sprint(starts())

	for _, m := range old {
		m.Mute(true)
	}
	c.Kill()
	testenv.Must(t, os.RemoveAll(c.DataDir))
	c.Start()
	c.declare(fields + patient)
	newcomers := c.boot(21, 22, 23)
	c.AwaitClusterReason("prod", "3 of 3 founders have arrived; founding waits")

	for _, m := range old {
		m.Mute(false)
	}
	if managed {
		c.AwaitClusterReason("prod", "apply the spec with the cluster's CA")
		// The hold is on disk, and outlasts found_after.
		c.Kill()
		c.Start()
		c.declare(fields + atOnce)
		c.AwaitClusterReason("prod", "apply the spec with the cluster's CA")
		c.Refuses("cannot tell whether prod has quorum", "", "restore", "prod", "--confirm", "prod", "--snapshot", "20300101T000000.000Z-manual")
	} else {
		c.AwaitClusterReason("prod", "a running cluster was found")
	}
	fields += authority + atOnce
	c.declare(fields)
	c.AwaitThat("prod", "the seats as they were:\n"+before, func(status api.Cluster) bool { return seats(status) == before })
	c.verify(old...)
	testenv.Equal(t, "the old members' starts", fmt.Sprint(starts()), startsBefore)
	for _, m := range newcomers {
		testenv.Equal(t, "the starts of "+m.ID, m.Seen().Starts, 0)
	}

	// The newcomers are standbys of the one cluster.
	c.declare(fields + "replace_after: 3s\n")
	old[2].PowerOff()
	at := -1
	testenv.Eventually(t, rig.Deadline, func() error {
		if at = slices.IndexFunc(newcomers, func(m *machine.Machine) bool { return m.Seen().Running }); at < 0 {
			return fmt.Errorf("no newcomer runs: %s", c.Status("prod").Reason)
		}
		return nil
	})
	c.declare(fields)
	c.verify(old[0], old[1], newcomers[at])
	testenv.Equal(t, "the heir's seat", newcomers[at].Seen().Name, old[2].Seen().Name)
	testenv.Equal(t, "the heir heard new", slices.Contains(newcomers[at].Seen().States, "new"), false)
}

// TestTheSameSpecIsEnough leaves found_after at its default, and edits nothing.
func TestTheSameSpecIsEnough(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("prod", "3.7", kept)
	old := c.Found(11, 12, 13)
	before := seats(c.Status("prod"))
	for _, m := range old {
		m.Mute(true)
	}
	c.Kill()
	testenv.Must(t, os.RemoveAll(c.DataDir))
	c.Start()
	c.Declare(kept)
	newcomers := c.Boot(21, 22, 23)
	c.AwaitClusterReason("prod", "3 of 3 founders have arrived; founding waits")
	for _, m := range old {
		m.Mute(false)
	}
	c.AwaitThat("prod", "the seats as they were:\n"+before, func(status api.Cluster) bool { return seats(status) == before })
	for _, m := range newcomers {
		c.AwaitReason(m, "standby")
	}
	c.Verify(old...)
}
