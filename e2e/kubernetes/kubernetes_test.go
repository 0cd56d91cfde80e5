//go:build linux

// Package kubernetes_test applies deploy/examples/kubernetes with Terraform, and boots machines from the user_data that it prints.
//
// cloud-init, systemd, etcd, kubeadm and the control plane's programs are real. There is no container runtime,
// so testdata has a stand-in for the kubelet. It all runs in namespaces that have no route to the host's network.
package kubernetes_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	etcdCluster  = "etcd"
	controlPlane = "control-plane"
	workers      = "workers"
)

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		m.Run()
		return
	}
	rig.MainIsolatedAtOnce(m, 1)
}

func TestTheExample(t *testing.T) {
	if testing.Short() {
		t.Skip("run by `make kubernetes`")
	}
	s := newSite(t)
	s.applyExample(s.balance(21, 22, 23, 24))

	s.step("seven machines boot at once")
	etcd, masters, worker := s.boot(etcdCluster, 11, 12, 13), s.boot(controlPlane, 21, 22, 23), s.boot(workers, 31)[0]
	s.awaitHealthy(etcdCluster, etcd)

	s.step("one initialises, and the others wait for what it will publish")
	founder, waiting := s.awaitSeated(1, masters)
	for _, m := range waiting {
		m.awaitConsole("503 the value join_token has not been published yet; muster waits for control-plane-0")
	}
	founder.release()
	founder.awaitFirstBoot()
	founder.run("kubectl create configmap kept --from-literal=since=the-start")

	s.step("they join one at a time")
	second, waiting := s.awaitSeated(2, waiting)
	third := waiting[0]
	third.awaitConsole("503 max_joining is 1, and these are not healthy yet: control-plane-1")
	second.awaitFile("/etc/kubernetes/manifests/kube-apiserver.yaml")
	testenv.Equal(t, "the members while the second joins", len(s.Status(controlPlane).Members), 2)
	second.release()
	second.awaitFirstBoot()
	third.release()
	third.awaitFirstBoot()
	s.awaitHealthy(controlPlane, masters)
	worker.awaitFirstBoot()
	founder.awaitNodes("node-role.kubernetes.io/control-plane", "control-plane-0 control-plane-1 control-plane-2")
	founder.awaitNodes("!node-role.kubernetes.io/control-plane", "workers-0")
	awaitServing(masters, etcd)
	secrets := strings.Fields(second.run(`sed -n 's/.*\(token\|certificateKey\): "\(.*\)"/\2/p' /etc/kubernetes/kubeadm-join.yaml`))
	testenv.Equal(t, "the secrets that a joiner got", len(secrets), 2)
	for _, m := range masters {
		testenv.Lacks(t, m.run("cat /var/log/cloud-init-output.log; journalctl"), secrets...)
	}

	for _, host := range []int{14, 15, 16} {
		s.step("etcd's " + etcd[0].id + " is replaced, and the API servers follow")
		etcd[0].powerOff()
		s.retire(etcdCluster, etcd[0])
		etcd = append(etcd[1:], s.boot(etcdCluster, host)...)
		s.awaitHealthy(etcdCluster, etcd)
		awaitServing(masters, etcd)
	}

	s.step("etcd gets a new CA, and the API servers follow")
	s.Run("rotate-ca", etcdCluster)
	s.awaitTrust(masters)
	awaitServing(masters, etcd)
	s.Run("rotate-ca", etcdCluster, "--continue")
	s.awaitTrust(masters)
	awaitServing(masters, etcd)

	s.step("the founder is replaced, though kubeadm's stored configuration names only etcd members that are gone")
	testenv.Contains(t, second.run("kubectl -n kube-system get configmap kubeadm-config -oyaml"), s.Address(11).String())
	founder.powerOff()
	second.run("systemctl start publish-join.service")
	s.retire(controlPlane, founder)
	successor := s.boot(controlPlane, 24)[0]
	successor.release()
	successor.awaitFirstBoot()
	masters = []*machine{second, third, successor}
	s.awaitHealthy(controlPlane, masters)
	awaitServing(masters, etcd)
	s.step("done")
}

// awaitSeated waits for the control plane to have this many members, and returns the one candidate that is among them, and the rest.
func (s *site) awaitSeated(members int, candidates []*machine) (seated *machine, rest []*machine) {
	s.T.Helper()
	status := s.AwaitThat(controlPlane, "a new member", func(c api.Cluster) bool { return len(c.Members) >= members })
	if len(status.Members) != members {
		s.T.Fatalf("%d should be seated, not %+v", members, status.Members)
	}
	for _, m := range candidates {
		if m.id == status.Members[members-1].InstanceID {
			seated = m
		} else {
			rest = append(rest, m)
		}
	}
	return seated, rest
}

// awaitHealthy waits until exactly these machines are the cluster's members, and all serve.
func (s *site) awaitHealthy(cluster string, machines []*machine) {
	s.T.Helper()
	s.AwaitThat(cluster, "healthy members", func(c api.Cluster) bool {
		isMissing := func(m *machine) bool {
			return !slices.ContainsFunc(c.Members, func(member api.ClusterMember) bool { return member.InstanceID == m.id && member.Serving() })
		}
		return len(c.Members) == len(machines) && !slices.ContainsFunc(machines, isMissing)
	})
}

// retire frees the seat of a machine that is off, which saves the wait for replace_after.
func (s *site) retire(cluster string, m *machine) {
	s.T.Helper()
	s.AwaitThat(cluster, m.id+" to be down", func(c api.Cluster) bool {
		return slices.ContainsFunc(c.Members, func(member api.ClusterMember) bool { return member.InstanceID == m.id && !member.Healthy })
	})
	s.Run("retire", cluster, m.id)
}

// awaitNodes waits until the Nodes with a label are those of these seats.
func (m *machine) awaitNodes(selector, seats string) {
	m.T.Helper()
	m.await(fmt.Sprintf(`kubectl get nodes -l '%s' -oname | sed 's|node/\(.*\)-.*|\1|' | xargs`, selector), seats)
}

// awaitTrust waits until each API server has been started with the authorities that muster now gives etcd's clients.
func (s *site) awaitTrust(masters []*machine) {
	dir := s.T.TempDir()
	s.Run("credentials", etcdCluster, "--dir", dir)
	ca, err := os.ReadFile(dir + "/ca.pem")
	testenv.Must(s.T, err)
	for _, m := range masters {
		// The kubelet's stand-in keeps there the manifest that it last started.
		m.await("sed -n 's/.*etcd-ca: sha256-//p' /run/pod-kube-apiserver", fmt.Sprintf("%.8x", sha256.Sum256(ca)))
	}
}

// awaitServing waits until each API server runs with exactly these etcd members, takes a write, and has the object made at the start.
func awaitServing(masters, etcd []*machine) {
	var endpoints []string
	for _, m := range etcd {
		endpoints = append(endpoints, "https://"+m.address+":2379")
	}
	for _, m := range masters {
		m.await(`pgrep -ax kube-apiserver | sed 's/.*--etcd-servers=\([^ ]*\).*/\1/' | tr , '\n' | sort | xargs`, strings.Join(endpoints, " "))
		kubectl := "kubectl --request-timeout 10s --server https://" + m.address + ":" + apiPort
		m.await(kubectl+" get --raw /readyz", "ok")
		m.run(kubectl + " create configmap written-$(cat /proc/sys/kernel/random/uuid)")
		testenv.Equal(m.T, "the object from the start, on "+m.id, m.run(kubectl+" get configmap kept -ojsonpath={.data.since}"), "the-start")
	}
}
