package simulation

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	schedules = flag.Uint64("schedules", 2000, "how many schedules to run, from seed 1 on")
	replay    = flag.Uint64("seed", 0, "replay this schedule alone, and print all of it")
)

func TestSchedules(t *testing.T) {
	if *replay != 0 {
		trace, violation := replayed(*replay)
		if t.Log("\n" + trace); violation != nil {
			t.Fatal(violation)
		}
		return
	}
	// The live heap is tiny, so the collector would otherwise run all the time.
	defer debug.SetGCPercent(debug.SetGCPercent(1600))
	counts, violation := runAll(*schedules)
	if violation != nil {
		trace, _ := replayed(violation.Seed)
		lines := strings.SplitAfter(trace, "\n")
		t.Fatalf("%v\n%s...\n%s\nFor all of it: go test ./internal/dev/simulation -run Schedules -v -seed %d",
			violation, lines[0], strings.Join(lines[max(1, len(lines)-40):], ""), violation.Seed)
	}
	t.Logf("%d schedules, and no violation:\n%s", *schedules, counts)
	for what, n := range counts[:len(countNames)] {
		if n == 0 {
			t.Errorf("no schedule reached: %s", Count(what))
		}
	}
}

func replayed(seed uint64) (string, *Violation) {
	var s Simulator
	defer s.Close()
	return s.Replay(seed)
}

// runAll uses every core. Seeds are handed out in order, so the violation that it returns is that of the lowest.
func runAll(last uint64) (counts *Counts, first *Violation) {
	var (
		next    atomic.Uint64
		failed  atomic.Bool
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	counts = new(Counts)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var s Simulator
			defer s.Close()
			var violation *Violation
			for violation == nil && !failed.Load() {
				seed := next.Add(1)
				if seed > last {
					break
				}
				violation = s.Run(seed)
			}
			mu.Lock()
			defer mu.Unlock()
			counts.Add(&s.Counts)
			if violation != nil && (first == nil || violation.Seed < first.Seed) {
				first = violation
				failed.Store(true)
			}
		})
	}
	workers.Wait()
	return counts, first
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	var traced, plain Simulator
	defer traced.Close()
	defer plain.Close()
	for seed := uint64(1); seed <= 30; seed++ {
		first, _ := traced.Replay(seed)
		if second, _ := replayed(seed); first != second {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, first, second)
		}
		if _ = plain.Run(seed); plain.Counts != traced.Counts {
			t.Fatalf("seed %d runs otherwise when it is traced", seed)
		}
	}
}
