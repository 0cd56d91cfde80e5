package terraform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// These try the shapes of a configuration in which one machine at a time is not a matter of course. `make versions` runs them.
func onEachProgramAtLength(t *testing.T, test func(t *testing.T, program string)) {
	if testing.Short() {
		t.Skip("`make versions` runs this")
	}
	onEachProgram(t, test)
}

const createBeforeDestroy = "lifecycle { create_before_destroy = true }"

func TestStallsFailSafeAndCanBeMended(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, nil)
		before := c.w.output("instances")

		set(c.w, "machines", 2)
		contains(t, c.checkPlan(1), "2 members would be left, and its size is 3")
		contains(t, c.w.impatient().applyFails(), "lower `size` in the same apply")
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 0)
		set(c.w, "machines", 3)

		set(c.w, "image", "3.7-patched")
		set(c.w, "network", "b")
		contains(t, c.checkPlan(1), "terraform_data.network changes too")
		contains(t, c.w.impatient().applyFails(), "something that every machine depends on")
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 1)
		set(c.w, "network", "a")
		c.replacesAll(before)

		before = c.w.output("instances")
		set(c.w, "image", "3.7")
		contains(t, c.checkPlan(1, "--parallelism", "2"), "apply with -parallelism=13")
		contains(t, c.w.impatient().applyFails("-parallelism=2"), "Give -parallelism more")
		c.replacesAll(before)
		c.writer.Verify(c.w.output("endpoints"))
	})
}

// With count on the resources, each machine waits for every guard. The first guard has its lease by then, which is given back.
func TestMachinesThatShareAModuleFailSafe(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, func(w *workspace) {
			w.edit("main.tf", "count     = var.machines", "")
			w.edit("main.tf", "[for node in module.node : node.id]", "module.node.id")
			w.edit("node/main.tf", "# MACHINE", "count = 3")
			w.edit("node/main.tf", "terraform_data.machine.id\n\n  # GUARD", "terraform_data.machine[count.index].id\n  count = 3")
			w.edit("node/main.tf", "value = terraform_data.machine.id", "value = terraform_data.machine[*].id")
		})
		before := c.w.output("instances")
		set(c.w, "image", "3.7-patched")
		contains(t, c.checkPlan(1), "share a module instance")
		contains(t, c.w.impatient().applyFails(), "a module instance of its own")
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 0)
		set(c.w, "image", "3.7")
		c.w.apply()
		same(t, "the machines", c.hasVoters(3), before)
	})
}

// Here the guards also refer to the muster_cluster, so that Terraform changes or deletes it only after they are gone.
func TestForEachAndGuardsThatFollowTheCluster(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, func(w *workspace) {
			w.edit("main.tf", "count     = var.machines", `for_each = toset(slice(["a", "b", "c", "d", "e"], 0, var.machines))`)
			w.edit("main.tf", `cluster   = "prod"`, "cluster = muster_cluster.prod.name")
		})
		set(c.w, "image", "3.7-patched")
		c.checkPlan(0)
		c.replacesAll(c.w.output("instances"))

		c.w.edit("main.tf", `"a", "b", "c", "d", "e"`, `"f", "g", "h", "i", "j"`)
		c.checkPlan(0)
		c.replacesAll(c.w.output("instances"))

		c.growsAndShrinks()
		c.ends()
	})
}

func TestCreateBeforeDestroy(t *testing.T) {
	for _, on := range []string{"MACHINE", "GUARD"} {
		t.Run(strings.ToLower(on), func(t *testing.T) {
			onEachProgramAtLength(t, func(t *testing.T, program string) {
				c := foundWithProvider(t, program, func(w *workspace) { w.edit("node/main.tf", "# "+on, createBeforeDestroy) })
				before := c.w.output("instances")
				set(c.w, "image", "3.7-patched")
				c.checkPlan(0)
				c.replacesAll(before)
				c.writer.Verify(c.endpointsOf(c.w.output("instances")))
			})
		})
	}
}

func TestTwoDeadMachinesOfFiveAreReplaced(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, nil)
		set(c.w, "size", 5)
		set(c.w, "machines", 5)
		c.w.apply()
		before := c.hasVoters(5)
		c.machine(before[0]).PowerOff()
		c.machine(before[1]).PowerOff()
		c.AwaitThat("prod", "two are down", func(s api.Cluster) bool { return s.Counts.Down == 2 && s.Counts.Healthy == 3 })
		c.w.apply("-replace=module.node[0].terraform_data.machine", "-replace=module.node[1].terraform_data.machine")
		same(t, "the machines that were stopped", sorted(c.stops()), sorted(before[:2]))
		same(t, "the other machines", c.hasVoters(5)[2:], before[2:])
	})
}

// To a service that has lost its store, every machine looks like one that is no member.
func TestNothingIsDestroyedAfterALostStore(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, func(w *workspace) { w.edit("main.tf", `found_after         = "0s"`, `found_after = "5s"`) })
		for _, m := range c.all() {
			m.Mute(true)
		}
		c.Stop()
		c.DataDir = t.TempDir()
		c.Start()
		set(c.w, "image", "3.7-patched")
		contains(t, c.w.impatient().applyFails(), "is not destroyed", "cannot tell")
		contains(t, c.w.impatient().applyFails(), "cannot tell that it is no member while prod is gathering")
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 0)

		// A cluster that was deleted on purpose is another matter.
		c.Run("delete", "prod", "--force")
		c.guarded.Store(false)
		c.w.run("destroy", "-auto-approve")
		testenv.Equal(t, "the machines that run", len(c.running()), 0)
	})
}

func TestRollWithGuards(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, nil)
		before := c.w.output("instances")
		c.w.roll().exits(0)
		same(t, "the machines that were stopped", sorted(c.stops()), sorted(before))
		c.hasVoters(3)
	})
}

// These are the steps of docs/provider.md.
func TestMoveFromTheModules(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := &guardedCluster{cloud: newCloud(rig.StartPlainService(t))}
		c.w = c.open(program, "prod", rig.Plugins(t))
		c.w.apply()
		before := c.hasVoters(3)

		testenv.Must(t, os.Remove(filepath.Join(c.w.dir, "main.tf")))
		c.w.copyIn("testdata/provider", ".")
		moves := "import {\n to = muster_cluster.prod\n id = \"prod\"\n}\n"
		for i := range before {
			moves += fmt.Sprintf("moved {\n from = terraform_data.instance[%d]\n to = module.node[%[1]d].terraform_data.machine\n}\n", i)
		}
		c.w.write("moves.tf", moves)
		c.w.run("init")
		set(c.w, "image", "3.7-patched")
		contains(t, c.w.applyFails(), "nothing would keep Terraform from destroying these members at once")
		set(c.w, "image", "3.7")
		c.w.apply()
		same(t, "the machines", c.hasVoters(3), before)
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 0)
		c.w.planIsEmpty()
	})
}

// A new machine has the address of the old, by which its guard knows it.
func TestFixedAddresses(t *testing.T) {
	onEachProgramAtLength(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, func(w *workspace) {
			w.edit("main.tf", `cluster   = "prod"`, `cluster = "prod"`+"\n"+`address = cidrhost("${regex("[0-9.]{7,}", var.url)}/24", 100 + count.index)`)
			w.edit("node/main.tf", `variable "cluster" {}`, `variable "cluster" {}`+"\n"+`variable "address" {}`)
			w.edit("node/main.tf", "&image=", "&address=${var.address}&image=")
			w.edit("node/main.tf", "terraform_data.machine.id\n\n  # GUARD", "var.address\n  lifecycle { replace_triggered_by = [terraform_data.machine.id] }")
		})
		set(c.w, "image", "3.7-patched")
		c.checkPlan(0)
		c.replacesAll(c.w.output("instances"))
		c.writer.Verify(c.w.output("endpoints"))
	})
}
