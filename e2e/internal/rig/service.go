// Package rig runs the real muster program and real etcd processes on loopback addresses, for the end-to-end tests.
package rig

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Deadline is how long a test waits for anything. It is generous, since a small machine runs many clusters at once.
const Deadline = 2 * time.Minute

var (
	programDir string
	subnets    atomic.Uint32
)

// Main runs the tests of a package that uses the rig, and removes the program that was built for them.
func Main(m *testing.M) {
	defer openProgramDir()()
	m.Run()
}

func openProgramDir() (remove func()) {
	programDir = os.Getenv(programVariable)
	if programDir != "" {
		return func() {}
	}
	var err error
	if programDir, err = os.MkdirTemp("", "muster-e2e-"); err != nil {
		panic(err)
	}
	return func() { _ = os.RemoveAll(programDir) }
}

// MainAtOnce is Main for tests that mostly wait, of which more can run at once than there are cores.
func MainAtOnce(m *testing.M, tests int) {
	runAtOnce(tests)
	Main(m)
}

func runAtOnce(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}

func compile(folder, option string) ([]byte, error) {
	if os.Getenv(programVariable) != "" {
		return nil, nil
	}
	return exec.Command("go", "build", option, "-o", filepath.Join(programDir, folder, "muster"), "github.com/muster-boot/muster/cmd/muster").CombinedOutput()
}

func builder(folder, option string) func(testing.TB) string {
	build := sync.OnceValues(func() ([]byte, error) { return compile(folder, option) })
	return func(t testing.TB) string {
		t.Helper()
		if output, err := build(); err != nil {
			t.Fatalf("building muster: %v\n%s", err, output)
		}
		return filepath.Join(programDir, folder, "muster")
	}
}

var (
	// Program returns the path of muster, built with the race detector.
	Program = builder("race", "-race")

	plainProgram = builder("plain", "-race=false")
)

var buildProvider = sync.OnceValues(func() ([]byte, error) {
	if os.Getenv(programVariable) != "" {
		return nil, nil
	}
	return exec.Command("../../scripts/provider.sh", filepath.Join(programDir, "plugins")).CombinedOutput()
})

// Plugins returns a folder that holds the Terraform provider, as `make install-provider` leaves it.
func Plugins(t testing.TB) string {
	t.Helper()
	if output, err := buildProvider(); err != nil {
		t.Fatalf("building the provider: %v\n%s", err, output)
	}
	return filepath.Join(programDir, "plugins")
}

// Service is a `muster serve` with a loopback subnet of its own, at whose first address it listens.
type Service struct {
	T                testing.TB
	URL, Token       string
	DataDir          string
	subnet           [4]byte
	logFile, program string
	process          *exec.Cmd
	secrets          []string
	prepare          func(*exec.Cmd) // if set, it changes how `muster serve` is started

	// Frugal leaves a small machine the time to run dozens of tests at once: writers go slowly.
	Frugal bool

	// Flags and Variables are further ones for `muster serve`. The CLI gets the variables too.
	Flags, Variables []string
}

// StartService starts a service that lasts as long as the test. At the end its log must hold no token and no race.
func StartService(t testing.TB) *Service {
	t.Helper()
	return StartInstalledService(t, Program(t))
}

// StartPlainService is StartService without the race detector, which would spoil any measure of time or memory.
func StartPlainService(t testing.TB) *Service {
	t.Helper()
	return StartInstalledService(t, plainProgram(t))
}

// PeakMemoryMiB returns the most memory that the process has had resident.
func (s *Service) PeakMemoryMiB() (mib int) {
	s.T.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &mib); err != nil {
		s.T.Fatalf("reading the peak of memory: %v", err)
	}
	return mib >> 10
}

// StartInstalledService is StartService for a muster that the test has installed itself.
func StartInstalledService(t testing.TB, program string) *Service {
	t.Helper()
	s := newService(t, program)
	s.Start()
	return s
}

func newService(t testing.TB, program string) *Service {
	t.Helper()
	dir := t.TempDir()
	// The process ID keeps test programs that run side by side apart.
	s := &Service{T: t, program: program, Token: rand.Text(), DataDir: filepath.Join(dir, "data"), logFile: filepath.Join(dir, "log")}
	s.subnet = [4]byte{127, byte(1 + os.Getpid()%250), byte(subnets.Add(1)), 0}
	s.URL, s.secrets = fmt.Sprintf("http://%s:7480", s.Address(1)), []string{s.Token}
	listener, err := net.Listen("tcp", s.Address(1).String()+":0")
	if err != nil {
		testenv.Missing(t, "all of 127.0.0.0/8 on loopback", "run the tests on Linux")
	}
	listener.Close()
	t.Cleanup(s.finish)
	return s
}

// Address returns an address of the service's subnet.
func (s *Service) Address(host int) netip.Addr {
	address := s.subnet
	address[3] = byte(host)
	return netip.AddrFrom4(address)
}

// Env is what the CLI needs to reach this service.
func (s *Service) Env() []string {
	// The race detector would otherwise add a second to every exit.
	return []string{"MUSTER_URL=" + s.URL, "MUSTER_TOKEN=" + s.Token, "GORACE=atexit_sleep_ms=0"}
}

// Start starts the process, and waits until it serves.
func (s *Service) Start() {
	s.T.Helper()
	log, err := os.OpenFile(s.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Must(s.T, err)
	defer log.Close()
	process := exec.Command(s.program, "serve", "--listen", strings.TrimPrefix(s.URL, "http://"), "--data-dir", s.DataDir, "--log-level", "debug")
	process.Env, process.Stdout, process.Stderr = append(s.Env(), "MUSTER_ADMIN_TOKEN="+s.Token), log, log
	process.Args, process.Env = append(process.Args, s.Flags...), append(process.Env, s.Variables...)
	machine.DieWithParent(process)
	if s.prepare != nil {
		s.prepare(process)
	}
	testenv.Must(s.T, process.Start())
	s.process = process
	testenv.Eventually(s.T, Deadline, func() error {
		connection, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// Kill ends the process with SIGKILL.
func (s *Service) Kill() {
	s.T.Helper()
	testenv.Must(s.T, s.process.Process.Kill())
	_ = s.process.Wait() // it reports the kill
	s.process = nil
}

// Stop ends the process with SIGTERM, on which it must shut down cleanly.
func (s *Service) Stop() {
	s.T.Helper()
	if err := errors.Join(s.process.Process.Signal(syscall.SIGTERM), s.process.Wait()); err != nil {
		s.T.Errorf("muster did not shut down cleanly: %v", err)
	}
	s.process = nil
}

func (s *Service) finish() {
	if s.process != nil {
		s.Stop()
	}
	log, err := os.ReadFile(s.logFile)
	testenv.Must(s.T, err)
	for _, secret := range append(s.secrets, "DATA RACE") {
		if bytes.Contains(log, []byte(secret)) {
			s.T.Errorf("muster's log holds %q", secret)
		}
	}
	if s.T.Failed() {
		var kept strings.Builder
		for line := range strings.Lines(string(log)) {
			if !strings.Contains(line, `"level":"debug"`) {
				kept.WriteString(line)
			}
		}
		s.T.Logf("muster's log:\n%s", &kept)
	}
}

// Try runs the CLI with input on its standard input. An error holds what it wrote to standard error.
func (s *Service) Try(input string, args ...string) (string, error) {
	command := exec.Command(s.program, args...)
	var complaints bytes.Buffer
	command.Env, command.Stdin, command.Stderr = slices.Concat(os.Environ(), s.Env(), s.Variables), strings.NewReader(input), &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("muster %s: %w\n%s", strings.Join(args, " "), err, &complaints)
	}
	return string(output), err
}

// Run runs the CLI, which must succeed.
func (s *Service) Run(args ...string) string {
	s.T.Helper()
	output, err := s.Try("", args...)
	testenv.Must(s.T, err)
	return output
}

// Refuses runs the CLI as Try does. It must fail, and say why.
func (s *Service) Refuses(why, input string, args ...string) {
	s.T.Helper()
	if _, err := s.Try(input, args...); err == nil || !strings.Contains(err.Error(), why) {
		s.T.Fatalf("muster %q should be refused with %q, and gave: %v", args, why, err)
	}
}

// Apply applies a spec, and returns the cluster's boot URL.
func (s *Service) Apply(spec string) string {
	s.T.Helper()
	output, err := s.Try(spec, "apply", "-f", "-", "-o", "json")
	testenv.Must(s.T, err)
	applied := decode[struct {
		Name string
		Spec struct {
			BootToken string `json:"boot_token"`
		}
	}](s.T, output)
	s.secrets = append(s.secrets, applied.Spec.BootToken)
	return s.URL + "/boot/" + applied.Name + "/" + applied.Spec.BootToken
}

// Status reads a cluster. Tests ask ten times a second, and to start the CLI for that would take most of a small machine.
func (s *Service) Status(name string) api.Cluster {
	s.T.Helper()
	return decode[api.Cluster](s.T, s.Get("/v1/clusters/"+name))
}

// Get calls the API, which must answer 200.
func (s *Service) Get(path string) string {
	s.T.Helper()
	return s.Call(http.MethodGet, path, "")
}

// Call is Get with any method.
func (s *Service) Call(method, path, content string) string {
	s.T.Helper()
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(content))
	testenv.Must(s.T, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	// A transport of its own heeds no proxy, and keeps no connection to a service that has been stopped.
	client := http.Client{Timeout: Deadline, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	testenv.Must(s.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.T.Fatalf("%s %s: %s: %s (%v)", method, path, response.Status, body, err)
	}
	return string(body)
}

// AwaitCluster waits for the status of any of the service's clusters to pass check.
func (s *Service) AwaitCluster(name string, check func(api.Cluster) error) (status api.Cluster) {
	s.T.Helper()
	testenv.Eventually(s.T, Deadline, func() error {
		status = s.Status(name)
		if err := check(status); err != nil {
			return fmt.Errorf("%w; the cluster is %s: %s; members: %+v; waiting: %v", err, status.Phase, status.Reason, status.Members, status.Waiting)
		}
		return nil
	})
	return status
}

// AwaitThat is AwaitCluster for a plain condition, which what puts in words.
func (s *Service) AwaitThat(name, what string, holds func(api.Cluster) bool) api.Cluster {
	s.T.Helper()
	return s.AwaitCluster(name, func(status api.Cluster) error {
		if !holds(status) {
			return errors.New("awaiting: " + what)
		}
		return nil
	})
}

// AwaitClusterReason waits until the cluster's own reason holds text.
func (s *Service) AwaitClusterReason(name, text string) {
	s.T.Helper()
	s.AwaitThat(name, text, func(status api.Cluster) bool { return strings.Contains(status.Reason, text) })
}

// Events reads a cluster's events.
func (s *Service) Events(name string) []api.Event {
	s.T.Helper()
	return decode[api.EventList](s.T, s.Run("events", name, "-o", "json")).Events
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}
