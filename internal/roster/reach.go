package roster

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// reach is how to call a member that muster did not set up, where that differs from what the spec says.
type reach struct {
	Ports spec.Ports `json:"ports,omitzero"`
	// Name is the DNS name that its certificate is for.
	Name string `json:"name,omitempty"`
}

// SpecFor returns the spec by which to call this address: the round's own, with that member's ports and DNS name.
func (round *Round) SpecFor(address netip.Addr) *spec.Spec {
	return round.reaches[address].over(round.Spec)
}

// SpecFor returns the spec by which to call the member at this address.
func (r *Roster) SpecFor(address netip.Addr) *spec.Spec {
	if s := r.memberSeat(address); s != nil {
		return s.Member.Reach.over(r.spec)
	}
	return r.spec
}

func (how reach) over(s *spec.Spec) *spec.Spec {
	if how == (reach{}) {
		return s
	}
	own := *s
	own.Ports.Client, own.Ports.Peer = cmp.Or(how.Ports.Client, own.Ports.Client), cmp.Or(how.Ports.Peer, own.Ports.Peer)
	own.DNSName = how.Name
	return &own
}

func (round *Round) add(address netip.Addr, how reach) {
	round.Addresses = append(round.Addresses, address)
	if how != (reach{}) {
		if round.reaches == nil {
			round.reaches = map[netip.Addr]reach{}
		}
		round.reaches[address] = how
	}
}

// Round is for probing the members outside the loop. Step does not take it.
func (s Status) Round() Round {
	round := Round{Spec: s.Spec}
	for _, m := range s.Members {
		round.add(m.Address, m.reach)
	}
	return round
}

// Resolved tells the roster what the Names of a round stand for. A name that did not resolve has no address.
func (r *Roster) Resolved(addresses map[string][]netip.Addr) { r.resolved = addresses }

func endpoints(urls []string) (list []spec.Endpoint) {
	for _, url := range urls {
		if e, err := spec.EndpointOf(url); err == nil {
			list = append(list, e)
		}
	}
	return list
}

// dnsNames returns the names that the spec and the cluster use in place of addresses.
func (r *Roster) dnsNames() (names []string) {
	var all []spec.Endpoint
	if r.seeking() {
		all = r.unusedAdopt()
	}
	for _, l := range slices.Concat(r.observed.members, r.search.members) {
		all = slices.Concat(all, endpoints(l.PeerURLs), endpoints(l.ClientURLs))
	}
	for _, e := range all {
		if e.Name != "" && !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// addressesOf returns those of an endpoint's addresses that muster may dial.
func (r *Roster) addressesOf(e spec.Endpoint) []netip.Addr {
	all := []netip.Addr{e.Address}
	if e.Name != "" {
		all = slices.Clone(r.resolved[e.Name])
	}
	return slices.DeleteFunc(all, func(address netip.Addr) bool { return !r.spec.MayDial(address) })
}

// place returns where to probe a listed member, keeping to current if it can. The address is not valid if there is nowhere.
func (r *Roster) place(l Listed, current netip.Addr) (netip.Addr, reach) {
	type choice struct {
		address netip.Addr
		client  spec.Endpoint
	}
	var onPeer, elsewhere, guessed []choice
	var how reach
	clients := endpoints(l.ClientURLs)
	for _, peer := range endpoints(l.PeerURLs) {
		how.Ports.Peer = cmp.Or(how.Ports.Peer, peer.Port)
		own := r.addressesOf(peer)
		for _, client := range clients {
			for _, address := range r.addressesOf(client) {
				if slices.Contains(own, address) {
					onPeer = append(onPeer, choice{address, client})
				} else if !address.IsLoopback() {
					elsewhere = append(elsewhere, choice{address, client})
				}
			}
		}
		// It may advertise localhost or 0.0.0.0 to clients, which leaves only the port to go by.
		peer.Port = 0
		if len(clients) > 0 {
			peer.Port = clients[0].Port
		}
		for _, address := range own {
			guessed = append(guessed, choice{address, peer})
		}
	}
	// Another machine's loopback address would lead to muster's own machine.
	choices := slices.DeleteFunc(slices.Concat(onPeer, elsewhere, guessed), func(c choice) bool { return c.address.IsLoopback() && !r.observed.loopback })
	if len(choices) == 0 {
		return netip.Addr{}, reach{}
	}
	best := choices[max(0, slices.IndexFunc(choices, func(c choice) bool { return c.address == current }))]
	how.Ports.Client, how.Name = best.client.Port, best.client.Name
	return best.address, how
}

// follow keeps up with a member whose URLs, or whose DNS name's address, were changed by hand.
func (r *Roster) follow(s *seat, l Listed, now time.Time) {
	m := s.Member
	// One that muster booted stays where it is while it is listed there, or serves there because it has yet to restart.
	inPlace := !m.Adopted && (s.up() || l.has(m.Reach.over(r.spec).PeerURL(m.Address)))
	if inPlace || slices.ContainsFunc(endpoints(slices.Concat(l.PeerURLs, l.ClientURLs)), r.unresolved) {
		return
	}
	address, how := r.place(l, m.Address)
	if usual := how.over(r.spec); !m.Adopted && usual.Ports == r.spec.Ports && how.Name == "" {
		how = reach{}
	}
	unchanged := address == m.Address && how == m.Reach
	taken := address != m.Address && r.byAddress[address] != nil
	if !address.IsValid() || unchanged || taken {
		return
	}
	r.edit(s, func() { m.Address, m.Source, m.Reach = address, address, how })
	s.watch = watch{peerURLs: l.PeerURLs, contact: s.watch.contact, lastCheckIn: s.watch.lastCheckIn}
	delete(r.callers, address)
	r.emit(now, "noticed", s.Name, "%s is now at %s", s.Name, spec.Endpoint{Address: address, Port: how.over(r.spec).Ports.Client})
}

func (r *Roster) unresolved(e spec.Endpoint) bool {
	_, tried := r.resolved[e.Name]
	return e.Name != "" && !tried
}
