package terraform_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// unbootable is an image whose instances stay off until the test boots them.
const unbootable = "unbootable"

var stubURL = regexp.MustCompile(`(?m)^U="(.*)"$`)

// cloud starts and stops machines for the fixture's provisioners. A machine knows only what its user_data says.
// It lives in the test's process, so no machine outlasts the test.
type cloud struct {
	*rig.Service
	url, dir string
	images   map[string]string
	// guarded makes it a fault to stop a machine that quorum needs.
	guarded atomic.Bool

	mu       sync.Mutex
	machines map[string]*machine.Machine
	stopped  []string
}

func newCloud(s *rig.Service) *cloud {
	c := &cloud{Service: s, dir: s.T.TempDir(), machines: map[string]*machine.Machine{}}
	c.images = map[string]string{"3.6": rig.Etcd(s.T, "3.6"), "3.7": rig.Etcd(s.T, "3.7"), "3.7-patched": rig.Etcd(s.T, "3.7"), unbootable: rig.Etcd(s.T, "3.7")}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /start", c.start)
	routes.HandleFunc("POST /stop", c.stop)
	server := httptest.NewServer(routes)
	c.url = server.URL
	s.T.Cleanup(func() {
		server.Close()
		for _, m := range c.machines {
			m.PowerOff()
			if s.T.Failed() {
				s.T.Logf("%s at %s: %+v", m.ID, m.Address, m.Seen())
			}
		}
	})
	return c
}

// open returns a workspace for an etcd cluster in this cloud.
func (c *cloud) open(program, name string, plugins ...string) *workspace {
	c.T.Helper()
	w := openFixture(c.Service, program, "cluster", name, plugins...)
	set(w, "cloud", c.url)
	return w
}

func (c *cloud) start(w http.ResponseWriter, r *http.Request) {
	userData, _ := io.ReadAll(r.Body) // a short one has no URL
	bootURL := stubURL.FindSubmatch(userData)
	settings := machine.ParseSettings(string(userData))
	if settings["ETCD_NAME"] != "" {
		bootURL = make([][]byte, 2) // the user_data of a cluster from before muster
	}
	if bootURL == nil {
		http.Error(w, "the user_data names no boot URL", http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id, image := r.URL.Query().Get("id"), r.URL.Query().Get("image")
	c.machines[id] = &machine.Machine{
		ID: id, Address: c.Address(10 + len(c.machines)), BootURL: string(bootURL[1]), Etcd: c.images[image],
		Dir: filepath.Join(c.dir, id), CheckinEvery: 5 * time.Second,
	}
	if address, err := netip.ParseAddr(r.URL.Query().Get("address")); err == nil {
		c.machines[id].Address = address
	}
	if settings["ETCD_NAME"] != "" {
		c.machines[id].BootWithout(settings)
	} else if image != unbootable {
		c.machines[id].Boot()
	}
}

func (c *cloud) stop(_ http.ResponseWriter, r *http.Request) {
	m := c.machine(r.URL.Query().Get("id"))
	if c.guarded.Load() {
		if err := c.canSpare(m); err != nil {
			c.T.Errorf("%s was stopped, but %v", m.ID, err)
		}
	}
	m.PowerOff()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = append(c.stopped, m.ID)
}

// canSpare asks etcd itself whether the machines that run now, less this one, are a majority of its voters.
func (c *cloud) canSpare(m *machine.Machine) error {
	others := slices.DeleteFunc(c.running(), func(other *machine.Machine) bool { return other == m })
	err := fmt.Errorf("no other machine runs")
	for i, end := 0, time.Now().Add(rig.Deadline); len(others) > 0 && time.Now().Before(end); i++ {
		list, failure := rig.List(others[i%len(others)])
		if err = failure; err != nil {
			continue
		}
		voters, up := 0, 0
		for _, member := range list.Members {
			if !member.IsLearner {
				voters++
				if slices.ContainsFunc(others, func(o *machine.Machine) bool { return slices.Contains(member.ClientURLs, o.Seen().ClientURL) }) {
					up++
				}
			}
		}
		if up <= voters/2 {
			return fmt.Errorf("only %d of %d voters were left", up, voters)
		}
		return nil
	}
	return err
}

func (c *cloud) machine(id string) *machine.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.machines[id]
}

func (c *cloud) all() []*machine.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.machines))
}

func (c *cloud) stops() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.stopped)
}

func (c *cloud) running() []*machine.Machine {
	return slices.DeleteFunc(c.all(), func(m *machine.Machine) bool { return !m.Seen().Running })
}

func (c *cloud) endpoints() []string { return rig.Endpoints(c.running()...) }

func (c *cloud) endpointsOf(ids []string) (urls []string) {
	for _, id := range ids {
		urls = append(urls, c.machine(id).Seen().ClientURL)
	}
	return urls
}

// areTheVoters checks, with no waiting, that the gate saw exactly the instances of the workspace, and that all of them vote.
func (c *cloud) areTheVoters(w *workspace, name string, size int) []string {
	c.T.Helper()
	ids := w.output("instances")
	testenv.Equal(c.T, "the number of instances", len(ids), size)
	same(c.T, "the members that the gate saw", sorted(w.output("members")), sorted(ids))
	same(c.T, "the records", w.output("records"), ids[:min(size, 3)])
	for _, member := range c.Status(name).Members {
		testenv.Equal(c.T, member.Name+"'s role", member.Role, "voter")
	}
	return ids
}
