package roster

// What adoption needs for a kind whose members join by gossip, and which has no cluster ID.

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// issuedName is a node name from newNode.
var issuedName = regexp.MustCompile(`^(.+)-[0-9a-f]{8}$`)

// Pool is what a newcomer must share with a running cluster to gossip with it.
type Pool struct {
	Datacenter string
	Port       uint16
	Key        string // empty where gossip is not encrypted
}

// byLeader tells clusters that are not adopted yet apart by whom they follow.
func (r *Roster) byLeader(probes map[netip.Addr]Probe) map[netip.Addr]Probe {
	if !r.gossips() {
		return probes
	}
	probes = maps.Clone(probes)
	for address, probe := range probes {
		probe.ClusterID = probe.LeaderID
		probes[address] = probe
	}
	return probes
}

// poolObstacle checks what cannot be changed once the cluster is adopted.
func (r *Roster) poolObstacle(witness *Probe) string {
	switch pool := witness.Pool; {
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

func (r *Roster) joinPool(witness *Probe) {
	if !r.gossips() {
		return
	}
	f := &r.head.Formation
	f.ClusterID, f.GossipKey = hexDigest(f.Token)[:16], witness.Pool.Key
}

// seatName is the member's own name, less the ending that muster gave it.
func (r *Roster) seatName(l Listed) string {
	if match := issuedName.FindStringSubmatch(l.Name); match != nil && r.gossips() && strings.HasPrefix(l.ID, issuedPrefix(r.head.Formation.Token)) {
		return match[1]
	}
	return l.Name
}

func (r *Roster) nodeName(l Listed) string {
	if r.gossips() {
		return l.Name
	}
	return ""
}

func (r *Roster) gossipersIDs() string {
	var ids []string
	for _, s := range r.seats {
		if s.Member != nil && r.gossips() {
			ids = append(ids, s.Member.MemberID)
		}
	}
	return strings.Join(ids, " ")
}

// had reports whether a member ID was one of this past formation's.
func (f formation) had(id string) bool {
	return strings.HasPrefix(id, issuedPrefix(f.Token)) || slices.Contains(strings.Fields(f.MemberIDs), id)
}
