package upkeep_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func withEtcdutl(t *testing.T, c *rig.Cluster, version string, hosts ...int) (all machines) {
	for _, host := range hosts {
		m := c.Machine(host)
		m.Etcdutl = testenv.Etcdutl(t, version)
		m.Boot()
		all = append(all, m)
	}
	return all
}

func powerOff(all ...*machine.Machine) {
	for _, m := range all {
		m.PowerOff()
	}
}

// comeBack boots the members that were given up. The guard must turn each away before its daemon starts.
func comeBack(t *testing.T, lost ...*machine.Machine) {
	before := fmt.Sprint(starts(lost))
	for _, m := range lost {
		m.Boot()
	}
	for _, m := range lost {
		rig.AwaitEnded(t, m, "past:")
	}
	testenv.Equal(t, "the starts of the members that were given up", fmt.Sprint(starts(lost)), before)
}

func TestRecoverEtcd(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 3\ntls: managed\nreplace_after: 20s")
		old := withEtcdutl(t, c, version, 11, 12, 13)
		c.Verify(old...)
		survivor := old[2]
		revision := put(t, survivor, "last", "kept")
		c.Refuses("exit status 1\nFinding out which members still check in, which takes up to 45 s.\nmuster: cluster prod has quorum", "", "recover", "prod", "--confirm", "prod")
		powerOff(old[:2]...)
		c.Refuses("confirmed by the cluster's name", "", "recover", "prod", "--confirm", "other")
		testenv.Contains(t, c.Run("recover", "prod", "--dry-run"), "Newest data: "+survivor.Seen().Name, "Given up:    prod-", "May be lost: ")
		testenv.Equal(t, "the refusals and the dry run have changed something", c.Status("prod").Operation != nil || survivor.Seen().Starts > 1, false)
		awaitFinding(c.Service, "prod", "muster recover prod --dry-run")

		if testing.Short() {
			c.Run("recover", "prod", "--confirm", "prod") // each kill costs 45 s of listening
		} else {
			underKills(c.Service, api.OperationStateDone, "recover", "prod", "--confirm", "prod")
		}
		c.ExpectAnother()
		members := append(c.Boot(21, 22), survivor)
		c.AwaitEtcd(members...)
		comeBack(t, old[:2]...)
		c.Run("wait", "prod")
		c.Writer.Check(rig.Endpoints(members...))
		value, now := get(t, members[0], "last")
		testenv.Equal(t, "the last write", value, "kept")
		testenv.Equal(t, "the revision has gone forward", now > revision, true)
		aside, _ := filepath.Glob(survivor.DataDir() + "/member.*/wal")
		testenv.Equal(t, "the survivor's old data folders", len(aside), 1)
		testenv.Contains(t, c.Run("snapshot", "list", "prod"), "-salvaged")
	})
}

func TestRecoverConsul(t *testing.T) {
	long(t)
	c := newService(t).NewConsul("prod", "size: 3\nauth: {token: "+aclToken+"}")
	c.TLS, c.ACLToken = c.Credentials("prod"), aclToken
	old := c.Found(11, 12, 13)
	c.Verify(old...)
	gossipKey := func(m *machine.Machine) string {
		_, rest, _ := strings.Cut(m.Read("/etc/muster/consul.json"), `"encrypt"`)
		return rest[:48]
	}
	key := gossipKey(old[0])
	// After a restart without quorum, Consul has applied none of its log.
	powerOff(old...)
	old[2].Boot()
	underKills(c.Service, api.OperationStateDone, "recover", "prod", "--confirm", "prod")
	members := append(c.Boot(21, 22), old[2])
	c.Verify(members...)
	comeBack(t, old[:2]...)
	c.Verify(members...)
	testenv.Equal(t, "the gossip key, which client agents have", gossipKey(members[0]), key)
}

func TestRecoverChoosesTheNewerSurvivor(t *testing.T) {
	long(t)
	c := newService(t).NewCluster("prod", "3.7", "size: 5")
	old := withEtcdutl(t, c, "3.7", 11, 12, 13, 14, 15)
	c.Verify(old...)
	// The one that is behind has the lower index, so that order does not choose well by chance.
	behind, ahead := old[0], old[1]
	if behind.Seen().Name > ahead.Seen().Name {
		behind, ahead = ahead, behind
	}
	behind.PowerOff()
	put(t, ahead, "late", "kept")
	get(t, ahead, "late")
	name := ahead.Seen().Name
	powerOff(old[2:]...)
	behind.Boot()
	testenv.Contains(t, c.Run("recover", "prod", "--confirm", "prod"), "with the data of "+ahead.ID+", which was "+name)
	c.ExpectAnother()
	c.AwaitEtcd(behind, ahead)
	value, _ := get(t, behind, "late")
	testenv.Equal(t, "the write that only one survivor had", value, "kept")
}

// damageWAL changes an early entry of the log. A record's length is left alone: etcd would take that for a torn write, and mend it.
func damageWAL(t *testing.T, m *machine.Machine) {
	logs, _ := filepath.Glob(m.DataDir() + "/member/wal/*.wal")
	log, err := os.ReadFile(logs[0])
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(logs[0], bytes.Replace(log, []byte("peerURLs"), []byte("DAMAGED!"), 1), 0o600))
}

func TestRebuildADamagedMember(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 3")
		members := c.Found(11, 12, 13)
		damaged, name := members[1], members[1].Seen().Name
		before := c.AwaitVoters(members...)[name]
		damaged.PowerOff()
		damageWAL(t, damaged)
		damaged.Boot()
		awaitFinding(c.Service, "prod", "muster rebuild prod "+name)
		underKills(c.Service, api.OperationStateDone, "rebuild", "prod", name)
		testenv.Equal(t, "it has its old member ID", c.Verify(members...)[name] == before, false)
		aside, _ := filepath.Glob(damaged.DataDir() + "/member.*/wal")
		testenv.Equal(t, "its old data folders", len(aside), 1)
	})
}

func TestRecoverTheOnlyMemberFromADamagedWAL(t *testing.T) {
	long(t)
	c := newService(t).NewCluster("prod", "3.7", "size: 1")
	m := withEtcdutl(t, c, "3.7", 11)[0]
	c.Verify(m)
	put(t, m, "kept", "yes")
	c.Run("snapshot", "take", "prod") // etcd commits its database for that
	m.PowerOff()
	damageWAL(t, m)
	m.Boot()
	awaitFinding(c.Service, "prod", "reports:")
	c.Refuses("no quorum", "", "rebuild", "prod", "prod-0")
	c.Run("recover", "prod", "--confirm", "prod")
	value, _ := get(t, m, "kept")
	testenv.Equal(t, "the key", value, "yes")
}
