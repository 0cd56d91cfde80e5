package machine

// The daemon: its settings, and its process.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/muster-boot/muster/internal/kind/driver"
)

const (
	etcdSettings = "/etc/muster/etcd.env"
	// stopTimeout is TimeoutStopSec in the real units.
	stopTimeout = 20 * time.Second
)

// Settings are the lines of an environment file, or the entries of Consul's JSON.
type Settings map[string]string

// ParseSettings reads NAME=value lines.
func ParseSettings(text string) Settings {
	settings := Settings{}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			settings[name] = strings.Trim(value, "'")
		}
	}
	return settings
}

// EditSettings changes etcd's settings on disk, as an operator would. They take effect at its next start.
func (m *Machine) EditSettings(edit func(Settings)) error {
	settings := ParseSettings(m.Read(etcdSettings))
	edit(settings)
	var file driver.Env
	for name, value := range settings {
		file.Set(name, value)
	}
	return m.write(etcdSettings, file.String())
}

func (m *Machine) settings() Settings {
	if m.byHand != nil {
		return m.byHand
	}
	settings := ParseSettings(m.Read(etcdSettings))
	for name, value := range decode[map[string]json.RawMessage](m.Read("/etc/muster/consul.json")) {
		settings[name] = string(value)
	}
	return settings
}

// decode gives the zero value for an entry that is absent.
func decode[T any](text string) (value T) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}

func (m *Machine) describe() (name, clientURL string) {
	switch settings := m.settings(); {
	case m.Group:
		return m.recall("seat"), ""
	case m.Consul == "":
		return settings["ETCD_NAME"], settings["ETCD_ADVERTISE_CLIENT_URLS"]
	default:
		ports, scheme := decode[map[string]uint16](strings.ReplaceAll(settings["ports"], "-1", "0")), "http"
		if ports["https"] > 0 {
			scheme = "https"
		}
		return decode[map[string]string](settings["node_meta"])["muster-seat"], scheme + "://" + netip.AddrPortFrom(m.Address, ports[scheme]).String()
	}
}

func (m *Machine) daemonName() string {
	if m.Consul != "" {
		return "consul"
	}
	return "etcd"
}

// program is the one that the spec's install has brought, or else the image's.
func (m *Machine) program() string {
	installed := filepath.Join(m.Dir, "usr/local/bin", m.daemonName())
	if _, err := os.Stat(installed); m.Dir != "" && err == nil {
		return installed
	}
	return m.Etcd + m.Consul
}

var (
	versionPattern = regexp.MustCompile(`\d+\.\d+\.\d+`)
	versionTexts   sync.Map
)

// versionText is what the image's program says of its version.
func (m *Machine) versionText() string {
	program := m.Etcd + m.Consul
	if known, found := versionTexts.Load(program); found {
		return known.(string)
	}
	text, _ := exec.Command(program, "--version").Output() // with no version to send, none is sent
	versionTexts.Store(program, string(text))
	return string(text)
}

// own moves a path of the spec's into the machine's folder.
func (m *Machine) own(path string) string { return m.Dir + strings.TrimPrefix(path, m.Dir) }

// Command returns etcd with these settings, ready to run on this machine's data folder.
func (m *Machine) Command(ctx context.Context, settings Settings) *exec.Cmd {
	command := exec.CommandContext(ctx, m.program())
	for name, value := range settings {
		if name == "ETCD_DATA_DIR" {
			value = m.DataDir()
		} else if strings.HasSuffix(name, "_FILE") {
			value = m.own(value)
		}
		command.Env = append(command.Env, name+"="+value)
	}
	DieWithParent(command)
	return command
}

func (m *Machine) consulCommand(ctx context.Context, settings Settings, more string) (*exec.Cmd, error) {
	config := map[string]json.RawMessage{}
	for name, value := range settings {
		if name == "data_dir" {
			value = strconv.Quote(m.DataDir())
		} else if strings.HasSuffix(name, "_file") {
			value = strconv.Quote(m.own(decode[string](value)))
		}
		config[name] = json.RawMessage(value)
	}
	text, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, m.program(), append([]string{"agent", "-config-file", m.Dir + "/consul.json"}, strings.Fields(more)...)...)
	command.Env = []string{}
	DieWithParent(command)
	return command, m.write("/consul.json", string(text))
}

// daemonCommand is the unit's ExecStart, with what the guard has left for this one start.
func (m *Machine) daemonCommand(ctx context.Context) (*exec.Cmd, error) {
	settings, once := maps.Clone(m.settings()), ParseSettings(m.Read("/run/muster/"+m.daemonName()+".env"))
	if m.Consul != "" {
		return m.consulCommand(ctx, settings, once["MUSTER_FOUNDING"])
	}
	maps.Copy(settings, once)
	return m.Command(ctx, settings), nil
}

// runDaemon returns an error only if the daemon could not be started. Why it ended is in its log.
func (m *Machine) runDaemon(ctx context.Context) (clean bool, err error) {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return false, err
	}
	log, err := os.OpenFile(m.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	defer log.Close()
	command, err := m.daemonCommand(m.power)
	if err != nil || ctx.Err() != nil {
		return false, err // being told to stop is no fault
	}
	command.Stdout, command.Stderr = log, log
	if err := m.inside(command.Start); err != nil {
		return false, err
	}
	m.mu.Lock()
	m.daemon = command.Process
	m.starts++
	m.mu.Unlock()
	defer context.AfterFunc(ctx, func() { m.terminate(command.Process) })()
	if clean = command.Wait() == nil; !clean && ctx.Err() == nil {
		fmt.Fprintf(log, "%s.service: Main process exited, %s\n", m.daemonName(), command.ProcessState) // as in the journal
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.daemon = nil
	return clean, nil
}

// terminate stops a daemon as systemd does, unless a power cut is killing it already. Any signal may find that it has ended.
func (m *Machine) terminate(daemon *os.Process) {
	if m.power.Err() == nil {
		_, _ = daemon.Signal(syscall.SIGTERM), daemon.Signal(syscall.SIGCONT)
		time.AfterFunc(stopTimeout, func() { _ = daemon.Kill() })
	}
}
