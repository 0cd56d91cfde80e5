package simulation

import (
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

// spare is what a destroyed machine leaves to the next: its address and, under persistent_data, its volume.
type spare struct {
	address netip.Addr
	data    *data
}

// strike is one fault, between two ticks.
func (w *world) strike() {
	switch roll := w.dice.IntN(100); {
	case roll < 2:
		w.reach(idleCrash)
		w.leader.crash()
	case roll < 4 && !w.leader.crashed:
		w.depose()
	case roll < 5:
		w.reach(storeOutage)
		w.store.downUntil = w.now.Add(time.Duration(w.dice.IntN(15)) * time.Second)
	case roll < 17:
		w.launch()
	case roll < 20 && w.shape.persistent:
		w.impersonate()
	default:
		w.strikeMachine()
	}
}

// impersonate asks for a config with another disk from the address of a member that works, as a container on it might.
func (w *world) impersonate() {
	_, working := w.followers()
	if len(working) == 0 || !working[0].host.reachable() || w.plot != (plot{}) {
		return
	}
	m := working[0].host
	w.reach(impostor)
	m.shielded = true
	w.send(func(p *process, c *steward.Cluster) {
		if c != nil {
			_, _ = c.Ask(p.life, &roster.Request{Source: m.address, Address: m.address, ID: w.makeName("i-"), Disk: w.makeName("disk")}, 0) // the ledger sees what it gets
		}
	}, func() { m.shielded = false })
}

// strikeMachine is a fault of one machine, or the end of one. It may come at any point of a pass.
func (w *world) strikeMachine() {
	if len(w.machines) == 0 {
		return
	}
	m := pick(w, w.machines...)
	// Left to chance, most storms would end with a majority lost, where muster has nothing to decide.
	troubled := slices.IndexFunc(w.machines, func(m *machine) bool { return m.cut || m.hidden || m.stuck || m.off })
	if troubled >= 0 && w.chance(35) {
		w.machines[troubled].recover()
		return
	}
	if m.shielded || (w.fragile() && w.chance(80)) {
		return
	}
	w.note("a fault strikes %s at %s", m.id, m.address)
	roll := w.dice.IntN(100)
	if roll >= 90 {
		w.reach(hiddenHost)
		m.hidden, w.hindrances = true, w.hindrances+1
		return
	}
	w.harms++
	switch {
	case roll < 20:
		w.reach(reboot)
		m.powerOff(time.Duration(w.dice.IntN(25)) * time.Second)
	case roll < 32:
		w.reach(silentHost)
		m.powerOff(time.Duration(10+w.dice.IntN(60)) * time.Second)
		m.silent = true
	case roll < 50:
		w.reach(destruction)
		w.destroy(m)
	case roll < 64 && m.data != nil:
		w.reach(wipe)
		m.stop()
		m.data = nil
	case roll < 78:
		w.reach(partition)
		m.cut, m.hidden = true, w.chance(50)
	case roll < 85:
		w.reach(stuckDaemon)
		m.stop()
		m.stuck = true
	default:
		w.reach(move)
		m.powerOff(0)
		w.spares = append(w.spares, spare{address: m.address})
		m.address, m.moved, m.roams = w.newAddress(), true, false
	}
}

// fragile reports whether one more machine going down would leave no majority running.
func (w *world) fragile() bool {
	sound := 0
	for _, m := range w.machines {
		if m.running && !m.cut {
			sound++
		}
	}
	return w.spec.Guarded() && sound-1 <= len(w.ledger.seats)/2
}

func (m *machine) powerOff(d time.Duration) {
	m.stop()
	m.off, m.busyUntil = true, m.w.now.Add(d)
}

func (m *machine) recover() {
	m.w.note("%s recovers", m.id)
	if m.cut && slices.ContainsFunc(m.w.machines, func(other *machine) bool { return other != m && other.cut }) {
		m.w.harms++ // it leaves those on its side of the partition
	}
	m.cut, m.hidden, m.stuck, m.busyUntil = false, false, false, time.Time{}
}

func (w *world) destroy(m *machine) {
	w.note("%s is destroyed", m.id)
	m.powerOff(0)
	m.order, m.destroyed = nil, true
	left := spare{address: m.address}
	if w.shape.persistent && !m.moved && !m.ended {
		left.data = m.data
	}
	w.spares = append(w.spares, left)
	w.machines = slices.DeleteFunc(w.machines, func(other *machine) bool { return other == m })
}

func (w *world) newAddress() netip.Addr {
	w.serial++
	return netip.AddrFrom4([4]byte{10, 0, byte(w.serial >> 8), byte(w.serial)})
}

func (w *world) launch() {
	m := &machine{w: w, id: w.makeName("i-"), disk: w.makeName("disk"), address: w.newAddress(), version: w.image}
	if last := len(w.spares) - 1; last >= 0 && (w.shape.persistent || w.chance(50)) {
		w.reach(reusedAddress)
		m.address, m.data, w.spares = w.spares[last].address, w.spares[last].data, w.spares[:last]
	}
	m.lagging = w.spec.Guarded() && w.mishap(30, laggard)
	m.slow = w.shape.kind == spec.Etcd && w.mishap(15, slowLoad)
	w.note("%s is launched at %s (with data: %t)", m.id, m.address, m.data != nil)
	w.machines = append(w.machines, m)
}

// scale is the autoscaler. It keeps `size` machines, and destroys those that were told to stop or whose data is not wanted.
func (w *world) scale() {
	for _, m := range slices.Backward(w.machines) {
		if !m.shielded && (m.ended || (w.calm && w.leftOver(m))) {
			m.ended = true
			w.destroy(m)
			break
		}
	}
	if w.operator.startingOver || w.now.Before(w.operator.noLaunchUntil) {
		return
	}
	// One that never catches up stays for good, and must not keep the others out.
	for fit := len(w.machines) - w.laggards(); fit < w.shape.size && (w.calm || w.chance(90)); fit++ {
		w.launch()
	}
}

// leftOver reports whether the operator has given the machine's cluster up. One that muster has forgotten may yet be adopted.
func (w *world) leftOver(m *machine) bool {
	formation := w.ledger.head.Formation
	if formation.Token == "" && formation.Restore != nil && m.marked {
		return true // a restore asks for new instances
	}
	if m.data == nil {
		return false
	}
	r := m.data.raft
	if r.abandoned || w.ended(r) {
		return true
	}
	if w.hasVolumeAtWrongAddress(m) {
		return true
	}
	if current := w.current(); w.upset() {
		return r.token != formation.Token && current != nil && current.leader != nil
	}
	return r.token != formation.Token
}

// hasVolumeAtWrongAddress is the finding `instance` whose mend is to destroy the machine: it got a member's volume, and then another address.
func (w *world) hasVolumeAtWrongAddress(m *machine) bool {
	if !w.shape.persistent || m.data.raft.leader == nil || w.now.Sub(w.calmFrom) < 5*time.Minute {
		return false
	}
	s := w.ledger.seatOf(m.data.memberID)
	return s != nil && s.Member.Disk != m.disk && s.Member.Address != m.address && !m.roams
}

func (w *world) laggards() (count int) {
	for _, m := range w.machines {
		if m.lagging {
			count++
		}
	}
	return count
}

func (w *world) machineAt(address netip.Addr) *machine {
	for _, m := range w.machines {
		if m.address == address {
			return m
		}
	}
	return nil
}
