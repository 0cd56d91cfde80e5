package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
)

const (
	adminToken = "the-admin-token-of-the-benchmarks"
	bootToken  = "the-boot-token-of-the-benchmarks"
)

// server is a running muster or baseline.
type server struct {
	address string
	process *exec.Cmd
}

func tempDir() string { return must(os.MkdirTemp(workDir, "")) }

// start returns once the server answers.
func start(program string, args ...string) *server {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &server{address: listener.Addr().String()}
	check(listener.Close())
	s.process = exec.CommandContext(life, program, append(args, "--listen", s.address)...)
	s.process.Env = []string{"MUSTER_ADMIN_TOKEN=" + adminToken}
	s.process.Stderr = must(os.Create(filepath.Join(tempDir(), "log")))
	machine.DieWithParent(s.process)
	check(s.process.Start())
	until(func() bool { status, _ := s.call(http.MethodGet, "/readyz", ""); return status == http.StatusOK })
	return s
}

// startMuster runs it as it comes: tokens checked, input validated, the store encrypted and synced, and events logged.
func startMuster(dataDir string) *server {
	return start(*musterProgram, "serve", "--data-dir", dataDir)
}

func startBare(body string) *server {
	dir := tempDir()
	check(os.WriteFile(dir+"/body", []byte(body), 0o600))
	return start(*bareProgram, "-file", dir+"/body", "-db", dir+"/db")
}

func (s *server) stop() {
	check(s.process.Process.Signal(syscall.SIGKILL))
	_ = s.process.Wait() // it reports the kill
}

// call returns the status 0 if there is no answer.
func (s *server) call(method, path, body string) (int, string) {
	return s.callUntil(life, method, path, body)
}

func (s *server) callUntil(ctx context.Context, method, path, body string) (int, string) {
	request := must(http.NewRequestWithContext(ctx, method, "http://"+s.address+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(answer)
}

func (s *server) must(method, path, body string) string {
	status, answer := s.call(method, path, body)
	if status/100 != 2 {
		check(fmt.Errorf("%s %s gave %d: %s", method, path, status, answer))
	}
	return answer
}

func (s *server) declare(name, fields string) {
	s.must(http.MethodPut, "/v1/clusters/"+name, fmt.Sprintf("name: %s\nboot_token: %s\nfound_after: 0s\n%s", name, bootToken, fields))
}

// peakMiB is the most memory that the process has had resident.
func (s *server) peakMiB() (kib float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid)))), "VmHWM:")
	must(fmt.Sscan(rest, &kib))
	return kib / 1024
}

func until(done func() bool) {
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if check(life.Err()); time.Now().After(end) {
			check(os.ErrDeadlineExceeded)
		}
	}
}

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}
