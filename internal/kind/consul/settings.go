package consul

import (
	_ "embed"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/kind/setting"
	"github.com/muster-boot/muster/internal/spec"
)

const maxSetting = 64 << 10

//go:embed config.txt
var configText string

var configKeys = setting.ReadTable(configText)

var (
	settingPattern = regexp.MustCompile(`^[a-z][a-z0-9_]{0,99}$`)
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

func checkSetting(s *spec.Spec, name string) *spec.Error {
	switch field := "settings." + spec.Shorten(name); {
	case !settingPattern.MatchString(name):
		return spec.Fault(field, "must be named as in the daemon's configuration file, such as log_level")
	case len(s.Settings[name]) > maxSetting:
		return spec.Fault(field, "is longer than %d bytes", maxSetting)
	}
	if err := checkUndecided(name, s.Settings[name]); err != nil || s.Unchecked(name) {
		return err
	}
	return checkKnown("", name, s.Settings[name])
}

// checkKnown holds a setting against the table. Consul does not start with an unknown key, or a value of the wrong type.
func checkKnown(section, name string, value spec.Literal) *spec.Error {
	key, err := configKeys.Find(section, name)
	if err != nil {
		return err
	}
	if !fits(key.Type, value) {
		return setting.Refuse(section, name, key.Type.Mismatch(string(value)))
	}
	if section != "" || configKeys[name] == nil {
		return nil
	}
	inner, _ := asMapping(value)
	for _, innerName := range slices.Sorted(maps.Keys(inner)) {
		if err := checkKnown(name, innerName, inner[innerName]); err != nil {
			return err
		}
	}
	return nil
}

func fits(t setting.Type, value spec.Literal) bool {
	var (
		text   string
		number float64
	)
	switch {
	case string(value) == "null":
		return true
	case t == setting.Bool:
		return string(value) == "true" || string(value) == "false"
	case t == setting.List:
		return value[0] == '['
	case t == setting.Mapping:
		_, is := asMapping(value)
		return is
	case isText(t):
		return json.Unmarshal(value, &text) == nil && t.Takes(text)
	default:
		return json.Unmarshal(value, &number) == nil && t.Takes(strconv.FormatFloat(number, 'f', -1, 64))
	}
}

func isText(t setting.Type) bool {
	return t == setting.Text || t == setting.Duration || t.Choices() != nil
}

// asMapping also takes a list of at most one mapping, as Consul does.
func asMapping(value spec.Literal) (mapping object, is bool) {
	var list []object
	if json.Unmarshal(value, &list) != nil || len(list) > 1 {
		err := json.Unmarshal(value, &mapping)
		return mapping, err == nil
	}
	if len(list) == 1 {
		mapping = list[0]
	}
	return mapping, true
}

// settingTag gives a scalar in `settings` the type that Consul wants there, or returns "". Consul does not start on "1" for 1, nor the reverse.
func settingTag(field, text string) string {
	section, name, nested := strings.Cut(strings.TrimPrefix(strings.ToLower(field), "settings."), ".")
	if !nested {
		section, name = "", section
	}
	switch key, known := configKeys[section][name]; {
	case isText(key.Type), !known && textSettingPattern.MatchString(field):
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
