package machine

// What systemd does: the daemon's unit, the check-in's timer, and the systemctl by which the scripts steer them.

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
)

const restartAfter = 300 * time.Millisecond

//go:embed stand-ins.sh
var standIns string

// unit is the daemon's unit while it is active.
type unit struct {
	stop    context.CancelFunc
	stopped chan struct{}
}

// furnish makes what a boot makes anew.
func (m *Machine) furnish() error {
	relay, err := m.startRelay()
	var variables driver.Env
	for name, value := range map[string]string{
		"relay": relay, "root": m.Dir, "data_dir": m.DataDir(), "own_address": m.Address.String(),
		"version_text": m.versionText(), "image_program": m.Etcd + m.Consul, "etcdutl": cmp.Or(m.Etcdutl, "false"), "log_file": m.LogFile(),
	} {
		variables.Set(name, value)
	}
	return errors.Join(err, os.RemoveAll(m.Dir+"/run"), os.MkdirAll(m.Dir+"/usr/local/bin", 0o700),
		m.write("/run/muster/stand-ins", variables.String()+standIns),
		m.write("/proc/1/mounts", "root / ext4\nvolume "+cmp.Or(m.Volume, "/")+" ext4\n"))
}

// Script runs one of /opt/muster's scripts on a machine that is on, with this input.
func (m *Machine) Script(input, name string, args ...string) error {
	return m.runScript(m.power, input, name, args...)
}

func (m *Machine) script(ctx context.Context, name string, args ...string) error {
	return m.runScript(ctx, "", name, args...)
}

// runScript shows on the console what the script says, and returns the rest of its output with a failure.
func (m *Machine) runScript(ctx context.Context, input, name string, args ...string) error {
	// Through sh, since a file that this process has just written may still be open in a child that it is starting.
	command := exec.CommandContext(ctx, "sh", append([]string{m.Dir + "/opt/muster/" + name}, args...)...)
	DieWithParent(command)
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	command.Env, command.Stdin, command.Stderr = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}, strings.NewReader(input), command.Stdout
	if err := command.Start(); err != nil {
		return err
	}
	var rest []string
	for lines := bufio.NewScanner(output); lines.Scan(); rest = append(rest, lines.Text()) {
		if said, is := strings.CutPrefix(lines.Text(), "muster: "); is && !strings.HasPrefix(said, "check-in: ") {
			m.say(said)
		}
	}
	if err := command.Wait(); err != nil {
		return errors.Join(err, errors.New(strings.Join(rest, "\n")))
	}
	return nil
}

func (m *Machine) keepCheckingIn() {
	for ; m.power.Err() == nil; pause(m.power, m.CheckinEvery) {
		if m.isMuted() {
			continue
		}
		if err := m.script(m.power, "checkin"); err != nil && m.power.Err() == nil {
			m.say("the check-in failed: " + err.Error())
		}
	}
}

func (m *Machine) systemctl(words []string) {
	has := func(word string) bool { return slices.Contains(words, word) }
	if has("stop") || has("restart") {
		m.stopUnit(!has("--no-block") || has("restart"))
	}
	if has("start") || has("restart") {
		m.startUnit()
	}
	if has("reload") {
		_ = m.Signal(syscall.SIGHUP) // it may not be running
	}
}

func (m *Machine) stopUnit(wait bool) {
	m.mu.Lock()
	active := m.unit
	m.mu.Unlock()
	if active == nil {
		return
	}
	if active.stop(); wait {
		<-active.stopped
	}
}

func (m *Machine) startUnit() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Group || m.unit != nil || m.power.Err() != nil {
		return
	}
	ctx, stop := context.WithCancel(m.power)
	active := &unit{stop, make(chan struct{})}
	m.unit = active
	m.running.Go(func() {
		m.supervise(ctx)
		m.setProperty("SubState", "dead")
		m.mu.Lock()
		m.unit = nil
		m.mu.Unlock()
		stop()
		close(active.stopped)
	})
}

// supervise is the unit: the guard, then the daemon, again and again.
func (m *Machine) supervise(ctx context.Context) {
	for restarts := 0; ctx.Err() == nil && m.recall("ended") == ""; restarts++ {
		m.setProperty("NRestarts", strconv.Itoa(restarts))
		m.setProperty("SubState", "start-pre")
		if m.script(ctx, "guard") == nil {
			m.setProperty("SubState", "running")
			clean, err := m.runDaemon(ctx)
			if err != nil {
				m.say(m.daemonName() + " cannot start: " + err.Error())
			}
			_ = m.script(m.power, "guard", "mark") // the next guard marks too
			if clean && m.Consul != "" {
				return // it has left its cluster
			}
		}
		m.setProperty("SubState", "auto-restart")
		pause(ctx, restartAfter)
	}
}

func (m *Machine) setProperty(name, value string) {
	if err := m.write("/run/systemd/"+name, value+"\n"); err != nil {
		m.say(err.Error())
	}
}
