package templates_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestEveryExampleApplies(t *testing.T) {
	s := start(t)
	folders, err := os.ReadDir(examples)
	testenv.Must(t, err)
	for _, folder := range folders {
		if folder.Name() == "kubernetes" {
			continue // its specs are in Terraform, so ../terraform applies it
		}
		path := filepath.Join(examples, folder.Name(), "spec.yaml")
		var cluster api.Cluster
		testenv.Must(t, json.Unmarshal([]byte(s.Run("apply", "-f", path, "-o", "json")), &cluster))
		testenv.Lacks(t, fmt.Sprint(cluster.Warnings), "template", "vars")
		testenv.Contains(t, s.Run("apply", "-f", path), "is unchanged")
	}
}

func TestGuardExampleBringsItsUnit(t *testing.T) {
	s := start(t)
	url := s.applyExample("etcd-guard", "guarded")
	files := s.files(s.machine(url, 10), s.machine(url, 11), s.machine(url, 12))[0]
	testenv.Contains(t, files["/etc/systemd/system/etcd.service"], "etcd of cluster guarded", "ExecStartPre=+/opt/muster/guard\n", "MemoryMax=2G")
	testenv.Contains(t, files["/var/lib/muster/scripts/01-user"], `"${data}"`)
	testenv.Contains(t, files["/etc/muster/etcd.env"], "ETCD_NAME=guarded-0")
}

func TestTerraformTemplateFormsAndGrowsRealEtcd(t *testing.T) {
	s := start(t)
	url := s.applyExample("etcd-terraform", "legacy", ":2379", ":23790", ":2380", ":23800", "tls: none\n", "tls: none\n"+rig.Ports)
	// etcd gets nothing but the file that the template writes.
	boot := func(state string, hosts ...int) {
		var machines []*machine.Machine
		for _, host := range hosts {
			machines = append(machines, s.machine(url, host))
		}
		for i, files := range s.files(machines...) {
			testenv.Contains(t, files["/etc/default/etcd"], "ETCD_INITIAL_CLUSTER_STATE="+state+"\n", "ETCD_HEARTBEAT_INTERVAL=100\n")
			machines[i].Etcd = rig.Etcd(t, "3.7")
			etcd := machines[i].Command(t.Context(), machine.ParseSettings(files["/etc/default/etcd"]))
			testenv.Must(t, etcd.Start())
			t.Cleanup(func() { _ = etcd.Wait() }) // it reports the kill
		}
	}
	endpoint := func(host int) string { return fmt.Sprintf("http://%s:23790", s.Address(host)) }

	boot("new", 10, 11, 12)
	s.awaitMembers("legacy", "etcd1 i-10 true, etcd2 i-11 true, etcd3 i-12 true")
	rig.AwaitCallAt(t, endpoint(10), func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, "key", "value")
	})

	boot("existing", 13)
	// A learner refuses this read, so it also shows the promotion.
	got := rig.AwaitCallAt(t, endpoint(13), func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
		return client.Get(ctx, "key")
	})
	testenv.Equal(t, "the keys that the joiner has of the cluster's", got.Count, 1)
	s.awaitMembers("legacy", "etcd1 i-10 true, etcd2 i-11 true, etcd3 i-12 true, etcd4 i-13 true")
}
