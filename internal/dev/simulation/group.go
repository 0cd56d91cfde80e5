package simulation

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// group is the model of a fleet with no membership of its own.
type group struct{ *world }

// sign is the latest sign of life from an address.
type sign struct {
	at      time.Time
	revived time.Time // when a sign last ended a silence of replace_after
}

func (v *view) sawSign(address netip.Addr, now, began time.Time) {
	s := v.signs[address]
	if now.Sub(later(s.at, began)) >= replaceAfter {
		s.revived = now
	}
	s.at = now
	v.signs[address] = s
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (group) start(m *machine, _ *roster.Facts) { m.running = true }

func (group) tick() {}

func (g group) probe(p *process, round roster.Round) map[netip.Addr]roster.Probe {
	probes := make(map[netip.Addr]roster.Probe, len(round.Addresses))
	for _, address := range round.Addresses {
		m := g.machineAt(address)
		passed := m != nil && m.running && m.reachable()
		if probes[address] = (roster.Probe{Answers: passed, Serves: passed}); passed {
			p.view.sawSign(address, g.now, p.began)
		}
	}
	return probes
}

func (g group) call(_ *process, action roster.Action) roster.Outcome {
	g.fail("a group has no membership, and gets the call %v", action)
	return timedOut
}

// spares is true: a group has no quorum, and the ledger counts its leases.
func (group) spares(*process, netip.Addr, roster.LeaseRequest) bool { return true }

func (g group) checkDeparture(p *process, member *storedInstance) {
	g.reach(groupDeparture)
	m, s := g.machineAt(member.Address), p.view.signs[member.Address]
	// The commit may carry a decision that was made at any time since the one before it began.
	silent := g.now.Sub(later(s.at, p.began)) >= replaceAfter || !s.revived.Before(later(p.lastCommit, p.began))
	if m == nil || m.disk != member.Disk {
		return
	}
	if !silent {
		g.fail("rule 6: %s loses its seat %s after its last sign of life", member.ID, g.now.Sub(s.at))
	}
	if m.outlasts == m.life+1 && g.outage.members == g.ledger.started && !m.hidden && g.now.Before(g.outage.until.Add(25*time.Second)) {
		g.fail("rule 6: %s loses its seat, and it was muster that could not hear", member.ID)
	}
}

// beginOutage cuts muster off from every instance, and notes which members were well until then.
func (w *world) beginOutage() {
	w.reach(outage)
	w.hindrances++
	w.outage.until, w.outage.members = w.now.Add(time.Duration(30+w.dice.IntN(50))*time.Second), w.ledger.started
	var well []*machine
	for _, s := range w.ledger.seats {
		if s.Member == nil || !s.Member.Started {
			continue
		}
		fresh := checkInEvery
		if w.spec.Probed() {
			fresh = 5 * time.Second
		}
		if m := w.machineAt(s.Member.Address); m != nil && m.running && !m.hidden && w.now.Sub(w.leader.view.signs[m.address].at) < fresh {
			well = append(well, m)
		}
	}
	for _, m := range well {
		if len(well) > 1 {
			m.outlasts = m.life + 1
		}
	}
}

func (w *world) inOutage() bool { return w.now.Before(w.outage.until) }

// needs is false: a member of a group has no data.
func (group) needs(*machine) bool { return false }

func (group) hopeless() bool { return false }

func (g group) unhealed() string {
	alive := 0
	for _, s := range g.ledger.seats {
		if s.Member != nil && slices.ContainsFunc(g.machines, func(m *machine) bool { return m.running && m.disk == s.Member.Disk && m.address == s.Member.Address }) {
			alive++
		}
	}
	if alive < g.shape.size || alive < len(g.ledger.seats) {
		return fmt.Sprintf("%d of %d seats have a live member", alive, len(g.ledger.seats))
	}
	return ""
}
