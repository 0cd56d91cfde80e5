package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// gossipLag is for how long gossip still takes a dead server for alive.
const gossipLag = 6 * time.Second

// consul is the model of Consul. Its raft, and the checks on muster's calls, are those of etcd.
type consul struct {
	*etcd
	servers  map[*data]*server
	lastSeen map[string]time.Time // by ID: when it last ran within reach of a leader
	voted    map[string]bool      // IDs that have been a voter's
}

// server is a Consul server's settings and state. Until it has a log, its data names a raft with no members.
type server struct {
	retryJoin []string
	expect    int  // of this start alone
	gossips   bool // it has met the others, and finds them again
	left      bool // its unit does not start it again in this life of the machine
	life      int
}

func newConsul(w *world) *consul {
	return &consul{&etcd{world: w}, map[*data]*server{}, map[string]time.Time{}, map[string]bool{}}
}

func (c *consul) start(m *machine, answer *roster.Facts) {
	if answer != nil && answer.BootstrapExpect > 0 && m.marked {
		return // the guard refuses it
	}
	if answer != nil {
		m.data = &data{raft: &raft{token: answer.Token}, memberID: answer.NodeID, address: m.address}
		c.servers[m.data] = &server{retryJoin: answer.RetryJoin, expect: answer.BootstrapExpect}
		for _, r := range c.rafts {
			if self := r.find(answer.NodeID); self != nil && self.started && !self.learner {
				c.fail("%s starts empty as voter %s, which has had data", m.id, self.id)
			}
		}
	} else {
		c.servers[m.data].expect = 0
	}
	s := c.servers[m.data]
	// In the calm an operator starts a member that has left and was not removed.
	s.left = s.left && s.life == m.life && (!c.calm || c.ledger.seatOf(m.data.memberID) == nil)
	m.running, m.marked = !s.left && m.data.address == m.address, true
}

// pool returns the running servers that m gossips with, itself too. Each formation has its own key.
func (c *consul) pool(m *machine) (pool []*machine) {
	s := c.servers[m.data]
	for _, other := range c.machines {
		if other.running && other.cut == m.cut && other.data.raft.token == m.data.raft.token {
			pool = append(pool, other)
			s.gossips = s.gossips || slices.Contains(s.retryJoin, c.spec.GossipAddress(other.address))
		}
	}
	if !s.gossips && len(s.retryJoin) > 0 {
		return []*machine{m}
	}
	return pool
}

func (c *consul) tick() {
	c.electAll()
	c.applyLate()
	for _, m := range c.machines {
		if m.running {
			c.bootstrap(m)
			c.joinByItself(m)
		}
	}
	for _, r := range c.rafts {
		c.autopilot(r)
	}
	c.electAll()
	joining := 0
	for _, s := range c.ledger.seats {
		if s.Member != nil && !s.Member.Founder && s.Member.Role == roster.Learner && !c.voted[s.Member.MemberID] {
			joining++
		}
	}
	if joining > 1 {
		c.fail("rule 3: %d members are joining at once", joining)
	}
}

// bootstrap counts every server that it sees, with bootstrap_expect or without, and stands down for one that has a log.
func (c *consul) bootstrap(m *machine) {
	s, pool := c.servers[m.data], c.pool(m)
	if slices.ContainsFunc(pool, func(other *machine) bool { return other.data.raft.members != nil }) {
		s.expect = 0
	}
	if s.expect == 0 || len(pool) < s.expect {
		return
	}
	r := &raft{token: m.data.raft.token}
	for _, founder := range pool {
		founder.data.raft, c.voted[founder.data.memberID] = r, true
		r.members = append(r.members, c.entry(founder, false))
	}
	c.rafts = append(c.rafts, r)
}

func (c *consul) entry(m *machine, learner bool) *peer {
	return &peer{id: m.data.memberID, address: m.address, urls: []string{c.spec.PeerURL(m.address)}, learner: learner}
}

// joinByItself is the leader adding any server that it gossips with, a removed one too, in place of any other at its address.
func (c *consul) joinByItself(m *machine) {
	for _, other := range c.pool(m) {
		r := other.data.raft
		if r.leader == nil || r.leader.host != other {
			continue
		}
		c.lastSeen[m.data.memberID], m.data.raft = c.now, r
		if r.find(m.data.memberID) != nil {
			continue
		}
		if old := r.at(m.address); old != nil && c.ledger.seatOf(old.id) != nil {
			c.fail("rule 6: %s joins at the address of member %s, which was not removed first", m.id, old.id)
		}
		if c.reach(selfJoin); c.ledger.seatOf(m.data.memberID) == nil {
			c.reach(formerRejoined)
			c.harms++ // it changes the membership, and no round before could show that
		}
		r.members = append(slices.DeleteFunc(r.members, func(p *peer) bool { return p.address == m.address }), c.entry(m, true))
		c.electAll()
	}
}

// autopilot promotes to any size, and may promote a learner that has only just died.
func (c *consul) autopilot(r *raft) {
	for _, p := range r.members {
		recent := p.started && c.now.Sub(c.lastSeen[p.id]) < 2*time.Second
		if r.leader == nil || !p.learner || !recent || (p.host != nil && p.host.lagging) || !c.chance(40) {
			continue
		}
		if c.reach(selfPromotion); !r.follows(p) {
			c.harms++
		}
		p.learner, c.voted[p.id] = false, true
		c.electAll()
	}
}

func (c *consul) probe(p *process, round roster.Round) map[netip.Addr]roster.Probe {
	c.electAll()
	probes := make(map[netip.Addr]roster.Probe, len(round.Addresses))
	for _, address := range round.Addresses {
		m, probe := c.dial(address)
		if m != nil {
			r := m.data.raft
			probe = roster.Probe{Answers: true, MemberID: m.data.memberID}
			if self := r.find(m.data.memberID); self != nil && r.follows(self) {
				probe.Serves, probe.LeaderID, probe.Members = true, r.leader.id, r.list()
				for i := range probe.Members {
					probe.Members[i].Started = true
				}
				if round.Seeking {
					probe.Pool = &roster.Pool{Datacenter: c.spec.Datacenter, Port: c.spec.Ports.Gossip, Key: "key"}
				}
			}
		}
		probes[address] = probe
	}
	c.remember(p, probes)
	return probes
}

// call is the driver's removal. Consul has no guard for quorum.
func (c *consul) call(p *process, action roster.Action) roster.Outcome {
	c.electAll()
	if c.checkCall(p, action); action.Kind != roster.Remove {
		c.fail("Consul has no call %v", action)
	}
	via, _ := c.dial(action.Via)
	leaver, _ := c.dial(action.Leaver)
	if via == nil {
		return roster.Outcome{Refused: true, Error: "no answer"}
	}
	r := via.data.raft
	alive := c.now.Sub(c.lastSeen[action.MemberID]) < gossipLag ||
		slices.ContainsFunc(c.pool(via), func(m *machine) bool { return m.data.memberID == action.MemberID })
	if alive && (leaver == nil || leaver.data.memberID != action.MemberID) {
		c.reach(refusedCall)
		return roster.Outcome{Refused: true, Error: "gossip still has it alive"}
	}
	if c.mishap(40, lostCall) {
		return timedOut
	}
	call := pendingCall{Action: action, raft: r, by: p, expires: c.now.Add(mostLate), harms: p.view.harms}
	// A server that leaves goes on voting until it has been removed.
	late := r.leader == nil || r.leader.host.cut != via.cut || (!alive && c.mishap(200, delayedCall))
	if late {
		call.due = c.now.Add(time.Duration(c.dice.Int64N(int64(mostLate))))
		c.pending = append(c.pending, call)
	} else {
		c.apply(call)
	}
	if alive {
		c.reach(gracefulLeave)
		s := c.servers[leaver.data]
		leaver.running, s.left, s.life = false, true, leaver.life
	}
	if late || c.mishap(40, lostOutcome) {
		return timedOut
	}
	return roster.Outcome{}
}

// checkDeparture passes a learner: one that was given up may join at any moment.
func (c *consul) checkDeparture(p *process, member *storedInstance) {
	if r := c.current(); r != nil && slices.Contains(p.view.healthy, member.MemberID) && p.view.harms == c.harms {
		if self := r.find(member.MemberID); self != nil && !self.learner {
			c.fail("rule 6: %s loses its seat, and is a healthy voter", member.ID)
		}
	}
}

// needs is false for a former member that has joined again.
func (c *consul) needs(m *machine) bool {
	return c.etcd.needs(m) && c.ledger.seatOf(m.data.memberID) != nil
}

// hopeless takes any founder's loss for final until the first leader is elected, and so that of every bootstrap_expect.
func (c *consul) hopeless() bool {
	if r := c.current(); r != nil {
		// Nothing starts a former member that has stopped, though it still has a vote.
		viable := r.count(func(p *peer) bool {
			m := c.machineAt(p.address)
			return !p.learner && m != nil && m.data != nil && m.data.memberID == p.id && (m.running || c.needs(m))
		})
		return viable <= r.count(isVoter)/2
	}
	expects := len(c.ledger.seats) == 0
	for _, s := range c.ledger.seats {
		if s.Member == nil {
			return true
		}
		switch m := c.machineAt(s.Member.Address); {
		case m == nil:
			return true
		case m.data != nil && m.data.memberID == s.Member.MemberID:
			expects = expects || (m.running && c.servers[m.data].expect > 0)
		case m.data == nil && !m.marked && m.disk == s.Member.Disk && !s.Member.Started:
			expects = true
		default:
			return true
		}
	}
	return !expects
}
