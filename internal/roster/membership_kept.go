package roster

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// keptByMuster is a group: a fleet with no member list of its own. The seats are its membership, so a change is one commit and needs no quorum.
type keptByMuster struct{ *Roster }

func (r keptByMuster) offer(w *waiter, now time.Time) (*seat, *Refusal) {
	if no := cmp.Or(r.regathering(now), r.dependencyObstacle(), r.joiningObstacle(w, now)); no != nil {
		return nil, no
	}
	if s := r.byAddress[w.Address]; s != nil {
		return s, r.addressObstacle(s, w, r.mayRunAtAddress(s, w), now)
	}
	s, no := r.chooseFree(w, now)
	if no != nil {
		return nil, no
	}
	// Since the last round this seat's member may have revived, or the one that the newcomer replaces may have died.
	hingesOnHealth := s.Member != nil || len(r.seats) >= r.spec.Size
	if hingesOnHealth && r.spec.Probed() && !r.fresh(w.Mark, now) {
		return nil, needProbe()
	}
	return s, nil
}

// joiningObstacle is max_joining. A member that never becomes healthy holds the others up until its join_timeout.
func (r keptByMuster) joiningObstacle(w *waiter, now time.Time) *Refusal {
	if r.spec.MaxJoining == 0 {
		return nil
	}
	var joining []string
	for _, s := range r.openings.starting {
		if r.isStarting(s) && !s.memberAt(w.Address) {
			joining = append(joining, s.Name)
		}
	}
	switch room := r.spec.MaxJoining - len(joining); {
	case room <= 0:
		return notYet("max_joining is %d, and these are not healthy yet: %s", r.spec.MaxJoining, some(joining))
	case r.byAddress[w.Address] == nil && !r.waiters.among(w, room, now):
		return notYet("max_joining is %d, and instances that arrived earlier go first", r.spec.MaxJoining)
	default:
		return nil
	}
}

func (r *Roster) isStarting(s *seat) bool { return s.Member != nil && !s.Member.Started && !r.dead(s) }

// mayRunAtAddress reports whether the seat's member may still be running at the address that the waiter claims.
func (r keptByMuster) mayRunAtAddress(s *seat, w *waiter) bool {
	mayBeAlive := s.watch.health != down || (!s.Member.Started && !r.dead(s))
	if w.Source != w.Address {
		return mayBeAlive || r.silence.blind
	}
	// The waiter truly has the address. Two machines do not share one, unless something hides them behind it, and only a check
	// would show that. On /start the check may be answered by the waiter itself.
	return r.spec.Probed() && !w.Start && mayBeAlive
}

// take does not renew the openings, which would cost more in a larger group. chooseFree skips those that have been taken.
func (r keptByMuster) take(s *seat, who instance, now time.Time) {
	if s.Member != nil {
		r.vacate(s, r.departureFor(s, &who), now)
	}
	r.install(s, member{instance: who, Role: Plain})
	if r.spec.MaxJoining > 0 && !slices.Contains(r.openings.starting, s) {
		r.openings.starting = append(r.openings.starting, s)
	}
	r.emit(now, "seated", who.Name, "%s is %s", &who, who.Name)
}

func (keptByMuster) describe(*Facts, *instance) {}

func (r keptByMuster) observe(_ Round, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) *Action {
	r.observed.probes = probes
	r.silence.quiet, r.silence.calling, r.silence.members = 0, 0, 0
	for _, s := range r.seats {
		if s.Member != nil {
			r.watchMember(s, probes, elapsed, now)
		}
	}
	r.judgeSilence(elapsed, now)
	if r.groupHasQuorum() {
		r.observed.verdict = quorate
	}
	if r.quorate() && !r.formed() {
		r.becomeFormed(now)
	}
	if r.head.Regathering && r.regathering(now) == nil {
		r.head.Regathering, r.dirty[headKey] = false, true
	}
	r.dropVacant()
	for _, s := range slices.Backward(slices.Clone(r.seats)) {
		if r.isSurplus(s) {
			r.vacate(s, r.departureFor(s, nil), now)
			r.drop(s)
		}
	}
	return nil
}

// watchMember goes by the spec's check, or by check-ins where it has none.
func (r keptByMuster) watchMember(s *seat, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) {
	probe, probed := probes[s.Member.Address]
	found := healthOf(probed, probe.Serves)
	quiet := found == down
	if !r.spec.Probed() {
		// After a restart nothing is known of a member until it has had the time to check in.
		overdue := s.watch.silent >= checkinLife
		found = healthOf(overdue || !s.Member.Started, s.watch.checkedIn && !overdue)
		quiet = s.watch.silent >= lateCheckin
	}
	s.watch.setHealth(found, elapsed)
	r.reportHealth(s, now)
	if s.up() {
		if !s.Member.Started {
			r.edit(s, func() { s.Member.Started = true })
		}
		r.endLeaseIfReplaced(s, now)
	}
	if s.Member.Started {
		r.countSilence(s, quiet, now)
	}
}

func (r keptByMuster) checkIn(s *seat, q *Request, now time.Time) (string, *Refusal) {
	s.watch.contact = r.contactNow(now)
	switch {
	case s.Member.Address == q.Address:
	case r.spec.Probed() && s.up():
		r.reportOtherAddress(s, q, now)
		return checkinOK, nil
	default:
		r.vacate(s, removed, now)
		r.reviseOpenings(s)
		return checkinMoved, nil
	}
	r.noteRequest(s, &s.Member.instance, q, now)
	s.watch.checkedIn, s.watch.version = true, cmp.Or(q.Version, s.watch.version)
	if !r.spec.Probed() {
		s.watch.setHealth(up, 0)
		r.reportHealth(s, now)
		r.showState(s, false, now)
	}
	return checkinOK, nil
}

// recall has nothing but check-ins to go by, so one is enough to adopt the group.
func (r keptByMuster) recall(q *Request, now time.Time) {
	if q.Seat == nil {
		return
	}
	if !r.founded() && r.passesAdmission(q, now) {
		r.becomeAdopted(q.Formation, r.spec.Founders)
		r.head.Regathering, r.regatherFrom, r.unknownFormation = true, r.uptime.at(now), unknownFormation{}
		r.emit(now, "adopted", "", "the running group was found by a check-in; its members take their seats again as they check in")
	}
	if q.Formation == r.head.Formation.Token && r.mayBeForgotten(q) {
		r.reclaimGroupSeat(q.reclaimer(now), *q.Seat, now)
	}
}

func (r keptByMuster) retire(s *seat, _ Mark, now time.Time) *Refusal {
	r.vacate(s, retired, now)
	return nil
}
