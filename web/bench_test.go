package web

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// seatMany has each of count instances take a seat in the group fleet and check in.
func (s site) seatMany(count int) {
	const callers = 64
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	defer client.CloseIdleConnections()
	call := func(route string, n int) error {
		response, err := client.Get(fmt.Sprintf("%s/boot/fleet/%s/%s?wait=30&id=i-%d&disk=d%[4]d&address=127.%d.%d.%d&zone=zone-%d",
			s.bootURL, bootToken, route, n, 1+n>>16, n>>8&255, n&255, n%20))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s gave %s: %s", route, response.Status, body)
		}
		return err
	}
	for _, route := range []string{"start", "checkin"} {
		var running sync.WaitGroup
		for first := range callers {
			running.Go(func() {
				for n := first; n < count; n += callers {
					if err := call(route, n); err != nil {
						s.t.Error(err)
						return
					}
				}
			})
		}
		running.Wait()
	}
}

// processorTime is the whole process's. Unlike the clock, it hardly depends on what else the machine runs.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testenv.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkOverview loads the page of a group of 100,000 over loopback. docs/dashboard.md has the figures.
func BenchmarkOverview(b *testing.B) {
	s, _ := serve(b, "")
	s.api("PUT /v1/clusters/fleet", "name: fleet\n"+groupSpec+"max_size: 100000\n")
	s.seatMany(100_000)
	s = s.signIn(adminToken)
	s.get("/ui/clusters/fleet").is(http.StatusOK, "1–50 of 100,000")
	for _, query := range []string{"seats=1", "seats=2000", "state=healthy&zone=zone-1", "q=i-99999"} {
		b.Run(query, func(b *testing.B) {
			s := s
			s.t = b
			size, before := 0, processorTime(b)
			for b.Loop() {
				size = len(s.get("/ui/clusters/fleet?" + query).is(http.StatusOK).body)
			}
			b.ReportMetric(float64(size), "bytes/page")
			b.ReportMetric(float64((processorTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/page")
		})
	}
}
