package simulation

// What people do to a cluster behind muster's back.

import (
	"net/netip"
	"slices"
	"time"
)

// adoptAddress is the first member of a cluster that was started by hand.
var adoptAddress = netip.AddrFrom4([4]byte{10, 200, 0, 1})

// startByHand makes a running etcd cluster whose machines have never heard of muster.
func (w *world) startByHand() {
	r, address := &raft{id: "by-hand", token: "by-hand"}, adoptAddress
	for range w.shape.size {
		m := &machine{w: w, id: address.String(), address: address, version: w.image, unmanaged: true, running: true}
		m.data = &data{raft: r, memberID: w.makeName("m")}
		r.members = append(r.members, &peer{id: m.data.memberID, address: address, urls: []string{w.spec.PeerURL(address)}})
		w.machines, address = append(w.machines, m), address.Next()
	}
	w.rafts = append(w.rafts, r)
}

// followers returns the cluster in force and its voters that work, or nothing without a leader.
func (w *world) followers() (r *raft, working []*peer) {
	w.electAll()
	if r = w.current(); r == nil || r.leader == nil || !w.ledger.head.Formation.QuorumSeen {
		return nil, nil
	}
	for _, p := range r.members {
		if !p.learner && r.follows(p) && !p.host.shielded {
			working = append(working, p)
		}
	}
	return r, working
}

func (w *world) changeByHand() {
	r, working := w.followers()
	if len(working) == 0 {
		return
	}
	w.harms++
	switch roll := w.dice.IntN(100); {
	case roll < 60:
		// Without `member update` an etcd member still votes, since it can send to its peers.
		update := roll < 35 || w.spec.Traits().Gossip()
		for _, p := range working[w.dice.IntN(len(working)):] {
			w.readdress(p, update)
		}
	case roll < 80 && len(working) > 2:
		w.reach(voterByHand)
		address := w.newAddress()
		r.members = append(r.members, &peer{id: w.makeName("m"), address: address, urls: []string{w.spec.PeerURL(address)}})
	case len(working) > 2:
		w.reach(removalByHand)
		gone := pick(w, working...)
		r.remove(gone)
		gone.removedByHand = true
	}
	w.electAll()
}

// readdress restarts a member at another address, with its data.
func (w *world) readdress(p *peer, update bool) {
	m := p.host
	w.spares = append(w.spares, spare{address: m.address})
	m.address, m.moved, m.roams = w.newAddress(), true, !update
	w.note("%s goes on at %s", m.id, m.address)
	m.halt()
	m.running, m.data.address = true, m.address
	if w.reach(roaming); update {
		w.reach(memberUpdate)
		p.address, p.urls = m.address, []string{w.spec.PeerURL(m.address)}
	}
}

// forceNewCluster gives one member a cluster of its own, with the same ID. The others may go on without it.
func (w *world) forceNewCluster() {
	r, working := w.followers()
	if len(working) == 0 || len(r.members) == 1 {
		return
	}
	w.reach(forcedCluster)
	lone := *pick(w, working...)
	w.note("%s forces a new cluster", lone.host.id)
	fork := &raft{id: r.id, token: r.token, members: []*peer{&lone}, forkOf: r, writes: r.writes}
	w.harms++
	r.forked = true
	w.forked, r.forkedAt, lone.host.data.raft, w.rafts = true, r.writes, fork, append(w.rafts, fork)
	roll := w.dice.IntN(100)
	for _, m := range w.machines {
		switch isLone := m == lone.host; {
		case m.shielded:
		case roll < 25:
			m.hidden = m.hidden || isLone
		case roll < 45:
			m.hidden = m.hidden || !isLone
		case roll < 70 && !isLone && m.data != nil && len(working) == len(r.members) && len(working) > 2:
			r.writes++ // they take one more before they go down, for so long that they are taken for gone
			m.data.writes = r.writes
			m.powerOff(time.Duration(50+w.dice.IntN(30)) * time.Second)
		}
	}
	w.electAll()
}

// chooseSurvivor is the operator's choice among clusters that run side by side. The machines of the others are destroyed.
func (w *world) chooseSurvivor() {
	var keep *raft
	for _, r := range w.rafts {
		ours := keep != nil && keep.token == w.ledger.head.Formation.Token
		if r.leader != nil && !w.ended(r) && (!ours || (r.token == keep.token && w.chance(50))) {
			keep = r
		}
	}
	for _, r := range w.rafts {
		if keep == nil {
			r.abandoned = r.abandoned || r.forkOf != nil
		} else if r != keep && r.live {
			r.abandoned = true
		}
	}
}

// tidyUp does what status asks for after changes by hand or a loss of the store: it destroys the machines whose data
// is no member's, and removes the members that muster has no seat for.
func (w *world) tidyUp() {
	r := w.current()
	if r == nil || r.leader == nil {
		return
	}
	for _, m := range slices.Clone(w.machines) {
		dropped := slices.ContainsFunc(w.ledger.seats, func(s *storedSeat) bool {
			return s.Member != nil && s.Member.Disk == m.disk && r.find(s.Member.MemberID) == nil
		})
		if dropped || (m.data != nil && (m.roams || !w.model.needs(m))) {
			w.reach(tidied)
			m.ended = true
			w.destroy(m)
		}
	}
	for _, p := range slices.Clone(r.members) {
		if w.ledger.seatOf(p.id) == nil && (p.learner || p.host == nil) {
			w.reach(tidied)
			w.harms++
			r.remove(p)
		}
	}
}
