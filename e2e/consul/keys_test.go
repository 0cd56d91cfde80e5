package consul_test

import (
	"fmt"
	"strings"
	"testing"

	consulapi "github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestLivePrefixIsAdoptedUnderAWatcher(t *testing.T) {
	c := start(t, "size: 1")
	member := c.Found(11)[0]
	client := c.Client(member.Seen().ClientURL)
	list := func(prefix string, after uint64) (map[string]*consulapi.KVPair, uint64, error) {
		pairs, meta, err := client.KV().List(prefix, (&consulapi.QueryOptions{WaitIndex: after}).WithContext(t.Context()))
		if err != nil {
			return nil, 0, err
		}
		byKey := map[string]*consulapi.KVPair{}
		for _, pair := range pairs {
			byKey[pair.Key] = pair
		}
		return byKey, meta.LastIndex, nil
	}

	// Of the 500, the first 200 stay as they are, the next 150 change, and the rest are pruned. 100 more are new.
	key := func(n int) string { return fmt.Sprintf("config/app/k%03d", n) }
	values := ""
	for n := range 600 {
		if n < 500 {
			_, err := client.KV().Put(&consulapi.KVPair{Key: key(n), Value: []byte("old"), Flags: uint64(n)}, nil)
			testenv.Must(t, err)
		}
		if n < 200 {
			values += fmt.Sprintf("k%03d: old, ", n)
		} else if n < 350 || n >= 500 {
			values += fmt.Sprintf("k%03d: new, ", n)
		}
	}
	_, err := client.KV().Put(&consulapi.KVPair{Key: "config/app2/x", Value: []byte("a neighbour's")}, nil)
	testenv.Must(t, err)
	before, index, err := list("config/app", 0)
	testenv.Must(t, err)

	fields := func(options string) string {
		return fmt.Sprintf("%ssize: 1\nkeys: [{prefix: config/app, values: {%s}, %s}]", plain, values, options)
	}
	c.Refuses(`"config/app/" already holds 500 keys`, c.Spec(fields("prune: true")), "apply", "-f", "-")

	watched := make(chan error, 1)
	go func() {
		for {
			seen, next, err := list("config/app/", index)
			for n := range 600 {
				if kept, pruning := n < 350, len(seen) < 500 || seen[key(350)] == nil; err == nil && seen[key(n)] == nil && (kept || (n >= 500 && pruning)) {
					err = fmt.Errorf("the watcher saw %d keys, and missed %s", len(seen), key(n))
				}
			}
			if index = next; err != nil || len(seen) == 450 {
				watched <- err
				return
			}
		}
	}()
	c.Declare(fields("prune: true, adopt: true"))
	c.Run("wait", "prod", "--timeout", "2m")
	after, _, err := list("config/app", 0)
	testenv.Must(t, err)
	if len(after) != 451 {
		t.Fatalf("%d keys are left", len(after))
	}
	testenv.Must(t, <-watched)
	testenv.Equal(t, "the neighbour's index", after["config/app2/x"].ModifyIndex, before["config/app2/x"].ModifyIndex)
	for n := range 350 {
		testenv.Equal(t, "the flags of "+key(n), after[key(n)].Flags, uint64(n))
		testenv.Equal(t, key(n)+" was written", after[key(n)].ModifyIndex != before[key(n)].ModifyIndex, n >= 200)
	}
	testenv.Equal(t, "the drift", c.Run("keys", "diff", "prod"), "The keys are as declared.\n")

	_, err = client.KV().Delete(key(0), nil)
	testenv.Must(t, err)
	testenv.Equal(t, "what sync mends", c.Run("keys", "sync", "prod"), "+ \"config/app/k000\" = \"old\"\n")
	testenv.Equal(t, "import has the neighbour's value", strings.Contains(c.Run("keys", "import", "prod", "config/app2"), "a neighbour's"), true)

	c.CheckCompareAndSwap(member)
}
