package roster

import (
	"time"
)

// checkinLife is three missed check-ins.
const checkinLife = 45 * time.Second

// The instance's script acts on the first word of each of these.
const (
	checkinOK      = "ok"
	checkinUnsure  = "ok: this instance has no seat, and muster cannot tell yet whether its data is still needed"
	checkinUnknown = "ok: muster does not know this instance's formation, and has changed nothing"
	checkinSpared  = "ok: muster does not stop this instance: "
	checkinRemoved = "removed: this instance is no longer a member; it may ask again as a newcomer"
	checkinMoved   = "moved: this instance's address has changed; it may ask again as a newcomer"

	checkinRecovered = "removed: the cluster has been recovered; this instance joins it again as a newcomer"
)

// CheckIn takes an instance's regular sign of life, and returns the line to tell it.
// Any answer but `ok` stops the instance's daemon, so where muster is unsure the answer is `ok`.
func (r *Roster) CheckIn(q Request, now time.Time) (string, *Refusal) {
	r.noteCall(now)
	r.noteProblem(&q, now)
	if r.isRecoveredSurvivor(&q) {
		return checkinRecovered, nil // that was decided with the recovery, which has a copy of its data
	}
	if r.isNews(&q) {
		r.membership.recall(&q, now)
	}
	s, who, no := r.identifyAnywhere(&q)
	if r.isPastToken(q.Formation) && (who != nil || r.waitsWithoutData(&q, now)) {
		q.Formation = "" // it was between two seats at the reset, and has one in this formation or may get one at any moment
	}
	switch {
	case no != nil && no.Code == Gone && r.formers.byDisk[q.Disk].Formation == r.head.Formation.Number:
		return r.orderStop(&q, nil, "", no, now) // retired or superseded
	case no != nil && no.Code == Gone && r.mayBelongToAdopted(&q):
		if q.Formation != r.head.Formation.Token {
			r.noteUnknownFormation(&q, now)
		}
		return checkinUnknown, nil
	case no != nil:
		return "", no
	case r.isPastToken(q.Formation):
		return "", gone(past) // that was decided with the reset or the restore
	case q.Formation != "" && q.Formation != r.head.Formation.Token, who == nil && q.Started && !r.founded():
		r.noteUnknownFormation(&q, now)
		return checkinUnknown, nil
	case who == nil && q.Formation == "" && r.formers.byDisk[q.Disk] == nil:
		return checkinUnsure, nil
	case who == nil:
		return r.orderStop(&q, nil, checkinRemoved, nil, now)
	case s.isMember(who):
		s.watch.lastCheckIn = now
		return r.membership.checkIn(s, &q, now)
	case q.Started && !s.memberAt(q.Address):
		// Data on a newcomer is that of a member which has since been removed.
		return r.orderStop(&q, nil, checkinRemoved, nil, now)
	default:
		return checkinOK, nil
	}
}

// mayBelongToAdopted is for a disk that had a seat in a past formation. If the store has gone back in time, the disk may
// since have joined the formation that muster has adopted, or is about to. The token that it names tells.
func (r *Roster) mayBelongToAdopted(q *Request) bool {
	before := r.formers.byDisk[q.Disk]
	namesAnother := before != nil && before.Formation != r.head.Formation.Number && q.Formation != "" && !r.isPastToken(q.Formation)
	return namesAnother && (r.head.Formation.Adopted || r.head.Hold != nil)
}

func (r *Roster) waitsWithoutData(q *Request, now time.Time) bool {
	w := r.waiters.at(q.Address, now)
	return r.hasVoters() && !q.Started && w != nil && w.Start && w.Disk == q.Disk
}

// orderStop answers with the line or the refusal that stops the instance's daemon, if the gate allows it. own is as for mayStop.
func (r *Roster) orderStop(q *Request, own *seat, line string, end *Refusal, now time.Time) (string, *Refusal) {
	if !r.hasVoters() {
		return line, end // it has no data and no vote
	}
	r.noteCaller(q, nil, now)
	no := r.mayStop(q, own, now)
	switch {
	case no == nil:
		delete(r.callers, q.Address)
		return line, end
	case no.NeedsRound:
		return "", no
	case !r.quorate():
		return checkinUnsure, nil // the cluster's own reason says why
	default:
		r.noteCaller(q, no, now)
		return checkinSpared + no.Reason, nil
	}
}

// noteCall takes any request of an instance as proof that instances reach this service.
func (r *Roster) noteCall(now time.Time) {
	r.silence.lastCall = r.uptime.at(now)
	r.takeCharge(now)
}
