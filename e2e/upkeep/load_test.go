package upkeep_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	consulapi "github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// keepWriting writes through each server in turn, as rig.Writer does for etcd, with the credentials that c has now.
// The function that it returns stops, and looks for every acknowledged write on each server.
func keepWriting(c *rig.Consul, servers machines) (verify func()) {
	var clients []*consulapi.Client
	for _, url := range rig.Endpoints(servers...) {
		clients = append(clients, c.Client(url))
	}
	ctx, stop := context.WithCancel(c.T.Context())
	result := make(chan []string, 1)
	go func() {
		var acknowledged []string
		for n, tick := 0, time.Tick(200*time.Millisecond); ctx.Err() == nil; n++ {
			key := fmt.Sprint("load/", (<-tick).UnixNano())
			if _, err := clients[n%len(clients)].KV().Put(&consulapi.KVPair{Key: key}, nil); err == nil {
				acknowledged = append(acknowledged, key)
			}
		}
		result <- acknowledged
	}()
	return func() {
		stop()
		acknowledged := <-result
		if len(acknowledged) < 20 {
			c.T.Fatalf("only %d writes were acknowledged", len(acknowledged))
		}
		for _, client := range clients {
			testenv.Eventually(c.T, rig.Deadline, func() error {
				held, _, err := client.KV().Keys("load/", "", &consulapi.QueryOptions{AllowStale: true})
				if at := slices.IndexFunc(acknowledged, func(key string) bool { return !slices.Contains(held, key) }); err == nil && at >= 0 {
					return fmt.Errorf("the acknowledged write %s is lost", acknowledged[at])
				}
				return err
			})
		}
		c.T.Logf("every server holds all %d acknowledged writes", len(acknowledged))
	}
}
