package terraform_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// steps runs `muster roll --exec` with a command that hands each step to the test, and ends as the test says.
type steps struct {
	t       *testing.T
	env     []string
	calls   chan step
	current *process
}

type step struct {
	facts  machine.Settings
	status chan int
}

func (s step) instance() string { return s.facts["MUSTER_INSTANCE_ID"] }
func (s step) succeed()         { s.status <- http.StatusOK }
func (s step) fail()            { s.status <- http.StatusInternalServerError }

func newSteps(t *testing.T, service *rig.Service) *steps {
	s := &steps{t: t, calls: make(chan step)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		environment, _ := io.ReadAll(r.Body) // a short one fails the test by its facts
		call := step{machine.ParseSettings(string(environment)), make(chan int, 1)}
		select {
		case s.calls <- call:
		case <-r.Context().Done():
		}
		select {
		case status := <-call.status:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	s.env = append(service.Env(), "HOME="+t.TempDir(), "STEPS="+server.URL)
	return s
}

func (s *steps) roll(name string, args ...string) *process {
	s.t.Helper()
	s.current = start(s.t, s.env, rig.Program(s.t), append([]string{"roll", name, "--exec", `env | curl -sSf --data-binary @- "$STEPS"`}, args...)...)
	return s.current
}

func (s *steps) next() step {
	s.t.Helper()
	select {
	case call := <-s.calls:
		return call
	case <-s.current.ended:
	case <-time.After(rig.Deadline):
	}
	s.t.Fatalf("the roll ran no further step:\n%s", s.current.text())
	return step{}
}

func TestExecRebootsAndThenReplacesEtcd(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("prod", "3.7", "size: 3")
	machines := c.Found(10, 11, 12)
	named := func(id string) int {
		return slices.IndexFunc(machines, func(m *machine.Machine) bool { return m.ID == id })
	}
	s := newSteps(t, c.Service)

	roll, rebooted := s.roll("prod", "--reboot"), []string{}
	for range 3 {
		step := s.next()
		m := machines[named(step.instance())]
		testenv.Equal(t, "the step's address", step.facts["MUSTER_ADDRESS"], m.Address.String())
		testenv.Equal(t, "the step's seat", step.facts["MUSTER_NAME"], m.Seen().Name)
		// Like `ssh reboot`, the step returns while the member is still up.
		step.succeed()
		roll.awaitOutput(m.Seen().Name + " has not gone down yet")
		m.PowerOff()
		c.Await(func(status api.Cluster) error {
			if up := serving(status); len(up) != 2 || slices.Contains(up, m.ID) {
				return fmt.Errorf("the healthy members are %q", up)
			}
			return nil
		})
		m.Boot()
		rebooted = append(rebooted, m.ID)
	}
	roll.exits(0)
	same(t, "the rebooted instances", sorted(rebooted), []string{"i-10", "i-11", "i-12"})
	c.AwaitVoters(machines...)
	same(t, "the membership changes of a reboot", c.Changes(), nil)

	roll = s.roll("prod")
	for i := range 3 {
		step := s.next()
		at := named(step.instance())
		machines[at].PowerOff()
		machines[at] = c.Boot(20 + i)[0]
		step.succeed()
	}
	roll.exits(0)
	same(t, "the members", serving(c.Status("prod")), []string{"i-20", "i-21", "i-22"})
	c.Verify(machines...)
	testenv.Equal(t, "the number of leases", len(c.Status("prod").Leases), 0)
}

func TestRollOutdatedLeavesTheOthers(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewGroup("web", "size: 2")
	old := c.Boot(10)[0]
	rig.AwaitMachine(t, old, func(seen machine.Seen) bool { return seen.CheckIns.OK > 0 })
	c.Apply("name: web\nkind: group\nsize: 2\ntemplates: [{content: \"#cloud-config\\nwrite_files: [{path: /new}]\"}]")
	c.Boot(11)
	c.Run("wait", "web")

	s := newSteps(t, c.Service)
	roll, step := s.roll("web", "--outdated"), s.next()
	testenv.Equal(t, "the step's instance", step.instance(), old.ID)
	old.PowerOff()
	c.Boot(12)
	step.succeed()
	contains(t, roll.exits(0), "all 1 seats are done")
	same(t, "the members", serving(c.Status("web")), []string{"i-11", "i-12"})
	testenv.Equal(t, "the outdated", c.Status("web").Counts.Outdated, 0)
}

func TestRollResumesWhereverItStopped(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 4)
	s := newSteps(t, g.Service)
	replace := func(step step, old string, host int) {
		t.Helper()
		testenv.Equal(t, "the step's instance", step.instance(), old)
		g.members[old].down()
		g.boot(host)
	}

	// A step fails, and is run again.
	roll := s.roll("web")
	s.next().fail()
	contains(t, roll.exits(1), "the roll stopped at web-0, with 0 of 4 done", "the step failed", "its lease is kept")
	contains(t, s.roll("web", "--reboot").exits(1), "a roll to replace the members of web is unfinished")
	roll = s.roll("web")
	step := s.next()
	contains(t, start(t, s.env, rig.Program(t), "roll", "web", "--exec", "false").exits(1), "another roll is running")

	// It is killed between steps, where two members that are down keep it from any lease.
	g.members["i-12"].down()
	g.members["i-13"].down()
	replace(step, "i-10", 20)
	g.awaitServing(2)
	step.succeed()
	roll.awaitOutput("so no other may go down")
	roll.kill()
	testenv.Equal(t, "the number of leases between steps", len(g.Status("web").Leases), 0)

	// The member that is down goes first. It is killed in that step, once the new instance has come.
	g.members["i-13"].up()
	g.awaitServing(3)
	roll = s.roll("web")
	replace(s.next(), "i-12", 22)
	roll.kill()

	// It is killed in a step that has done nothing, and the service restarts during the next.
	roll = s.roll("web")
	testenv.Equal(t, "the step's instance", s.next().instance(), "i-11")
	roll.kill()
	roll = s.roll("web")
	step = s.next()
	replace(step, "i-11", 21)
	g.Kill()
	step.succeed()
	roll.awaitOutput("cannot reach the service")
	g.Start()
	g.awaitServing(4)
	step = s.next()
	replace(step, "i-13", 23)
	step.succeed()
	roll.exits(0)
	same(t, "the members", serving(g.Status("web")), []string{"i-20", "i-21", "i-22", "i-23"})

	// A roll that has ended is not resumed, and one that is forgotten hands on its lease.
	roll = s.roll("web")
	testenv.Equal(t, "the first instance of the next roll", s.next().instance(), "i-20")
	roll.kill()
	s.roll("web", "--reboot", "--restart")
	testenv.Equal(t, "the reason after --restart", s.next().facts["MUSTER_REASON"], "reboot")
}

func TestRebootIsSeenWhileNoRollRuns(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 2)
	s := newSteps(t, g.Service)
	roll := s.roll("web", "--reboot")
	s.next().succeed()
	roll.awaitOutput("web-0 has not gone down yet")
	roll.kill()
	contains(t, s.roll("web", "--reboot", "--timeout", "0").exits(4), "web-0 has not gone down yet")

	g.members["i-10"].down()
	g.awaitServing(1)
	g.members["i-10"].up()
	g.awaitServing(2)
	roll = s.roll("web", "--reboot", "--step-waits")
	step := s.next()
	testenv.Equal(t, "the step's instance", step.instance(), "i-11")
	step.succeed()
	roll.exits(0)
	testenv.Equal(t, "the number of leases", len(g.Status("web").Leases), 0)
}

func TestRollRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("solo", "3.7", "size: 1")
	only := c.Found(10)[0]
	s := newSteps(t, c.Service)
	contains(t, s.roll("solo").exits(1), "raise size to 3 first", "nothing was done to it")
	contains(t, s.roll("solo", "--reboot").exits(1), "--allow-quorum-loss")
	contains(t, s.roll("solo", "--terraform", ".").exits(2), "either --exec COMMAND or --terraform DIR")
	s.roll("absent").exits(3)

	unchecked := &group{Service: c.Service, name: "web", bootURL: c.Apply("{name: web, kind: group, size: 1}")}
	unchecked.boot(30)
	contains(t, s.roll("web", "--reboot").exits(1), "group web has no `check`")

	roll := s.roll("solo", "--reboot", "--allow-quorum-loss")
	step := s.next()
	only.PowerOff()
	c.AwaitThat("solo", "it has no quorum", func(status api.Cluster) bool { return status.Phase == api.PhaseNoQuorum })
	only.Boot()
	step.succeed()
	roll.exits(0)
	c.Verify(only)
}
