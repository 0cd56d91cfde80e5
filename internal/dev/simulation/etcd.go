package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
)

// etcd is the model of etcd's founding, joining and probing. etcdcalls.go has its membership changes.
type etcd struct{ *world }

func (e *etcd) tick() {
	e.electAll()
	e.applyLate()
	for _, m := range e.machines {
		if m.running && slices.Contains(m.data.raft.removed, m.data.memberID) {
			m.running = false
		}
	}
}

func (e *etcd) start(m *machine, answer *roster.Facts) {
	switch {
	case answer == nil:
	case answer.State == roster.New && m.marked:
		return // the guard refuses it
	case answer.State == roster.New || answer.Restore != "":
		m.data = e.bootstrap(m, answer)
	default:
		m.data = e.join(m, answer)
	}
	m.running = m.data != nil && !slices.Contains(m.data.raft.removed, m.data.memberID)
	if m.running && m.data.raft.forkOf != nil {
		e.harms++ // nothing told muster that a forced cluster was about to start there
	}
	if e.trace != nil && answer != nil {
		e.note("%s starts etcd, which runs: %t", m.id, m.running)
	}
}

// listedURLs returns the peer URLs of initial-cluster, sorted.
func listedURLs(answer *roster.Facts) []string {
	urls := strings.Split(answer.InitialCluster, ",")
	for i, pair := range urls {
		_, urls[i], _ = strings.Cut(pair, "=")
	}
	slices.Sort(urls)
	return urls
}

func addressOf(url string) netip.Addr {
	return netip.MustParseAddrPort(strings.TrimPrefix(url, "http://")).Addr()
}

// reached returns the cluster of the first listed peer that answers m.
func (e *etcd) reached(m *machine, urls []string) *raft {
	for _, url := range urls {
		if other := e.machineAt(addressOf(url)); other != nil && other.running && other.cut == m.cut {
			return other.data.raft
		}
	}
	return nil
}

// founderID depends on the address and the token alone, so a replayed `new` gives the same IDs again.
func founderID(address netip.Addr, token string) string { return address.String() + "/" + token }

// bootstrap is a start with `new`. It returns nil where etcd would exit.
func (e *etcd) bootstrap(m *machine, answer *roster.Facts) *data {
	urls, id := listedURLs(answer), founderID(m.address, answer.Token)
	clusterID := answer.Token + "@" + strings.ReplaceAll(strings.Join(urls, ""), "http:/", "")
	r := e.reached(m, urls)
	if r == nil || r.id != clusterID {
		// With no peer to tell it otherwise, a founder that its cluster has done with begins a twin.
		at := slices.IndexFunc(e.rafts, func(r *raft) bool { return r.id == clusterID && r.find(id) != nil && !r.find(id).started })
		if at < 0 {
			at, r = len(e.rafts), &raft{id: clusterID, token: answer.Token}
			for _, url := range urls {
				r.members = append(r.members, &peer{id: founderID(addressOf(url), answer.Token), address: addressOf(url), urls: []string{url}})
			}
			e.rafts = append(e.rafts, r)
		}
		r = e.rafts[at]
	}
	if self := r.find(id); self == nil || self.started {
		return nil // permanently removed, or already bootstrapped
	}
	return &data{raft: r, memberID: id, address: m.address}
}

// join is a start with `existing`. It returns nil where etcd would exit.
func (e *etcd) join(m *machine, answer *roster.Facts) *data {
	urls := listedURLs(answer)
	r := e.reached(m, urls)
	if r == nil || len(r.members) != len(urls) || r.at(m.address) == nil ||
		slices.ContainsFunc(r.members, func(p *peer) bool { return !slices.Contains(urls, p.urls[0]) }) {
		e.reach(failedJoin)
		return nil
	}
	self := r.at(m.address)
	if self.started && !self.learner && r.token == answer.Token {
		// etcd panics at this or, after a change of leader, silently forgets the member's votes.
		e.fail("%s starts empty as voter %s, which has had data", m.id, self.id)
	}
	joined := &data{raft: r, memberID: self.id, address: m.address}
	if !self.learner {
		e.reach(lateFounder)
		return joined
	}
	if e.checkVersion(m, r); m.slow {
		joined.loading = period{e.now, e.now.Add(joinTimeout * 3 / 2)}
	}
	return joined
}

func (e *etcd) probe(p *process, round roster.Round) map[netip.Addr]roster.Probe {
	// Status is read first, so it may name a leader that has just died, though the read waits for the next.
	named := make([]*peer, len(e.rafts))
	for i, r := range e.rafts {
		named[i] = r.leader
	}
	e.electAll()
	probes := make(map[netip.Addr]roster.Probe, len(round.Addresses))
	var listed []roster.Listed
	var of *raft
	for _, address := range round.Addresses {
		m, failed := e.dial(address)
		if m == nil {
			probes[address] = failed
			continue
		}
		r := m.data.raft
		self, probe := r.find(m.data.memberID), roster.Probe{Answers: true, ClusterID: r.id}
		if self != nil && self.started { // before that, only its peer port answers
			probe.MemberID, probe.Version = self.id, m.version
			if leader := named[slices.Index(e.rafts, r)]; leader != nil && r.follows(self) {
				probe.LeaderID = leader.id
			}
			if probe.Serves = r.follows(self) && !self.learner; probe.Serves {
				if of != r {
					of, listed = r, r.list()
				}
				probe.Members = listed
			}
		}
		probes[address] = probe
	}
	e.remember(p, probes)
	return probes
}

// dial returns the machine whose daemon muster can talk to at the address, or else what a probe finds there.
func (e *etcd) dial(address netip.Addr) (*machine, roster.Probe) {
	switch m := e.machineAt(address); {
	case m == nil && address == adoptAddress && e.ledger.wasAdopted && !e.forgot && e.shape.adopt:
		other := roster.Listed{ID: "other", Name: "default", PeerURLs: []string{e.spec.PeerURL(address)}, Started: true}
		return nil, roster.Probe{Answers: true, Serves: true, ClusterID: foreignID, MemberID: other.ID, LeaderID: other.ID, Members: []roster.Listed{other}}
	case m == nil || m.off || !m.reachable():
		return nil, roster.Probe{}
	case !m.running:
		return nil, roster.Probe{Closed: true}
	case e.locked():
		return nil, roster.Probe{Complaint: "x509: certificate signed by unknown authority"}
	default:
		return m, roster.Probe{}
	}
}

// foreignID is somebody else's cluster, which gets the address of an adopted member once that is gone.
const foreignID = "foreign"

func (w *world) locked() bool { return w.now.Before(w.lockedUntil) }

func (r *raft) list() []roster.Listed {
	list := make([]roster.Listed, len(r.members))
	for i, p := range r.members {
		list[i] = roster.Listed{ID: p.id, PeerURLs: p.urls, Learner: p.learner, Started: p.started}
	}
	return list
}

func (e *etcd) needs(m *machine) bool {
	if m.data == nil || m.data.raft != e.current() {
		return false
	}
	self := m.data.raft.find(m.data.memberID)
	return self != nil && self.address == m.address
}

// listIsKnown is false where quorum was lost before muster saw the last change. No peer list that it gives will then pass.
func (e *etcd) listIsKnown(r *raft) bool {
	seated := 0
	for _, s := range e.ledger.seats {
		if s.Member != nil {
			if seated++; r.at(s.Member.Address) == nil {
				return false
			}
		}
	}
	return seated == len(r.members)
}

func (e *etcd) hopeless() bool {
	r, voters, viable, withData := e.current(), 0, 0, 0
	judge := func(address netip.Addr) {
		voters++
		m := e.machineAt(address)
		switch {
		case m == nil:
		case e.needs(m):
			viable++
			withData++
		case m.data == nil && !m.marked && (r == nil || e.listIsKnown(r)) && slices.ContainsFunc(e.ledger.seats, func(s *storedSeat) bool {
			return s.Member != nil && s.Member.Disk == m.disk && s.Member.Address == address && !s.Member.Started
		}):
			viable++ // a founder that can still start
		}
	}
	if r == nil || !r.live {
		for _, s := range e.ledger.seats {
			if s.Member != nil {
				judge(s.Member.Address)
			}
		}
		return voters > 0 && viable <= voters/2
	}
	for _, p := range r.members {
		if !p.learner {
			judge(p.address)
		}
	}
	return viable <= voters/2 || withData == 0
}

func (e *etcd) unhealed() string {
	r := e.current()
	if r == nil || r.leader == nil {
		return "it has no leader"
	}
	sound := r.count(func(p *peer) bool { return !p.learner && r.follows(p) })
	lagging := r.count(func(p *peer) bool { return p.host != nil && p.host.lagging })
	switch {
	case sound < e.shape.size || sound+lagging < len(r.members):
		return fmt.Sprintf("%d of its %d members are running voters", sound, len(r.members))
	case len(e.pending) > 0:
		return "a call may yet be applied"
	case slices.ContainsFunc(e.ledger.seats, func(s *storedSeat) bool { return s.Member != nil && s.Member.Retiring }):
		return "a member is still being retired"
	}
	return ""
}
