package terraform_test

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const checkPort = 23790

// group is a group whose members are healthy for as long as they listen.
type group struct {
	*rig.Service
	name, bootURL string
	members       map[string]*groupMember
}

type groupMember struct {
	*machine.Machine
	t        testing.TB
	listener net.Listener
}

// newGroup returns the healthy group web, whose instances are i-10 and up.
func newGroup(t *testing.T, size int) *group {
	g := &group{Service: rig.StartService(t), name: "web"}
	g.bootURL = g.Apply(fmt.Sprintf("name: web\nkind: group\nsize: %d\ncheck: {tcp: %d}\n", size, checkPort))
	for i := range size {
		g.boot(10 + i)
	}
	g.awaitServing(size)
	return g
}

func (g *group) boot(host int) *groupMember {
	g.T.Helper()
	m := &groupMember{Machine: &machine.Machine{ID: fmt.Sprint("i-", host), Address: g.Address(host), BootURL: g.bootURL, Dir: g.T.TempDir()}, t: g.T}
	status, body, err := m.Ask(g.T.Context(), "cloud-config", 30)
	if testenv.Must(g.T, err); status != http.StatusOK {
		g.T.Fatalf("%s has no seat: %d %s", m.ID, status, body)
	}
	m.up()
	g.T.Cleanup(m.down)
	if g.members == nil {
		g.members = map[string]*groupMember{}
	}
	g.members[m.ID] = m
	return m
}

func (g *group) awaitServing(count int) {
	g.T.Helper()
	g.AwaitThat(g.name, fmt.Sprint(count, " members are healthy"), func(status api.Cluster) bool { return len(serving(status)) == count })
}

func (m *groupMember) up() {
	listener, err := net.Listen("tcp", netip.AddrPortFrom(m.Address, checkPort).String())
	testenv.Must(m.t, err)
	m.listener = listener
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connection.Close()
		}
	}()
}

func (m *groupMember) down() { m.listener.Close() }
