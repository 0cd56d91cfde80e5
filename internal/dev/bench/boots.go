package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

const (
	fleet           = 10_000
	bootConnections = 256
)

//go:embed template.yaml.tftpl
var template string

// The lines that a group's spec has beside its size.
var (
	plain     = "kind: group\nnetworks: [127.0.0.0/8]\n"
	templated = plain + fmt.Sprintf("vars: {log_level: info, region: eu-west-1}\ntemplates: [{content: %q}]\n", template)
)

// bootGroup declares a group and boots all its instances. It returns their requests, and the seconds that they took.
func (s *server) bootGroup(name, fields string, size int) ([][]byte, float64) {
	s.declare(name, fmt.Sprint(fields, "size: ", size))
	list := requests(size, func(n int) string { return bootPath(name, n) })
	return list, s.load(min(size, bootConnections), size, list)
}

// servedConfig is what muster answers, for the baseline to answer too.
func servedConfig(fields string) string {
	muster := startMuster(tempDir())
	defer muster.stop()
	muster.declare("fleet", fields+"size: 1")
	return muster.must(http.MethodGet, bootPath("fleet", 0), "")
}

func fetchAgain() {
	const count, connections = 60_000, 32
	bare := startBare(servedConfig(templated))
	defer bare.stop()
	for _, size := range []int{3, fleet} {
		muster := startMuster(tempDir())
		list, _ := muster.bootGroup("fleet", templated, size)
		rates := inTurns(*turns,
			func() float64 { return count / muster.load(connections, count, list) },
			func() float64 { return count / bare.load(connections, count, list) })
		muster.stop()
		reportRate(fmt.Sprintf("Seated instances fetch their config again, in a group of %d", size), rates[0], rates[1], 0.6)
	}
}

func firstBoots() {
	firstBootsOf("10,000 first boots", plain)
	firstBootsOf("10,000 first boots that each render the template", templated)
}

func firstBootsOf(work, fields string) {
	config := servedConfig(fields)
	boots := func(size int) func() float64 {
		return func() float64 {
			muster := startMuster(tempDir())
			defer muster.stop()
			_, took := muster.bootGroup("fleet", fields, size)
			return took
		}
	}
	took := inTurns(*turns, boots(fleet), func() float64 {
		bare := startBare(config)
		defer bare.stop()
		return bare.load(bootConnections, fleet, requests(fleet, func(n int) string { return "/write" + bootQuery(n) }))
	}, boots(fleet/10))
	reportAtMost(work+", beside one bbolt Batch write each", "%.2f s", took[0], took[1], 3)
	reportAtMost(work+", beside 1,000", "%.2f s", took[0], took[2], 12)
}

// hold returns the server's peak memory once all the requests have been held for some seconds, in which muster considers them again and again.
func (s *server) hold(path func(n int) string, held func() int) float64 {
	defer s.stop()
	for n, request := range requests(fleet, path) {
		connection := must(net.Dial("tcp", s.address))
		defer connection.Close()
		// muster lets only 2,048 connections be open whose token it has not read yet.
		if must(connection.Write(request)); n%500 == 0 {
			s.must(http.MethodGet, "/healthz", "")
		}
	}
	time.Sleep(5 * time.Second)
	peak := s.peakMiB()
	if count := held(); count != fleet {
		check(fmt.Errorf("%d requests are held", count))
	}
	return peak
}

func heldWaiters() {
	peaks := inTurns(min(*turns, 3), func() float64 {
		muster := startMuster(tempDir())
		muster.bootGroup("fleet", plain, 1)
		return muster.hold(func(n int) string { return bootPath("fleet", n+1) }, func() int {
			var status api.Cluster
			check(json.Unmarshal([]byte(muster.must(http.MethodGet, "/v1/clusters/fleet", "")), &status))
			return len(status.Waiting)
		})
	}, func() float64 {
		bare := startBare("")
		return bare.hold(func(n int) string { return "/hold" + bootQuery(n) }, func() int { return must(strconv.Atoi(bare.must(http.MethodGet, "/held", ""))) })
	})
	reportAtMost("10,000 instances held waiting", "%.0f MiB", peaks[0], peaks[1], 2.5)
}

func startUp() {
	var memory [2][]float64
	side := func(which, clusters int) func() float64 {
		dataDir := tempDir()
		muster := startMuster(dataDir)
		for n := range clusters {
			muster.bootGroup(fmt.Sprint("fleet-", n), plain, 100)
		}
		muster.stop()
		return func() float64 {
			took := seconds(func() { muster = startMuster(dataDir) })
			defer muster.stop()
			muster.must(http.MethodGet, bootPath(fmt.Sprint("fleet-", clusters-1), 99), "")
			memory[which] = append(memory[which], muster.peakMiB())
			return took
		}
	}
	took := inTurns(*turns, side(0, 1000), side(1, 100))
	reportAtMost("Start with 1,000 clusters and 100,000 seats, beside a tenth: time", "%.2f s", took[0], took[1], 12)
	reportAtMost("The same: memory", "%.0f MiB", median(memory[0]), median(memory[1]), 12)
}
