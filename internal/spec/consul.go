package spec

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxNestedSetting = 64 << 10

var (
	datacenterPattern    = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)
	nestedSettingPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)
	aclTokenPattern      = regexp.MustCompile(`^[A-Za-z0-9._~+/=-]{16,128}$`)
	// textSettingPattern matches the places in Consul's configuration whose text may well look like a number.
	textSettingPattern = regexp.MustCompile(`\.(node_meta|meta|tags|dogstatsd_tags|unix_sockets|response_headers|header|args)([.\[]|$)|\.(id|name|\w*(_id|_prefix|token))$`)
	wholePattern       = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,17})$`)
)

var consulTraits = &Traits{
	Membership:     JoinsByItself,
	RestoresLive:   true,
	NestedSettings: true,
	MaxSize:        100,
	Foreign:        []string{"check", "max_unavailable", "auth.user", "auth.password"},
	DataDir:        "/var/lib/consul",
	Ports:          Ports{Client: 8500, Peer: 8300, Gossip: 8301},
	TLSClientPort:  8501,
	RemoveCommand:  "consul operator raft remove-peer -id",
	Decided: []string{
		"server", "bootstrap", "bootstrap_expect", "non_voting_server", "read_replica", "raft_protocol",
		"node_name", "node_id", "node_meta.muster-*", "datacenter", "domain", "data_dir",
		"bind_addr", "client_addr", "advertise_addr", "advertise_addr_ipv?", "serf_lan", "addresses.http", "addresses.https",
		"ports.http", "ports.https", "ports.server", "ports.serf_lan",
		"retry_join", "retry_max", "start_join", "rejoin_after_leave", "leave_on_terminate", "skip_leave_on_interrupt",
		"encrypt", "encrypt_verify_*", "autopilot.cleanup_dead_servers",
		"ca_file", "ca_path", "cert_file", "key_file", "server_name", "verify_*",
		"tls.defaults.ca_*", "tls.defaults.*_file", "tls.defaults.verify_*", "tls.https", "tls.internal_rpc",
		"acl.enabled", "acl.tokens", "acl_*token",
	},
}

// ServerName is the name that Consul wants on a server's certificate. It is empty for a kind with no datacenter.
func (s *Spec) ServerName() string {
	if s.Datacenter == "" {
		return ""
	}
	return "server." + s.Datacenter + ".consul"
}

// GossipAddress is where the member at address is joined.
func (s *Spec) GossipAddress(address netip.Addr) string {
	return netip.AddrPortFrom(address, s.Ports.Gossip).String()
}

func (s *Spec) completeGossip() *Error {
	if !s.Traits().Gossip() {
		return nil
	}
	s.Datacenter = cmp.Or(s.Datacenter, "dc1")
	s.Ports.Gossip = cmp.Or(s.Ports.Gossip, s.Traits().Ports.Gossip)
	switch token := s.Auth.Token; {
	case !datacenterPattern.MatchString(s.Datacenter):
		return fault("datacenter", "%q must be 1 to 63 lower-case letters, digits and inner _ -", shorten(s.Datacenter))
	case s.Ports.Gossip == s.Ports.Client || s.Ports.Gossip == s.Ports.Peer:
		return fault("ports", "gossip must differ from client and peer, and is %d", s.Ports.Gossip)
	case token != "" && !isMask(token) && !aclTokenPattern.MatchString(token):
		return fault("auth.token", "must be 16 to 128 letters, digits and . _ ~ + / = -, such as a UUID")
	}
	return nil
}

func (s *Spec) checkNestedSetting(name string) *Error {
	switch field := "settings." + shorten(name); {
	case !nestedSettingPattern.MatchString(name):
		return fault(field, "must be named as in the daemon's configuration file, such as log_level")
	case len(s.Settings[name]) > maxNestedSetting:
		return fault(field, "is longer than %d bytes", maxNestedSetting)
	default:
		return s.checkUndecided(name, s.Settings[name])
	}
}

// settingTag gives a scalar in `settings` the type that Consul wants there, or returns "". Consul does not start on "1" for 1, nor the reverse.
func (v value) settingTag() string {
	switch text := v.node.Value; {
	case !strings.HasPrefix(v.path, "settings.") || v.node.Kind != yaml.ScalarNode || isNull(v.node):
		return ""
	case textSettingPattern.MatchString(v.path):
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
func (s *Spec) checkUndecided(name string, setting Literal) *Error {
	field, folded, within := "settings."+shorten(name), strings.ToLower(name), false
	for _, pattern := range s.Traits().Decided {
		if match, _ := path.Match(pattern, folded); match && strings.HasPrefix(folded, "acl") {
			return fault(field, "is decided by muster: to turn ACLs on, give auth.token")
		} else if match {
			return fault(field, "is decided by muster and cannot be set")
		}
		within = within || strings.HasPrefix(pattern, folded+".")
	}
	if !within {
		return nil
	}
	var inner map[string]Literal
	if json.Unmarshal(setting, &inner) != nil || inner == nil {
		return fault(field, "must be a mapping")
	}
	for _, key := range slices.Sorted(maps.Keys(inner)) {
		if err := s.checkUndecided(name+"."+key, inner[key]); err != nil {
			return err
		}
	}
	return nil
}
