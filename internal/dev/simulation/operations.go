package simulation

// Operations: the operator's commands, what a machine does on an order, and what is checked of both.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

var understoodOrders = []roster.OrderKind{roster.Stage, roster.Update, roster.Revert, roster.Restart, roster.Rebuild, roster.Salvage}

type storedOperation struct {
	ID              int64
	Kind            roster.OperationKind
	State           roster.OperationState
	Ending          string
	AllowQuorumLoss bool `json:"allow_quorum_loss"`
}

type storedOrder struct {
	roster.Order
	Disk       string
	Sent, Done bool
}

// upkeep is what orders leave on a machine's disk.
type upkeep struct {
	config, staged, before roster.Fingerprint
	result                 roster.Result
	// broken is set while it has a config with which its daemon does not start.
	broken bool
	held   bool
	// copiedFor is the operation for which muster has its copy.
	copiedFor int64
}

func fingerprint(s *spec.Spec) roster.Fingerprint {
	return roster.NewFingerprint(string(s.Vars["config"]), "", "", "", "")
}

func (h *storedHead) operating() bool {
	return h.Operation != nil && h.Operation.State == roster.Running
}

func (h *storedHead) salvaging() bool {
	return h.operating() && h.Operation.Kind == roster.Recovering && h.Operation.Ending == ""
}

func isOperations(s *storedSeat) bool { return strings.HasPrefix(s.Lease.Holder, "muster (") }

// isStuckWithOrder is for a lease that only the operator can end: the order may have arrived, or the member may need putting back.
func (w *world) isStuckWithOrder(s *storedSeat) bool {
	o := s.Order
	return w.calm && w.now.Sub(w.calmFrom) > 3*time.Minute && w.operator.commands == 0 && o != nil && !o.Done && (o.Sent || o.Kind == roster.Revert)
}

// mendForOperation is the operator's part in the calm. It puts back by hand a machine that lost its lease or its seat before muster could.
// A newcomer that never catches up keeps every lease from being granted, as the status says, so it mends that too.
func (w *world) mendForOperation() {
	for _, m := range w.machines {
		hasOrder := func(s *storedSeat) bool { return s.Order != nil && s.Order.Disk == m.disk && s.Lease != nil }
		m.broken = m.broken && slices.ContainsFunc(w.ledger.seats, hasOrder)
		m.lagging = m.lagging && (!w.ledger.head.operating() || w.now.Sub(w.calmFrom) < 3*time.Minute)
	}
}

// beginOperation is one of the commands for a cluster that runs.
func (w *world) beginOperation() {
	if len(w.ledger.seats) == 0 {
		return
	}
	member, accepted := pick(w, w.ledger.seats...).Name, w.shape.size < 3
	switch roll := w.dice.IntN(100); {
	case w.ledger.head.operating() && roll < 10:
		w.command("cancel", func(p *process, c *steward.Cluster) error { return w.count(cancellation, c.Cancel(p.life, "")) })
	case w.ledger.head.operating():
	case roll < 25:
		w.shape.config = (w.shape.config + 1) % 3
		w.spec, w.operator.applied = w.simulator.specOf(w.shape), false
	case roll < 65:
		w.command("update", func(p *process, c *steward.Cluster) error { return c.Update(p.life, accepted) })
	case roll < 80:
		w.command("defragment", func(p *process, c *steward.Cluster) error { return c.Defragment(p.life, true, accepted) })
	default:
		w.command("rebuild "+member, func(p *process, c *steward.Cluster) error { return c.Rebuild(p.life, member) })
	}
}

// loseMajority destroys most members, after one has fallen behind.
func (w *world) loseMajority() {
	_, working := w.followers()
	if len(working) < 3 {
		return
	}
	w.harms++
	if len(working) == 5 && !working[4].host.cut && w.chance(70) {
		working[4].host.cut = true
		w.electAll()
		working[4].host.data.raft.takeWrite()
	}
	for _, p := range working[:len(working)/2+1] {
		if w.chance(70) {
			w.destroy(p.host)
		} else {
			p.host.powerOff(time.Duration(40+w.dice.IntN(60)) * time.Second)
		}
	}
}

// recoverCluster blames muster if it begins where a restore must be refused.
func (w *world) recoverCluster(refused func()) {
	w.command("recover", func(p *process, c *steward.Cluster) error {
		why, changes, underWay := w.whyRefuse(p, restoring, false), w.harms+w.hindrances, w.ledger.head.operating()
		_, err := c.Recover(p.life, false)
		if err == nil && why != "" && !underWay && w.operator.commands == 1 && !p.crashed && changes == w.harms+w.hindrances {
			w.fail("recover goes through, and %s", why)
		}
		if no, is := errors.AsType[*roster.Refusal](err); is && no.Code != roster.NotYet {
			refused()
		}
		return err
	})
}

// recoverInCalm reports whether the operator is busy with a recovery.
func (w *world) recoverInCalm() bool {
	switch waited := w.now.Sub(w.calmFrom); {
	case w.ledger.head.salvaging() && waited > 3*time.Minute:
		// A survivor has its order, and is gone.
		fallthrough
	case w.ledger.head.operating() && (w.plot.byHand || w.forgot) && waited > 5*time.Minute:
		// A member that was moved by hand, or that an old backup takes for a founder, may check in from another machine than its seat's.
		w.command("cancel", func(p *process, c *steward.Cluster) error { return c.Cancel(p.life, "") })
	case w.ledger.head.salvaging():
	case w.plot.recoveries && waited < 2*time.Minute && !w.upset() && w.ledger.head.Formation.QuorumSeen && w.model.hopeless():
		w.recoverCluster(w.startOver)
	default:
		return false
	}
	return true
}

// follow is the check-in's script after an `ok`. harms and releases are the world's from when it asked.
func (m *machine) follow(p *process, todo roster.Instructions, harms, releases int) {
	w := m.w
	if m.held = m.held && todo.Held; todo.Soon {
		m.nextCheckIn = w.now
	}
	if todo.Order == nil || todo.Order.ID == m.result.ID || m.order != nil {
		return
	}
	given := *todo.Order
	// Whoever releases a lease answers for what its holder is doing.
	o := &order{
		what: fmt.Sprintf("the order %s to %s", given.Kind, m.id), scripted: true, harms: harms, discards: given.Kind == roster.Rebuild,
		excused: releases != w.releases || releases%2 == 1 || given.Kind == roster.Salvage || w.acceptsQuorumLoss() || m.isUnseenFork(p),
	}
	o.do = func() { m.carryOut(given) }
	m.give(o)
}

// isUnseenFork is true of a forced cluster that muster cannot reach. To muster, that is a member that is down.
func (m *machine) isUnseenFork(p *process) bool {
	return m.data != nil && m.data.raft.forkOf != nil && m.data.raft != p.view.raft
}

func (w *world) acceptsQuorumLoss() bool {
	r := w.current()
	return w.ledger.head.Operation != nil && w.ledger.head.Operation.AllowQuorumLoss && r != nil && r.count(isVoter) <= 3
}

// checkOrder is rule 2 for an order: the store has it as sent, and one that stops a member has the lease.
func (w *world) checkOrder(given roster.Order) {
	if leased, stored := w.ledger.orders[given.ID]; !stored || (!leased && given.Kind != roster.Stage && given.Kind != roster.Salvage) {
		w.fail("the order %s leaves before the store has it as sent, under a lease", given.Kind)
	}
}

func (m *machine) carryOut(given roster.Order) {
	w, result := m.w, roster.Result{ID: given.ID}
	if given.Kind != roster.Stage {
		m.halt()
		m.busyUntil = w.now.Add(time.Duration(w.dice.IntN(8)) * time.Second)
	}
	switch given.Kind {
	case roster.Restart: // the halt was all of it
	case roster.Stage:
		m.staged, m.before = fingerprint(w.spec), m.config
	case roster.Update:
		w.reach(update)
		m.config, m.broken = m.staged, w.mishap(300, badUpdate)
	case roster.Revert:
		w.reach(revert)
		m.config, m.broken = m.before, false
	case roster.Rebuild:
		w.reach(rebuild)
		m.mark()
		m.data = nil
	case roster.Salvage:
		if result.Failed = m.data == nil; !result.Failed {
			m.sendCopy(result)
			return
		}
	}
	if !w.mishap(100, lostResult) {
		m.result = result
	}
}

func (m *machine) sendCopy(result roster.Result) {
	w, life, q := m.w, m.life, m.request()
	stored := roster.Copy{Snapshot: w.makeName("copy"), Position: [2]uint64{uint64(m.data.writes)}} //nolint:gosec // a count
	m.held, m.checking, w.copies[stored.Snapshot] = true, true, m.data.writes
	m.send(func(p *process, c *steward.Cluster) {
		if c != nil && m.life == life && c.NoteCopy(p.life, q, stored) == nil && m.hears(p, life) && w.ledger.head.Operation != nil {
			m.result, m.copiedFor = result, w.ledger.head.Operation.ID
		}
	}, func() { m.checking = m.checking && m.life != life })
}

// checkRecovery is for the commit that ends a formation for a survivor's copy.
func (w *world) checkRecovery() {
	head := &w.ledger.head
	w.reach(recovery)
	for _, m := range w.machines {
		if m.copiedFor != head.Operation.ID || m.data == nil || w.forgot {
			continue
		}
		if m.running {
			w.fail("the survivor %s runs on after its copy was taken", m.id)
		}
		if m.data.writes > w.copies[head.Formation.Restore.Snapshot] {
			w.fail("a recovery loses writes that the survivor %s has", m.id)
		}
	}
}

// checkTurn is for a commit in which a seat's order goes. A member that an update has broken must be put back first.
func (w *world) checkTurn(before, after *storedSeat) {
	isOver := before.Order != nil && before.Order.Kind == roster.Update && before.Order.Done && after.Order == nil
	if !isOver || w.releases > 0 || w.upset() || after.Member == nil {
		return
	}
	if slices.ContainsFunc(w.machines, func(m *machine) bool { return m.broken && m.disk == before.Order.Disk && m.disk == after.Member.Disk }) {
		w.fail("%s does not start after its update, and is not put back", after.Name)
	}
}

// Maintain implements driver.Maintainer. A member that is being defragmented is as good as down.
func (p *process) Maintain(_ context.Context, chore roster.Chore) error {
	m := p.machineAt(chore.Member.Address)
	if p.crashed || m == nil || !m.running || !m.reachable() || m.order != nil || m.shielded {
		return errors.New("it does not answer")
	}
	if chore.Kind != roster.Defragment {
		return nil
	}
	p.reach(defragmentation)
	// The round that allowed it may be as old as any that muster acts on.
	recent := p.harms != p.harmsSeen || p.now.Sub(p.harmedAt) < 20*time.Second
	m.order = &order{what: "the defragmentation of " + m.id, harms: p.harms, excused: recent || p.releases > 0 || p.upset() || p.acceptsQuorumLoss(), do: func() {
		m.halt()
		m.busyUntil = p.now.Add(2 * time.Second)
	}}
	m.obey()
	p.yield(p.now.Add(2*time.Second), nil)
	return nil
}
