package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Fleet is one declared cluster of any kind, and the machines that a test has made for it.
type Fleet struct {
	*Service
	Name, BootURL string
	dir           string
	install       func(*machine.Machine) // gives a machine what it runs

	mu       sync.Mutex
	machines []*machine.Machine
}

func (s *Service) newFleet(name string, install func(*machine.Machine)) *Fleet {
	c := &Fleet{Service: s, Name: name, dir: s.T.TempDir(), install: install}
	s.T.Cleanup(c.finish)
	return c
}

// NewGroup declares a group. fields are further lines of its spec.
func (s *Service) NewGroup(name, fields string) *Fleet {
	s.T.Helper()
	c := s.newFleet(name, func(m *machine.Machine) { m.Group = true })
	c.BootURL = s.Apply(fmt.Sprintf("name: %s\nkind: group\n%s\n", name, fields))
	return c
}

// Machine makes a machine with an empty disk at an address of the subnet, and leaves it off. Its id is i-HOST.
func (c *Fleet) Machine(host int) *machine.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &machine.Machine{
		ID: fmt.Sprint("i-", host), Address: c.Address(host), BootURL: c.BootURL,
		Dir: filepath.Join(c.dir, fmt.Sprint(len(c.machines))), CheckinEvery: 2 * time.Second,
	}
	c.install(m)
	c.machines = append(c.machines, m)
	return m
}

// Boot makes machines and powers them on together.
func (c *Fleet) Boot(hosts ...int) []*machine.Machine {
	var machines []*machine.Machine
	for _, host := range hosts {
		machines = append(machines, c.Machine(host))
	}
	for _, m := range machines {
		m.Boot()
	}
	return machines
}

// Await waits for the cluster's status to pass check.
func (c *Fleet) Await(check func(api.Cluster) error) api.Cluster {
	c.T.Helper()
	return c.AwaitCluster(c.Name, check)
}

// awaitShown waits until muster shows exactly these machines, as healthy voters with the member IDs that their daemons gave.
func (c *Fleet) awaitShown(voters []*machine.Machine, id func(*machine.Machine) string) {
	c.T.Helper()
	c.Await(func(status api.Cluster) error {
		for _, m := range voters {
			if !slices.ContainsFunc(status.Members, func(member api.ClusterMember) bool {
				return member.InstanceID == m.ID && member.Healthy && member.Role == api.RoleVoter && member.MemberID == id(m)
			}) {
				return fmt.Errorf("muster does not show %s as a healthy voter", m.ID)
			}
		}
		if len(status.Members) != len(voters) {
			return fmt.Errorf("muster shows %d members", len(status.Members))
		}
		return nil
	})
}

// AwaitReason waits until status shows the machine waiting for a reason that holds text.
func (c *Fleet) AwaitReason(m *machine.Machine, text string) {
	c.T.Helper()
	c.Await(func(status api.Cluster) error {
		if !slices.ContainsFunc(status.Waiting, func(w api.Waiter) bool { return w.InstanceID == m.ID && strings.Contains(w.Reason, text) }) {
			return fmt.Errorf("%s does not wait for %q", m.ID, text)
		}
		return nil
	})
}

// Changes returns the membership changes among the cluster's events, each as "type seat".
func (c *Fleet) Changes() (changes []string) {
	c.T.Helper()
	for _, event := range c.Events(c.Name) {
		if slices.Contains([]string{"added", "promoted", "removed", "retired", "superseded", "expired"}, event.Type) {
			changes = append(changes, event.Type+" "+event.Member)
		}
	}
	return changes
}

func (c *Fleet) finish() {
	for _, m := range c.machines {
		m.PowerOff()
		if log, _ := os.ReadFile(m.LogFile()); c.T.Failed() {
			c.T.Logf("%s: %+v; its daemon ended with:\n%s", m.ID, m.Seen(), log[max(0, len(log)-2500):])
		}
	}
}

// PowerOff powers every machine off.
func (c *Fleet) PowerOff() {
	for _, m := range c.machines {
		m.PowerOff()
	}
}

// AwaitMachine waits until what the machine has seen meets a condition.
func AwaitMachine(t testing.TB, m *machine.Machine, holds func(machine.Seen) bool) {
	t.Helper()
	testenv.Eventually(t, Deadline, func() error {
		if seen := m.Seen(); !holds(seen) {
			return fmt.Errorf("%s has seen %+v", m.ID, seen)
		}
		return nil
	})
}

// AwaitEnded waits until the machine has been turned away for good, with why on its console, and its daemon has stopped.
func AwaitEnded(t testing.TB, m *machine.Machine, why string) {
	t.Helper()
	AwaitMachine(t, m, func(seen machine.Seen) bool { return seen.Ended && !seen.Running && strings.Contains(seen.Said, why) })
}

// AwaitAnswer asks a boot route, which may hold each request for wait seconds, until the answer has this status and holds the text.
func AwaitAnswer(t testing.TB, m *machine.Machine, route string, wait, want int, text string) (body string) {
	t.Helper()
	testenv.Eventually(t, Deadline, func() (err error) {
		var status int
		if status, body, err = m.Ask(t.Context(), route, wait); err != nil || status != want || !strings.Contains(body, text) {
			return errors.Join(err, fmt.Errorf("%s got %d: %s", m.ID, status, body))
		}
		return nil
	})
	return body
}

// Without returns the machines less some.
func Without(all []*machine.Machine, gone ...*machine.Machine) []*machine.Machine {
	return slices.DeleteFunc(slices.Clone(all), func(m *machine.Machine) bool { return slices.Contains(gone, m) })
}
