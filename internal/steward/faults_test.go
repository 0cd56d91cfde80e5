package steward_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
	"github.com/muster-boot/muster/store"
)

var errInjected = errors.New("injected")

// faulty is a steward with one etcd cluster, and is also its store and its driver. The cluster has one healthy member.
type faulty struct {
	t       *testing.T
	steward *steward.Steward
	cluster *steward.Cluster

	deposed   atomic.Bool
	ambiguous atomic.Bool  // commits land, and report an error
	delay     atomic.Int64 // of each commit
	commits   atomic.Int64
	calls     atomic.Int64
	hanging   atomic.Bool  // calls do not return
	formation atomic.Int64 // its probes give each another cluster ID

	mu      sync.Mutex
	entries []store.Entry
	written []string // the keys of every commit
}

func openFaulty(t *testing.T) *faulty {
	t.Helper()
	f := &faulty{t: t}
	given, err := spec.Parse([]byte("{name: c, kind: etcd, tls: none, size: 1, max_size: 2}"))
	testenv.Must(t, err)
	f.steward, err = steward.Open(t.Context(), steward.Options{
		Store:     f,
		Snapshots: &snapshot.Folder{Path: t.TempDir()},
		NewDriver: func(spec.Kind) driver.Driver { return f },
		World:     roster.World{Token: func() string { return "token" }, Vet: func(*spec.Spec, roster.Facts) error { return nil }},
		Confirm: func(context.Context) error {
			if f.deposed.Load() {
				return errInjected
			}
			return nil
		},
	})
	testenv.Must(t, err)
	t.Cleanup(f.steward.Close)
	if _, err := f.steward.Apply(given, steward.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	f.cluster = f.steward.Cluster("c")
	testenv.Must(t, f.ask("10.0.0.1", true))
	return f
}

func (f *faulty) ask(from string, start bool) error {
	address := netip.MustParseAddr(from)
	_, err := f.cluster.Ask(f.t.Context(), &roster.Request{Source: address, Address: address, Start: start}, 0)
	return err
}

func (f *faulty) List(_ context.Context, prefix string) ([]store.Entry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	under := slices.DeleteFunc(slices.Clone(f.entries), func(e store.Entry) bool { return !strings.HasPrefix(e.Key, prefix) })
	return slices.SortedFunc(slices.Values(under), func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) }), nil
}

func (f *faulty) Commit(_ context.Context, writes []store.Write) (uint64, error) {
	f.commits.Add(1)
	time.Sleep(time.Duration(f.delay.Load()))
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, write := range writes {
		f.written = append(f.written, write.Key)
		f.entries = slices.DeleteFunc(f.entries, func(e store.Entry) bool { return e.Key == write.Key })
		if write.Value != nil {
			f.entries = append(f.entries, store.Entry(write))
		}
	}
	if f.ambiguous.Load() {
		return 0, errInjected
	}
	return 1, nil
}

func (f *faulty) Probe(_ context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	probes := map[netip.Addr]roster.Probe{}
	for _, address := range round.Addresses {
		probes[address] = roster.Probe{
			Answers: true, Serves: true, ClusterID: fmt.Sprint("c", f.formation.Load()), MemberID: "m", LeaderID: "m",
			Members: []roster.Listed{{ID: "m", PeerURLs: []string{round.Spec.PeerURL(address)}, Started: true}},
		}
	}
	return probes
}

func (f *faulty) Do(context.Context, *spec.Spec, roster.Action) roster.Outcome {
	f.calls.Add(1)
	for f.hanging.Load() {
		time.Sleep(time.Second)
	}
	return roster.Outcome{Refused: true, Error: "unhealthy cluster"}
}

func (*faulty) Close() {}

func TestADeposedLeaderNeitherAnswersNorCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		f.deposed.Store(true)
		if err := f.ask("10.0.0.1", true); !errors.Is(err, steward.ErrStore) {
			t.Errorf("a founder that asks again gets %v", err)
		}
		_ = f.ask("10.0.0.2", true)
		if time.Sleep(5 * time.Second); f.calls.Load() > 0 {
			t.Error("it called the cluster")
		}
		f.deposed.Store(false)
		if time.Sleep(2 * time.Second); f.calls.Load() == 0 {
			t.Error("as the leader it makes no call either")
		}
	})
}

func TestNoCallRestsOnAnOldRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		testenv.Must(t, f.ask("10.0.0.2", false))
		f.delay.Store(int64(11 * time.Second))
		_ = f.ask("10.0.0.2", true)
		if time.Sleep(time.Minute); f.calls.Load() > 0 {
			t.Error("it called the cluster on a round from before a slow commit")
		}
		f.delay.Store(0)
		_ = f.ask("10.0.0.2", true)
		if time.Sleep(time.Second); f.calls.Load() == 0 {
			t.Error("with a fast store it makes no call either")
		}
	})
}

func TestAnIdleServiceNoticesThatTheStoreIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		f.ambiguous.Store(true)
		_ = f.ask("10.0.0.2", false)
		if time.Sleep(time.Minute); f.steward.Failing() == nil {
			t.Fatal("the store does not count as failing")
		}
		f.ambiguous.Store(false)
		if time.Sleep(10 * time.Second); f.steward.Failing() != nil {
			t.Error("the store still counts as failing")
		}
	})
}

func TestADeleteWhoseAnswerWasLostCanBeFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		f.ambiguous.Store(true)
		if err := f.cluster.Delete(t.Context(), true, 0); !errors.Is(err, steward.ErrStore) {
			t.Fatalf("the first try gives %v", err)
		}
		f.ambiguous.Store(false)
		if err := f.cluster.Delete(t.Context(), true, 0); err != nil || len(f.steward.Clusters()) > 0 || f.steward.Failing() != nil {
			t.Errorf("the second try gives %v, and leaves %d clusters", err, len(f.steward.Clusters()))
		}
	})
}

func TestRetireSparesWhoeverTookTheSeatMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		testenv.Must(t, f.ask("10.0.0.2", false))
		// While the add of c-1 is being called, the command has to wait.
		f.hanging.Store(true)
		_ = f.ask("10.0.0.2", true)
		retired := make(chan error)
		go func() {
			_, err := f.cluster.Retire(t.Context(), "c-1", 0)
			retired <- err
		}()
		synctest.Wait()
		testenv.Must(t, f.cluster.Reset(t.Context(), true))
		f.hanging.Store(false)
		if no, refused := errors.AsType[*roster.Refusal](<-retired); !refused || !strings.Contains(no.Reason, "changed hands") {
			t.Errorf("retire gives %v", no)
		}
	})
}

func TestTheCommitAfterAFailureFencesTheOneThatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		time.Sleep(2 * time.Second)
		before, _ := f.List(t.Context(), "")
		f.ambiguous.Store(true)
		_ = f.ask("10.0.0.2", false)

		// Take the commit back out, as if it were still on its way.
		f.mu.Lock()
		late := slices.DeleteFunc(f.entries, func(e store.Entry) bool {
			return slices.ContainsFunc(before, func(old store.Entry) bool { return old.Key == e.Key })
		})
		f.entries = before
		f.mu.Unlock()
		f.ambiguous.Store(false)

		time.Sleep(10 * time.Second)
		after, _ := f.List(t.Context(), "")
		if !slices.ContainsFunc(after, func(e store.Entry) bool {
			return slices.ContainsFunc(late, func(made store.Entry) bool { return made.Key == e.Key })
		}) {
			t.Error("every key that the late commit makes is still free, so it can land unnoticed")
		}
	})
}

func TestAFailedCommitWithNoEventIsFencedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		keysWrittenBy := func(step func()) []string {
			f.mu.Lock()
			f.written = nil
			f.mu.Unlock()
			step()
			f.mu.Lock()
			defer f.mu.Unlock()
			return f.written
		}
		time.Sleep(2 * time.Second)
		f.ambiguous.Store(true)
		failed := keysWrittenBy(func() {
			address := netip.MustParseAddr("10.0.0.1")
			_, _, _ = f.cluster.CheckIn(t.Context(), roster.Request{Source: address, Address: address, BootToken: "another"})
		})
		f.ambiguous.Store(false)
		next := keysWrittenBy(func() { time.Sleep(10 * time.Second) })
		if !slices.ContainsFunc(failed, func(key string) bool { return slices.Contains(next, key) }) {
			t.Errorf("the commit of %q can still land after that of %q", failed, next)
		}
	})
}

func TestAHeldRequestDoesNotOutlastAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		_ = f.ask("10.0.0.2", false)
		standby, held := netip.MustParseAddr("10.0.0.3"), make(chan error)
		go func() {
			_, err := f.cluster.Ask(t.Context(), &roster.Request{Source: standby, Address: standby}, time.Minute)
			held <- err
		}()
		synctest.Wait()
		f.ambiguous.Store(true)
		_ = f.cluster.Note(t.Context(), "test", "its commit fails")
		f.ambiguous.Store(false)
		if err := <-held; err == nil || !strings.Contains(err.Error(), "read its store again") {
			t.Errorf("it was told %v", err)
		}
	})
}

// silent is a driver whose probes never return.
type silent struct{ *faulty }

func (silent) Probe(ctx context.Context, _ roster.Round) map[netip.Addr]roster.Probe {
	<-ctx.Done()
	return nil
}

func TestADependencysPeersAreKnownBeforeItsFirstRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		given, err := spec.Parse([]byte("{name: d, kind: etcd, tls: none, size: 1, depends_on: [c]}"))
		if err == nil {
			_, err = f.steward.Apply(given, steward.ApplyOptions{})
		}
		address := netip.MustParseAddr("10.0.1.1")
		if err == nil {
			_, err = f.steward.Cluster("d").Ask(t.Context(), &roster.Request{Source: address, Address: address}, time.Minute)
		}
		testenv.Must(t, err)
		f.steward.Close()

		options := f.steward.Options
		options.NewDriver = func(spec.Kind) driver.Driver { return silent{f} }
		restarted, err := steward.Open(t.Context(), options)
		testenv.Must(t, err)
		defer restarted.Close()
		answer, err := restarted.Cluster("d").MemberFacts(t.Context(), "0")
		if peers := answer.Facts.Dependencies["c"].Peers; err != nil || len(peers) != 1 {
			t.Errorf("the peers of c are %v: %v", peers, err)
		}
	})
}

func TestNoLeaseIsConfirmedWhileAFailedCommitMayEndIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFaulty(t)
		wanted := roster.LeaseRequest{Member: "0", Reason: roster.Reboot, AllowQuorumLoss: true}
		if _, err := f.cluster.Lease(t.Context(), wanted, time.Minute); err != nil {
			t.Fatal(err)
		}
		before, _ := f.List(t.Context(), "")
		f.ambiguous.Store(true)
		_ = f.cluster.Release(t.Context(), "0", "")
		// Take the release back out, as if it were still on its way.
		f.mu.Lock()
		f.entries = before
		f.mu.Unlock()
		if _, err := f.cluster.Lease(t.Context(), wanted, 0); !errors.Is(err, steward.ErrStore) {
			t.Errorf("asking again gave %v", err)
		}
	})
}
