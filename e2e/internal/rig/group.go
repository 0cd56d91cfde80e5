package rig

import (
	"fmt"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
)

// Group is one declared group.
type Group struct {
	*Service
	Name, BootURL string
}

// NewGroup declares a group. fields are further lines of its spec.
func (s *Service) NewGroup(name, fields string) *Group {
	s.T.Helper()
	return &Group{s, name, s.Apply(fmt.Sprintf("name: %s\nkind: group\n%s\n", name, fields))}
}

// Boot makes machines at addresses of the subnet, and powers them on. Each one's id is i-HOST.
func (g *Group) Boot(hosts ...int) (machines []*machine.Machine) {
	for _, host := range hosts {
		m := &machine.Machine{
			ID: fmt.Sprint("i-", host), Address: g.Address(host), BootURL: g.BootURL, Group: true, Dir: g.T.TempDir(), CheckinEvery: time.Second,
		}
		m.Boot()
		g.T.Cleanup(m.PowerOff)
		machines = append(machines, m)
	}
	return machines
}
