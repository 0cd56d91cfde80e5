package consul

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// object is a JSON object.
type object map[string]json.RawMessage

func jsonOf[T string | bool | int | []string | object](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // plain data, and a spec's literals
	}
	return data
}

// merge lays over on top of o, and merges the objects that both have.
func (o object) merge(over object) object {
	for name, value := range over {
		var under, above object
		if json.Unmarshal(o[name], &under) == nil && json.Unmarshal(value, &above) == nil && under != nil && above != nil {
			value = jsonOf(under.merge(above))
		}
		o[name] = value
	}
	return o
}

// lines gives each entry one line, for the guard, which has only sed to read it with.
func (o object) lines() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		entries = append(entries, "  "+string(jsonOf(name))+": "+string(o[name]))
	}
	return "{\n" + strings.Join(entries, ",\n") + "\n}\n"
}

func start(s *spec.Spec, f roster.Facts) string {
	config := agentConfig(s, f)
	if f.BootstrapExpect > 0 {
		config["bootstrap_expect"] = jsonOf(f.BootstrapExpect)
	}
	return config.lines()
}

// settings has no bootstrap_expect: started on these with no data, Consul elects nobody.
func settings(s *spec.Spec, f roster.Facts) string { return agentConfig(s, f).lines() }

// agentConfig is muster's defaults, then the spec's settings, then what muster decides. It keeps to the
// names that Consul 1.7 knows, which later versions still take.
func agentConfig(s *spec.Spec, f roster.Facts) object {
	clients := f.Address.String()
	// Members on loopback addresses share one machine, and so one 127.0.0.1.
	if !f.Address.IsLoopback() {
		clients += " 127.0.0.1"
	}
	defaults := object{
		"disable_update_check": jsonOf(true),
		"retry_interval":       jsonOf("3s"),
		"ports":                jsonOf(object{"serf_wan": jsonOf(-1)}),
	}
	ports := object{"http": jsonOf(int(s.Ports.Client)), "server": jsonOf(int(s.Ports.Peer)), "serf_lan": jsonOf(int(s.Ports.Gossip))}
	decided := object{
		"server":      jsonOf(true),
		"datacenter":  jsonOf(s.Datacenter),
		"data_dir":    jsonOf(s.DataDir),
		"node_id":     jsonOf(f.NodeID),
		"node_name":   jsonOf(f.NodeName),
		"node_meta":   jsonOf(object{"muster-seat": jsonOf(f.Name), "muster-formation": jsonOf(f.Token)}),
		"bind_addr":   jsonOf(f.Address.String()),
		"client_addr": jsonOf(clients),
		"retry_join":  jsonOf(f.RetryJoin),
		"encrypt":     jsonOf(f.GossipKey),
		// Only muster takes a server out of the cluster: neither autopilot nor a reboot does.
		"autopilot":               jsonOf(object{"cleanup_dead_servers": jsonOf(false)}),
		"leave_on_terminate":      jsonOf(false),
		"skip_leave_on_interrupt": jsonOf(true),
	}
	if paths := s.TLSPaths(); paths.CA != "" {
		ports["https"], ports["http"] = ports["http"], jsonOf(-1)
		decided["ca_file"], decided["cert_file"], decided["key_file"] = jsonOf(paths.CA), jsonOf(paths.Cert), jsonOf(paths.Key)
		for _, name := range []string{"verify_incoming", "verify_outgoing", "verify_server_hostname"} {
			decided[name] = jsonOf(true)
		}
	}
	if token := s.Auth.Token; token != "" {
		defaults["acl"] = jsonOf(object{"default_policy": jsonOf("deny"), "down_policy": jsonOf("extend-cache")})
		decided["acl"] = jsonOf(object{"enabled": jsonOf(true), "tokens": jsonOf(object{"master": jsonOf(token), "agent": jsonOf(token)})})
		if s.UsesTLS() {
			// Without ACLs this would give a certificate to anyone who asks.
			defaults["auto_encrypt"] = jsonOf(object{"allow_tls": jsonOf(true)})
		}
	}
	decided["ports"] = jsonOf(ports)
	return defaults.merge(s.Settings).merge(decided)
}
