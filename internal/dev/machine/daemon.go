package machine

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const restartAfter = 300 * time.Millisecond

// supervise is the unit: the guard, then the daemon, again and again.
func (m *Machine) supervise(ctx context.Context) {
	for ctx.Err() == nil && !m.Seen().Ended {
		if settings := m.guard(ctx); settings != nil {
			if err := m.run(ctx, settings); err != nil {
				m.mu.Lock()
				m.say(m.program().name() + " cannot start: " + err.Error())
				m.mu.Unlock()
			}
			pause(ctx, restartAfter)
		}
	}
}

// guard returns the settings to start with, or nil if it has none yet.
func (m *Machine) guard(ctx context.Context) Settings {
	m.mu.Lock()
	if m.rejoin && os.Rename(m.DataDir(), m.DataDir()+"-removed-"+rand.Text()) == nil {
		m.disk, m.started, m.formation = "", false, ""
	}
	m.rejoin = false
	onDisk := m.settings
	m.mu.Unlock()
	if m.hasData() {
		return onDisk
	}
	body, answered := m.try(ctx, "start")
	if !answered {
		return nil
	}
	taken := m.program().take(body)
	name, _ := m.program().describe(taken.once)
	err := m.restore(ctx, taken.once)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.say("waiting to restore: " + err.Error())
		return nil
	}
	m.settings, m.formation = taken.onDisk, taken.formation
	m.states = append(m.states, taken.state)
	m.say(fmt.Sprintf("starts %s as %s, state %s", m.program().name(), name, taken.state))
	return taken.once
}

// Command returns etcd with these settings, ready to run on this machine's data folder.
func (m *Machine) Command(ctx context.Context, settings Settings) *exec.Cmd {
	command := exec.CommandContext(ctx, m.Etcd)
	for name, value := range settings {
		if name == "ETCD_DATA_DIR" {
			value = m.DataDir()
		} else if strings.HasSuffix(name, "_FILE") {
			value = m.Dir + value
		}
		command.Env = append(command.Env, name+"="+value)
	}
	DieWithParent(command)
	return command
}

// run returns an error only if the daemon could not be started. Why it ended is in its log.
func (m *Machine) run(ctx context.Context, settings Settings) error {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(m.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, err := m.program().command(ctx, settings)
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = log, log

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ended || m.rejoin || m.left || ctx.Err() != nil {
		return nil // being told to stop is no fault
	}
	if err := m.inside(command.Start); err != nil {
		return err
	}
	m.daemon = command.Process
	m.starts++
	m.mu.Unlock()
	clean := command.Wait() == nil
	m.mu.Lock()
	m.daemon, m.left = nil, clean && m.Consul != "" && !m.rejoin
	m.markStarted()
	return nil
}
