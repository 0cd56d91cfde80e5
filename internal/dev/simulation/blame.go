package simulation

// The rule that blames muster: no order of its takes the quorum, or an acknowledged write, from a cluster that had it.
// An order is an answer that stops a daemon, a lease, or the end of a formation. etcdcalls.go holds its calls to the same rule.
// What an instance does on an order is no fault, and so is never an excuse.

import (
	"slices"
	"time"
)

// order is something that muster has told or allowed, and that has yet to be done.
type order struct {
	what string
	due  time.Time
	do   func()
	// discards is set if the instance's data is never used again.
	discards bool
	// scripted is set if the check-in's script is busy with it, as it also is with one that discards.
	scripted bool
	// harms is the world's count from when it was asked for. muster's round began after that.
	harms int
	// excused is set where an operator has accepted the loss, and forgotten where the store has lost the order.
	excused, forgotten bool
}

// give has the order carried out now, or in a few seconds.
func (m *machine) give(o *order) {
	m.order, o.due = o, m.w.now
	if m.w.mishap(400, slowObedience) {
		o.due = o.due.Add(time.Duration(m.w.dice.IntN(25)) * time.Second)
	}
	m.obey()
}

func (m *machine) obey() {
	w, o := m.w, m.order
	if o == nil || w.now.Before(o.due) || m.shielded {
		return
	}
	m.order = nil
	w.note("%s obeys: %s", m.id, o.what)
	w.electAll()
	d, wasRunning := m.data, m.running
	hadQuorum := d != nil && d.raft.leader != nil
	if d != nil && w.ended(d.raft) {
		o.excused = true
	}
	blameless := o.excused || o.forgotten || o.harms != w.harms
	o.do()
	w.electAll()
	switch {
	case o.excused || o.forgotten:
		if wasRunning {
			w.harms++
		}
	case blameless || d == nil:
	case hadQuorum && d.raft.leader == nil:
		w.fail("%s took the quorum from a cluster that had it, with no fault since muster probed", o.what)
	case o.discards && w.losesWrites(d):
		w.fail("%s took an acknowledged write from its cluster", o.what)
	}
}

// losesWrites reports whether the cluster's last acknowledged write is gone with this data.
func (w *world) losesWrites(d *data) bool {
	r := d.raft
	switch {
	case r.abandoned || r.writes == 0:
		return false
	case r.forkOf != nil:
		return false // a stated limit: muster cannot know of a forced cluster that is down
	case r.forkForgotten:
		return false // a stated limit: a backup forgets a split
	case r.forked:
		// muster may follow the forced one, which lacks what this side took afterwards.
		self := r.find(d.memberID)
		return r.writes > r.forkedAt && self != nil && !self.learner && self.address == d.address && r.leader == nil
	}
	holds := func(other *data) bool {
		return other != nil && other != d && other.raft == r && other.writes == r.writes
	}
	return d.writes == r.writes &&
		!slices.ContainsFunc(w.machines, func(m *machine) bool { return !m.ended && holds(m.data) }) &&
		!slices.ContainsFunc(w.spares, func(s spare) bool { return holds(s.data) })
}

// ending is a command that gives a formation up.
type ending string

const (
	resetting ending = "reset"
	restoring ending = "restore"
	deleting  ending = "delete"
)

// whyRefuse says why the command must be refused if nothing changes meanwhile, or returns "".
// It goes by what is true, and by what the process has heard or will hear if it waits as it should.
func (w *world) whyRefuse(p *process, command ending, force bool) string {
	if force && command != restoring {
		return ""
	}
	w.electAll()
	formation := w.ledger.head.Formation
	for _, r := range w.rafts {
		own, seeking := r.token == formation.Token, formation.Token == "" && !w.ledger.head.restoring()
		if w.ended(r) || w.ledger.head.restoring() || (command == resetting && !own && !seeking) {
			continue
		}
		// A process that has only just begun must wait to hear from them.
		listening := (own || (seeking && command == restoring)) && w.now.Sub(later(p.began, w.ledger.head.Declared)) < 8*time.Second
		var reached, serving, calling int
		for _, member := range r.members {
			m := member.host
			if m == nil || member.learner {
				continue
			}
			last := p.view.checkIns[sender{m.disk, m.address}]
			heard := m.checksIn() && w.now.Sub(last.at) < 20*time.Second && last.at.After(w.ledger.head.Declared) &&
				last.formation == formation.Number && last.refused != m.hasToken(p)
			if !m.hasToken(p) {
				// muster does not probe it, and only a restore would make a second cluster beside it.
				if heard && seeking && command == restoring && !formation.IgnoresUnknownTokens {
					calling++
				}
				continue
			}
			known := (own && w.ledger.seatAt(m.address) != nil) || (seeking && w.shape.adopt && m.address == adoptAddress && w.ledger.head.AdoptUsed == nil) || ((own || seeking) && heard && !last.at.Before(p.reloaded))
			if known && m.reachable() {
				if reached++; r.follows(member) {
					serving++
				}
			}
			if heard || (listening && m.checksIn()) {
				calling++
			}
		}
		majority := r.count(isVoter)/2 + 1
		switch {
		case serving > 0:
			return "muster can reach a member that serves"
		case command == restoring && own && formation.QuorumSeen && !w.locked() && reached >= majority && w.ledger.lists(r):
			return "most voters answer"
		case force || r.leader == nil:
		case calling >= majority && (command != restoring || !own || w.ledger.lists(r)):
			return "most voters of a working cluster check in"
		}
	}
	return ""
}

// checkFounding is rule 9, for founders that were fixed at this time.
func (w *world) checkFounding(p *process, decided time.Time) {
	head := &w.ledger.head
	if heard := p.view.unknownFormation; heard.formation == head.Formation.Number && heard.at.Before(decided) && decided.Sub(heard.at) < 40*time.Second &&
		!heard.at.Before(head.Declared) && !head.Formation.IgnoresUnknownTokens && head.Formation.Restore == nil {
		w.fail("rule 9: a cluster is founded %s after a member of another checked in", decided.Sub(heard.at))
	}
	if listened := p.awake(later(p.began, head.Declared), decided); head.TokenGiven && listened < foundAfter-time.Second {
		w.fail("rule 9: a cluster is founded after muster has listened for %s, with a boot token that may be in use", listened)
	}
}

// awake is for how long between two times the process ran, leaving out its long freezes.
func (p *process) awake(from, to time.Time) time.Duration {
	awake := to.Sub(from)
	for _, freeze := range p.freezes {
		if end := freeze.until; end.Sub(freeze.from) > 7*time.Second {
			if end.After(to) {
				end = to
			}
			awake -= max(0, end.Sub(later(freeze.from, from)))
		}
	}
	return awake
}

func (o *order) occupiesScript() bool { return o != nil && (o.discards || o.scripted) }
