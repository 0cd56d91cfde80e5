// Package storetest runs a real etcd or Consul on a loopback address of its own, for muster to keep its store in.
package storetest

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

const deadline = 2 * time.Minute

// Kinds are the stores that replicas can share.
var Kinds = []string{"etcd", "consul"}

var serial atomic.Uint32

// Server is an etcd or a Consul of one member, which lasts as long as the test.
type Server struct {
	// Secret is the password or the token of a secure server. It opens only the prefix "muster".
	Secret string

	t         testing.TB
	kind, dir string
	address   netip.Addr
	port      int
	user      string // with its @
	options   string
	command   []string
	process   *exec.Cmd
	tls       *tls.Config // nil unless it is secure
}

// Start starts a server that anyone may use, with any further flags.
func Start(t testing.TB, kind string, flags ...string) *Server {
	t.Helper()
	s := newServer(t, kind)
	s.configure()
	s.command = append(s.command, flags...)
	s.Start()
	s.awaitReady()
	return s
}

func newServer(t testing.TB, kind string) *Server {
	// The process ID keeps test programs that run side by side apart, and the ports are not those of any real store.
	s := &Server{t: t, kind: kind, dir: t.TempDir(), port: 28500}
	s.address = netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()%250), byte(255 - os.Getpid()/250%50), byte(serial.Add(1))})
	t.Cleanup(func() {
		s.Kill()
		if log, _ := os.ReadFile(s.file("log")); t.Failed() {
			t.Logf("the store's log ends with:\n%s", log[max(0, len(log)-1500):])
		}
	})
	return s
}

func (s *Server) file(name string) string { return filepath.Join(s.dir, name) }

// Endpoint is the server's host and port.
func (s *Server) Endpoint() string { return fmt.Sprintf("%s:%d", s.address, s.port) }

func (s *Server) configure() {
	if s.kind == "consul" {
		ports := fmt.Sprintf("http = %d", s.port)
		if s.tls != nil {
			ports = fmt.Sprintf("http = -1, https = %d", s.port)
		}
		s.command = []string{
			testenv.Consul(s.t), "agent", "-server", "-bootstrap", "-node=store", "-data-dir=" + s.file("data"),
			"-bind=" + s.address.String(), "-client=" + s.address.String(),
			"-hcl=disable_update_check = true", "-hcl=performance { raft_multiplier = 1 }",
			"-hcl=ports { " + ports + ", dns = -1, serf_wan = -1, serf_lan = 28301, server = 28300 }",
		}
		return
	}
	client, peer := "http://"+s.Endpoint(), fmt.Sprintf("http://%s:28300", s.address)
	if s.tls != nil {
		client = "https://" + s.Endpoint()
	}
	s.command = []string{
		testenv.Cached(s.t, "bin/etcd-3.7", "run `make tools`"), "--name=store", "--data-dir=" + s.file("data"), "--bcrypt-cost=4",
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=store=" + peer,
	}
}

// URL is a value for --store. Each option is NAME=VALUE.
func (s *Server) URL(prefix string, options ...string) string {
	query := s.options
	for _, option := range options {
		query += "&" + option
	}
	return fmt.Sprintf("%s://%s%s/%s?%s", s.kind, s.user, s.Endpoint(), prefix, query)
}

// Start starts the process on the data that it had, and does not wait for it.
func (s *Server) Start() {
	s.t.Helper()
	log, err := os.OpenFile(s.file("log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer log.Close()
	process := exec.Command(s.command[0], s.command[1:]...)
	process.Env, process.Stdout, process.Stderr = []string{}, log, log
	machine.DieWithParent(process)
	s.must(process.Start())
	s.process = process
}

// awaitReady wins an election, since Consul answers reads before it can make a session.
func (s *Server) awaitReady() {
	s.t.Helper()
	shared, err := store.OpenShared(s.URL("muster/" + rand.Text()))
	s.must(err)
	defer shared.Close()
	s.eventually(func(ctx context.Context) error {
		term, err := shared.Lead(ctx, "nowhere")
		if err != nil {
			return err
		}
		return term.Close()
	})
}

func (s *Server) eventually(check func(context.Context) error) {
	s.t.Helper()
	testenv.Eventually(s.t, deadline, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 10*time.Second)
		defer cancel()
		return check(ctx)
	})
}

// Kill ends the process, if it runs.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have ended by itself
		_ = s.process.Wait()
		s.process = nil
	}
}

// Freeze returns once the process has stopped. Its kernel still accepts connections.
func (s *Server) Freeze() {
	s.t.Helper()
	s.must(s.process.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(s.process.Process.Pid, nil, syscall.WUNTRACED, nil)
	s.must(err)
}

func (s *Server) must(err error) {
	s.t.Helper()
	testenv.Must(s.t, err)
}
