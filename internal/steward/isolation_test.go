package steward_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

// groups is a steward of groups. Those whose name begins with "silent" have members that never answer.
type groups struct {
	*steward.Steward
	t              *testing.T
	log            testenv.Transcript
	vet            func(roster.Facts)
	passed, failed atomic.Int64 // probes
}

func openGroups(t *testing.T, records steward.Store) *groups {
	t.Helper()
	g := &groups{t: t, vet: func(roster.Facts) {}}
	var err error
	g.Steward, err = steward.Open(t.Context(), steward.Options{
		Store: records, NewDriver: func(spec.Kind) driver.Driver { return groupDriver{groups: g} }, Log: zerolog.New(&g.log),
		World: roster.World{
			Token: func() string { return "token" }, ReadsPeers: func(*spec.Spec) bool { return false },
			Vet: func(_ *spec.Spec, facts roster.Facts) error { g.vet(facts); return nil },
		},
	})
	testenv.Must(t, err)
	t.Cleanup(g.Close)
	return g
}

type groupDriver struct {
	driver.Driver
	*groups
}

func (groupDriver) Close() {}

func (d groupDriver) Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	return driver.ProbeAll(ctx, round.Addresses, func(ctx context.Context, _ netip.Addr) roster.Probe {
		if !strings.HasPrefix(round.Spec.Name, "silent") {
			d.passed.Add(1)
			return roster.Probe{Answers: true, Serves: true}
		}
		d.failed.Add(1)
		<-ctx.Done()
		return roster.Probe{}
	})
}

// forgetful takes every commit, and keeps nothing.
type forgetful struct{}

func (forgetful) List(context.Context, string) ([]store.Entry, error)   { return nil, nil }
func (forgetful) Commit(context.Context, []store.Write) (uint64, error) { return 1, nil }

func (g *groups) apply(name, fields string) error {
	given, err := spec.Parse(fmt.Appendf(nil, "{name: %s, kind: group, %s}", name, fields))
	if err == nil {
		_, err = g.Apply(given, steward.ApplyOptions{})
	}
	return err
}

// declare also seats that many members.
func (g *groups) declare(name, fields string, members int) {
	g.t.Helper()
	testenv.Must(g.t, g.apply(name, fields))
	for n := range members {
		testenv.Must(g.t, g.boot(name, n, "", 0))
	}
}

func (g *groups) boot(name string, n int, zone string, wait time.Duration) error {
	address, id := netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), fmt.Sprint("i-", n)
	_, err := g.Cluster(name).Ask(g.t.Context(), &roster.Request{Source: address, Address: address, ID: id, Disk: id, Zone: zone}, wait)
	return err
}

func TestPanicInAHeldRequestFailsOnlyThatRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := openGroups(t, new(faulty))
		g.vet = func(facts roster.Facts) {
			if facts.Zone == "cursed" {
				panic("a bug")
			}
		}
		g.declare("c", "size: 1", 1)
		held := make(chan error)
		go func() { held <- g.boot("c", 1, "cursed", time.Minute) }()
		synctest.Wait()
		testenv.Must(t, g.apply("c", "size: 2"))
		if err := <-held; !errors.Is(err, steward.ErrPanic) {
			t.Fatalf("the held request got %v", err)
		}

		synctest.Wait()
		testenv.Must(t, errors.Join(g.Failing(), g.boot("c", 2, "", 0)))
		status, err := g.Cluster("c").Status(t.Context(), roster.Whole)
		testenv.Must(t, err)
		testenv.Equal(t, "the members", fmt.Sprint(len(status.Members), status.Members[0].InstanceID, status.Members[1].InstanceID), "2i-0i-2")
		testenv.Contains(t, g.log.String(), "the rules panicked: a bug", "isolation_test.go")
	})
}

func TestBusyClusterHoldsUpNoOther(t *testing.T) {
	g := openGroups(t, forgetful{})
	busy, release := make(chan struct{}), make(chan struct{})
	g.vet = func(facts roster.Facts) {
		if facts.Zone == "slow" {
			close(busy)
			<-release
		}
	}
	g.declare("slow", "size: 2", 1)
	g.declare("other", "size: 1, check: {tcp: 1}", 1)
	behind, stuck := make(chan error, 4), g.Cluster("slow")
	go func() { behind <- g.boot("slow", 1, "slow", 0) }()
	<-busy
	go func() { behind <- g.apply("slow", "size: 3") }()
	go func() { _, err := stuck.Lease(t.Context(), roster.LeaseRequest{Member: "0"}, 0); behind <- err }()
	go func() { behind <- stuck.Delete(t.Context(), true, 0) }()
	testenv.Eventually(t, time.Minute, func() error {
		stacks := make([]byte, 1<<20)
		for _, call := range []string{"(*Steward).Apply(", "(*Cluster).Lease(", "(*Cluster).Delete("} {
			if !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), call) {
				return errors.New("nobody is in " + call)
			}
		}
		return nil
	})

	done := make(chan error)
	go func() {
		_, err := g.Cluster("other").Lease(t.Context(), roster.LeaseRequest{Member: "0", Reason: roster.Reboot}, time.Minute)
		done <- errors.Join(err, g.Failing(), g.apply("other", "size: 2"), g.apply("new", "size: 1"), g.Cluster("new").Delete(t.Context(), true, 0))
	}()
	select {
	case err := <-done:
		testenv.Must(t, err)
	case <-time.After(time.Minute):
		t.Error("they wait for the busy cluster")
	}
	close(release)
	for range cap(behind) {
		t.Log(<-behind) // which of them find it deleted depends on their order
	}
}

func TestSilentMembersShareOneRateAndDelayNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clusters, size, watched = 100, 20, 100 * time.Second
		g := openGroups(t, forgetful{})
		for n := range clusters {
			g.declare(fmt.Sprint("silent-", n), fmt.Sprint("check: {tcp: 1}, size: ", size), size)
		}
		g.declare("healthy", "check: {tcp: 1}, size: 1", 1)
		time.Sleep(10 * time.Second)
		g.passed.Store(0)
		g.failed.Store(0)
		time.Sleep(watched)

		if rate := float64(g.failed.Load()) / watched.Seconds(); rate < 150 || rate > 220 {
			t.Errorf("%.0f probes fail a second, and the limit is 200", rate)
		}
		if count := g.passed.Load(); count < 99 {
			t.Errorf("the healthy cluster was probed %d times in %s", count, watched)
		}
	})
}

func TestEveryEventOfABurstIsLogged(t *testing.T) {
	g := openGroups(t, forgetful{})
	const founders = 2 * roster.MaxEvents
	g.declare("c", fmt.Sprintf("size: %d, founders: %[1]d", founders), 0)
	for n := range founders {
		_ = g.boot("c", n, "", 0) // the last one seats them all, in one commit
	}
	testenv.Equal(t, "the seats in the log", strings.Count(g.log.String(), `"event":"seated"`), founders)
}

// Memory stands in for time, which `make bench` measures: what grew with the group was the copies of its list of peers.
func TestReplacementAllocatesTheSameInAnyGroup(t *testing.T) {
	allocated := func(size int) (bytes uint64) {
		synctest.Test(t, func(t *testing.T) {
			g := openGroups(t, forgetful{})
			g.declare("c", fmt.Sprint("size: ", size), size)
			synctest.Wait()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for n := range 100 {
				_, err := g.Cluster("c").Retire(t.Context(), fmt.Sprint("i-", n), 0)
				testenv.Must(t, errors.Join(err, g.boot("c", size+n, "", 0)))
			}
			runtime.ReadMemStats(&after)
			bytes = after.TotalAlloc - before.TotalAlloc
		})
		return bytes
	}
	if small, large := allocated(100), allocated(3000); large > 2*small {
		t.Errorf("100 replacements allocate %d bytes in a group of 100, and %d in one of 3,000", small, large)
	}
}

func TestAppliesAtOnceMakeNoCycleAndLoseNoDependency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := new(faulty)
		g := openGroups(t, records)
		g.declare("a", "size: 1", 0)
		g.declare("b", "size: 1", 0)
		records.delay.Store(int64(time.Second))
		committing := make(chan error)
		go func() { committing <- g.apply("a", "size: 1, depends_on: [b]") }()
		synctest.Wait()
		testenv.Contains(t, fmt.Sprint(g.apply("b", "size: 1, depends_on: [a]")), "makes a cycle: b -> a -> b")
		testenv.Contains(t, fmt.Sprint(g.Cluster("b").Delete(t.Context(), true, 0)), "other clusters depend on it: a")
		testenv.Must(t, <-committing)

		go func() { committing <- g.Cluster("a").Delete(t.Context(), true, 0) }()
		synctest.Wait()
		testenv.Contains(t, fmt.Sprint(g.apply("c", "size: 1, depends_on: [a]")), "is being deleted")
		testenv.Must(t, <-committing)
	})
}
