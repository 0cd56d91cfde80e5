package roster

import (
	"slices"
	"time"
)

// openings are where newcomers can go. They are found after each change, so that seating one costs the same in any cluster.
type openings struct {
	open      []*seat // to be inherited, in order of preference; some may have been taken since
	replacing *seat   // holds a replace lease
	down      []*seat // their members are down, but not yet for long enough
	starting  []*seat // under max_joining: their members had yet to be healthy
}

func (r *Roster) findOpenings() { r.findOpeningsAmong(r.seats) }

// reviseOpenings is findOpenings where only this seat has changed. It costs the same in a group of any size.
func (r *Roster) reviseOpenings(changed *seat) {
	seats := slices.Concat(r.openings.open, r.openings.down, r.openings.starting, []*seat{changed, r.openings.replacing})
	seats = slices.DeleteFunc(seats, func(s *seat) bool { return s == nil || r.seatAt(s.Index) != s })
	slices.SortFunc(seats, func(a, b *seat) int { return a.Index - b.Index })
	r.findOpeningsAmong(slices.Compact(seats))
}

func (r *Roster) findOpeningsAmong(seats []*seat) {
	r.openings = openings{}
	var leased []*seat
	for _, s := range seats {
		if s.Lease != nil && s.Lease.Reason == Replace {
			r.openings.replacing = s
		}
		if r.spec.MaxJoining > 0 && r.isStarting(s) {
			r.openings.starting = append(r.openings.starting, s)
		}
		switch {
		case s.Newcomer != nil:
		case r.isOpen(s) && s.Lease != nil:
			leased = append(leased, s)
		case r.isOpen(s):
			r.openings.open = append(r.openings.open, s)
		case r.maySoonOpen(s):
			r.openings.down = append(r.openings.down, s)
		}
	}
	r.openings.open = slices.Insert(r.openings.open, 0, leased...)
}

func (r *Roster) isOpen(s *seat) bool {
	if s.Newcomer != nil {
		return false
	}
	return s.vacant() || s.awaitsReplacement() || r.dead(s)
}

// maySoonOpen passes over a group's members that are still booting, so that a group grows side by side.
func (r *Roster) maySoonOpen(s *seat) bool {
	if s.hasVoter() {
		return !s.up()
	}
	missedCheckIn := !r.spec.Probed() && s.watch.silent >= lateCheckin
	return s.state() == filled && s.Member.Started && (s.watch.health == down || missedCheckIn)
}

// unusedFor returns how many of the waiters, in order of arrival, may have a new seat, as it bears on w.
// While a member is down a newcomer is most likely its replacement, and waits for its seat and index.
func (r *Roster) unusedFor(w *waiter, now time.Time) int {
	unused, down := max(r.spec.MaxSize-len(r.seats), 0), len(r.openings.down)
	switch {
	case r.openings.replacing != nil:
		return 0
	case unused == 0 || down == 0:
		return unused
	case r.hasVoters():
		return 0 // nobody could join meanwhile
	case len(r.seats) < r.spec.Size:
		return unused // the group is growing
	case r.waiters.among(w, len(r.openings.open)+down, now):
		return 0
	default:
		return down + unused // those ahead of it wait for the members that are down
	}
}

// seat gives the waiter a seat, or says why not.
func (r *Roster) seat(w *waiter, now time.Time) *Refusal {
	if w.Started && !r.founded() {
		// It has had data, from a cluster that this store does not know.
		r.noteUnknownFormation(&w.Request, now)
		if r.Restoring() != nil {
			w.notCompeting = true
			return notYet("this instance has had data before, so it cannot found the restored formation")
		}
	}
	if no := r.unapproved(w); no != nil {
		return no
	}
	if !r.founded() {
		no := r.found(now)
		switch {
		case r.byAddress[w.Address] != nil:
			return nil // it is a founder
		case w.notCompeting:
			return notYet("%s", w.reason)
		case no != nil:
			return no
		}
	}
	if r.isHeld() {
		return r.held(now)
	}
	if no := r.configObstacle(&w.Request, Existing, now); no != nil {
		return no
	}
	s, no := r.membership.offer(w, now)
	if no != nil {
		return no
	}
	// Nobody loses a seat to a newcomer that could not be given a config.
	who, no := r.named(w, s, now)
	if no == nil {
		no = r.vet(r.configFacts(s.Index, &who, Existing), now)
	}
	if no != nil {
		w.notCompeting = true
		return no
	}
	s.claimed = w.Arrived
	r.take(s, who, now)
	return nil
}

// chooseFree returns the seat for a waiter whose address has none: the one that it had before, a leased one, a dead member's, and only then a new one.
func (r *Roster) chooseFree(w *waiter, now time.Time) (*seat, *Refusal) {
	openings := &r.openings
	for len(openings.open) > 0 && !r.isOpen(openings.open[0]) {
		openings.open = openings.open[1:]
	}
	switch free := len(openings.open) + r.unusedFor(w, now); {
	case free == 0 && len(openings.down) > 0:
		return nil, notYet("%s", r.downReason(openings.down[0]))
	case free == 0 && len(r.seats) < r.spec.MaxSize:
		return nil, notYet("no new seat is given while %s is being replaced", openings.replacing.Name)
	case free == 0 && r.silence.blind:
		return nil, notYet("%s; %s", r.full(), r.blindSpot())
	case free == 0:
		return nil, notYet("%s", r.full())
	case !r.waiters.among(w, free, now):
		return nil, notYet("standby: the free seats go to instances that arrived earlier")
	}
	index := r.lowestFreeIndex()
	if before := r.formerOf(&w.Request); before != nil {
		switch s := r.seatAt(before.Index); {
		case s == nil:
			index = before.Index
		case r.isOpen(s):
			return s, nil
		}
	}
	if len(openings.open) > 0 {
		return openings.open[0], nil
	}
	return &seat{Index: index}, nil
}

// addressObstacle decides whether a new machine may have the seat that holds its address. It can have no other.
func (r *Roster) addressObstacle(s *seat, w *waiter, memberMayRunThere bool, now time.Time) *Refusal {
	w.notCompeting = true
	n := s.Newcomer
	isNewcomers := n != nil && n.Address == w.Address
	switch {
	case w.Arrived.Before(s.claimed):
		// A request can be held for longer than its machine lives, and must not supersede that machine's successor.
		return notYet("%s was given to a machine that asked after this request was made", s.Name)
	case isNewcomers && !n.isAt(w.Source):
		return notYet("the address %s belongs to newcomer %s until its join_timeout ends", w.Address, n)
	case r.spec.Probed() && !r.fresh(w.Mark, now):
		return needProbe()
	default:
		return mayTakeAddress(s, w, memberMayRunThere)
	}
}

// named returns the waiter as it would sit in the seat.
func (r *Roster) named(w *waiter, s *seat, now time.Time) (instance, *Refusal) {
	who := w.instance()
	who.Name, who.Seated = s.Name, now
	if before := r.formerOf(&w.Request); before != nil {
		who.Revision = before.Revision // it rejoins with the config that it has
	}
	if s.Name == "" || r.spec.MemberName.UsesHostname() {
		name, err := r.spec.MemberName.For(s.Index, w.Hostname)
		if err != nil {
			return who, notYet("member_name: %v", err)
		}
		who.Name = name
	}
	if other := r.byName[who.Name]; other != nil && other != s {
		return who, nameTaken(who.Name)
	}
	return who, nil
}

func nameTaken(name string) *Refusal {
	return notYet("member_name: the name %s is another seat's; give this instance another hostname, or change member_name", name)
}

func (r *Roster) vet(facts Facts, now time.Time) *Refusal {
	if err := r.world.Vet(r.spec, facts); err != nil {
		return r.RenderFailed(facts, err, now)
	}
	return nil
}

// RenderFailed records that an instance's config could not be made, and returns what to tell it.
func (r *Roster) RenderFailed(facts Facts, err error, now time.Time) *Refusal {
	no := notYet("the config of %s cannot be rendered: %v; mend the spec and run `muster apply`", facts.Name, err)
	r.emitOnce(now, "render-failed", facts.Name, "%s", no.Reason)
	return no
}

// take seats who, in place of any earlier newcomer.
func (r *Roster) take(s *seat, who instance, now time.Time) {
	r.useApproval(&who)
	if n := s.Newcomer; n != nil && n.Address == who.Address && n.Disk != who.Disk {
		r.unseat(s, superseded, "a new machine has its address", now)
	} else if n != nil {
		r.unseat(s, expired, "a new machine has the seat's address", now)
	}
	r.membership.take(s, who, now)
}
