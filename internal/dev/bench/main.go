// Command bench measures muster beside a baseline, in turns, on loopback. `make bench` runs it, on Linux.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

var (
	musterProgram = flag.String("muster", "bin/muster", "the muster program")
	bareProgram   = flag.String("bare", "bin/bare", "the baseline")
	etcdProgram   = flag.String("etcd", "etcd", "etcd 3.7")
	only          = flag.String("run", "", "run only the rows whose name matches")
	turns         = flag.Int("turns", 5, "how often each side is measured; the etcd row takes 9")

	// life ends at Ctrl-C, and with it every process that was started.
	life    context.Context
	workDir string
)

func main() {
	flag.Parse()
	var stop context.CancelFunc
	life, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	workDir = must(os.MkdirTemp("", "muster-bench-"))
	fmt.Println("| Work | muster | Baseline | Result | Goal | |\n|---|---|---|---|---|---|")
	for _, row := range []struct {
		name string
		run  func()
	}{
		{"checkin", checkIns},
		{"fetch", fetchAgain},
		{"boot", firstBoots},
		{"replace", replacements},
		{"hold", heldWaiters},
		{"start", startUp},
		{"hostile", hostileNeighbour},
		{"etcd", etcdChanges},
	} {
		if regexp.MustCompile(*only).MatchString(row.name) {
			row.run()
		}
	}
	stop()
	check(os.RemoveAll(workDir))
}

// inTurns measures the sides one after the other, again and again, so that a slow spell of the machine hits all alike. It returns their medians.
func inTurns(count int, sides ...func() float64) []float64 {
	results := make([][]float64, len(sides))
	for range count {
		for i, side := range sides {
			results[i] = append(results[i], side())
		}
	}
	medians := make([]float64, len(sides))
	for i := range sides {
		medians[i] = median(results[i])
	}
	return medians
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func report(work, unit string, ours, baseline, result float64, goal string, reached bool) {
	verdict := "reached"
	if !reached {
		verdict = "MISSED"
	}
	fmt.Printf("| %s | "+unit+" | "+unit+" | %.2f | %s | %s |\n", work, ours, baseline, result, goal, verdict)
}

func reportAtMost(work, unit string, ours, baseline, most float64) {
	report(work, unit, ours, baseline, ours/baseline, fmt.Sprintf("at most %g times", most), ours/baseline <= most)
}

func reportRate(work string, ours, baseline, least float64) {
	report(work, "%.0f/s", ours, baseline, ours/baseline, fmt.Sprintf("at least %g times", least), ours/baseline >= least)
}

// check ends the run. The processes that it started die with it.
func check(err error) {
	if err != nil {
		_ = os.RemoveAll(workDir)
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
