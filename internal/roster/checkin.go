package roster

import (
	"time"
)

// The instance's script acts on the first word of each of these.
const (
	checkinOK      = "ok"
	checkinUnsure  = "ok: this instance has no seat, and muster cannot tell yet whether its data is still needed"
	checkinStray   = "ok: muster does not know this instance's formation, and has changed nothing"
	checkinSpared  = "ok: muster does not stop this instance: "
	checkinRemoved = "removed: this instance is no longer a member; it may ask again as a newcomer"
	checkinMoved   = "moved: this instance's address has changed; it may ask again as a newcomer"
)

// CheckIn takes an instance's regular sign of life, and returns the line to tell it.
func (r *Roster) CheckIn(q Request, now time.Time) (string, *Refusal) {
	r.noteCall(now)
	r.recall(&q, now)
	s, who, no := r.identifyAnywhere(&q)
	if who != nil && r.isPastToken(q.Formation) {
		q.Formation = "" // it was between two seats at the reset, and has one in this formation
	}
	switch {
	case no != nil && no.Code == Gone && r.formers.byDisk[q.Disk].Formation == r.head.Formation.Number:
		return r.orderStop(&q, nil, "", no, now)
	case no != nil:
		return "", no
	case r.isPastToken(q.Formation):
		return "", gone(past) // the reset or the restore has been through the gate
	case q.Formation != "" && q.Formation != r.head.Formation.Token, who == nil && q.Started && !r.founded():
		r.noteStray(&q, now)
		return checkinStray, nil
	case who == nil && q.Formation == "" && r.formers.byDisk[q.Disk] == nil:
		return checkinUnsure, nil
	case who == nil:
		return r.orderStop(&q, nil, checkinRemoved, nil, now)
	case !s.isMember(who) && q.Started && !s.memberAt(q.Address):
		// Data on a machine that was never admitted is that of a member which has since been removed.
		return r.orderStop(&q, nil, checkinRemoved, nil, now)
	case !s.isMember(who):
		return checkinOK, nil
	}
	r.noteCheckIn(s, &q, now)
	if who.Address != q.Address {
		return r.movedCheckIn(s, &q, now)
	}
	r.hear(s, who, &q)
	s.watch.checkedIn = true
	if !r.raft() && q.Version != "" {
		s.watch.version = q.Version
	}
	if !r.spec.Probed() {
		r.setHealth(s, true, 0, now)
		s.watch.probed = true
	}
	return checkinOK, nil
}

// noteCheckIn takes a member's check-in from any address.
func (r *Roster) noteCheckIn(s *seat, q *Request, now time.Time) {
	m := s.Member
	if q.Started || m.Started || !r.raft() {
		s.watch.contact = r.contactNow(now)
	}
	if m.ToldToLeave && m.Address == q.Address {
		// It never got the order: an instance that obeys makes a new disk before it checks in again.
		r.edit(s, func() { m.ToldToLeave = false })
	}
}

// orderStop answers with the line or the refusal that stops the instance's daemon, if the gate allows it.
func (r *Roster) orderStop(q *Request, own *seat, line string, end *Refusal, now time.Time) (string, *Refusal) {
	if !r.raft() {
		return line, end // it has no data and no vote
	}
	r.noteCaller(q, nil, now)
	no := r.mayStop(q, own, now)
	switch {
	case no == nil:
		delete(r.callers, q.Address)
		return line, end
	case no.Look:
		return "", no
	case !r.sight.quorum:
		return checkinUnsure, nil // the cluster's own reason says why
	default:
		r.noteCaller(q, no, now)
		return checkinSpared + no.Reason, nil
	}
}

// movedCheckIn waits for the member to be dead at its old address, which it might still get back.
// If the cluster comes to list it at the new one, the seat follows it there instead.
func (r *Roster) movedCheckIn(s *seat, q *Request, now time.Time) (string, *Refusal) {
	m := s.Member
	if !r.raft() && (!r.spec.Probed() || !s.watch.healthy) {
		r.vacate(s, removed, now)
		r.survey()
		return checkinMoved, nil
	}
	if !r.dead(s) {
		if r.raft() {
			r.noteCaller(q, nil, now) // if all have moved, this is the only way to the cluster
		}
		return checkinOK, nil
	}
	line, no := r.orderStop(q, s, checkinMoved, nil, now)
	if line == checkinMoved && !m.ToldToLeave {
		r.edit(s, func() { m.ToldToLeave = true })
		r.remember(&m.instance, s.Index, removed) // so that it finds this seat again
		r.emit(now, "moved", s.Name, "%s (%s) checks in from %s, and was told to join again from there", s.Name, &m.instance, q.Address)
	}
	return line, no
}

// noteCall takes any request of an instance as proof that instances reach this service.
func (r *Roster) noteCall(now time.Time) {
	r.silence.lastCall = r.uptime.at(now)
	r.takeCharge(now)
}
