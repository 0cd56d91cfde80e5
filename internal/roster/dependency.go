package roster

// What a cluster shows to those that depend on it, and the files that check-ins keep current from that.

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

// MaxListedPeers is the largest cluster whose members are listed in files. Each change sends the whole list to every instance.
const MaxListedPeers = 1000

// Standing is what a cluster shows to those that depend on it.
type Standing struct {
	Quorum    bool
	Peers     []Peer
	Endpoints []string
	CA        string
	Gossip    Gossip

	// Only the clusters in Clients get the rest.
	Clients   []string
	Published map[string]string
	Signer    *Signer

	stamp string // of Endpoints, CA and Signer
}

// Signer issues a dependent's client certificates.
type Signer struct {
	CA       pki.Pair
	Lifetime time.Duration
}

// Standing returns the cluster's standing as of its latest round.
func (r *Roster) Standing() Standing {
	peers := r.memberPeers()
	standing := Standing{
		Quorum: r.quorate(), Peers: peers, Endpoints: r.lastingEndpoints(), CA: r.spec.Certificates.CA, Gossip: r.gossip(peers, netip.Addr{}),
		Clients: r.spec.Clients, Published: r.publishedValues(),
	}
	if r.spec.TLS == spec.TLSManaged {
		standing.Signer = &Signer{r.ClientSigner(), time.Duration(r.spec.Certificates.Lifetime)}
		standing.CA = standing.Signer.CA.Certificate
	}
	standing.stamp = hexDigest(fmt.Sprint(standing.Endpoints, standing.CA))
	return standing
}

// lastingEndpoints has the members that are down too. Clients fail over by themselves, and many restart when the list changes.
func (r *Roster) lastingEndpoints() (endpoints []string) {
	if len(r.seats) > MaxListedPeers {
		return nil
	}
	for _, s := range r.seats {
		if s.state() == filled && !s.Member.Retiring {
			endpoints = append(endpoints, r.endpoint(s))
		}
	}
	return endpoints
}

func (r *Roster) endpoint(s *seat) string {
	return s.Member.Reach.over(r.spec).Endpoint(s.Member.Address)
}

// Depend tells the roster how the clusters of `depends_on` stand. One that is missing has no quorum.
func (r *Roster) Depend(standings map[string]Standing) { r.dependencies = standings }

func (r *Roster) dependencyObstacle() *Refusal {
	for _, name := range r.spec.DependsOn {
		if !r.dependencies[name].Quorum {
			return notYet("waiting for cluster %s, which %s depends on, to have quorum", name, r.spec.Name)
		}
	}
	return nil
}

func (r *Roster) dependency(name string) Dependency {
	standing := r.dependencies[name]
	d := Dependency{Peers: append([]Peer{}, standing.Peers...), Endpoints: standing.Endpoints, CA: standing.CA, Gossip: standing.Gossip}
	if slices.Contains(standing.Clients, r.spec.Name) {
		d.Published, d.Signer = standing.Published, standing.Signer
	}
	return d
}

// filesStamp changes when /etc/muster/peers or a dependency's files would, and three times in the life of a client certificate.
func (r *Roster) filesStamp(now time.Time) string {
	if r.peersStamp == "" {
		r.peersStamp = hexDigest(fmt.Sprint(r.listedPeers()))[:16]
	}
	if len(r.spec.DependsOn) == 0 {
		return r.peersStamp
	}
	text := r.peersStamp
	for _, name := range r.spec.DependsOn {
		standing := r.dependencies[name]
		if text += name + standing.stamp; standing.Signer != nil && slices.Contains(standing.Clients, r.spec.Name) {
			text += fmt.Sprint(now.UnixNano() / int64(standing.Signer.Lifetime/3))
		}
	}
	return hexDigest(text)[:16]
}

func (r *Roster) listedPeers() []Peer {
	if len(r.seats) > MaxListedPeers {
		return nil
	}
	return r.memberPeers()
}

// Files is what an instance's files are made from.
type Files struct {
	// Peers is nil in a cluster of more than MaxListedPeers.
	Peers        []Peer
	Dependencies map[string]Dependency
	Stamp        string
}

// FilesOf changes nothing. It holds client certificates, so only the seated instance's own disk gets it.
func (r *Roster) FilesOf(q Request, now time.Time) (Files, *Refusal) {
	_, who, no := r.seated(&q)
	if no == nil && !who.hasDisk(q.Disk) {
		no = refuse(Forbidden, "disk: only the seated instance itself gets its files")
	}
	if no != nil {
		return Files{}, no
	}
	return Files{r.listedPeers(), r.dependencyFacts(), r.filesStamp(now)}, nil
}

func (r *Roster) dependencyFacts() map[string]Dependency {
	dependencies := make(map[string]Dependency, len(r.spec.DependsOn))
	for _, name := range r.spec.DependsOn {
		dependencies[name] = r.dependency(name)
	}
	return dependencies
}

// DependencyStatus is a cluster of `depends_on`.
type DependencyStatus struct {
	Name   string
	Quorum bool
	// IsClient is set where it names this cluster in its `clients`.
	IsClient bool
}

func (r *Roster) dependencyStatus() (all []DependencyStatus) {
	for _, name := range r.spec.DependsOn {
		standing := r.dependencies[name]
		all = append(all, DependencyStatus{name, standing.Quorum, slices.Contains(standing.Clients, r.spec.Name)})
	}
	return all
}
