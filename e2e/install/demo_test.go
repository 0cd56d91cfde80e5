//go:build linux

package install_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

type demo struct {
	*exec.Cmd
	t            *testing.T
	temp, output string
}

// startDemo gives the demo a session of its own, by which all that it starts can be found.
func startDemo(t *testing.T, programs string, flags ...string) demo {
	d := demo{t: t, temp: t.TempDir(), output: filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(d.output)
	testenv.Must(t, err)
	defer output.Close()
	d.Cmd = exec.Command(programs+"/demo", append(flags, "-muster", programs+"/muster", "-etcd", rig.Etcd(t, "3.7"))...)
	d.Env, d.Stdout, d.Stderr = []string{"TMPDIR=" + d.temp, "HOME=" + d.temp, "PATH=" + os.Getenv("PATH")}, output, output
	d.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	testenv.Must(t, d.Start())
	t.Cleanup(func() { _ = d.Process.Signal(os.Interrupt) })
	return d
}

func (d demo) await(pattern string) (match []string) {
	d.t.Helper()
	testenv.Eventually(d.t, rig.Deadline, func() error {
		text, _ := os.ReadFile(d.output)
		if match = regexp.MustCompile(pattern).FindStringSubmatch(string(text)); match == nil {
			return fmt.Errorf("the demo has not printed %q:\n%s", pattern, text)
		}
		return nil
	})
	return match
}

func (d demo) processes() (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file) // it may have ended meanwhile
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		// The children of a script that was killed are dead, and wait for init to reap them.
		if len(fields) > 3 && fields[0] != "Z" && fields[3] == strconv.Itoa(d.Process.Pid) {
			found = append(found, string(stat[:min(len(stat), 40)]))
		}
	}
	return found
}

func (d demo) ends(code int) {
	d.t.Helper()
	d.await("its files are removed")
	if err := d.Wait(); d.ProcessState.ExitCode() != code {
		d.t.Errorf("the demo ended with %v", err)
	}
	if files, _ := os.ReadDir(d.temp); len(files)+len(d.processes()) > 0 {
		d.t.Errorf("the demo left %v and %q", files, d.processes())
	}
}

func TestDemo(t *testing.T) {
	programs := t.TempDir()
	run(t, checkout, "go", "build", "-o", programs, "./cmd/muster", "./internal/dev/demo")

	t.Run("to its end", func(t *testing.T) {
		d := startDemo(t, programs)
		d.await("== Kill the leader")
		d.await(`get greeting = "written when there were three", through i-6`)
		d.ends(0)
		output, _ := os.ReadFile(d.output)
		if alarming := regexp.MustCompile(`.*(\bfault\b|muster reset|no.quorum).*`).Find(output); alarming != nil {
			t.Errorf("nothing went wrong, and the demo says: %s", alarming)
		}
	})
	t.Run("interrupted", func(t *testing.T) {
		d := startDemo(t, programs, "-stay")
		dashboard := d.await(`The dashboard is at (\S+)/ui/\nSign in with the token (\S+)`)
		d.await("== Write a key")
		if running := d.processes(); len(running) < 5 {
			t.Errorf("only these are running: %q", running)
		}
		run(t, programs, "./muster", "status", "demo", "--url", dashboard[1], "--token", dashboard[2])
		testenv.Must(t, d.Process.Signal(os.Interrupt))
		d.ends(130)
	})
}
