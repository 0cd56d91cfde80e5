package roster

import (
	"cmp"
	"net/netip"
	"slices"
)

// State tells an instance whether it founds the cluster or joins it.
type State string

// The two states, spelled as etcd spells them.
const (
	New      State = "new"
	Existing State = "existing"
)

// Facts are what a seated instance is told: the `muster.*` values of its templates.
type Facts struct {
	Cluster    string     `json:"cluster"`
	Name       string     `json:"name"`
	Index      int        `json:"index"`
	Address    netip.Addr `json:"address"`
	InstanceID string     `json:"instance_id"`
	Hostname   string     `json:"hostname"`
	Zone       string     `json:"zone"`
	State      State      `json:"state"`
	Size       int        `json:"size"`
	// Token is the formation's random cluster token. An instance names its formation by it.
	Token string `json:"token"`
	// Peers are in order of index and include the instance itself. The slice is shared: do not change it.
	Peers          []Peer                `json:"peers"`
	InitialCluster string                `json:"initial_cluster,omitempty"`
	Dependencies   map[string]Dependency `json:"dependencies"`
	// Restore is the SHA-256 of the snapshot that this instance must unpack before it starts.
	Restore string      `json:"-"`
	Config  Fingerprint `json:"-"`
	// Published are the group's values. One that is not there, as for a founder, is missing.
	Published map[string]string `json:"-"`
	Gossip
	Node
}

// Peer is one seat of a cluster as others see it.
type Peer struct {
	Name    string     `json:"name"`
	Index   int        `json:"index"`
	Address netip.Addr `json:"address"`
}

// Dependency is what a cluster knows of one that it depends on.
type Dependency struct {
	Peers []Peer `json:"peers"`
	// CA is what its members' certificates are checked against, under TLS.
	CA        string   `json:"ca,omitempty"`
	Endpoints []string `json:"endpoints,omitempty"`
	// Published and Signer are set only for a cluster that it names in `clients`.
	Published map[string]string `json:"-"`
	Signer    *Signer           `json:"-"`
	Gossip
}

func (r *Roster) memberPeers() []Peer {
	if r.peers == nil {
		r.peers = make([]Peer, 0, len(r.seats))
		for _, s := range r.seats {
			if s.Member != nil {
				r.peers = append(r.peers, s.peer())
			}
		}
	}
	return r.peers
}

// configFacts leaves out a group's peers if no template reads them: after each replacement their list would have to be made anew.
func (r *Roster) configFacts(index int, who *instance, state State) Facts {
	if reads := r.world.ReadsPeers; !r.hasVoters() && reads != nil && !reads(r.spec) {
		return r.factsAmong(nil, r.head.Formation.Token, index, who, state)
	}
	return r.facts(index, who, state)
}

// facts lists the members as peers, with who in its own seat's place.
func (r *Roster) facts(index int, who *instance, state State) Facts {
	peers, self := r.memberPeers(), Peer{who.Name, index, who.Address}
	switch at, found := slices.BinarySearchFunc(peers, index, func(p Peer, index int) int { return cmp.Compare(p.Index, index) }); {
	case found && peers[at] == self:
	case found:
		peers = slices.Concat(peers[:at], []Peer{self}, peers[at+1:])
	case at == len(peers) && !r.hasVoters():
		// Only Vet sees a group's facts for a machine that is no member, and it does not keep them. So no copy is needed.
		peers = append(peers, self)
	default:
		peers = slices.Concat(peers[:at], []Peer{self}, peers[at:])
	}
	return r.factsAmong(slices.Clip(peers), r.head.Formation.Token, index, who, state)
}

func (r *Roster) factsAmong(peers []Peer, token string, index int, who *instance, state State) Facts {
	facts := Facts{
		Cluster: r.spec.Name, Name: who.Name, Index: index, Address: who.Address,
		InstanceID: who.id(), Hostname: who.Hostname, Zone: who.Zone,
		State: state, Size: r.spec.Size, Token: token, Peers: peers,
		Dependencies: r.dependencyFacts(), Config: r.fingerprint(), Published: r.publishedValues(),
	}
	r.membership.describe(&facts, who)
	return facts
}

// FactsOf returns a seated instance's facts, and changes nothing.
func (r *Roster) FactsOf(q Request) (Facts, *Refusal) {
	s, who, no := r.seated(&q)
	if no != nil {
		return Facts{}, no
	}
	return r.facts(s.Index, who, r.tell(s, who, &q)), nil
}

// MemberFacts returns the facts of the seat that an operator names, and changes nothing.
func (r *Roster) MemberFacts(word string) (Facts, *Refusal) {
	s, no := r.find(word)
	if no != nil {
		return Facts{}, no
	}
	for who := range s.instances {
		return r.facts(s.Index, who, r.tell(s, who, &Request{})), nil
	}
	return Facts{}, refuse(NoMember, "seat %s is vacant", s.Name)
}
