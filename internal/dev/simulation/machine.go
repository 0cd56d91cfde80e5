package simulation

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/steward"
)

const (
	checkInEvery = 15 * time.Second
	askWait      = 10 * time.Second
)

// data is a raft log.
type data struct {
	raft     *raft
	memberID string
	address  netip.Addr // that its settings name
	loading  period     // in which it receives the leader's snapshot
	writes   int        // how many of the acknowledged ones it holds
}

// machine is an instance. It does what the loader and the scripts in render/guest do.
type machine struct {
	w       *world
	id      string
	address netip.Addr
	version string
	token   string // the boot token in its user_data
	// unmanaged is set for one that was set up by hand, and never calls muster.
	unmanaged bool

	// On its disk.
	seat       *roster.Claim
	disk       string
	configured bool
	formation  string
	marked     bool // it has had data
	ended      bool
	data       *data
	upkeep

	off, destroyed bool
	order          *order
	running        bool
	rejoining      bool      // a member of a group that was told to ask again
	busyUntil      time.Time // it installs, or is powered off
	nextCheckIn    time.Time
	asking         bool
	checking       bool
	life           int // counts the times that its scripts were killed, with their requests

	// Faults.
	cut     bool // it reaches only the other daemons that are cut off
	hidden  bool // muster's probes and calls do not reach it
	silent  bool // it is off, and its peers have not noticed
	stuck   bool // its daemon will not start
	lagging bool // as a learner it never catches up
	slow    bool // as an etcd learner it takes longer than join_timeout to catch up
	moved   bool // it has changed its address
	roams   bool // its daemon votes from an address that the cluster does not list
	// shielded keeps faults off it for a moment.
	shielded bool
	// outlasts is one more than its life when an outage began, if it was a healthy member then.
	outlasts int
}

func (m *machine) tick() {
	w := m.w
	if m.obey(); m.destroyed {
		return
	}
	if m.off && !w.now.Before(m.busyUntil) {
		w.note("%s boots", m.id)
		m.off, m.silent = false, false
	}
	if m.off || m.ended {
		return
	}
	if m.unmanaged {
		if !m.running && m.data != nil {
			m.startDaemon(nil)
		}
		m.ended = m.data == nil || m.data.raft.find(m.data.memberID) == nil // its owner destroys it once it is replaced
		return
	}
	if m.configured && !m.checking && !m.order.occupiesScript() && !m.rejoining && !w.now.Before(m.nextCheckIn) {
		m.checkIn()
	}
	switch {
	case m.asking || w.now.Before(m.busyUntil):
	case !m.configured:
		m.ask(false)
	case m.rejoining:
		m.ask(true)
	case m.running || m.held:
	case m.data != nil || !w.spec.Guarded():
		m.mark()
		m.startDaemon(nil)
	default:
		m.ask(true)
	}
}

func (m *machine) mark() { m.marked = m.marked || m.data != nil }

func (m *machine) startDaemon(answer *roster.Facts) {
	if !m.stuck && !m.broken {
		m.w.model.start(m, answer)
	}
}

// stop kills the daemon and the scripts. Their requests go on at the service, with nobody to hear the answer.
func (m *machine) stop() {
	if m.running {
		m.w.harms++
	}
	m.halt()
}

// halt is stop where that is no fault.
func (m *machine) halt() {
	if m.order.occupiesScript() {
		m.order = nil // the script that had it is killed
	}
	m.running, m.asking, m.checking, m.rejoining = false, false, false, false
	m.life++
}

func (m *machine) request() roster.Request {
	if m.data == nil && !m.w.ledger.head.Formation.QuorumSeen {
		m.version = m.w.version
	}
	return roster.Request{Source: m.address, Address: m.address, ID: m.id, Disk: m.disk, Started: m.marked, Version: m.version, Config: m.config}
}

func (m *machine) reachable() bool {
	return !m.hidden && !m.w.now.Before(m.w.firewallUntil) && !m.w.inOutage()
}

// hasToken reports whether the process takes its boot token. A new machine gets the current one.
func (m *machine) hasToken(p *process) bool {
	if p.crashed || p.steward.Cluster(clusterName) == nil {
		return m.token == ""
	}
	inForce := p.steward.Cluster(clusterName).Spec()
	if m.token == "" {
		m.token = inForce.BootToken
	}
	return m.token == inForce.BootToken || inForce.AcceptsBootToken(m.token) != ""
}

// checksIn reports whether it will do so within 15 s, as a member with data.
func (m *machine) checksIn() bool {
	return m.configured && m.marked && m.formation != "" && m.order == nil && !m.w.inOutage()
}

// send is world.send for a boot route.
func (m *machine) send(request func(*process, *steward.Cluster), ended func()) {
	if m.w.inOutage() {
		ended()
		return
	}
	m.w.send(request, ended)
}

// hears reports whether a reply gets back to the script that asked.
func (m *machine) hears(p *process, life int) bool {
	return !p.crashed && m.life == life && !m.w.mishap(30, lostAnswer)
}

func (m *machine) ask(start bool) {
	w, q, life := m.w, m.request(), m.life
	q.Start, q.Started, m.asking = start, start && m.marked, true
	sealed, harms := w.ledger.sealed, w.harms
	request := func(heard bool) func(*process, *steward.Cluster) {
		return func(p *process, c *steward.Cluster) {
			if c == nil || !m.hasToken(p) {
				return
			}
			if m.life != life || (start && m.data != nil) {
				return // no request first reaches muster after its sender has gone on
			}
			deposed := p != w.leader
			answer, err := c.Ask(p.life, new(q), askWait)
			if err != nil {
				answer = new(steward.Answer)
			} else if deposed && !p.crashed {
				w.fail("rule 2: %s answers %s, who asked after it was deposed", p.name, m.id)
			}
			if w.trace != nil {
				w.note("%s at %s asks %s (start=%t started=%t): %s %s %v", m.id, q.Address, p.name, start, q.Started, answer.Facts.State, answer.Facts.InitialCluster, err)
			}
			if err == nil && !p.crashed && w.ledger.head.Revision > 0 { // a delete in the same commit leaves no record
				w.checkAnswer(&q, &answer.Facts, sealed)
			}
			if !heard || !m.hears(p, life) {
				return
			}
			if reason := goneReason(err); reason != "" {
				m.end(reason, harms)
			} else if err == nil {
				m.take(&answer.Facts, start)
			}
		}
	}
	if w.mishap(30, repeatedRequest) {
		m.send(request(false), func() {})
	}
	m.send(request(true), func() { m.asking = m.asking && m.life != life })
}

func (m *machine) take(answer *roster.Facts, start bool) {
	w := m.w
	m.seat = &roster.Claim{Index: answer.Index, Name: answer.Name}
	switch {
	case !start:
		m.configured, m.formation, m.config = true, answer.Token, answer.Config
		if w.mishap(80, slowInstall) {
			m.busyUntil = w.now.Add(time.Duration(w.dice.IntN(60)) * time.Second)
		}
	case m.rejoining:
		m.rejoining, m.formation = false, answer.Token
	default:
		m.formation = answer.Token
		m.startDaemon(answer)
	}
}

// goneReason returns the text of a 410, or "".
func goneReason(err error) string {
	if no, refused := errors.AsType[*roster.Refusal](err); refused && no.Code == roster.Gone {
		return no.Reason
	}
	return ""
}

func (m *machine) end(reason string, harms int) {
	m.w.checkEnd(m, reason)
	// Whether a formation may be ended is checked when the operator asks for that.
	m.give(&order{what: m.id + " hearing " + reason, discards: true, harms: harms, excused: m.formation != m.w.ledger.head.Formation.Token, do: func() {
		m.ended = true
		m.halt()
	}})
}

func (m *machine) checkIn() {
	w, life, hadData := m.w, m.life, m.data != nil
	m.mark()
	q := m.request()
	q.Formation, q.Seat, m.checking, m.nextCheckIn = m.formation, m.seat, true, w.now.Add(checkInEvery)
	if q.Orders, q.Result = understoodOrders, m.result; m.broken {
		q.Problem = "its daemon does not start"
	}
	if hadData && w.now.Before(m.data.loading.until) {
		q.StoredKiB = uint64(w.now.Sub(m.data.loading.from) / time.Second) //nolint:gosec // time goes forward
	}
	m.send(func(p *process, c *steward.Cluster) {
		if m.life != life {
			return
		}
		if c == nil || !m.hasToken(p) {
			w.reach(unknownToken)
			p.steward.NoteUnknownToken(clusterName, q.Source)
			p.view.checkIns[sender{q.Disk, q.Address}] = checkIn{w.now, w.ledger.head.Formation.Number, true}
			m.noteUnknownFormation(p)
			return
		}
		sent, harms, listed, formation := w.now, w.harms, m.entry(), w.ledger.head.Formation.Number
		releases := w.releases
		line, todo, err := c.CheckIn(p.life, q)
		if err == nil {
			p.view.checkIns[sender{q.Disk, q.Address}] = checkIn{sent, formation, false}
			m.noteUnknownFormation(p)
		} else {
			w.hindrances++
		}
		if err == nil && todo.Order != nil && !p.crashed {
			w.checkOrder(*todo.Order)
		}
		if isOK := err == nil && strings.HasPrefix(line, "ok"); isOK && (todo.Soon || m.held) && m.hears(p, life) {
			m.follow(p, todo, harms, releases)
		}
		if err == nil && line == "ok" {
			if !w.spec.Probed() {
				p.view.sawSign(q.Address, sent, p.began)
			}
			return
		}
		w.note("%s at %s checks in with %s: %s %v", m.id, q.Address, p.name, line, err)
		reason, afresh := goneReason(err), strings.HasPrefix(line, "removed:") || strings.HasPrefix(line, "moved:")
		if !m.hears(p, life) || (reason == "" && (err != nil || !afresh)) {
			return
		}
		if listed != nil && listed == m.entry() && harms == w.harms && !strings.HasPrefix(reason, "past:") {
			w.fail("%s is told to stop, and the cluster lists it where it is", m.id)
		}
		switch {
		case reason != "":
			m.end(reason, harms)
		case hadData || m.held || !w.spec.Guarded():
			m.give(&order{what: m.id + " hearing " + line, discards: true, harms: harms, do: m.rejoin})
		}
	}, func() { m.checking = m.checking && m.life != life })
}

// entry returns the member that its data is, if the formation in force lists that at its address.
func (m *machine) entry() *peer {
	if m.data == nil || m.data.raft != m.w.current() || m.w.forked {
		return nil
	}
	if self := m.data.raft.find(m.data.memberID); self != nil && self.address == m.address {
		return self
	}
	return nil
}

// noteUnknownFormation notes that the process has heard from a running member of a formation that its store does not know.
func (m *machine) noteUnknownFormation(p *process) {
	if head := &m.w.ledger.head; head.Formation.Token == "" && m.running && m.data != nil && !m.w.ended(m.data.raft) && m.formation == m.data.raft.token {
		p.view.unknownFormation = unknownCheckIn{m.w.now, head.Formation.Number}
	}
}

func (m *machine) rejoin() {
	w := m.w
	w.reach(rejoin)
	m.disk = w.makeName("disk")
	if !w.spec.Guarded() {
		m.rejoining = true
		return
	}
	m.halt()
	m.data, m.marked, m.formation, m.roams, m.held = nil, false, "", false, false
}

// checkAnswer checks a 200. sealed is the ledger's as of the moment at which the request was sent.
func (w *world) checkAnswer(q *roster.Request, facts *roster.Facts, sealed []string) {
	if !w.ledger.seated[seating{q.ID, facts.Index, q.Start}] {
		w.fail("rule 2: %s is answered as %s, which the store has never held", q.ID, facts.Name)
	}
	if facts.State != roster.New {
		return
	}
	w.counts[newSaid]++
	switch {
	case w.ledger.founders[facts.Token] == nil && w.ended(&raft{token: facts.Token}): // one commit founded it and reset it
	case !slices.Contains(w.ledger.founders[facts.Token], q.Disk):
		w.fail("rule 1: %s hears `new`, and is no founder of %s", q.ID, facts.Token)
	case q.Started:
		w.fail("rule 1: %s hears `new`, and has had data", q.ID)
	case slices.Contains(sealed, facts.Token):
		w.fail("rule 1: %s hears `new` after %s was seen with quorum, or reset", q.ID, facts.Token)
	}
}

// checkEnd checks a 410, which stops an instance for good.
func (w *world) checkEnd(m *machine, reason string) {
	w.reach(sentAway)
	switch why, _, _ := strings.Cut(reason, ":"); {
	case why == "retired" && !w.ledger.excused[m.id]:
		w.fail("%s is told that it was retired, and nobody retired it", m.id)
	case why == "superseded" && (!m.moved || w.model.needs(m)) && (m.data != nil || !w.upset()):
		w.fail("%s is told that it was superseded, and still has its address", m.id)
	case why == "past" && w.ledger.head.Formation.Number == 1 && !w.forgot:
		w.fail("%s is told that its formation is past, and there was no reset", m.id)
	}
}
