package roster

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// room is where newcomers can go. It is surveyed after each change, so that seating one costs the same in any cluster.
type room struct {
	open      []*seat // to be inherited, in order of preference; some may have been taken since
	replacing *seat   // holds a replace lease
	down      *seat   // its member is down, but not yet for long enough
}

func (r *Roster) survey() {
	r.room = room{}
	var leased []*seat
	for _, s := range r.seats {
		if s.Lease != nil && s.Lease.Reason == Replace {
			r.room.replacing = s
		}
		switch {
		case r.isOpen(s) && s.Lease != nil:
			leased = append(leased, s)
		case r.isOpen(s):
			r.room.open = append(r.room.open, s)
		case s.Newcomer == nil && s.Member.Role == Voter && !s.watch.healthy && r.room.down == nil:
			r.room.down = s
		}
	}
	r.room.open = slices.Insert(r.room.open, 0, leased...)
}

func (r *Roster) isOpen(s *seat) bool {
	return s.Newcomer == nil && (s.Member == nil || s.awaitsReplacement() || r.dead(s))
}

// seat gives the waiter a seat, or says why not.
func (r *Roster) seat(w *waiter, now time.Time) *Refusal {
	if w.Started && !r.founded() {
		r.noteStray(&w.Request, now)
		if r.Restoring() != nil {
			w.aside = true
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
			return nil
		case w.aside:
			return notYet("%s", w.reason)
		case no != nil:
			return no
		}
	}
	s, no := r.choose(w, now)
	if no != nil {
		return no
	}
	who, no := r.named(w, s, now)
	if no == nil {
		no = r.vet(r.facts(s.Index, &who, Existing), now)
	}
	if no != nil {
		w.aside = true
		return no
	}
	s.claimed = w.Arrived
	r.take(s, who, now)
	return nil
}

// choose returns the seat that is due to the waiter: its address's, a leased one, a dead member's, and only then a new one.
func (r *Roster) choose(w *waiter, now time.Time) (*seat, *Refusal) {
	if r.head.Hold != nil {
		return nil, r.held()
	}
	if !r.raft() {
		if no := cmp.Or(r.regathering(now), r.dependencyObstacle()); no != nil {
			return nil, no
		}
	}
	s, fit := r.byAddress[w.Address], r.mayJoin
	if s != nil && r.keepsData(s, w.instance()) {
		fit = r.mayRunBeside // it is not added
	}
	if no := fit(w.Version); no != nil {
		w.aside = true
		return nil, no
	}
	if s != nil {
		w.aside = true
		return s, r.addressObstacle(s, w, now)
	}
	s, no := r.chooseFree(w, now)
	if !r.raft() {
		if no == nil && s.Member != nil && r.spec.Probed() && !r.fresh(w.Mark, now) {
			return nil, needLook() // the member may have revived since the last
		}
		return s, no
	}
	// A standby's turn comes with the regular looks. Anyone else is worth a look of its own.
	if (no == nil || !r.sight.quorum) && !r.fresh(w.Mark, now) {
		return nil, needLook()
	}
	if !r.sight.quorum {
		return nil, r.lacksQuorum(no)
	}
	if no == nil && r.changing(s) {
		no = notYet("%s", r.progress())
	}
	return s, no
}

// lacksQuorum words the wait of a newcomer to a cluster without quorum, who may have no seat to hope for anyway.
func (r *Roster) lacksQuorum(noSeat *Refusal) *Refusal {
	if noSeat != nil && !r.head.Formation.QuorumSeen && len(r.seats) >= r.spec.MaxSize {
		return notYet("%s; %s", r.full(), r.forming())
	}
	return notYet("%s", r.noQuorum())
}

func (r *Roster) full() string {
	return fmt.Sprintf("standby: all %d seats are taken (max_size is %d)", len(r.seats), r.spec.MaxSize)
}

func (r *Roster) chooseFree(w *waiter, now time.Time) (*seat, *Refusal) {
	room := &r.room
	for len(room.open) > 0 && !r.isOpen(room.open[0]) {
		room.open = room.open[1:]
	}
	fresh := max(r.spec.MaxSize-len(r.seats), 0)
	if room.replacing != nil || room.down != nil {
		fresh = 0
	}
	switch free := len(room.open) + fresh; {
	case free == 0 && room.down != nil:
		return nil, notYet("%s", r.downFor(room.down))
	case free == 0 && len(r.seats) < r.spec.MaxSize:
		return nil, notYet("no new seat is given while %s is being replaced", room.replacing.Name)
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
	if len(room.open) > 0 {
		return room.open[0], nil
	}
	return &seat{Index: index}, nil
}

func (r *Roster) formerOf(q *Request) *former {
	who := q.instance()
	if one := r.formers.byID[who.id()]; one != nil && one.Formation == r.head.Formation.Number {
		return one
	}
	return nil
}

// addressObstacle decides whether a new machine may have the seat that holds its address.
func (r *Roster) addressObstacle(s *seat, w *waiter, now time.Time) *Refusal {
	if w.Arrived.Before(s.claimed) {
		// A request can be held for longer than its machine lives, and must not supersede that machine's successor.
		return notYet("%s was given to a machine that asked after this request was made", s.Name)
	}
	if n := s.Newcomer; n != nil && n.Address == w.Address && w.Source != w.Address && w.Source != n.Source {
		return notYet("the address %s belongs to newcomer %s until its join_timeout ends", w.Address, n)
	}
	if r.spec.Probed() && !r.fresh(w.Mark, now) {
		return needLook()
	}
	switch no := r.mayTakeAddress(s, w); {
	case no != nil:
		return no
	case !r.raft() || r.keepsData(s, w.instance()):
		return nil
	case !r.sight.quorum:
		return notYet("%s", r.noQuorum())
	case r.changing(s):
		return notYet("%s", r.progress())
	}
	return nil
}

// holdsAddress reports whether the seat's member may still be running at the address that the waiter claims.
func (r *Roster) holdsAddress(s *seat, w *waiter) bool {
	if r.raft() {
		return s.memberAt(w.Address) && s.watch.answers
	}
	// Two machines do not share an address, unless something hides them behind it; a check would show that.
	// On /start the check may be answered by the asker itself.
	if w.Source == w.Address {
		return r.spec.Probed() && !w.Start && r.mayBeAlive(s)
	}
	return r.mayBeAlive(s) || r.silence.blind
}

// keepsData reports whether who inherits the member's data, and with it the member ID.
// Without quorum a removal cannot end, and this data may be what quorum waits for.
func (r *Roster) keepsData(s *seat, who instance) bool {
	return r.spec.PersistentData && s.memberAt(who.Address) && (!r.sight.quorum || (!s.Member.Retiring && !r.changing(s)))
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

// take seats who. In a group, and on kept data, that makes it the member at once.
func (r *Roster) take(s *seat, who instance, now time.Time) {
	r.useApproval(&who)
	if n := s.Newcomer; n != nil && n.Address == who.Address && n.Disk != who.Disk {
		r.unseat(s, superseded, "a new machine has its address", now)
	} else if n != nil {
		r.unseat(s, expired, "a new machine has the seat's address", now)
	}
	switch old := s.Member; {
	case !r.raft():
		if old != nil {
			r.vacate(s, r.departureFor(s, &who), now)
		}
		r.install(s, member{instance: who, Role: Plain})
		r.emit(now, "seated", who.Name, "%s is %s", &who, who.Name)
		return // room.open is trimmed as it is used
	case r.keepsData(s, who):
		heir := *old
		heir.instance, heir.Started = who, true
		r.edit(s, func() { s.Member, s.Name, s.watch.down, s.watch.learning = &heir, who.Name, 0, 0 })
		r.remember(&old.instance, s.Index, superseded)
		r.noteSuccession(s)
		r.emit(now, "seated", who.Name, "%s takes over %s with its data", &who, who.Name)
	default:
		r.propose(s, who, now)
		r.emit(now, "seated", who.Name, "%s has the seat %s, and joins when it is ready to start", &who, who.Name)
	}
	r.survey()
}

// propose makes who the seat's newcomer.
func (r *Roster) propose(s *seat, who instance, now time.Time) {
	if s.Newcomer != nil {
		r.unseat(s, expired, "the seat's own member is back", now)
	}
	r.edit(s, func() {
		s.Newcomer, s.proposed, s.idle = &who, r.looks, 0
		if s.Member == nil {
			s.Name = who.Name
		}
	})
}

// departureFor says how a member leaves when heir, if any, takes its seat.
func (r *Roster) departureFor(s *seat, heir *instance) departure {
	switch m := s.Member; {
	case m.Retiring:
		return retired
	case heir != nil && heir.sameMachine(&m.instance):
		return removed
	case heir != nil && heir.Address == m.Address && heir.Disk != m.Disk:
		return superseded
	case s.awaitsReplacement():
		return retired
	case !m.Started:
		return expired
	default:
		return removed
	}
}
