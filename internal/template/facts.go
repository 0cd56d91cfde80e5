package template

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

var peerType = peerValue(roster.Peer{}).Type()

// tlsValue has the same attributes in every mode, so that one template can serve all.
func tlsValue(s *spec.Spec) cty.Value {
	paths := s.TLSPaths()
	return cty.ObjectVal(map[string]cty.Value{
		"enabled":        cty.BoolVal(s.UsesTLS()),
		"ca":             cty.StringVal(s.Certificates.CA),
		"ca_file":        cty.StringVal(paths.CA),
		"cert_file":      cty.StringVal(paths.Cert),
		"key_file":       cty.StringVal(paths.Key),
		"peer_cert_file": cty.StringVal(paths.PeerCert),
		"peer_key_file":  cty.StringVal(paths.PeerKey),
	})
}

// scope returns all the names that a template sees. A bind sees no secret, so that none can hide behind another name.
func (set *Set) scope(f roster.Facts, secrets map[string]cty.Value) (map[string]cty.Value, error) {
	scope := make(map[string]cty.Value, len(set.vars)+len(set.binds)+len(secrets)+1)
	maps.Copy(scope, set.vars)
	scope["muster"] = set.facts(f)
	bound := make(map[string]cty.Value, len(set.binds))
	for _, b := range set.binds {
		value, err := b.Value(scope)
		if err != nil {
			return nil, bindError(b.name, err)
		}
		bound[b.name] = value
	}
	maps.Copy(scope, bound)
	maps.Copy(scope, secrets)
	return scope, nil
}

// facts leaves empty the lists of peers that nothing reads, so that a boot costs the same in a group of any size.
func (set *Set) facts(f roster.Facts) cty.Value {
	dependencies := make(map[string]cty.Value, len(f.Dependencies))
	for name, dependency := range f.Dependencies {
		dependencies[name] = cty.ObjectVal(map[string]cty.Value{
			"peers": peersValue(dependency.Peers, set.dependencyPeers),
			// These are there for any kind, since a spec is checked without knowing those of its dependencies.
			"ca":         cty.StringVal(dependency.CA),
			"retry_join": textsValue(dependency.RetryJoin),
			"datacenter": cty.StringVal(dependency.Datacenter),
			"gossip_key": cty.StringVal(dependency.GossipKey),
		})
	}
	facts := map[string]cty.Value{
		"cluster":      cty.StringVal(f.Cluster),
		"name":         cty.StringVal(f.Name),
		"index":        cty.NumberIntVal(int64(f.Index)),
		"address":      cty.StringVal(f.Address.String()),
		"instance_id":  cty.StringVal(f.InstanceID),
		"hostname":     cty.StringVal(f.Hostname),
		"zone":         cty.StringVal(f.Zone),
		"state":        cty.StringVal(string(f.State)),
		"size":         cty.NumberIntVal(int64(f.Size)),
		"token":        cty.StringVal(f.Token),
		"peers":        peersValue(f.Peers, set.peers),
		"tls":          set.tls,
		"dependencies": cty.ObjectVal(dependencies),
	}
	if f.InitialCluster != "" {
		facts["initial_cluster"] = cty.StringVal(f.InitialCluster)
	}
	if f.NodeID != "" {
		facts["node_id"], facts["node_name"] = cty.StringVal(f.NodeID), cty.StringVal(f.NodeName)
		facts["datacenter"], facts["gossip_key"] = cty.StringVal(f.Datacenter), cty.StringVal(f.GossipKey)
		facts["retry_join"], facts["bootstrap_expect"] = textsValue(f.RetryJoin), cty.NumberIntVal(int64(f.BootstrapExpect))
	}
	return cty.ObjectVal(facts)
}

func textsValue(texts []string) cty.Value {
	if len(texts) == 0 {
		return cty.ListValEmpty(cty.String)
	}
	values := make([]cty.Value, len(texts))
	for i, text := range texts {
		values[i] = cty.StringVal(text)
	}
	return cty.ListVal(values)
}

func peersValue(peers []roster.Peer, read bool) cty.Value {
	if !read || len(peers) == 0 {
		return cty.ListValEmpty(peerType)
	}
	values := make([]cty.Value, len(peers))
	for i, peer := range peers {
		values[i] = peerValue(peer)
	}
	return cty.ListVal(values)
}

func peerValue(peer roster.Peer) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{
		"name":    cty.StringVal(peer.Name),
		"index":   cty.NumberIntVal(int64(peer.Index)),
		"address": cty.StringVal(peer.Address.String()),
	})
}
