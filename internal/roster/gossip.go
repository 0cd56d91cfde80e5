package roster

// The rules for a kind whose members join by gossip. There the answer to /start is itself the admission: the newcomer
// joins, and the cluster promotes it, with no call from muster. And there is no cluster ID. So muster names each
// member's ID before it starts, and knows its formation by those.

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Gossip is what any agent needs to join a cluster. It is the zero value for a kind without gossip.
type Gossip struct {
	RetryJoin  []string `json:"retry_join,omitzero"`
	Datacenter string   `json:"datacenter,omitempty"`
	GossipKey  string   `json:"gossip_key,omitempty"`
}

// Node is who a server is to the others. It is the zero value for a kind without gossip.
type Node struct {
	NodeID   string `json:"node_id,omitempty"`
	NodeName string `json:"node_name,omitempty"`
	// BootstrapExpect is 0 for all but a founder that hears `new`.
	BootstrapExpect int `json:"bootstrap_expect,omitempty"`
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

func hexDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// issuedPrefix begins every member ID that muster makes in a formation.
func issuedPrefix(token string) string { return hexDigest(token)[:8] + "-" }

// newNode makes an ID and a name that no predecessor has had. Consul keeps a dead node's name reserved for days.
func newNode(token string, who *instance, serial int64) Node {
	h := hexDigest(fmt.Sprint(token, " ", who.Address, " ", serial))
	return Node{
		NodeID:   issuedPrefix(token) + strings.Join([]string{h[:4], h[4:8], h[8:12], h[12:24]}, "-"),
		NodeName: who.Name[:min(len(who.Name), 54)] + "-" + h[:8], // one DNS label
	}
}

// enrolled gives a member that is about to be installed its ID.
func (r *Roster) enrolled(m member) member {
	if r.gossips() {
		node := newNode(r.head.Formation.Token, &m.instance, r.LastEvent())
		m.MemberID, m.NodeName = node.NodeID, node.NodeName
	}
	return m
}

// joining leaves out self: an agent that can join itself stops trying the others.
func (r *Roster) joining(peers []Peer, self netip.Addr) Gossip {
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

// node gives an instance that is not admitted yet an ID too, so that it is known for a trespasser should it start on old data.
func (r *Roster) node(token string, index int, who *instance, state State, peers int) Node {
	node := newNode(token, who, 0)
	if s := r.seatAt(index); s != nil && s.isMember(who) {
		node = Node{NodeID: s.Member.MemberID, NodeName: cmp.Or(s.Member.NodeName, who.Name)}
	}
	if state == New {
		node.BootstrapExpect = peers
	}
	return node
}

// Masked returns the facts with a mask for each gossip key.
func (f Facts) Masked() Facts {
	dependencies := make(map[string]Dependency, len(f.Dependencies))
	for name, dependency := range f.Dependencies {
		dependency.Gossip = dependency.masked()
		dependencies[name] = dependency
	}
	f.Gossip, f.Dependencies = f.masked(), dependencies
	return f
}

func (g Gossip) masked() Gossip {
	if g.GossipKey != "" {
		g.GossipKey = spec.Mask
	}
	return g
}

// attribute gives each probe the cluster ID that its daemon cannot: this formation's, if it is one of its servers.
// One at a member's address that will not say who it is might be, so it keeps its seat, but it is no witness.
func (r *Roster) attribute(probes map[netip.Addr]Probe) map[netip.Addr]Probe {
	if !r.gossips() {
		return probes
	}
	f := r.head.Formation
	ours := cmp.Or(f.ClusterID, hexDigest(f.Token)[:16])
	attributed := make(map[netip.Addr]Probe, len(probes))
	for address, probe := range probes {
		s := r.byAddress[address]
		inSeat := s != nil && s.memberAt(address) && (probe.MemberID == "" || r.vouches(s))
		known := strings.HasPrefix(probe.MemberID, issuedPrefix(f.Token)) ||
			slices.ContainsFunc(r.seats, func(s *seat) bool { return s.Member != nil && s.Member.MemberID == probe.MemberID })
		if probe.Answers && (inSeat || known) {
			probe.ClusterID = ours
		}
		attributed[address] = probe
	}
	return attributed
}

// letJoin admits the seat's newcomer. The commit that precedes its answer is the intent.
func (r *Roster) letJoin(s *seat, now time.Time) {
	who := *s.Newcomer
	who.Seated = now
	r.install(s, r.enrolled(member{instance: who, Role: Learner, Awaited: true}))
	r.emit(now, "added", s.Name, "%s (%s) may join as a learner", s.Name, &who)
}

// trespasses reports whether an entry with no seat is one that muster has on record as gone, or never admitted. Nothing keeps
// a removed server that still has the gossip key from joining again, so muster removes it again.
// That muster does not know an ID proves nothing: the store may have come from a backup.
func (r *Roster) trespasses(l Listed) bool {
	token := r.head.Formation.Token
	if !r.gossips() || !strings.HasPrefix(l.ID, issuedPrefix(token)) {
		return false
	}
	return r.formers.byMemberID[l.ID] != nil || l.ID == newNode(token, &instance{Address: l.address()}, 0).NodeID
}

// address is where a server that gossips is listed, or the zero address.
func (l Listed) address() netip.Addr {
	if peers := endpoints(l.PeerURLs); len(peers) == 1 {
		return peers[0].Address
	}
	return netip.Addr{}
}

// hasNoVoteToLose reports whether the member is a learner that autopilot cannot promote, because it is not running.
// Each of two such learners counts against the margin, so they would otherwise wait for each other to go.
func (r *Roster) hasNoVoteToLose(id string) bool {
	if !r.gossips() {
		return false
	}
	for _, s := range r.seats {
		if m := s.Member; m != nil && m.MemberID == id {
			return m.Awaited || (m.Role == Learner && r.dead(s))
		}
	}
	return slices.ContainsFunc(r.sight.strangers, func(l Listed) bool {
		probe, probed := r.sight.probes[r.trespasserAt(l)]
		elsewhere := !probe.Answers || (probe.MemberID != "" && probe.MemberID != id)
		return l.ID == id && l.Learner && probed && elsewhere
	})
}

// removeTrespasser takes those that do not serve first, as quorum may rest on the others.
func (r *Roster) removeTrespasser() *Action {
	for _, serving := range []bool{false, true} {
		for _, l := range r.sight.strangers {
			if r.trespasses(l) && r.votes(l) == serving && r.mayRemove(l.ID) == nil {
				return r.intend(Action{Kind: Remove, MemberID: l.ID, Leaver: r.trespasserAt(l)}, -1, "a former member that came back")
			}
		}
	}
	// None can be spared while a member is dead, and no newcomer may come to have that one removed.
	if slices.ContainsFunc(r.sight.strangers, r.trespasses) {
		if at := slices.IndexFunc(r.seats, func(s *seat) bool { return s.Member != nil && s.Member.Role == Voter && r.dead(s) }); at >= 0 {
			return r.remove(r.seats[at])
		}
	}
	return nil
}

// trespasserAt returns where a trespasser is, if muster may call that address.
func (r *Roster) trespasserAt(l Listed) netip.Addr {
	if r.trespasses(l) && r.spec.MayDial(l.address()) {
		return l.address()
	}
	return netip.Addr{}
}

// withTrespassers adds their addresses to those of a look.
func (r *Roster) withTrespassers(addresses []netip.Addr) []netip.Addr {
	for _, l := range r.sight.strangers {
		if at := r.trespasserAt(l); at.IsValid() && !slices.Contains(addresses, at) {
			addresses = append(addresses, at)
		}
	}
	return addresses
}

// votes reports whether a member with no seat is a voter that serves. Were a trespasser always taken for down,
// one of them beside a dead member would keep both from ever being removed.
func (r *Roster) votes(l Listed) bool {
	probe := r.sight.probes[r.trespasserAt(l)]
	return !l.Learner && probe.Serves && probe.MemberID == l.ID
}

// dismiss is the removal of a member whose quorum check has passed. One that runs is asked to leave, as it would
// otherwise join again. A leader that leaves gives up its leadership by itself.
func (r *Roster) dismiss(s *seat) *Action {
	action := Action{Kind: Remove, MemberID: s.Member.MemberID}
	if s.watch.answers && !s.watch.hearsay {
		action.Leaver = s.Member.Address
	}
	return r.intend(action, s.Index, s.Name)
}

// noteStart keeps the time that an awaited learner took to start from counting against replace_after.
// It can be listed, or answer, a moment before it passes a probe.
func (s *seat) noteStart() {
	if s.Member.Awaited && !s.Member.Started {
		s.watch.down = 0
	}
}
