package terraform_test

import (
	"errors"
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

const ignoreImage = "ignore_changes = [triggers_replace]"

func TestRollUpgradesEtcd(t *testing.T) { onEachProgram(t, rollUpgradesEtcd) }

func rollUpgradesEtcd(t *testing.T, program string) {
	c := newCloud(rig.StartService(t))
	w := c.open(program, "prod")
	set(w, "image", "3.6")
	w.apply()
	old := c.areTheVoters(w, "prod", 3)
	testenv.Equal(t, "the members that status shows on 3.6", strings.Count(c.Run("status", "prod"), " 3.6."), 3)
	writer := rig.StartWriter(t, c.endpoints)
	c.guarded.Store(true)

	upgrade := w.write("upgrade.tfvars", `image = "3.7"`)
	contains(t, w.muster("check-plan", w.planFile("-var-file="+upgrade)).exits(1),
		"cannot spare", "terraform_data.instance[0]", "terraform_data.instance[1]", "terraform_data.instance[2]")
	contains(t, w.roll("--", "-var-file=upgrade.tfvars").exits(1), "the plan takes down more than it may", "ignore_changes", "nothing was done to it")
	testenv.Equal(t, "the leases after a refused plan", len(c.Status("prod").Leases), 0)
	same(t, "the stopped instances", c.stops(), nil)

	w.lifecycle(ignoreImage)
	output := w.roll("--", "-var-file=upgrade.tfvars").exits(0)
	allAreNew(t, c, w, old, writer)
	same(t, "the stopped instances", sorted(c.stops()), sorted(old))
	testenv.Equal(t, "the members that status shows on 3.7", strings.Count(c.Run("status", "prod"), " 3.7."), 3)
	testenv.Lacks(t, output, w.bootToken(), c.Token)
}

func TestRollWithCreateBeforeDestroy(t *testing.T) { onEachProgram(t, rollWithCreateBeforeDestroy) }

// Terraform runs no destroy-time provisioner here, so each old instance stays up until muster retires it for its successor.
func rollWithCreateBeforeDestroy(t *testing.T, program string) {
	c := newCloud(rig.StartService(t))
	w := c.open(program, "prod")
	w.lifecycle("create_before_destroy = true")
	w.apply()
	old := c.areTheVoters(w, "prod", 3)
	writer := rig.StartWriter(t, c.endpoints)
	c.guarded.Store(true)

	set(w, "image", "3.7-patched")
	contains(t, w.muster("check-plan", w.planFile()).exits(1), "the plan takes down 3 of its members, and it can spare 1")
	w.write("main.tf", strings.Replace(w.read("main.tf"), "create_before_destroy = true", "create_before_destroy = true\n"+ignoreImage, 1))
	// An edit that is still to be applied goes in with the first step.
	set(w, "template", "#cloud-config\nruncmd: [echo two]\n")
	w.roll().exits(0)
	allAreNew(t, c, w, old, writer)
	same(t, "the stopped instances", c.stops(), nil)
	for _, member := range c.Status("prod").Members {
		testenv.Equal(t, "the revision that "+member.Name+" booted from", member.Revision, 2)
	}
}

func allAreNew(t *testing.T, c *cloud, w *workspace, old []string, writer *rig.Writer) {
	t.Helper()
	now := c.areTheVoters(w, "prod", 3)
	if slices.ContainsFunc(now, func(id string) bool { return slices.Contains(old, id) }) {
		t.Errorf("of the instances %q, some were there before: %q", now, old)
	}
	testenv.Equal(t, "the number of instances ever made", len(c.all()), 6)
	var changes []string
	for _, event := range c.Events("prod") {
		if slices.Contains([]string{"leased", "retired", "removed", "added", "promoted", "released"}, event.Type) {
			changes = append(changes, event.Type)
		}
	}
	// The first lease may be that of a plan which was refused.
	turns := slices.Repeat([]string{"leased", "retired", "added", "promoted", "released"}, 3)
	same(t, "the last changes", changes[max(0, len(changes)-len(turns)):], turns)
	writer.Verify(c.endpointsOf(now))
	w.planIsEmpty()
}

func TestRollHaltsAtAReplacementThatNeverStarts(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := newCloud(rig.StartService(t))
		w := c.open(program, "prod")
		w.lifecycle(ignoreImage)
		set(w, "gate", false)
		w.apply()
		c.Run("wait", "prod")
		old := w.output("instances")

		set(w, "image", unbootable)
		// The first run gets as far as waiting, so that the second can run out of time at once.
		first := w.roll()
		first.awaitOutput("no new instance has asked")
		first.kill()
		output := w.roll("--timeout", "0").exits(4)
		status := c.Status("prod")
		if len(status.Leases) != 1 {
			t.Fatalf("the leases are %v:\n%s", status.Leases, output)
		}
		halted := status.Leases[0]
		contains(t, output, "the roll stopped at "+halted.Member+", with 0 of 3 done", "no new instance has asked for the seat of "+halted.Member)
		same(t, "the stopped instances", c.stops(), []string{halted.InstanceID})
		others := slices.DeleteFunc(slices.Clone(old), func(id string) bool { return id == halted.InstanceID })
		c.AwaitThat("prod", "the other two are healthy", func(s api.Cluster) bool { return slices.Equal(serving(s), sorted(others)) })
		for _, id := range others {
			testenv.Equal(t, "the starts of "+id, c.machine(id).Seen().Starts, 1)
		}
		if program == terraform {
			resumeOnAGoodImage(t, c, w)
		}
	})
}

func resumeOnAGoodImage(t *testing.T, c *cloud, w *workspace) {
	set(w, "image", "3.7-patched")
	c.guarded.Store(true)
	contains(t, w.roll().exits(0), "resuming the roll")
	testenv.Equal(t, "the number of instances ever made", len(c.all()), 3+1+3)
	c.AwaitThat("prod", "the new instances are healthy", func(s api.Cluster) bool { return slices.Equal(serving(s), sorted(w.output("instances"))) })
}

func TestRollInterruptedInAnApplyKeepsTheNewInstance(t *testing.T) {
	t.Parallel()
	c := newCloud(rig.StartService(t))
	w := c.open(terraform, "prod")
	w.lifecycle(ignoreImage)
	w.apply()
	old := w.output("instances")

	set(w, "image", unbootable)
	roll := w.roll()
	roll.awaitOutput("module.gate.data.http.ready[0]: Reading...")
	testenv.Must(t, roll.command.Process.Signal(os.Interrupt))
	roll.exits(130)
	slow := slices.DeleteFunc(c.all(), func(m *machine.Machine) bool { return slices.Contains(old, m.ID) })[0]

	set(w, "image", "3.7-patched")
	roll = w.roll()
	roll.awaitOutput("taking a replace lease")
	slow.Boot()
	roll.exits(0)
	testenv.Equal(t, "whether the slow instance was kept", slices.Contains(c.areTheVoters(w, "prod", 3), slow.ID), true)
	same(t, "the stopped instances", sorted(c.stops()), sorted(old))
}

func TestRollInTheWorkspaceOfTheEnvironment(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		g := newGroup(t, 1)
		w := newWorkspace(t, program)
		w.write("main.tf", `resource "terraform_data" "instance" { input = { private_ip = "`+g.members["i-10"].Address.String()+`" } }`)
		w.run("workspace", "new", "blue")
		w.apply()
		w.run("workspace", "select", "default")
		const state = "terraform.tfstate.d/blue/terraform.tfstate"
		before := w.read(state)

		w.env = slices.Concat(w.env, g.Env(), []string{"TF_WORKSPACE=blue"})
		roll := w.muster("roll", g.name, "--terraform", w.dir, "--terraform-bin", w.program)
		roll.awaitOutput("Apply complete! Resources: 1 added, 0 changed, 1 destroyed")
		g.members["i-10"].down()
		g.boot(11)
		roll.exits(0)
		testenv.Equal(t, "whether the state of blue has changed", w.read(state) != before, true)
		testenv.Equal(t, "the selected workspace", w.read(".terraform/environment"), "default")
		if _, err := os.Stat(filepath.Join(w.dir, "terraform.tfstate")); err == nil {
			t.Error("the roll wrote a state for the selected workspace")
		}
	})
}

// The provider's restart comes after its apply has returned, which is the harder case.
func TestRollAppliesAChangeInPlace(t *testing.T) {
	t.Parallel()
	c := newCloud(rig.StartService(t))
	w := c.open(tofu, "prod")
	w.apply()
	old := c.areTheVoters(w, "prod", 3)

	set(w, "tag", "b")
	contains(t, w.muster("check-plan", w.planFile()).exits(0), "prod: ok: the plan takes down 0 of its members")
	set(w, "memory", 2)
	contains(t, w.muster("check-plan", w.planFile()).exits(1), "is updated in place (input)")

	roll := w.roll("--reboot")
	for turn := 1; turn <= 3; turn++ {
		var lease api.Lease
		testenv.Eventually(t, rig.Deadline, func() error {
			if strings.Count(roll.text(), "Apply complete! Resources: 0 added, 1 changed, 0 destroyed") < turn {
				return errors.New("no further change was applied:\n" + roll.text())
			}
			lease = c.Status("prod").Leases[0]
			return nil
		})
		roll.awaitOutput(lease.Member + " has not gone down yet")
		m := c.machine(lease.InstanceID)
		m.PowerOff()
		c.AwaitThat("prod", m.ID+" is down", func(s api.Cluster) bool { return len(serving(s)) == 2 && !slices.Contains(serving(s), m.ID) })
		m.Boot()
	}
	roll.exits(0)
	same(t, "the instances", w.output("instances"), old)
	w.planIsEmpty()
}
