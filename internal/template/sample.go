package template

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
)

// dependencySize is how many peers a sample gives each cluster in depends_on.
const dependencySize = 3

const sampleGossipPort, sampleClientPort = 8301, 2379

// Sample makes up the facts of an instance that does not exist. A founder's peers are the founders,
// and a joiner's are `size` members, or as many as its index needs. The index must be below max_size.
// If b runs out, the facts are not whole, and rendering with it fails.
func (set *Set) Sample(b *budget.Budget, s *spec.Spec, index int, state roster.State) roster.Facts {
	count := s.Size
	if state == roster.New {
		count = s.Founders
	}
	address := netip.AddrFrom4([4]byte{10, 0, 0, 0})
	if len(s.Networks) > 0 {
		address = s.Networks[0].Addr()
	}
	next := func() netip.Addr {
		address = address.Next()
		return address
	}
	hostname := func(index int) string { return fmt.Sprint("host-", index) }

	f := roster.Facts{
		Cluster: s.Name, Index: index, InstanceID: fmt.Sprint("i-", index), Hostname: hostname(index), Zone: "zone-a",
		State: state, Size: s.Size, Token: "sample-formation-token", Dependencies: map[string]roster.Dependency{},
	}
	var urls []string
	for i := range max(count, index+1) {
		// To name all of a large group would be most of the work.
		if i != index && !set.peers && !s.Traits().Raft() {
			next()
			continue
		}
		name, err := s.MemberName.ForWithin(b, i, hostname(i))
		if err != nil {
			name = hostname(i) // the pattern has room only for a shorter host name
		}
		f.Peers = append(f.Peers, roster.Peer{Name: name, Index: i, Address: next()})
		if i == index {
			f.Name, f.Address = name, address
		}
		if s.Traits().Membership == spec.AddedByMuster {
			urls = append(urls, name+"="+s.PeerURL(address))
		}
	}
	f.InitialCluster = strings.Join(urls, ",")
	if s.Traits().Gossip() {
		sampleGossip(s, &f)
	}
	if state != roster.New {
		f.Published = samplePublished(s.Publishes)
	}
	for _, name := range s.DependsOn {
		d := roster.Dependency{CA: "(the CA of " + name + ")\n", Gossip: roster.Gossip{Datacenter: "dc1", GossipKey: spec.Mask}}
		d.Published = samplePublished(set.referenced(name))
		for i := range dependencySize {
			d.Peers = append(d.Peers, roster.Peer{Name: fmt.Sprint(name, "-", i), Index: i, Address: next()})
			d.RetryJoin = append(d.RetryJoin, netip.AddrPortFrom(address, sampleGossipPort).String())
			d.Endpoints = append(d.Endpoints, "https://"+netip.AddrPortFrom(address, sampleClientPort).String())
		}
		f.Dependencies[name] = d
	}
	return f
}

func sampleGossip(s *spec.Spec, f *roster.Facts) {
	f.Gossip = roster.Gossip{RetryJoin: []string{}, Datacenter: s.Datacenter, GossipKey: spec.Mask}
	f.Node = roster.Node{NodeID: fmt.Sprintf("00000000-0000-0000-0000-%012d", f.Index), NodeName: f.Name + "-00000000"}
	for _, peer := range f.Peers {
		if peer.Index != f.Index {
			f.RetryJoin = append(f.RetryJoin, s.GossipAddress(peer.Address))
		}
	}
	if f.State == roster.New {
		f.BootstrapExpect = s.Founders
	}
}
