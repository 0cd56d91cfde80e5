package terraform_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func lease(s *rig.Service, name, member string, args ...string) {
	s.T.Helper()
	s.Run(append([]string{"lease", name, member}, args...)...)
}

// noLease waits for the reason, since a request may first be told that muster is probing.
func noLease(s *rig.Service, name, member, reason string) {
	s.T.Helper()
	testenv.Eventually(s.T, rig.Deadline, func() error {
		_, err := s.Try("", "lease", name, member, "--timeout", "0", "--holder", "another")
		if err == nil {
			s.T.Fatalf("%s got a lease, although %s", member, reason)
		}
		if strings.Contains(err.Error(), reason) {
			return nil
		}
		return err
	})
}

func TestDependenciesAndLeases(t *testing.T) {
	t.Parallel()
	s := rig.StartService(t)
	const web = "{name: web, kind: group, size: 3, max_unavailable: 2, check: {tcp: 23790}, depends_on: [db]}"
	s.Refuses(`cluster "db" is not declared`, web, "apply", "-f", "-")
	db := s.NewCluster("db", "3.7", "size: 3")
	g := &group{Service: s, name: "web", bootURL: s.Apply(web)}
	s.Refuses("makes a cycle: db -> web -> db", "name: db\nkind: etcd\nsize: 3\ntls: none\ndepends_on: [web]\n"+rig.Ports, "apply", "-f", "-")
	s.Refuses("other clusters depend on it: web", "", "delete", "db")
	contains(t, s.Status("web").Reason, "waiting for cluster db")

	machines := db.Found(10, 11, 12)
	for host := 20; host < 23; host++ {
		g.boot(host)
	}
	g.awaitServing(3)

	lease(s, "web", "web-0")
	lease(s, "web", "web-1")
	noLease(s, "web", "web-2", "web-0 has a reboot lease")
	noLease(s, "db", "i-10", "cluster web, a dependency or a dependent of db, has a lease out")
	lease(s, "web", "web-0", "--release")
	lease(s, "web", "web-1", "--release")

	lease(s, "db", "i-10", "--holder", "ada")
	noLease(s, "web", "web-0", "cluster db, a dependency or a dependent of web, has a lease out")
	s.Kill()
	s.Start()
	contains(t, s.Run("status", "db"), "HOLDER", "ada")
	noLease(s, "db", "i-11", "held by ada")
	machines[0].PowerOff()
	lease(s, "db", "i-10", "--release")
	noLease(s, "db", "i-11", machines[0].Seen().Name+" is not a healthy member")

	lease(s, "db", "i-10", "--reason", "replace")
	machines[0] = db.Boot(13)[0]
	db.Verify(machines...)
	s.AwaitThat("db", "the lease has ended", func(status api.Cluster) bool { return len(status.Leases) == 0 })
}

// agent is a reboot agent such as Zincati, whose id is not its instance's.
type agent struct {
	bootURL, id string
	address     netip.Addr
}

// call returns the kind of error, or "" for success.
func (a agent) call(route string) (string, error) {
	body := fmt.Sprintf(`{"client_params": {"id": %q, "group": "default"}}`, a.id)
	request, err := http.NewRequest(http.MethodPost, a.bootURL+"/v1/"+route, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("fleet-lock-protocol", "true")
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: a.address.AsSlice()}}
	response, err := (&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return "", nil
	}
	var refusal struct{ Kind, Value string }
	if err := json.NewDecoder(response.Body).Decode(&refusal); err != nil || refusal.Kind == "" || refusal.Value == "" {
		return "", fmt.Errorf("status %d came without a kind and a value", response.StatusCode)
	}
	return refusal.Kind, nil
}

func (a agent) expect(route, want string) error {
	kind, err := a.call(route)
	if err == nil && kind != want {
		return fmt.Errorf("%s was told %q at %s, want %q", a.id, kind, route, want)
	}
	return err
}

func (a agent) lock() error {
	for end, pace := time.Now().Add(rig.Deadline), time.Tick(50*time.Millisecond); time.Now().Before(end); <-pace {
		if kind, err := a.call("pre-reboot"); err != nil || kind == "" {
			return err
		}
	}
	return fmt.Errorf("%s never got the lock", a.id)
}

func TestTwentyFleetLockClientsNeverHoldTwoLocks(t *testing.T) {
	t.Parallel()
	c := rig.StartService(t).NewCluster("prod", "3.7", "size: 3")
	machines := c.Found(10, 11, 12)
	g := newGroup(t, 20)
	for _, fleet := range []struct {
		service   *rig.Service
		name, url string
		seats     int
	}{{c.Service, "prod", c.BootURL, 3}, {g.Service, "web", g.bootURL, 20}} {
		var (
			holders atomic.Int32
			clients sync.WaitGroup
		)
		for i := range 20 {
			a := agent{fleet.url, fmt.Sprint("agent-", i), fleet.service.Address(10 + i%fleet.seats)}
			clients.Go(func() {
				if err := a.holdOnce(&holders); err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		var turns []string
		for _, event := range fleet.service.Events(fleet.name) {
			if event.Type == "leased" || event.Type == "released" {
				turns = append(turns, event.Type)
			}
		}
		same(t, "the leases of "+fleet.name, turns, slices.Repeat([]string{"leased", "released"}, 20))
	}

	// An agent reports a steady state as soon as its machine is up, which is before etcd is.
	first, second := agent{c.BootURL, "first", machines[0].Address}, agent{c.BootURL, "second", machines[1].Address}
	testenv.Must(t, first.lock())
	contains(t, c.Run("status", "prod"), "fleetlock:first")
	machines[0].PowerOff()
	testenv.Must(t, first.expect("steady-state", ""))
	testenv.Must(t, second.expect("pre-reboot", "not_yet"))
	machines[0].Boot()
	testenv.Must(t, second.lock())
	testenv.Must(t, agent{c.BootURL, "stranger", c.Address(99)}.expect("pre-reboot", "no_seat"))
	c.Verify(machines...)
}

// holdOnce also tries what the protocol promises: an unlock by another ends nothing, and a lock may be taken twice.
func (a agent) holdOnce(holders *atomic.Int32) error {
	if err := a.expect("steady-state", ""); err != nil {
		return err
	}
	if err := a.lock(); err != nil {
		return err
	}
	if count := holders.Add(1); count != 1 {
		return fmt.Errorf("%s is one of %d holders", a.id, count)
	}
	other := agent{a.bootURL, a.id + "-twin", a.address}
	for _, err := range []error{other.expect("steady-state", ""), other.expect("pre-reboot", "not_yet"), a.expect("pre-reboot", "")} {
		if err != nil {
			return err
		}
	}
	holders.Add(-1)
	return a.expect("steady-state", "")
}
