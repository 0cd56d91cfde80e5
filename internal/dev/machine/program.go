package machine

import (
	"context"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// program is what differs between the daemons, as the kind's own part of /opt/muster/lib is on a real instance.
type program interface {
	name() string
	version(ctx context.Context) string
	// raftLog is a pattern below the data folder.
	raftLog() string
	// configured returns the settings among a cloud-config's files.
	configured(files map[string]string) Settings
	take(body string) answer
	describe(Settings) (name, clientURL string)
	command(ctx context.Context, settings Settings) (*exec.Cmd, error)
}

// answer is what /start said.
type answer struct {
	once, onDisk     Settings
	formation, state string
}

func (m *Machine) program() program {
	switch {
	case m.Group:
		return group{}
	case m.Consul != "":
		return consul{m}
	default:
		return etcd{m}
	}
}

func findVersion(ctx context.Context, line *regexp.Regexp, program, argument string) string {
	text, _ := exec.CommandContext(ctx, program, argument).Output() // with no version to send, none is sent
	if match := line.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

var etcdVersion = regexp.MustCompile(`etcd Version: (\S+)`)

type etcd struct{ *Machine }

func (etcd) name() string { return "etcd" }

func (e etcd) version(ctx context.Context) string {
	return findVersion(ctx, etcdVersion, e.Etcd, "--version")
}

func (etcd) raftLog() string { return filepath.Join("member", "wal", "*.wal") }

func (etcd) configured(files map[string]string) Settings {
	return ParseSettings(files["/etc/muster/etcd.env"])
}

func (etcd) take(body string) answer {
	once := ParseSettings(body)
	onDisk := maps.Clone(once)
	maps.DeleteFunc(onDisk, func(name, _ string) bool { return strings.HasPrefix(name, "ETCD_INITIAL_CLUSTER") })
	onDisk["ETCD_INITIAL_CLUSTER_STATE"] = "existing"
	return answer{once, onDisk, once["ETCD_INITIAL_CLUSTER_TOKEN"], once["ETCD_INITIAL_CLUSTER_STATE"]}
}

func (etcd) describe(settings Settings) (name, clientURL string) {
	return settings["ETCD_NAME"], settings["ETCD_ADVERTISE_CLIENT_URLS"]
}

func (e etcd) command(ctx context.Context, settings Settings) (*exec.Cmd, error) {
	return e.Command(ctx, settings), nil
}
