package upkeep_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func fileTemplate(content, more string) string {
	return fmt.Sprintf("templates:\n- content: |\n    #cloud-config\n    write_files: [{path: /srv/my app.conf, content: \"%s ${muster.name}\"}]\n    %s\n", content, more)
}

func TestUpdateChangesSettingsFilesAndVersion(t *testing.T) {
	c := newService(t).NewCluster("prod", "3.6", "size: 3\ntls: managed\n"+fileTemplate("one", ""))
	members := c.Found(11, 12, 13)
	c.Declare("size: 3\nmax_size: 5\ntls: managed\n" + fileTemplate("one", ""))
	testenv.Contains(t, c.Run("update", "prod", "--dry-run"), "No member differs from revision 2")

	c.Declare("size: 3\ntls: managed\n" + fileTemplate("one", "runcmd: [date]"))
	testenv.Contains(t, c.Run("update", "prod", "--dry-run"), "prod-0 can only be replaced (machine)")
	c.Refuses("no member can be updated in place", "", "update", "prod")

	c.Declare("size: 3\ntls: managed\nsettings: {quota-backend-bytes: 123456789}\n" + fileTemplate("two", "") + install(t, rig.Etcd(t, "3.7"), "etcd"))
	testenv.Contains(t, c.Run("update", "prod", "--dry-run"), "prod-2 is updated in place: settings, install, files", `+  quota-backend-bytes: "123456789"`, "cannot be put back")
	testenv.Equal(t, "the outdated", c.Status("prod").Counts.Outdated, 3)
	leader := c.Leader(members).Seen().Name
	underKills(c.Service, api.OperationStateDone, "update", "prod")

	c.Verify(members...)
	for _, m := range members {
		status := statusOf(t, m)
		testenv.Equal(t, "the quota and the version", fmt.Sprint(status.DbSizeQuota, " ", status.Version[:3]), "123456789 3.7")
		testenv.Equal(t, "the file", m.Read("/srv/my app.conf"), "two "+m.Seen().Name)
	}
	testenv.Equal(t, "the leader's turn", slices.Index(ordered(c.Service, "update"), leader), 2)
	testenv.Equal(t, "the starts", fmt.Sprint(starts(members)), "[2 2 2]")
	testenv.Equal(t, "the changes of membership", len(c.Changes()), 0)
	testenv.Equal(t, "the outdated", c.Status("prod").Counts.Outdated, 0)
	testenv.Contains(t, c.Run("roll", "prod", "--outdated", "--exec", "false"), "no member of prod is outdated")
	testenv.Contains(t, c.Get("/metrics"), `muster_cluster_operation{cluster="prod",kind="update",state="done"} 1`)
}

func TestBadUpdateIsPutBackAndGoesNoFurther(t *testing.T) {
	onEachVersion(t, func(t *testing.T, version string) {
		c := newService(t).NewCluster("prod", version, "size: 3")
		members := c.Found(11, 12, 13)
		c.Declare("size: 3\nsettings: {heartbeat-interval: 5000}\nunchecked_settings: [heartbeat-interval]\n" + fileTemplate("new", ""))
		failed := underKills(c.Service, api.OperationStateFailed, "update", "prod")
		testenv.Contains(t, failed.Reason, "did not come back with the new spec", "election-timeout", "put back as it was, and is healthy")
		testenv.Equal(t, "the members that got it", len(ordered(c.Service, "update")), 1)
		testenv.Equal(t, "those that never restarted", len(slices.DeleteFunc(starts(members), func(n int) bool { return n > 1 })), 2)
		for _, m := range members {
			testenv.Lacks(t, m.Read("/etc/muster/etcd.env")+m.Read("/srv/my app.conf"), "HEARTBEAT", "new prod")
		}
		awaitFinding(c.Service, "prod", "the update operation failed")

		// A version that may not run beside the others is refused before anything stops.
		before := fmt.Sprint(starts(members))
		c.Declare("size: 3\n" + install(t, rig.Etcd(t, map[string]string{"3.4": "3.7", "3.7": "3.5"}[version]), "etcd"))
		c.Refuses("is unchanged: version:", "", "update", "prod")
		testenv.Equal(t, "the starts", fmt.Sprint(starts(members)), before)
		c.Verify(members...)
	})
}

func TestCancelLetsTheMemberComeBackFirst(t *testing.T) {
	long(t)
	c := newService(t).NewCluster("prod", "3.7", "size: 3")
	members := c.Found(11, 12, 13)
	c.Declare("size: 3\nupdate: auto\nsettings: {snapshot-count: 12345}")
	c.AwaitThat("prod", "the first restart", func(api.Cluster) bool { return len(ordered(c.Service, "update")) == 1 })
	c.Refuses("is under way", "", "defragment", "prod")
	c.Run("cancel", "prod")
	status := c.AwaitThat("prod", "the end", func(s api.Cluster) bool { return s.Operation.State == api.OperationStateCancelled })
	testenv.Equal(t, "the phase, the outdated and the leases", fmt.Sprint(status.Phase, status.Counts.Outdated, len(status.Leases)), "healthy2 0")
	c.Verify(members...)
}

func TestUpdateOfConsul(t *testing.T) {
	long(t)
	c := newService(t).NewConsul("prod", "size: 3\ntls: none")
	members := c.Found(11, 12, 13)
	verifyWrites := keepWriting(c, members)
	c.Declare("  no_such_setting: true\nunchecked_settings: [no_such_setting]\nsize: 3\ntls: none")
	c.Refuses("put back as it was, and is healthy", "", "update", "prod")
	testenv.Equal(t, "the members that got it", len(ordered(c.Service, "update")), 1)
	c.Verify(members...)

	c.Declare("  log_level: warn\nsize: 3\ntls: none\n" + install(t, testenv.Cached(t, "bin/consul-1.8", "run `make operations`"), "consul"))
	underKills(c.Service, api.OperationStateDone, "update", "prod")
	c.Verify(members...)
	verifyWrites()
	for _, m := range members {
		self, err := c.Client(m.Seen().ClientURL).Agent().Self()
		testenv.Must(t, err)
		testenv.Contains(t, fmt.Sprint(self["DebugConfig"]), "LogLevel:warn")
		testenv.Equal(t, "the version", fmt.Sprint(self["Config"]["Version"]), "1.8.7")
	}
	testenv.Equal(t, "the changes of membership", len(c.Changes()), 0)
}
