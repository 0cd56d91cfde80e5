// Package replicas_test runs three replicas of `muster serve` on a real etcd or Consul, and takes their leader away.
package replicas_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

// fleet is the replicas, and an etcd cluster that they look after.
type fleet struct {
	*rig.Cluster
	t        *testing.T
	replicas []*rig.Service
}

func onEachStore(t *testing.T, test func(*fleet)) {
	t.Parallel()
	for _, kind := range storetest.Kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := storetest.StartSecure(t, kind).URL("muster")
			first := rig.NewService(t)
			f := &fleet{t: t, replicas: []*rig.Service{first, first.Sibling(2), first.Sibling(3)}}
			for _, replica := range f.replicas {
				replica.Variables = []string{"MUSTER_STORE=" + url, "MUSTER_KEY=" + strings.Repeat("k", 32), "MUSTER_URL=" + first.URL}
				replica.Start()
			}
			f.settle(nil)
			f.Cluster = first.NewCluster("prod", "3.7", "size: 3")
			test(f)
		})
	}
}

// settle waits until every replica but one that is away is ready, and exactly one of them leads.
func (f *fleet) settle(away *rig.Service) (leader, follower *rig.Service) {
	f.t.Helper()
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	testenv.Eventually(f.t, rig.Deadline, func() error {
		leaders := 0
		for _, replica := range f.replicas {
			if replica == away {
				continue
			}
			response, err := client.Get(replica.URL + "/readyz")
			if err != nil {
				return err
			}
			if response.Body.Close(); response.StatusCode != http.StatusOK {
				return fmt.Errorf("%s says %s", replica.URL, response.Status)
			}
			if response.Header.Get("Muster-Role") == "leader" {
				leader, leaders = replica, leaders+1
			} else {
				follower = replica
			}
		}
		if leaders != 1 {
			return fmt.Errorf("%d replicas lead", leaders)
		}
		return nil
	})
	return leader, follower
}

// failOver strikes the leader, and returns a replica that forwards to the next.
func (f *fleet) failOver(when string, leader *rig.Service, strike func()) *rig.Service {
	f.t.Helper()
	began := time.Now()
	strike()
	_, follower := f.settle(leader)
	f.t.Logf("the pause %s was %s", when, time.Since(began).Round(100*time.Millisecond))
	return follower
}

// at makes a machine that is off, and that asks one replica.
func (f *fleet) at(replica *rig.Service, host int) *machine.Machine {
	return aim(f.Machine(host), replica)
}

func aim(m *machine.Machine, replica *rig.Service) *machine.Machine {
	_, path, _ := strings.Cut(m.BootURL, "/boot/")
	m.BootURL = replica.URL + "/boot/" + path
	return m
}

// awaitAnswer asks /start until the answer has this status, and holds the text.
func (f *fleet) awaitAnswer(m *machine.Machine, want int, text string) (body string) {
	f.t.Helper()
	return rig.AwaitAnswer(f.t, m, "start", 0, want, text)
}

// finish wants one founding, one join, and every acknowledged write.
func (f *fleet) finish(members ...*machine.Machine) {
	f.t.Helper()
	f.settle(nil)
	f.Verify(members...)
	foundings := 0
	for _, event := range f.Events(f.Name) {
		if event.Type == "founded" {
			foundings++
		}
	}
	if changes := fmt.Sprint(f.Changes()); foundings != 1 || changes != "[added prod-3 promoted prod-3]" {
		f.t.Errorf("there were %d foundings, and the changes %s", foundings, changes)
	}
}
