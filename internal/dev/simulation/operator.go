package simulation

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

// mostCommands is how many may overlap in a storm.
const mostCommands = 3

// operator gives commands at random in the storm. In the calm it does only what muster's status would ask of it.
type operator struct {
	applied  bool // the spec that it wants is in force
	applying bool
	// readBack is the spec as muster last showed it, which is what it has when the store is lost.
	readBack *spec.Spec
	// newToken is set where it has lost the boot token too.
	newToken bool

	commands                  int // under way
	leasing                   []*leasing
	satisfied, startingOver   bool
	noLaunchUntil, quietUntil time.Time
	nextTidy                  time.Time
	heard                     string // why muster last said that the cluster is not ready
}

// leasing is a request for a lease that is under way.
type leasing struct {
	index   int
	request roster.LeaseRequest
	judged  netip.Addr // the seat's member as of the last round, in which it may have changed hands
	spared  bool       // a round since then found that the cluster could spare that member
}

func (w *world) operate() {
	leased := slices.IndexFunc(w.ledger.seats, func(s *storedSeat) bool { return s.Lease != nil })
	if leased >= 0 && isOperations(w.ledger.seats[leased]) {
		if (!w.calm && w.chance(1)) || w.isStuckWithOrder(w.ledger.seats[leased]) {
			w.release(w.ledger.seats[leased].Name)
		}
		leased = -1 // an operation ends its own
	}
	switch {
	case w.operator.applying || w.operator.commands >= mostCommands || (w.calm && w.operator.commands > 0):
	case !w.operator.applied:
		w.apply()
	case leased >= 0 && (w.calm || w.chance(8)):
		w.release(w.ledger.seats[leased].Name)
	case leased >= 0 && w.chance(15):
		// A holder that was interrupted asks again.
		s := w.ledger.seats[leased]
		w.lease(s, roster.LeaseRequest{Member: s.Name, Reason: s.Lease.Reason, Holder: s.Lease.Holder})
	case w.operator.startingOver:
		w.resetTheDead()
	case w.calm:
		w.recover()
	case w.now.Before(w.operator.quietUntil):
	case w.plot.endings && w.chance(15):
		w.end(pick(w, resetting, restoring, deleting), w.chance(25))
	case len(w.ledger.seats) > 0 && w.chance(18):
		for range pick(w, 1, 1, 2) {
			w.meddle(pick(w, w.ledger.seats...))
		}
	}
}

// recover is the operator in the calm.
func (w *world) recover() {
	formation, upset := w.ledger.head.Formation, w.upset()
	if upset && w.now.Sub(w.calmFrom) < 20*time.Second {
		return // until the daemons are back, it cannot tell what still runs
	}
	if upset && w.mendByHand() {
		return
	}
	w.mendForOperation()
	if w.recoverInCalm() {
		return
	}
	stuck := w.ledger.head.Hold != nil || w.model.hopeless() || w.isOutOfReach() || w.awaitsForgottenVolume() || (w.shape.adopt && formation.Token == "")
	// A cluster that runs must be found and adopted, and a group's members need the time to check in.
	if stuck && (!upset || (!w.adoptable() && w.now.Sub(w.calmFrom) > time.Minute)) {
		w.startOver()
	} else {
		w.awaitReady()
	}
}

// upset reports whether something has happened that muster does not promise to mend alone.
func (w *world) upset() bool { return w.forgot || w.forked || w.plot.byHand || w.plot.adopted }

func (w *world) adoptable() bool {
	return slices.ContainsFunc(w.rafts, func(r *raft) bool { return r.leader != nil && !r.abandoned && !w.ended(r) && w.findable(r) })
}

// isOutOfReach reports whether every member has left its seat's address, and none checks in to say where it went.
func (w *world) isOutOfReach() bool {
	r := w.current()
	return w.plot.adopted && r != nil && r.leader != nil && !slices.ContainsFunc(r.members, func(p *peer) bool {
		return !p.learner && p.host != nil && (p.host.formation != "" || w.ledger.seatAt(p.host.address) != nil)
	})
}

// awaitsForgottenVolume reports whether quorum needs a volume that is on a new machine, at an address that an old backup has no seat for.
func (w *world) awaitsForgottenVolume() bool {
	r := w.current()
	return r != nil && r.leader == nil && w.forgot && slices.ContainsFunc(w.machines, func(m *machine) bool {
		return !m.configured && w.model.needs(m) && w.ledger.seatAt(m.address) == nil
	})
}

// findable reports whether muster can learn of the cluster: a member checks in, or `adopt` names one.
func (w *world) findable(r *raft) bool {
	return r.token != w.ledger.head.Formation.Token && slices.ContainsFunc(r.members, func(p *peer) bool {
		return !p.learner && p.host != nil && (p.host.formation != "" || (w.shape.adopt && p.host.address == adoptAddress && w.ledger.head.AdoptUsed == nil))
	})
}

// mendByHand takes the next step that the manual gives for a split, an unknown boot token or an old backup.
// It reports whether that was a command.
func (w *world) mendByHand() bool {
	w.chooseSurvivor()
	if w.now.Sub(w.calmFrom) > 2*time.Minute && w.now.After(w.operator.nextTidy) {
		w.operator.nextTidy = w.now.Add(2 * time.Minute)
		w.tidyUp()
	}
	if at := slices.IndexFunc(w.machines, func(m *machine) bool { return !m.unmanaged && !m.hasToken(w.leader) }); at >= 0 {
		token := w.machines[at].token
		w.command("boot-token rotate", func(p *process, c *steward.Cluster) error { return w.count(rotation, c.RotateBootToken(p.life, token)) })
		return true
	}
	current, token := w.current(), w.ledger.head.Formation.Token
	isStray := func(m *machine) bool {
		// A member of a group keeps its old token if the answer that gave it a seat in this formation was lost.
		s := w.ledger.seatAt(m.address)
		seated := s != nil && s.Member != nil && s.Member.Disk == m.disk
		return m.configured && m.formation != token && !w.spec.Guarded() && !seated
	}
	if token == "" || (current != nil && current.leader != nil) || (!w.adoptable() && !slices.ContainsFunc(w.machines, isStray)) {
		return false
	}
	for _, m := range slices.Clone(w.machines) {
		if m.formation == token || (m.data == nil && !isStray(m)) {
			m.ended = true
			w.destroy(m)
		}
	}
	w.operator.noLaunchUntil = w.now.Add(time.Minute)
	w.command("reset, to adopt the newer formation", func(p *process, c *steward.Cluster) error {
		// Without a cluster ID, a probe cannot tell a newer member from an old one at its address.
		return w.count(gaveWay, c.Reset(p.life, w.spec.Probed() && w.ledger.head.Formation.ClusterID == ""))
	})
	return true
}

func (w *world) meddle(s *storedSeat) {
	switch roll := w.dice.IntN(100); {
	case roll < 22:
		w.reach(resize)
		w.shape.size = pick(w, 1, 2, 3, 3, 3, 4, 5, 5)
		w.spec, w.operator.applied = w.simulator.specOf(w.shape), false
	case roll < 50:
		w.retire(s)
	case roll < 97:
		w.lease(s, roster.LeaseRequest{Member: s.Name, Reason: pick(w, roster.Reboot, roster.Replace), Holder: w.makeName("holder"), AllowQuorumLoss: w.chance(15)})
	default:
		w.end(resetting, w.chance(40))
	}
}

func (w *world) count(what Count, err error) error {
	if err == nil {
		w.reach(what)
	}
	return err
}

func (w *world) command(words string, run func(*process, *steward.Cluster) error) {
	if w.operator.commands++; w.operator.commands > 1 {
		w.reach(overlap)
	}
	w.send(func(p *process, c *steward.Cluster) {
		if c != nil {
			w.note("the operator asks %s: %s", p.name, words)
			err := run(p, c)
			w.note("%s ends: %v", words, err)
		}
	}, func() { w.operator.commands-- })
}

func (w *world) apply() {
	p, wanted, given := w.leader, w.spec, *w.spec
	if p.crashed {
		return
	}
	if before := w.operator.readBack; before != nil && w.ledger.head.Revision == 0 && !w.operator.newToken {
		given.BootToken, given.FoundAfter = before.BootToken, before.FoundAfter
	} else if w.ledger.head.Revision == 0 && w.shape.adopt {
		given.BootToken = w.makeName("given")
	}
	w.operator.applying = true
	w.spawn(p, func() {
		if !p.crashed {
			applied, err := p.steward.Apply(&given, steward.ApplyOptions{})
			if w.operator.applied = err == nil && wanted == w.spec && !p.crashed && w.ledger.head.Revision > 0; err == nil {
				w.operator.readBack = applied.Status.Spec
			}
		}
		w.operator.applying = false
	})
}

func (w *world) retire(s *storedSeat) {
	w.command("retire "+s.Name, func(p *process, c *steward.Cluster) error {
		w.ledger.retiring[s.Index]++
		_, err := c.Retire(p.life, s.Name, 0)
		w.ledger.retiring[s.Index]--
		return w.count(retirement, err)
	})
}

// release also calls off what the lease was for, if that has not been done.
func (w *world) release(name string) {
	w.command("release "+name, func(p *process, c *steward.Cluster) error {
		w.releases++
		for _, m := range w.machines {
			if m.order != nil && m.order.scripted {
				m.order.excused = true
			} else if m.order != nil && !m.order.discards {
				m.order = nil
			}
		}
		err := c.Release(p.life, name, "")
		w.releases++
		return err
	})
}

// lease takes the member down once that is granted, or for a replacement sometimes brings its successor first.
func (w *world) lease(seat *storedSeat, request roster.LeaseRequest) {
	w.command(fmt.Sprint("lease ", seat.Name, " ", request.Reason), func(p *process, c *steward.Cluster) error {
		again := seat.Lease != nil && seat.Lease.Holder == request.Holder
		asked, harms, releases := &leasing{index: seat.Index, request: request}, w.harms, w.releases
		w.operator.leasing = append(w.operator.leasing, asked)
		granted, err := c.Lease(p.life, request, 0)
		w.operator.leasing = slices.DeleteFunc(w.operator.leasing, func(other *leasing) bool { return other == asked })
		m := w.leasedMachine(granted)
		if err != nil || p.crashed || m == nil {
			return err
		}
		changedHands := asked.judged.IsValid() && w.ledger.seatAt(asked.judged) != w.ledger.seatAt(m.address)
		if w.reach(lease); !asked.spared && !again && granted.Index == seat.Index && !changedHands {
			w.fail("the lease on %s may cost quorum, or is one that the manual rules out", seat.Name)
		}
		down := &order{what: "the lease on " + seat.Name, harms: harms, excused: request.AllowQuorumLoss || m.isUnseenFork(p)}
		down.do = func() {
			if w.leasedMachine(granted) != m {
				return // it has been replaced meanwhile
			}
			if m.halt(); request.Reason == roster.Replace {
				w.destroy(m)
			} else {
				m.powerOff(time.Duration(w.dice.IntN(20)) * time.Second)
			}
		}
		switch {
		case releases != w.releases || releases%2 == 1 || m.order != nil: // it may have been released already
		case request.Reason == roster.Replace && w.chance(50):
			w.launch()
		default:
			m.give(down)
		}
		return nil
	})
}

// leasedMachine returns the machine that a lease is about, while that is still the seat's member and the lease is out.
func (w *world) leasedMachine(lease roster.LeaseStatus) *machine {
	for _, s := range w.ledger.seats {
		if s.Name == lease.Member && s.Lease != nil && s.Lease.Holder == lease.Holder && s.Member != nil && s.Member.key() == lease.InstanceID {
			if m := w.machineAt(s.Member.Address); m != nil && (s.Member.Adopted || m.id == s.Member.ID) {
				return m
			}
		}
	}
	return nil
}

// end gives a command that ends the formation, and blames muster if it goes through where it must not.
func (w *world) end(command ending, force bool) {
	if command == restoring && w.shape.kind != spec.Etcd {
		return // Consul's founder is given a real file
	}
	w.command(fmt.Sprint(command, " force=", force), func(p *process, c *steward.Cluster) (err error) {
		why, changes, formation := w.whyRefuse(p, command, force), w.harms+w.hindrances, w.ledger.head.Formation
		overlapped, endings := w.endings%2 == 1, w.endings
		w.endings++
		switch command {
		case resetting:
			err = w.count(reset, c.Reset(p.life, force))
		case restoring:
			_, err = c.Restore(p.life, "s", force)
			err = w.count(restore, err)
		case deleting:
			err = w.count(deletion, c.Delete(p.life, force, 0))
		}
		w.endings++
		if command == deleting && w.ledger.head.Revision == 0 {
			changes++ // its own doing
		}
		alone := !overlapped && w.endings == endings+2 && w.ledger.head.Formation.Number <= formation.Number+1
		if why != "" && err != nil {
			w.reach(refusedEnding)
		} else if why != "" && alone && !p.crashed && changes == w.harms+w.hindrances {
			w.fail("%s goes through, and %s", command, why)
		}
		return err
	})
}

// startOver is all that is left once a majority is lost.
func (w *world) startOver() {
	for len(w.machines) > 0 {
		w.destroy(w.machines[0])
	}
	w.spares, w.operator.startingOver, w.calmFrom = nil, true, w.now
	if w.shape.adopt {
		w.shape.adopt = false
		w.spec, w.operator.applied = w.simulator.specOf(w.shape), false
	}
}

// resetTheDead needs no force. The dead still count as waiters for a while, though, and would be made founders.
func (w *world) resetTheDead() {
	if w.now.Sub(w.calmFrom) < 30*time.Second {
		return
	}
	w.command("reset", func(p *process, c *steward.Cluster) error {
		err := c.Reset(p.life, false)
		if no, refused := errors.AsType[*roster.Refusal](err); refused && no.Code != roster.NotYet && w.spec.Guarded() && w.ledger.head.Hold == nil {
			w.fail("the reset of a dead cluster is refused: %v", err)
		}
		if err == nil {
			w.operator.startingOver, w.calmFrom = false, w.now
		}
		return w.count(lostMajority, err)
	})
}

// awaitReady ends the calm once the cluster is whole, and muster agrees.
func (w *world) awaitReady() {
	if w.model.unhealed() != "" {
		return
	}
	if w.ledger.head.operating() {
		if w.ledger.dependentLeased {
			w.releaseDependent() // the operation waits for that
		}
		w.operator.heard = "an operation is under way"
		return
	}
	w.command("wait", func(p *process, c *steward.Cluster) error {
		_, err := c.Ready(p.life, false, nil, roster.Page{}, 0)
		if err == nil {
			err = p.steward.Failing()
		}
		if err != nil {
			w.operator.heard = err.Error()
		}
		w.operator.satisfied = err == nil
		return w.count(healed, err)
	})
}
