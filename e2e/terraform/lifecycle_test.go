package terraform_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// One cluster goes through these in turn, since founding one for each would double the time.
func TestLifeOfACluster(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := newCloud(rig.StartService(t))
		w := c.open(program, "prod")
		w.lifecycle("ignore_changes = [triggers_replace[0]]")
		w.apply()
		founders := c.areTheVoters(w, "prod", 3)
		writer := rig.StartWriter(t, c.endpoints)
		w.planIsEmpty()

		planStaysEmptyAfterAnEditAndARestart(t, c, w)
		same(t, "the instances", w.output("instances"), founders)
		gateWaitsForTheReplacement(t, c, w)
		w.planIsEmpty()
		growingAddsOnlyTheNewInstances(t, c, w)
		writer.Verify(c.endpointsOf(w.output("instances")))
	})
}

func planStaysEmptyAfterAnEditAndARestart(t *testing.T, c *cloud, w *workspace) {
	set(w, "template", "#cloud-config\nruncmd: [echo edited on ${muster.name}]\n")
	contains(t, w.apply(), "module.cluster.terraform_data.muster_spec must be replaced", "Resources: 1 added, 0 changed, 1 destroyed.")
	contains(t, c.Run("render", "prod", "--member", "prod-1"), "echo edited on prod-1")
	w.planIsEmpty()

	c.Kill()
	c.Start()
	w.planIsEmpty()
}

func gateWaitsForTheReplacement(t *testing.T, c *cloud, w *workspace) {
	before := w.output("instances")
	// With the lease the newcomer need not wait for replace_after.
	c.Run("lease", "prod", before[1], "--reason", "replace")
	set(w, "image", unbootable)
	apply := w.start("apply", "-auto-approve", "-replace=terraform_data.instance[1]")
	apply.awaitOutput("module.gate.data.http.ready[0]: Reading...")
	c.AwaitThat("prod", "the old instance is down", func(s api.Cluster) bool { return len(serving(s)) == 2 })
	if !apply.running() {
		t.Fatalf("the gate returned while the new instance was off:\n%s", apply.text())
	}
	off := slices.DeleteFunc(c.all(), func(m *machine.Machine) bool { return slices.Contains(before, m.ID) })
	off[0].Boot()
	apply.exits(0)
	same(t, "the instances", c.areTheVoters(w, "prod", 3), []string{before[0], off[0].ID, before[2]})
	set(w, "image", "3.7")
}

func growingAddsOnlyTheNewInstances(t *testing.T, c *cloud, w *workspace) {
	before := w.output("instances")
	set(w, "extra", 2)
	contains(t, w.run("plan", "-out=plan"), "Plan: 2 to add, 0 to change, 0 to destroy.")
	w.run("apply", "plan")
	same(t, "the first three instances", c.areTheVoters(w, "prod", 5)[:3], before)
}

func TestTwoEnvironmentsAndAFreshStart(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := newCloud(rig.StartService(t))
		staging, prod := c.open(program, "staging"), c.open(program, "prod")
		set(prod, "size", 1)
		// The module's resources inherit this, and must still delete the cluster.
		staging.lifecycle("create_before_destroy = true")
		other := prod.start("apply", "-auto-approve")
		staging.apply()
		other.exits(0)
		c.areTheVoters(staging, "staging", 3)
		first, untouched := c.Status("staging").ClusterID, c.Status("prod").ClusterID

		contains(t, staging.run("destroy", "-auto-approve"), "cluster staging is deleted")
		staging.muster("status", "staging").exits(3)
		staging.apply()
		c.areTheVoters(staging, "staging", 3)
		for _, member := range c.Status("staging").Members {
			testenv.Equal(t, "whether "+member.Name+" is a founder", member.Founder, true)
		}
		if second := c.Status("staging").ClusterID; second == first || second == untouched || first == untouched {
			t.Errorf("the cluster IDs %s, %s and %s do not all differ", first, second, untouched)
		}
		testenv.Equal(t, "prod's cluster ID", c.Status("prod").ClusterID, untouched)
		same(t, "prod's members", serving(c.Status("prod")), prod.output("instances"))
	})
}

func TestDependencyOnAnotherWorkspace(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := newCloud(rig.StartService(t))
		a, b := c.open(program, "dns"), c.open(program, "app")
		set(b, "size", 1)
		set(b, "needs", []string{"dns"})
		set(b, "template", "#cloud-config\nruncmd: [echo dns is at ${muster.dependencies.dns.peers[0].address}]\n")
		contains(t, b.start("plan").exits(1), `Cluster app depends on dns: cluster "dns" is not declared`)

		set(a, "size", 1)
		set(a, "image", unbootable)
		set(a, "gate", false)
		a.apply()
		apply := b.start("apply", "-auto-approve")
		testenv.Eventually(t, rig.Deadline, func() error {
			if status, err := c.Try("", "status", "app"); !strings.Contains(status, "waiting for cluster dns") || !strings.Contains(status, "WAITING") {
				return fmt.Errorf("app's instance does not wait for dns: %s%w", status, err)
			}
			return nil
		})
		testenv.Equal(t, "the number of running machines", len(c.running()), 0)

		dns := c.machine(a.output("instances")[0])
		dns.Boot()
		apply.exits(0)
		c.areTheVoters(b, "app", 1)
		contains(t, c.Run("render", "app", "--member", "app-0"), "dns is at "+dns.Address.String())
		testenv.Lacks(t, b.read("terraform.tfstate"), a.bootToken())
	})
}
