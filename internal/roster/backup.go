package roster

import (
	"slices"
	"time"
)

// ComeFromBackup takes note that the roster may be out of date. A cluster that had not formed by then may have since,
// so nobody hears `new`, not even its founders, until it is seen with quorum or is reset.
func (r *Roster) ComeFromBackup(now time.Time) {
	r.emit(now, "from-backup", "", "muster's store was restored from a backup; what happened after that backup is forgotten")
	r.head.Outdated, r.head.MayBeCopy, r.dirty[headKey] = true, true, true
	r.head.Regathering = !r.hasVoters() && r.founded()
	// A learner at one of these URLs may be a later one, which was added on purpose.
	r.head.Unsettled, r.head.UpdateDue = nil, false
	r.abandonOperation(Cancelled, "muster's store was restored from a backup", now)
	if in := r.head.Intent; in != nil && in.Kind == Add {
		r.head.Intent = nil
	}
	for _, s := range r.seats {
		if m := s.Member; m != nil && m.Reclaimed {
			r.edit(s, func() { m.Reclaimed = false }) // that was after an earlier backup
		}
		if s.awaitsReplacement() {
			// It may have ended since, and would cost a healthy member its seat.
			r.endLease(s, "the store came from a backup", now)
		}
	}
	r.findOpenings()
	if !r.founded() {
		r.head.Formation.Restore = nil // it may have been carried out since, and that formation is then to be adopted
	}
	if !r.formed() && !r.isHeld() {
		r.head.Hold = &hold{}
		r.dirty[headKey] = true
		r.emit(now, "held", "", "%s", r.held(now).Reason)
	}
}

// takeCharge records that this service is no copy.
func (r *Roster) takeCharge(now time.Time) {
	if r.head.MayBeCopy {
		r.head.MayBeCopy, r.dirty[headKey] = false, true
		r.emit(now, "in-charge", "", "this service is the one in use, and looks after the cluster again")
	}
}

// operatorTakesCharge takes a command for proof of that, where muster booted no member and so none would ever check in.
func (r *Roster) operatorTakesCharge(now time.Time) {
	if r.head.MayBeCopy && !slices.ContainsFunc(r.seats, (*seat).wasBootedByMuster) {
		r.takeCharge(now)
	}
}

// MayBeCopy reports whether the cluster must be left alone, because another service may be looking after it.
func (r *Roster) MayBeCopy() bool { return r.head.MayBeCopy }

// heldForBackup tells that hold from one that an instance caused, which has its address.
func (r *Roster) heldForBackup() bool { return r.isHeld() && !r.head.Hold.Address.IsValid() }

func (r *Roster) backupHold(now time.Time) *Refusal {
	mend := "wait for its members to check in"
	if !r.unknownFormationMayRun(now) {
		mend += ", or if none is running run `muster reset " + r.spec.Name + "`"
	}
	return notYet("founding is held: muster's store was restored from a backup in which this cluster had not formed, and it may have since; %s", mend)
}

// findsUnprovenQuorum reports whether a cluster with quorum runs where a founder that the backup shows was, or now checks in from.
// Until a founder checks in from its own address, muster cannot tell that it is this formation with some members replaced, nor that it is not.
func (r *Roster) findsUnprovenQuorum() bool {
	for _, probe := range r.observed.probes {
		if r.heldForBackup() && probe.Serves && !r.isPast(probe) {
			return true
		}
	}
	return false
}

// provesFormation reports whether the daemon at this founder's address is of this formation, even if it lists other members
// than the founders: some may have been replaced since the backup. Its own disk has checked in from there, with data.
func (r *Roster) provesFormation(s *seat) bool {
	return r.heldForBackup() && s.Member.Started && s.watch.checkedIn
}
