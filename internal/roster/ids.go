package roster

// Addresses are reused, so a daemon at a member's address may be of a past formation, or of somebody else's cluster.
// muster tells them apart by IDs, which either the daemons make or muster issues.

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

type ids interface {
	// enrol gives a member that is about to be told to start its ID, if that is muster's to give.
	enrol(m member) member
	// attribute returns the probes, each with the ID of the cluster that it is from.
	attribute(probes map[netip.Addr]Probe) map[netip.Addr]Probe
	// isOfFounders reports whether an attributed probe is from this formation, while its cluster ID is not known yet.
	isOfFounders(probe Probe) bool
	// adopt records what the cluster that was just adopted is known by.
	adopt(witness *Probe)
	// formationOf returns what isPast would know the probed cluster by. known is false if the probe has no ID.
	formationOf(probe Probe) (f formation, known bool)
	// memberIDs are those that this formation is to be known by once it is past.
	memberIDs() []string
}

// isOurs tells this formation from another cluster at the same address.
func (r *Roster) isOurs(probe Probe) bool {
	if r.formed() {
		return probe.ClusterID == r.head.Formation.ClusterID
	}
	return r.ids.isOfFounders(probe)
}

func (r *Roster) isPast(probe Probe) bool {
	return slices.ContainsFunc(r.head.Past, func(f formation) bool {
		hadMember := wasIssued(probe.MemberID, f.Token) || slices.Contains(strings.Fields(f.MemberIDs), probe.MemberID)
		return hadMember || (probe.ClusterID != "" && f.ClusterID == probe.ClusterID)
	})
}

func (r *Roster) isPastToken(token string) bool {
	return token != "" && slices.ContainsFunc(r.head.Past, func(f formation) bool { return f.Token == token })
}

// daemonsIDs is for daemons that make their own member IDs and cluster ID. muster learns them from the first list.
type daemonsIDs struct{ *Roster }

func (daemonsIDs) enrol(m member) member { return m }

func (daemonsIDs) attribute(probes map[netip.Addr]Probe) map[netip.Addr]Probe { return probes }

// isOfFounders asks for exactly the founders. A past formation may have had their addresses too.
func (r daemonsIDs) isOfFounders(probe Probe) bool {
	if slices.ContainsFunc(r.head.Past, func(f formation) bool { return f.ClusterID == probe.ClusterID }) {
		return false
	}
	if r.isHeld() && r.memberSeat(r.head.Hold.Address) != nil {
		return false // so may one that came after a backup: the instance at a founder's address has named another formation
	}
	return len(probe.Members) == len(r.seats) && !slices.ContainsFunc(r.seats, func(s *seat) bool {
		return !slices.ContainsFunc(probe.Members, func(l Listed) bool { return r.mayBeFounder(l, s) })
	})
}

// mayBeFounder goes by the name too, since a lone founder's address may have gone to somebody else's cluster of one.
// Without a guard the user's templates name the member.
func (r daemonsIDs) mayBeFounder(l Listed, s *seat) bool {
	hasOtherName := r.spec.Guarded() && l.Name != "" && l.Name != s.Member.Name
	return l.has(r.spec.PeerURL(s.Member.Address)) && !hasOtherName
}

func (r daemonsIDs) adopt(witness *Probe) { r.head.Formation.ClusterID = witness.ClusterID }

func (daemonsIDs) formationOf(probe Probe) (formation, bool) {
	return formation{ClusterID: probe.ClusterID}, probe.ClusterID != ""
}

func (daemonsIDs) memberIDs() []string { return nil }

// issuedIDs is for daemons that have no cluster ID. muster names each member's ID before it starts, and knows its formation by those.
type issuedIDs struct{ *Roster }

// Node is who a server is to the others, where muster issues that.
type Node struct {
	NodeID   string `json:"node_id,omitempty"`
	NodeName string `json:"node_name,omitempty"`
	// BootstrapExpect is 0 for all but a founder that hears `new`.
	BootstrapExpect int `json:"bootstrap_expect,omitempty"`
}

func hexDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// issuedPrefix begins every member ID that muster makes in a formation.
func issuedPrefix(token string) string { return hexDigest(token)[:8] + "-" }

func wasIssued(id, token string) bool { return strings.HasPrefix(id, issuedPrefix(token)) }

// newNode makes an ID and a name that no predecessor has had. Consul keeps a dead node's name reserved for days.
func newNode(token string, who *instance, serial int64) Node {
	h := hexDigest(fmt.Sprint(token, " ", who.Address, " ", serial))
	return Node{
		NodeID:   issuedPrefix(token) + strings.Join([]string{h[:4], h[4:8], h[8:12], h[12:24]}, "-"),
		NodeName: who.Name[:min(len(who.Name), 54)] + "-" + h[:8], // one DNS label
	}
}

// issuedName is a node name from newNode.
var issuedName = regexp.MustCompile(`^(.+)-[0-9a-f]{8}$`)

// seatName is a listed member's own name, less the ending that newNode gave it.
func (r *Roster) seatName(l Listed) string {
	if match := issuedName.FindStringSubmatch(l.Name); match != nil && wasIssued(l.ID, r.head.Formation.Token) {
		return match[1]
	}
	return l.Name
}

func (r issuedIDs) enrol(m member) member {
	serial := r.LastEvent()
	if r.storeHasGaps() {
		serial = m.Seated.UnixNano() // the numbers of events have been used before
	}
	node := newNode(r.head.Formation.Token, &m.instance, serial)
	m.MemberID, m.NodeName = node.NodeID, node.NodeName
	return m
}

// clusterID stands in for the one that the daemons lack.
func (r issuedIDs) clusterID() string {
	return cmp.Or(r.head.Formation.ClusterID, hexDigest(r.head.Formation.Token)[:16])
}

func (r issuedIDs) attribute(probes map[netip.Addr]Probe) map[netip.Addr]Probe {
	probes = maps.Clone(probes)
	for address, probe := range probes {
		switch {
		case !r.founded():
			probe.ClusterID = probe.LeaderID // clusters that are not adopted yet differ in whom they follow
		case probe.Answers && r.mayBeOurServer(address, probe):
			probe.ClusterID = r.clusterID()
		}
		probes[address] = probe
	}
	return probes
}

// mayBeOurServer also holds for one at a member's address that will not say who it is. That keeps its seat, but gives no list.
func (r issuedIDs) mayBeOurServer(address netip.Addr, probe Probe) bool {
	if s := r.memberSeat(address); s != nil && (probe.MemberID == "" || r.provesFormation(s)) {
		return true
	}
	return wasIssued(probe.MemberID, r.head.Formation.Token) || r.seatOf(probe.MemberID) != nil
}

func (issuedIDs) isOfFounders(probe Probe) bool { return probe.ClusterID != "" }

func (r issuedIDs) adopt(witness *Probe) {
	r.head.Formation.ClusterID, r.head.Formation.GossipKey = r.clusterID(), witness.Pool.Key
}

func (issuedIDs) formationOf(probe Probe) (formation, bool) {
	all := []string{probe.MemberID}
	for _, l := range probe.Members {
		all = append(all, l.ID)
	}
	return formation{MemberIDs: strings.Join(all, " ")}, probe.MemberID != ""
}

// memberIDs are needed for the members that were adopted, whose IDs have no prefix of muster's.
func (r issuedIDs) memberIDs() (all []string) {
	for _, s := range r.seats {
		if s.Member != nil {
			all = append(all, s.Member.MemberID)
		}
	}
	return all
}
