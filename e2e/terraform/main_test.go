// Package terraform_test runs the modules, `muster roll` and leases with real Terraform and OpenTofu, the real service and real etcd.
package terraform_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainAtOnce(m, 3) }

const (
	terraform = "terraform"
	tofu      = "tofu"
)

func onEachProgram(t *testing.T, test func(t *testing.T, program string)) {
	t.Parallel()
	for _, program := range rig.Variants(t, terraform, tofu) {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			test(t, program)
		})
	}
}

// process is a program that runs beside the test, and ends with it at the latest.
type process struct {
	t       testing.TB
	command *exec.Cmd
	ended   chan struct{}
	output  testenv.Transcript
}

func start(t testing.TB, env []string, program string, args ...string) *process {
	t.Helper()
	p := &process{t: t, command: exec.Command(program, args...), ended: make(chan struct{})}
	p.command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	p.command.Stdout, p.command.Stderr = &p.output, &p.output
	machine.DieWithParent(p.command)
	testenv.Must(t, p.command.Start())
	go func() {
		defer close(p.ended)
		_ = p.command.Wait() // its state tells how it ended
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) text() string { return p.output.String() }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// kill ends the process with its group, which is its own.
func (p *process) kill() {
	if p.running() {
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) // it may just have ended
		<-p.ended
	}
}

// exits waits for the process to end with this code, and returns its output.
func (p *process) exits(code int) string {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(3 * rig.Deadline):
		p.t.Fatalf("%s has not ended:\n%s", p.command, p.text())
	}
	if got := p.command.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%s ended with %d, want %d:\n%s", p.command, got, code, p.text())
	}
	return p.text()
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	testenv.Eventually(p.t, rig.Deadline, func() error {
		running := p.running()
		if strings.Contains(p.text(), text) {
			return nil
		}
		if !running {
			p.t.Fatalf("%s ended without printing %q:\n%s", p.command, text, p.text())
		}
		return fmt.Errorf("%s has not printed %q:\n%s", p.command, text, p.text())
	})
}

// serving returns the ids of the healthy members, in order.
func serving(status api.Cluster) (ids []string) {
	for _, member := range status.Members {
		if member.Serving() {
			ids = append(ids, member.InstanceID)
		}
	}
	return sorted(ids)
}

func sorted(words []string) []string { return slices.Sorted(slices.Values(words)) }

// contains reads across the line breaks that Terraform puts into its messages.
func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	testenv.Contains(t, strings.Join(strings.Fields(text), " "), wanted...)
}

func same(t testing.TB, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s are %q, want %q", what, got, want)
	}
}
