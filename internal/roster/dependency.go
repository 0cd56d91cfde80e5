package roster

import "net/netip"

// Standing is what a cluster shows to those that depend on it.
type Standing struct {
	Quorum bool
	Peers  []Peer
	CA     string
	Gossip Gossip
}

// Standing returns the cluster's standing as of its latest round.
func (r *Roster) Standing() Standing {
	peers := r.memberPeers()
	return Standing{r.quorate(), peers, r.spec.Certificates.CA, r.gossip(peers, netip.Addr{})}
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
