package steward_test

// Requests that overlap, in orders that the simulation reaches only once in hundreds of thousands of schedules.

import (
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

func TestHeldRequestsOfOneInstanceDoNotUndoEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		testenv.Must(t, f.ask("10.0.0.2", false))
		f.hanging.Store(true) // the call that adds it, so its requests are held
		defer f.hanging.Store(false)
		f.delay.Store(int64(10 * time.Millisecond))
		before, address := f.commits.Load(), netip.MustParseAddr("10.0.0.2")

		var held sync.WaitGroup
		for _, config := range []roster.Fingerprint{"before-the-update", "after-the-update"} {
			held.Go(func() {
				if _, err := f.cluster.Ask(t.Context(), &roster.Request{Source: address, Address: address, Start: true, Config: config}, 5*time.Second); err == nil {
					t.Error("the request was not held")
				}
			})
		}
		held.Wait()
		if made := f.commits.Load() - before; made > 5 {
			t.Errorf("two requests made %d commits", made)
		}
	})
}

// groupOfOne declares a group, and boots its member.
func (f *faulty) groupOfOne(name, dependsOn string) *steward.Cluster {
	given, err := spec.Parse([]byte("{kind: group, size: 1, name: " + name + ", depends_on: [" + dependsOn + "]}"))
	testenv.Must(f.t, err)
	_, err = f.steward.Apply(given, steward.ApplyOptions{})
	testenv.Must(f.t, err)
	c, address := f.steward.Cluster(name), netip.MustParseAddr("10.0.1.1")
	_, err = c.Ask(f.t.Context(), &roster.Request{Source: address, Address: address}, 5*time.Second)
	testenv.Must(f.t, err)
	_, _, err = c.CheckIn(f.t.Context(), roster.Request{Source: address, Address: address, Started: true})
	testenv.Must(f.t, err)
	time.Sleep(2 * time.Second) // for a round that sees it
	return c
}

func TestALeaseThatWaitsHeedsADependentDeclaredMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		lease := func(c *steward.Cluster) error {
			_, err := c.Lease(t.Context(), roster.LeaseRequest{Member: "0", Reason: roster.Reboot}, 15*time.Second)
			return err
		}
		base, middle, upper := f.groupOfOne("base", ""), f.groupOfOne("middle", "base"), f.groupOfOne("upper", "middle")

		// The request for upper is held behind the lease of middle, and has had its round when that ends.
		ofBase, ofUpper := make(chan error, 1), make(chan error, 1)
		testenv.Must(t, lease(middle))
		go func() { ofUpper <- lease(upper) }()
		time.Sleep(1500 * time.Millisecond)
		testenv.Must(t, middle.Release(t.Context(), "0", ""))

		// While the lease of base is being stored, it waits for the lock of middle.
		f.delay.Store(int64(8 * time.Second))
		go func() { ofBase <- lease(base) }()
		time.Sleep(2 * time.Second)
		f.delay.Store(0)

		testenv.Must(t, lease(f.groupOfOne("late", "upper")))
		testenv.Must(t, <-ofBase)
		if err := <-ofUpper; err == nil || !strings.Contains(err.Error(), "late") {
			t.Errorf("beside its dependent's lease, the lease of upper gives %v", err)
		}
	})
}
