package simulation

import (
	"net/netip"
	"slices"
)

// raft is one replicated log and its membership. A twin has the same IDs as another, and a log of its own.
type raft struct {
	id, token string
	members   []*peer
	removed   []string
	leader    *peer
	live      bool // it has had quorum
	writes    int  // that it has acknowledged

	forkOf        *raft // what a member forced it from
	forked        bool
	forkForgotten bool // a backup was restored after that
	forkedAt      int  // its writes when a member was forced away
	abandoned     bool // the operator has chosen another
}

// peer is an entry of the membership.
type peer struct {
	id      string
	address netip.Addr
	urls    []string
	learner bool
	started bool // it has taken part under a leader: it may have voted, and it counts as in sync ever after

	removedByHand bool

	host *machine // where it runs, as of the last election
}

func (r *raft) find(id string) *peer {
	for _, p := range r.members {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (r *raft) at(address netip.Addr) *peer {
	for _, p := range r.members {
		if p.address == address {
			return p
		}
	}
	return nil
}

func (r *raft) count(match func(*peer) bool) (n int) {
	for _, p := range r.members {
		if match(p) {
			n++
		}
	}
	return n
}

func isVoter(p *peer) bool { return !p.learner }

// follows reports whether the member runs and reaches a leader.
func (r *raft) follows(p *peer) bool {
	return r.leader != nil && p.host != nil && p.host.cut == r.leader.host.cut
}

// elect finds the side of the partition that has a majority, keeps or chooses its leader, and replicates.
func (r *raft) elect(w *world) {
	var uncut, cut int
	for _, p := range r.members {
		p.host = nil
		for _, m := range w.machines {
			if m.running && m.data.raft == r && (m.address == p.address || m.roams) && m.data.memberID == p.id {
				p.host = m
			}
		}
		switch {
		case p.host == nil || p.learner:
		case p.host.cut:
			cut++
		default:
			uncut++
		}
	}
	if max(cut, uncut) <= r.count(isVoter)/2 {
		r.leader = nil
		return
	}
	fit := func(p *peer) bool { return p != nil && !p.learner && p.host != nil && p.host.cut == (cut > uncut) }
	for !fit(r.leader) || !slices.Contains(r.members, r.leader) {
		r.leader = pick(w, r.members...)
	}
	for _, p := range r.members {
		if r.follows(p) && !w.now.Before(p.host.data.loading.until) {
			// The unit marks the data once the daemon is ready.
			p.started, p.host.marked = true, true
			p.host.lagging = p.host.lagging && p.learner
		}
	}
	r.live = true
}

// takeWrite has a cluster with quorum acknowledge one more write.
func (r *raft) takeWrite() {
	if r.leader == nil {
		return
	}
	r.writes++
	for _, p := range r.members {
		if r.follows(p) {
			p.host.data.writes = r.writes
		}
	}
}

func (r *raft) remove(p *peer) {
	r.members, r.removed = slices.DeleteFunc(r.members, func(other *peer) bool { return other == p }), append(r.removed, p.id)
}

func (w *world) electAll() {
	for i, r := range w.rafts {
		r.elect(w)
		for _, other := range w.rafts[:i] {
			if r.live && other.live && r.token == other.token && r.forkOf == nil {
				w.fail("rule 1: formation %s has two live clusters", r.token)
			}
		}
	}
}

// current returns the cluster of the formation in force, or nil before its first daemon starts.
// Of the two sides of a split it returns the original, until the operator gives that up.
func (w *world) current() *raft {
	var found *raft
	for _, r := range w.rafts {
		if r.token == w.ledger.head.Formation.Token && (found == nil || found.abandoned || (r.live && r.forkOf == nil)) {
			found = r
		}
	}
	return found
}

// ended reports whether the store has the cluster as a past formation.
func (w *world) ended(r *raft) bool {
	return slices.ContainsFunc(w.ledger.head.Past, func(f storedFormation) bool { return f.Token == r.token || (r.id != "" && f.ClusterID == r.id) })
}
