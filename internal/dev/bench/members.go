package main

// What a running group costs: its check-ins, and the replacement of one member.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
)

// checkInsOf returns the requests of a group's members, with the fields that the guest's script sends.
func (s *server) checkInsOf(cluster string, size int) [][]byte {
	var facts roster.Facts
	check(json.Unmarshal([]byte(s.must(http.MethodGet, strings.Replace(bootPath(cluster, 0), "cloud-config", "facts", 1), "")), &facts))
	list := make([][]byte, size)
	for n := range list {
		form := fmt.Sprintf("%s&version=&started=0&formation=%s&expires=&seat=%s-%d&index=%[4]d&identity=", bootQuery(n)[1:], facts.Token, cluster, n)
		list[n] = fmt.Appendf(nil, "POST /boot/%s/%s/checkin HTTP/1.1\r\nHost: bench\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\n%s",
			cluster, bootToken, len(form), form)
	}
	return list
}

// bootRunning boots a group, and has each member check in until that is on disk.
func (s *server) bootRunning(cluster string, size int) (checkIns [][]byte) {
	s.bootGroup(cluster, plain, size)
	checkIns = s.checkInsOf(cluster, size)
	s.load(min(size, 32), size, checkIns)
	s.must(http.MethodGet, "/v1/clusters/"+cluster+"/ready?wait=55&limit=0", "")
	return checkIns
}

func checkIns() {
	const count, connections = 100_000, 32
	bare := startBare("ok\n")
	defer bare.stop()
	for _, size := range []int{fleet, 10 * fleet} {
		muster := startMuster(tempDir())
		list := muster.bootRunning("fleet", size)
		rates := inTurns(*turns,
			func() float64 { return count / muster.load(connections, count, list) },
			func() float64 { return count / bare.load(connections, count, list) })
		muster.stop()
		reportRate(fmt.Sprintf("Check-ins, in a group of %d", size), rates[0], rates[1], 0.7)
	}
}

func replacements() {
	const count = 100
	side := func(size int) (func() float64, func()) {
		muster, replaced := startMuster(tempDir()), 0
		muster.bootRunning("fleet", size)
		return func() float64 {
			return 1000 / count * seconds(func() {
				for range count {
					muster.must(http.MethodDelete, fmt.Sprint("/v1/clusters/fleet/members/fleet-", replaced%size), "")
					muster.must(http.MethodGet, bootPath("fleet", size+replaced), "")
					replaced++
				}
			})
		}, muster.stop
	}
	large, stopLarge := side(10 * fleet)
	defer stopLarge()
	small, stopSmall := side(fleet / 10)
	defer stopSmall()
	took := inTurns(*turns, large, small)
	reportAtMost("Retire a member and boot its successor, in a group of 100,000 and of 1,000", "%.2f ms", took[0], took[1], 2)
}
