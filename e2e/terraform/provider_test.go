package terraform_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const requiredProviders = `terraform {
  required_providers {
    muster = { source = "muster-boot/muster" }
  }
}
`

// newProviderWorkspace has no settings file, so it finds the provider only where `make install-provider` puts it.
func newProviderWorkspace(s *rig.Service, program string) *workspace {
	s.T.Helper()
	home := s.T.TempDir()
	testenv.Must(s.T, os.Mkdir(filepath.Join(home, ".terraform.d"), 0o700))
	testenv.Must(s.T, os.Symlink(rig.Plugins(s.T), filepath.Join(home, ".terraform.d", "plugins")))
	// Were the provider not found, the proxy would keep the search for it from leaving this machine.
	env := append(s.Env(), "HOME="+home, "HTTPS_PROXY=http://127.0.0.1:1", "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
	return &workspace{t: s.T, program: testenv.Conda(s.T, "bin/"+program), dir: s.T.TempDir(), env: env}
}

// edit replaces text that the file must have.
func (w *workspace) edit(name, old, replacement string) {
	w.t.Helper()
	testenv.Contains(w.t, w.read(name), old)
	w.write(name, strings.Replace(w.read(name), old, replacement, 1))
}

// impatient returns the workspace with a timeout for an apply that is expected to stall.
func (w *workspace) impatient() *workspace {
	short := *w
	short.env = append(slices.Clone(w.env), "MUSTER_TIMEOUT=10s")
	return &short
}

func (w *workspace) applyFails(args ...string) string {
	w.t.Helper()
	return w.start(append([]string{"apply", "-auto-approve"}, args...)...).exits(1)
}

// guardedCluster is three machines under the provider, none of which may be stopped while quorum needs it.
type guardedCluster struct {
	*cloud
	w      *workspace
	writer *rig.Writer
}

func foundWithProvider(t *testing.T, program string, edit func(*workspace)) *guardedCluster {
	c := &guardedCluster{cloud: newCloud(rig.StartPlainService(t))}
	c.w = newProviderWorkspace(c.Service, program)
	c.w.copyIn("testdata/provider", ".")
	set(c.w, "url", c.URL)
	set(c.w, "cloud", c.url)
	set(c.w, "boot_token", rand.Text())
	if edit != nil {
		edit(c.w)
	}
	c.w.run("init")
	c.w.apply()
	c.hasVoters(3)
	c.guarded.Store(true)
	c.writer = rig.StartWriter(t, c.endpoints)
	return c
}

// hasVoters checks, with no waiting, that the cluster is healthy and consists of the workspace's machines.
func (c *guardedCluster) hasVoters(size int) []string {
	c.T.Helper()
	ids, status := c.w.output("instances"), c.Status("prod")
	testenv.Equal(c.T, "the number of machines", len(ids), size)
	testenv.Equal(c.T, "the phase", status.Phase, api.PhaseHealthy)
	testenv.Equal(c.T, "the number of leases", len(status.Leases), 0)
	same(c.T, "the healthy members", serving(status), sorted(ids))
	return ids
}

// replacesAll applies, after which none of the machines from before may be left.
func (c *guardedCluster) replacesAll(before []string) {
	c.T.Helper()
	c.w.apply()
	for _, id := range c.hasVoters(len(before)) {
		if slices.Contains(before, id) {
			c.T.Errorf("%s was not replaced", id)
		}
	}
}

func (c *guardedCluster) checkPlan(code int, args ...string) string {
	c.T.Helper()
	return c.w.muster(append([]string{"check-plan", c.w.planFile()}, args...)...).exits(code)
}

// ends checks the writes, and destroys everything.
func (c *guardedCluster) ends() {
	c.T.Helper()
	c.writer.Verify(c.w.output("endpoints"))
	contains(c.T, c.w.start("destroy", "-auto-approve").exits(1), "apply `deletion_protection = false` first")
	testenv.Equal(c.T, "the phase after a destroy that was refused", c.Status("prod").Phase, api.PhaseHealthy)
	set(c.w, "protected", false)
	c.w.apply()
	c.guarded.Store(false)
	contains(c.T, c.w.muster("check-plan", c.w.planFile("-destroy")).exits(1), "is destroyed, and the cluster with it")
	c.w.run("destroy", "-auto-approve")
	testenv.Equal(c.T, "the machines that run", len(c.running()), 0)
	c.w.muster("status", "prod").exits(3)
}

func (c *guardedCluster) growsAndShrinks() {
	c.T.Helper()
	before := c.w.output("instances")
	resize := func(size int) {
		set(c.w, "size", size)
		set(c.w, "machines", size)
		c.checkPlan(0)
		c.w.apply()
		same(c.T, "the first three machines", c.hasVoters(size)[:3], before)
		same(c.T, "the data source's members", sorted(c.w.output("members")), sorted(c.w.output("instances")))
	}
	resize(5)
	resize(3)
}

func TestPlainApplyThroughAClustersLife(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, nil)
		c.w.planIsEmpty()

		set(c.w, "image", "3.7-patched")
		contains(t, c.checkPlan(0), "takes down 3 of its members", "its muster_member makes it wait for its turn")
		c.replacesAll(c.w.output("instances"))
		testenv.Equal(t, "the number of machines that were stopped", len(c.stops()), 3)
		c.w.planIsEmpty()

		c.growsAndShrinks()
		c.ends()
	})
}

func TestApplyThatFailsOrIsInterruptedGoesOn(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		c := foundWithProvider(t, program, nil)
		founders := c.w.output("instances")

		set(c.w, "image", unbootable)
		output := c.w.impatient().applyFails()
		status := c.Status("prod")
		same(t, "the machines that were stopped", c.stops(), []string{status.Leases[0].InstanceID})
		contains(t, output, status.Leases[0].Member+" has no healthy successor to its instance "+c.stops()[0])
		c.writer.AwaitWrites()

		// The interruption comes when two new machines have joined, of which at least the second has no muster_member yet.
		set(c.w, "image", "3.7-patched")
		apply := c.w.start("apply", "-auto-approve")
		c.AwaitThat("prod", "the second founder is leased", func(s api.Cluster) bool {
			return len(s.Leases) > 0 && s.Leases[0].InstanceID != status.Leases[0].InstanceID
		})
		testenv.Must(t, apply.command.Process.Signal(os.Interrupt))
		apply.exits(1)
		c.replacesAll(founders)
		c.w.planIsEmpty()

		nothingIsDestroyedWithoutTheService(t, c)
		machinesWithNoGuardAreNotReplaced(t, c)
		c.writer.Verify(c.w.output("endpoints"))
	})
}

func nothingIsDestroyedWithoutTheService(t *testing.T, c *guardedCluster) {
	stopped := c.stops()
	set(c.w, "image", "3.7")
	c.w.run("plan", "-out=plan")
	wrong := c.w.impatient()
	wrong.env = append(wrong.env, "MUSTER_TOKEN=wrong")
	contains(t, wrong.applyFails(), "the API token is missing or wrong")

	c.Stop()
	away := c.w.impatient()
	away.env = append(away.env, "MUSTER_TIMEOUT=1s")
	contains(t, away.applyFails(), "cannot reach the service")
	contains(t, away.applyFails("plan"), "is not destroyed", "cannot reach the service")
	c.Start()
	same(t, "the machines that were stopped", c.stops(), stopped)
	set(c.w, "image", "3.7-patched")
}

// An apply that is interrupted leaves new machines without their muster_member, and a move from the modules begins that way.
func machinesWithNoGuardAreNotReplaced(t *testing.T, c *guardedCluster) {
	ids := c.w.output("instances")
	for i, id := range ids[:2] {
		c.w.run("state", "rm", fmt.Sprintf("module.node[%d].muster_member.this", i))
		c.Call(http.MethodPatch, "/v1/clusters/prod/annotations", `{"terraform/member/`+id+`": ""}`)
	}
	set(c.w, "image", "3.7")
	contains(t, c.w.applyFails(), "nothing would keep Terraform from destroying these members at once", ids[0], ids[1])

	// One gets its guard back by an import, and the other as the message says.
	contains(t, c.w.start("import", "module.node[0].muster_member.this", "prod/i-0").exits(1), `no member or standby with the instance id or address "i-0"`)
	c.w.run("import", "module.node[0].muster_member.this", "prod/"+ids[0])
	c.w.edit("node/main.tf", "# MACHINE", "lifecycle { ignore_changes = all }")
	c.w.apply()
	same(t, "the machines", c.hasVoters(3), ids)
	c.w.edit("node/main.tf", "lifecycle { ignore_changes = all }", "")
	contains(t, c.checkPlan(0), "takes down 3 of its members")
}
