package consul_test

import (
	"strings"
	"testing"

	_ "github.com/muster-boot/muster/internal/kind" // registers the kinds
	"github.com/muster-boot/muster/internal/spec"
)

const cleanConsul = "name: prod\nkind: consul\nsize: 3\n"

func parsed(t *testing.T, text string) string {
	t.Helper()
	s, err := spec.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return string(s.JSON())
}

func TestConsulSpecReadsBackAsItIsStored(t *testing.T) {
	const token = "0123456789abcdef"
	stored := parsed(t, "settings: {ui_config: {enabled: true}, raft_trailing_logs: 5}\nauth: {token: "+token+"}\n"+cleanConsul)
	for _, want := range []string{`"datacenter":"dc1"`, `"ports":{"client":8501,"peer":8300,"gossip":8301}`, `{"raft_trailing_logs":5,"ui_config":{"enabled":true}}`} {
		if !strings.Contains(stored, want) {
			t.Errorf("%s is not in %s", want, stored)
		}
	}
	if again := parsed(t, stored); again != stored {
		t.Errorf("%s reads back as %s", stored, again)
	}
	if s, _ := spec.Parse([]byte(stored)); strings.Contains(string(s.Public())+string(s.Listing(nil)), token) {
		t.Error("the token is shown")
	}
}

func TestConsulSettingsHaveItsTypes(t *testing.T) {
	const want = `{"node_meta":{"fast":"true","rack":"7"},"performance":{"raft_multiplier":1},"ui":true,"unix_sockets":{"mode":"0700"}}`
	for _, settings := range []string{
		want,
		`{node_meta: {fast: true, rack: 7}, performance: {raft_multiplier: "1"}, ui: 'true', unix_sockets: {mode: 0700}}`,
	} {
		if stored := parsed(t, cleanConsul+"settings: "+settings); !strings.Contains(stored, want) {
			t.Errorf("%s is stored as %s", settings, stored)
		}
	}
}

func TestConsulSettingsPass(t *testing.T) {
	for fields, want := range map[string]string{
		"settings: {disable_host_node_id: true, segment: 7, log_level: WARN}": `{"disable_host_node_id":true,"log_level":"WARN","segment":"7"}`,
		"settings: {limits: [{RPC_Rate: 0.5}], dns_config: {node_ttl: 0}}":    `{"dns_config":{"node_ttl":"0"},"limits":[{"RPC_Rate":0.5}]}`,
		"settings: {a_new_key: {depth: 1}}\nunchecked_settings: [a_new_key]":  `{"a_new_key":{"depth":1}}`,
	} {
		if stored := parsed(t, cleanConsul+fields); !strings.Contains(stored, want) {
			t.Errorf("%s is stored as %s", fields, stored)
		}
	}
}

func TestConsulRefusals(t *testing.T) {
	for text, want := range map[string]string{
		cleanConsul + "settings: {bootstrap_expect: 3}":                        "settings.bootstrap_expect: is decided by muster",
		cleanConsul + "settings: {Bootstrap: true}":                            "must be named as in",
		cleanConsul + "settings: {autopilot: {Cleanup_Dead_Servers: true}}":    "is decided by muster",
		cleanConsul + "settings: {ports: [{server: 1}]}":                       "settings.ports: must be a mapping",
		cleanConsul + "settings: {tls: {defaults: {verify_incoming: no}}}":     "is decided by muster",
		cleanConsul + "settings: {acl: {enabled: true}}":                       "give auth.token",
		cleanConsul + "settings: {log_levl: info}":                             `settings.log_levl: unknown setting; the nearest is "log_level"`,
		cleanConsul + "settings: {performance: {raft_multipler: 1}}":           "`unchecked_settings: [performance]`",
		cleanConsul + "settings: {performance: [{raft_multiplier: 11}]}":       "settings.performance.raft_multiplier: must be a whole number from 1 to 10",
		cleanConsul + "settings: {log_level: loud}":                            "must be one of trace",
		cleanConsul + "settings: {ui: yes}":                                    `must be true or false, not "yes"`,
		cleanConsul + "settings: {retry_interval: 30}":                         "must be a number with a unit",
		cleanConsul + "settings: {recursors: 10.0.0.2}":                        "must be a list",
		cleanConsul + "settings: {telemetry: true}":                            "must be a mapping",
		cleanConsul + "settings: {server: true}\nunchecked_settings: [server]": "is decided by muster",
		cleanConsul + "datacenter: East.1":                                     "datacenter: ",
		cleanConsul + "ports: {gossip: 8300}":                                  "gossip must differ",
		cleanConsul + "auth: {password: x}":                                    "does not apply to kind consul",
		cleanConsul + "auth: {token: short}":                                   "auth.token: must be 16",
	} {
		if _, err := spec.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, not %q", text, err, want)
		}
	}
}
