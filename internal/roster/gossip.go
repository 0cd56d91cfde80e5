package roster

// What members that find each other by gossip must share. For any other kind these values stay empty.

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/netip"

	"github.com/muster-boot/muster/internal/spec"
)

// Gossip is what any agent needs to join a cluster.
type Gossip struct {
	RetryJoin  []string `json:"retry_join,omitzero"`
	Datacenter string   `json:"datacenter,omitempty"`
	GossipKey  string   `json:"gossip_key,omitempty"`
}

// Pool is what a newcomer must share with a running cluster to gossip with it.
type Pool struct {
	Datacenter string
	Port       uint16
	Key        string // empty where gossip is not encrypted
}

func (r *Roster) gossips() bool { return r.spec.Traits().Gossip() }

// newGossipKey owes nothing to the formation's token, which previews show.
func (r *Roster) newGossipKey() string {
	if !r.gossips() {
		return ""
	}
	key := sha256.Sum256([]byte(r.world.Token()))
	return base64.StdEncoding.EncodeToString(key[:])
}

// gossip leaves out self: an agent that can join itself stops trying the others.
func (r *Roster) gossip(peers []Peer, self netip.Addr) Gossip {
	if !r.gossips() {
		return Gossip{}
	}
	gossip := Gossip{RetryJoin: []string{}, Datacenter: r.spec.Datacenter, GossipKey: r.head.Formation.GossipKey}
	for _, peer := range peers {
		if peer.Address != self {
			gossip.RetryJoin = append(gossip.RetryJoin, r.spec.GossipAddress(peer.Address))
		}
	}
	return gossip
}

// poolObstacle checks what cannot be changed once the cluster is adopted.
func (r *Roster) poolObstacle(pool *Pool) string {
	switch {
	case !r.gossips():
		return ""
	case pool == nil:
		return "a running cluster was found, but its gossip key could not be read yet; its agents must all answer or have failed, and share one key"
	case pool.Datacenter != r.spec.Datacenter || pool.Port != r.spec.Ports.Gossip:
		return fmt.Sprintf("a running cluster was found, but the spec must match its `datacenter: %s` and `ports: {gossip: %d}`", pool.Datacenter, pool.Port)
	default:
		return ""
	}
}

// Masked returns the facts with a mask for each gossip key and published value, and for the fingerprint, which secrets go into.
func (f Facts) Masked() Facts {
	dependencies := make(map[string]Dependency, len(f.Dependencies))
	for name, dependency := range f.Dependencies {
		dependency.Gossip, dependency.Published = dependency.masked(), maskedValues(dependency.Published)
		dependencies[name] = dependency
	}
	f.Gossip, f.Dependencies = f.masked(), dependencies
	f.Published, f.Config = maskedValues(f.Published), spec.Mask
	return f
}

func maskedValues(values map[string]string) map[string]string {
	masks := map[string]string{}
	for name := range values {
		masks[name] = spec.Mask
	}
	return masks
}

func (g Gossip) masked() Gossip {
	if g.GossipKey != "" {
		g.GossipKey = spec.Mask
	}
	return g
}
