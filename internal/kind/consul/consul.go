// Package consul is the kind consul: what its spec may say, what its instances run, and how a real cluster is probed and changed.
package consul

import (
	"embed"
	"strings"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

//go:embed *.sh *.service
var guest embed.FS

// Kind is Consul's servers.
var Kind = &driver.Kind{
	Name: spec.Consul,
	Traits: spec.Traits{
		Membership:    spec.JoinsByItself,
		RestoresLive:  true,
		MaxSize:       100,
		Foreign:       []string{"check", "max_unavailable", "auth.user", "auth.password", "maintenance", "publishes", "max_joining"},
		DataDir:       "/var/lib/consul",
		Ports:         spec.Ports{Client: 8500, Peer: 8300, Gossip: 8301},
		TLSClientPort: 8501,
		RemoveCommand: "consul operator raft remove-peer -id",
		Upgrades:      []spec.Upgrade{{From: "1.22.0", To: "2.0.0"}}, // there is no 1.23
		Complete:      completeSpec,
		CheckSetting:  checkSetting,
		SettingTag:    settingTag,
		ServerName:    func(s *spec.Spec) string { return "server." + s.Datacenter + ".consul" },
	},
	NewDriver: func() driver.Driver { return new(Driver) },
	Script:    driver.GuestFile(guest, "consul.sh"),
	Start:     start,
	Daemon: &driver.Daemon{
		Name:         "consul",
		Programs:     "consul",
		Unit:         driver.GuestFile(guest, "consul.service"),
		Salvage:      driver.GuestFile(guest, "consul-salvage.sh"),
		ExecStart:    driver.ExecStart(`consul\s+agent\b`),
		SettingsFile: "/etc/muster/consul.json",
		Settings:     settings,
	},
	OpenKeys: openKeys,
	ClientEnv: func(endpoints, ca, cert, key, token string) [][2]string {
		first, _, _ := strings.Cut(endpoints, ",")
		settings := [][2]string{{"CONSUL_HTTP_ADDR", first}, {"CONSUL_CACERT", ca}, {"CONSUL_CLIENT_CERT", cert}, {"CONSUL_CLIENT_KEY", key}}
		if token != "" {
			return append(settings, [2]string{"CONSUL_HTTP_TOKEN", token})
		}
		return settings
	},
	Grant:          grant,
	ScrapeLabels:   map[string]string{"__metrics_path__": "/v1/agent/metrics", "__param_format": "prometheus"},
	VerifySnapshot: verifySnapshot,
}
