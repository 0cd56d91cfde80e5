package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// bootPath is the request of a cluster's nth instance. muster never dials a member of a group that has no check.
func bootPath(cluster string, n int) string {
	return fmt.Sprintf("/boot/%s/%s/cloud-config%s", cluster, bootToken, bootQuery(n))
}

func bootQuery(n int) string {
	return fmt.Sprintf("?id=i-%017x&disk=%032x&address=127.%d.%d.%d&hostname=host-%d&zone=eu-west-1a&wait=55", n, n, 8+n>>16, n>>8&255, n&255, n)
}

func requests(count int, path func(n int) string) [][]byte {
	all := make([][]byte, count)
	for n := range all {
		all[n] = fmt.Appendf(nil, "GET %s HTTP/1.1\r\nHost: bench\r\n\r\n", path(n))
	}
	return all
}

// load makes count requests, going round the list, and returns the seconds that took. Each must get 200.
// It writes to bare sockets: net/http's client costs as much as a server, and would hide the difference between two.
func (s *server) load(connections, count int, list [][]byte) float64 {
	var (
		next    atomic.Int64
		running sync.WaitGroup
	)
	return seconds(func() {
		for range connections {
			running.Go(func() {
				connection := must(net.Dial("tcp", s.address))
				defer connection.Close()
				reader := bufio.NewReaderSize(connection, 32<<10)
				for n := int(next.Add(1)) - 1; n < count; n = int(next.Add(1)) - 1 {
					must(connection.Write(list[n%len(list)]))
					response, err := http.ReadResponse(reader, nil)
					if check(err); response.StatusCode != http.StatusOK {
						check(fmt.Errorf("%s: %s", response.Status, must(io.ReadAll(response.Body))))
					}
					must(io.Copy(io.Discard, response.Body))
					check(response.Body.Close())
				}
			})
		}
		running.Wait()
	})
}
