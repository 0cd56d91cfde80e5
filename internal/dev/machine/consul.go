package machine

import (
	"context"
	"encoding/json"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var consulVersion = regexp.MustCompile(`Consul v(\S+)`)

// consul keeps each entry of its JSON as one of the Settings.
type consul struct{ *Machine }

func (consul) name() string { return "consul" }

func (c consul) version(ctx context.Context) string {
	return findVersion(ctx, consulVersion, c.Consul, "version")
}

func (consul) raftLog() string { return filepath.Join("raft", "raft.db") }

func entries(text string) Settings {
	settings := Settings{}
	for name, value := range decode[map[string]json.RawMessage](text) {
		settings[name] = string(value)
	}
	return settings
}

// decode gives the zero value for an entry that is absent.
func decode[T any](text string) (value T) {
	_ = json.Unmarshal([]byte(text), &value)
	return value
}

func (consul) configured(files map[string]string) Settings {
	return entries(files["/etc/muster/consul.json"])
}

func (consul) take(body string) answer {
	once := entries(body)
	taken := answer{once, maps.Clone(once), decode[map[string]string](once["node_meta"])["muster-formation"], "existing"}
	if delete(taken.onDisk, "bootstrap_expect"); once["bootstrap_expect"] != "" {
		taken.state = "new"
	}
	return taken
}

func (c consul) describe(settings Settings) (name, clientURL string) {
	ports, scheme := decode[map[string]int](settings["ports"]), "http"
	if ports["https"] > 0 {
		scheme = "https"
	}
	endpoint := netip.AddrPortFrom(c.Address, uint16(ports[scheme])) //nolint:gosec // a port
	return decode[map[string]string](settings["node_meta"])["muster-seat"], scheme + "://" + endpoint.String()
}

func (c consul) command(ctx context.Context, settings Settings) (*exec.Cmd, error) {
	config := map[string]json.RawMessage{}
	for name, value := range settings {
		if name == "data_dir" {
			value = strconv.Quote(c.DataDir())
		} else if strings.HasSuffix(name, "_file") {
			value = strconv.Quote(c.Dir + decode[string](value))
		}
		config[name] = json.RawMessage(value)
	}
	text, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(c.Dir, "consul.json")
	command := exec.CommandContext(ctx, c.Consul, "agent", "-config-file", path)
	command.Env = []string{}
	DieWithParent(command)
	return command, os.WriteFile(path, text, 0o600)
}
