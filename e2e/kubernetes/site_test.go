//go:build linux

package kubernetes_test

// What an operator brings: a network, muster, a load balancer, and a run of Terraform.

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	bridge   = "site"
	apiPort  = "6443"
	deadline = 4 * time.Minute // as long as kubeadm waits for a control plane
)

// site is a /24 with no way out. The test, muster and the load balancer are at host 1.
type site struct {
	*rig.Service
	image, kubernetes, etcd string
	userData                map[string]string // by cluster
	began                   time.Time
}

func newSite(t *testing.T) *site {
	rig.NeedIsolation(t)
	s := &site{
		image: testenv.GuestRoot(t), etcd: rig.Etcd(t, "3.6"), began: time.Now(),
		kubernetes: testenv.Cached(t, "conda-kubernetes", "install micromamba, then run `make kubernetes`"),
		Service:    rig.NewService(t),
	}
	// nsenter looks for this PID namespace's processes there.
	testenv.Must(t, unix.Mount("proc", "/proc", "proc", 0, ""))
	s.MoveTo(netip.MustParseAddr("10.0.0.0"))
	// Without an address of its own, a bridge takes a port's, and changes it when that machine goes.
	s.host("ip", "link", "add", bridge, "address", "02:00:00:00:00:01", "up", "type", "bridge")
	t.Cleanup(func() { s.host("ip", "link", "delete", bridge) })
	s.host("ip", "addr", "add", s.Address(1).String()+"/24", "dev", bridge)
	s.Start()
	return s
}

func (s *site) host(program string, args ...string) {
	s.T.Helper()
	testenv.Run(s.T, exec.Command(program, args...))
}

// step names what the test shows next. Each builds on the last, so a failure ends the test.
func (s *site) step(name string) {
	s.T.Helper()
	if s.T.Failed() {
		s.T.FailNow()
	}
	s.T.Logf("%3.0fs %s", time.Since(s.began).Seconds(), name)
}

// applyExample runs Terraform on the example as it is, and keeps the user_data that it prints.
func (s *site) applyExample(endpoint string) {
	dir, plugins := s.T.TempDir(), s.T.TempDir()
	s.host("../../scripts/provider.sh", plugins)
	testenv.Must(s.T, os.CopyFS(dir, os.DirFS("../../deploy/examples/kubernetes")))
	variables := fmt.Sprintf(`url = %q
endpoint = %q
boot_tokens = { etcd = %q, control-plane = %q, workers = %q }
workers = 1
found_after = "0s"
restart_gap = 5
`, s.URL, endpoint, rand.Text(), rand.Text(), rand.Text())
	testenv.Must(s.T, os.WriteFile(filepath.Join(dir, "terraform.tfvars"), []byte(variables), 0o600))
	terraform := func(args ...string) string {
		command := exec.Command(testenv.Conda(s.T, "bin/terraform"), args...)
		command.Dir, command.Env = dir, append(s.Env(), "HOME="+dir, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
		return testenv.Run(s.T, command)
	}
	terraform("init", "-plugin-dir", plugins)
	terraform("apply", "-auto-approve")
	testenv.Must(s.T, json.Unmarshal([]byte(terraform("output", "-json", "user_data")), &s.userData))
}

// balance passes each connection to the first of these hosts whose API server takes it, and returns its own address.
func (s *site) balance(hosts ...int) string {
	listener, err := net.Listen("tcp", net.JoinHostPort(s.Address(1).String(), apiPort))
	testenv.Must(s.T, err)
	s.T.Cleanup(func() { listener.Close() })
	pass := func(client net.Conn) {
		defer client.Close()
		for _, host := range hosts {
			server, err := net.DialTimeout("tcp", net.JoinHostPort(s.Address(host).String(), apiPort), time.Second)
			if err != nil {
				continue
			}
			go func() {
				_, _ = io.Copy(server, client) // either side may hang up
				server.Close()
			}()
			_, _ = io.Copy(client, server)
			return
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go pass(client)
		}
	}()
	return listener.Addr().String()
}
