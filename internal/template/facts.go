package template

import (
	"cmp"
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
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

// scope is all the names that one instance's templates see, and the budget that rendering them draws on.
type scope struct {
	budget *budget.Budget
	names  map[string]cty.Value
}

// What making the value of one peer costs.
const (
	peerSteps = 30
	peerBytes = 600
)

// scope evaluates the binds, which b then holds. A bind sees no secret, so that none can hide behind another name.
func (set *Set) scope(b *budget.Budget, f roster.Facts, secrets map[string]cty.Value) (scope, error) {
	count, peers := len(set.vars)+len(set.binds)+len(secrets)+1, set.peersRead(f)
	if err := cmp.Or(b.Spend(budget.Steps(count+peerSteps*peers)), b.Hold(peerBytes*peers)); err != nil {
		return scope{}, err
	}
	names := make(map[string]cty.Value, count)
	maps.Copy(names, set.vars)
	names["muster"] = set.facts(f)
	bound := make(map[string]cty.Value, len(set.binds))
	for _, one := range set.binds {
		value, err := one.Value(b, names)
		if err != nil {
			return scope{}, bindError(b, one.name, err)
		}
		bound[one.name] = value
	}
	maps.Copy(names, bound)
	maps.Copy(names, secrets)
	return scope{b, names}, nil
}

func (set *Set) peersRead(f roster.Facts) (count int) {
	if set.peers {
		count = len(f.Peers)
	}
	for _, dependency := range f.Dependencies {
		if set.dependencyPeers {
			count += len(dependency.Peers)
		}
	}
	return count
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
			"endpoints":  textsValue(dependency.Endpoints),
			"published":  publishedValue(set.referenced(name), dependency.Published),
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
	if len(set.publishes) > 0 {
		facts["published"] = publishedValue(set.publishes, f.Published)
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
