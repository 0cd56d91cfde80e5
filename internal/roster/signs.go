package roster

import (
	"net/netip"
	"time"
)

// Signs of life from daemons that muster may not reach. This is part of the gate: `make mutants` takes out each `case`.

// mayRun is false only for a member that neither answers nor has checked in of late.
func (r *Roster) mayRun(s *seat, now time.Time) bool {
	return r.answersProbe(s.Member) || r.heardLately(s, now)
}

// answersAnywhere also finds a member that has moved, at the address that it checks in from.
func (r *Roster) answersAnywhere(e entry) bool {
	for _, probe := range r.observed.probes {
		if e.id != "" && probe.MemberID == e.id && r.isOurs(probe) {
			return true
		}
	}
	return e.answers()
}

// heardLately reports whether the member's instance may have checked in within checkinLife, with its data.
func (r *Roster) heardLately(s *seat, now time.Time) bool {
	m := s.Member
	w := r.waiters.at(m.Address, now)
	asksToStart := w != nil && w.Start && w.Disk == m.Disk
	if asksToStart && r.hasVoters() {
		return false // only a guard that finds no data does
	}
	return r.recent(s.watch.contact, now)
}

// signs are what muster knows of the daemons that a reset, a restore or a delete would give up.
type signs struct {
	// answering are reached by muster's probes.
	answering []string
	// calling are out of reach, and have checked in since the command was given.
	calling []string
	// fading are out of reach, and have not been silent for long enough to be taken for gone.
	fading []string
}

// addUnreached takes an instance for calling if it has checked in after the command was given.
func (s *signs) addUnreached(name string, c contact, command Mark) {
	if c.mark > command {
		s.calling = append(s.calling, name)
	} else {
		s.fading = append(s.fading, name)
	}
}

func (s *signs) outOfReach() bool { return len(s.calling)+len(s.fading) > 0 }

// addMembers covers the members that have a seat.
func (r *Roster) addMembers(found *signs, since Mark, now time.Time) {
	for _, s := range r.seats {
		switch {
		case s.Member != nil && s.alive():
			found.answering = append(found.answering, s.Name)
		case s.Member != nil && r.heardLately(s, now):
			found.addUnreached(s.Name, s.watch.contact, since)
		}
	}
}

// addCallers covers this formation's instances that have data, and no seat where they are.
func (r *Roster) addCallers(found *signs, since Mark, now time.Time) {
	for _, address := range r.callers.addresses() {
		switch c := r.callers[address]; {
		case c.hasData && r.recent(c.contact, now):
			r.addInstance(found, address, c.contact, since)
		}
	}
}

// addUnknownFormations covers the instances of formations that the store does not know.
func (r *Roster) addUnknownFormations(found *signs, since Mark, now time.Time) {
	for _, address := range r.search.addresses() {
		switch l := r.search.checkIns[address]; {
		case l.Started && r.recent(l.heard, now):
			r.addInstance(found, address, l.heard, since)
		}
	}
	for _, address := range r.unknownTokens.addresses() {
		switch {
		case r.awaitsUnknownTokens():
			found.addUnreached("the instance at "+address.String()+", whose boot token is not known", r.unknownTokens.senders[address].contact, since)
		}
	}
	switch {
	case r.unknownFormation.unprobed != nil && r.recent(*r.unknownFormation.unprobed, now):
		found.addUnreached(r.unprobedName(), *r.unknownFormation.unprobed, since)
	case r.isHeld() && r.recent(contact{}, now):
		// The hold is stored, and the addresses to probe are not.
		found.addUnreached("the instances that founding is held for", contact{}, since)
	}
}

func (r *Roster) addInstance(found *signs, address netip.Addr, c contact, since Mark) {
	name := "the instance at " + address.String()
	if probe, probed := r.observed.probes[address]; probe.MemberID != "" {
		found.answering = append(found.answering, name)
	} else if probed {
		found.addUnreached(name, c, since)
	} else {
		found.fading = append(found.fading, name) // the next round tries it
	}
}
