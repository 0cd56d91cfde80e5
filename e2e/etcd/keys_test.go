package etcd_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestDeclaredKeys(t *testing.T) {
	const fields = "size: 1\ntls: managed\n"
	onEachVersion(t, fields+"keys: [{prefix: app, values: {a: 1.10, b/c: 'no', empty: ''}}]", func(t *testing.T, c *rig.Cluster) {
		endpoint := c.Found(11)[0].Seen().ClientURL
		do := func(operation clientv3.Op) clientv3.OpResponse {
			result, err := rig.OnEtcd(endpoint, func(_ context.Context, client *clientv3.Client) (clientv3.OpResponse, error) {
				return client.Do(t.Context(), operation)
			})
			testenv.Must(t, err)
			return result
		}
		held := func(prefix string) (text string) {
			for _, kv := range do(clientv3.OpGet(prefix, clientv3.WithPrefix())).Get().Kvs {
				text += fmt.Sprintf("%s=%q#%d ", kv.Key, kv.Value, kv.Version)
			}
			return text
		}
		c.Run("wait", "prod")
		testenv.Equal(t, "what was written", held("app"), `app/a="1.10"#1 app/b/c="no"#1 app/empty=""#1 `)

		// Drift is shown, and mended only when asked.
		do(clientv3.OpPut("app/a", "by hand"))
		do(clientv3.OpPut("app/more", "x"))
		do(clientv3.OpDelete("app/empty"))
		drift, err := c.Try("", "keys", "diff", "prod")
		testenv.Equal(t, "diff fails", err != nil, true)
		testenv.Equal(t, "the drift", drift, "~ \"app/a\" = \"1.10\", was \"by hand\"\n+ \"app/empty\" = \"\"\n? \"app/more\" is not declared, and stays without `prune`\n")
		testenv.Equal(t, "what sync mended", c.Run("keys", "sync", "prod"), drift)
		testenv.Equal(t, "what is held", held("app"), `app/a="1.10"#3 app/b/c="no"#1 app/empty=""#1 app/more="x"#1 `)

		// What import prints takes a prefix over with no write, whatever bytes it holds.
		for name, value := range map[string]string{"": "folder", "binary": "\xff\x00", "odd: #name": "two\nlines\t\u2028😀 ", "null": "~"} {
			do(clientv3.OpPut("live/"+name, value))
		}
		before, block := held("live"), c.Run("keys", "import", "prod", "live")
		c.Refuses(`"live/" already holds 4 keys`, "name: prod\nkind: etcd\n"+rig.Ports+fields+strings.Replace(block, "adopt: true", "", 1), "apply", "-f", "-")
		c.Declare(fields + strings.Replace(block, "adopt: true", "adopt: true\n    prune: true", 1))
		c.Run("wait", "prod")
		testenv.Equal(t, "the adopted prefix", held("live"), before)
		testenv.Equal(t, "the prefix that is no longer declared has its keys", strings.Count(held("app"), "#"), 4)
	})
}

func TestLivePrefixIsAdoptedUnderAWatcher(t *testing.T) {
	onEachVersion(t, "size: 1", func(t *testing.T, c *rig.Cluster) {
		member := c.Found(11)[0]
		client, err := clientv3.New(clientv3.Config{Endpoints: []string{member.Seen().ClientURL}})
		testenv.Must(t, err)
		defer client.Close()

		// Of the 500, the first 200 stay as they are, the next 150 change, and the rest are pruned. 100 more are new.
		var values, writes, deletes string
		for n := range 600 {
			name := fmt.Sprintf("k%03d", n)
			if n < 500 {
				_, err := client.Put(t.Context(), "config/app/"+name, "old")
				testenv.Must(t, err)
			}
			switch {
			case n < 200:
				values += name + ": old, "
			case n < 350 || n >= 500:
				values, writes = values+name+": new, ", writes+"PUT config/app/"+name+"\n"
			default:
				deletes += "DELETE config/app/" + name + "\n"
			}
		}
		last, err := client.Put(t.Context(), "config/app2/x", "a neighbour's")
		testenv.Must(t, err)

		c.Declare(fmt.Sprintf("size: 1\nkeys: [{prefix: config/app, adopt: true, prune: true, values: {%s}}]", values))
		c.Run("wait", "prod")
		_, err = client.Put(t.Context(), "config/end", "")
		testenv.Must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), rig.Deadline)
		defer cancel()
		seen := ""
		for batch := range client.Watch(ctx, "config/", clientv3.WithPrefix(), clientv3.WithRev(last.Header.Revision+1)) {
			for _, event := range batch.Events {
				if seen += fmt.Sprintf("%s %s\n", event.Type, event.Kv.Key); string(event.Kv.Key) == "config/end" {
					cancel()
				}
			}
		}
		testenv.Equal(t, "what a watcher sees", seen, writes+deletes+"PUT config/end\n")

		c.CheckCompareAndSwap(member)
	})
}
