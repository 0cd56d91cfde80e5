package consul

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/spec"
)

const maxSetting = 64 << 10

var (
	datacenterPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)
	settingPattern    = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)
	aclTokenPattern   = regexp.MustCompile(`^[A-Za-z0-9._~+/=-]{16,128}$`)
	// textSettingPattern matches the places in Consul's configuration whose text may well look like a number.
	textSettingPattern = regexp.MustCompile(`\.(node_meta|meta|tags|dogstatsd_tags|unix_sockets|response_headers|header|args)([.\[]|$)|\.(id|name|\w*(_id|_prefix|token))$`)
	wholePattern       = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,17})$`)
)

// decidedSettings are muster's to decide. A * matches any text, and a ? one character.
var decidedSettings = []string{
	"server", "bootstrap", "bootstrap_expect", "non_voting_server", "read_replica", "raft_protocol",
	"node_name", "node_id", "node_meta.muster-*", "datacenter", "domain", "data_dir",
	"bind_addr", "client_addr", "advertise_addr", "advertise_addr_ipv?", "serf_lan", "addresses.http", "addresses.https",
	"ports.http", "ports.https", "ports.server", "ports.serf_lan",
	"retry_join", "retry_max", "start_join", "rejoin_after_leave", "leave_on_terminate", "skip_leave_on_interrupt",
	"encrypt", "encrypt_verify_*", "autopilot.cleanup_dead_servers",
	"ca_file", "ca_path", "cert_file", "key_file", "server_name", "verify_*",
	"tls.defaults.ca_*", "tls.defaults.*_file", "tls.defaults.verify_*", "tls.https", "tls.internal_rpc",
	"acl.enabled", "acl.tokens", "acl_*token",
}

func completeSpec(s *spec.Spec) *spec.Error {
	s.Datacenter = cmp.Or(s.Datacenter, "dc1")
	s.Ports.Gossip = cmp.Or(s.Ports.Gossip, s.Traits().Ports.Gossip)
	switch token := s.Auth.Token; {
	case !datacenterPattern.MatchString(s.Datacenter):
		return spec.Fault("datacenter", "%q must be 1 to 63 lower-case letters, digits and inner _ -", spec.Shorten(s.Datacenter))
	case s.Ports.Gossip == s.Ports.Client || s.Ports.Gossip == s.Ports.Peer:
		return spec.Fault("ports", "gossip must differ from client and peer, and is %d", s.Ports.Gossip)
	case token != "" && !spec.IsMask(token) && !aclTokenPattern.MatchString(token):
		return spec.Fault("auth.token", "must be 16 to 128 letters, digits and . _ ~ + / = -, such as a UUID")
	}
	return nil
}

func checkSetting(s *spec.Spec, name string) *spec.Error {
	switch field := "settings." + spec.Shorten(name); {
	case !settingPattern.MatchString(name):
		return spec.Fault(field, "must be named as in the daemon's configuration file, such as log_level")
	case len(s.Settings[name]) > maxSetting:
		return spec.Fault(field, "is longer than %d bytes", maxSetting)
	default:
		return checkUndecided(name, s.Settings[name])
	}
}

// settingTag gives a scalar in `settings` the type that Consul wants there, or returns "". Consul does not start on "1" for 1, nor the reverse.
func settingTag(field, text string) string {
	switch {
	case textSettingPattern.MatchString(field):
		return "!!str"
	case wholePattern.MatchString(text):
		return "!!int"
	case text == "true" || text == "false":
		return "!!bool"
	default:
		return ""
	}
}

// checkUndecided descends wherever muster decides something further down. Consul reads names in any case,
// and takes a list of mappings for a mapping, so neither may hide a setting.
func checkUndecided(name string, setting spec.Literal) *spec.Error {
	field, folded, within := "settings."+spec.Shorten(name), strings.ToLower(name), false
	for _, pattern := range decidedSettings {
		if match, _ := path.Match(pattern, folded); match && strings.HasPrefix(folded, "acl") {
			return spec.Fault(field, "is decided by muster: to turn ACLs on, give auth.token")
		} else if match {
			return spec.Fault(field, "is decided by muster and cannot be set")
		}
		within = within || strings.HasPrefix(pattern, folded+".")
	}
	if !within {
		return nil
	}
	var inner map[string]spec.Literal
	if json.Unmarshal(setting, &inner) != nil || inner == nil {
		return spec.Fault(field, "must be a mapping")
	}
	for _, key := range slices.Sorted(maps.Keys(inner)) {
		if err := checkUndecided(name+"."+key, inner[key]); err != nil {
			return err
		}
	}
	return nil
}
