package roster

// After a lost store or an old backup, instances say at check-in who they are, and get their seats back.

import (
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Claim is the seat that an instance says at check-in that it has.
type Claim struct {
	Index int
	Name  string
}

// isNews reports whether the check-in names a formation that is not over, from a disk that has no seat and may have one.
func (r *Roster) isNews(q *Request) bool {
	if q.Formation == "" || r.isPastToken(q.Formation) {
		return false
	}
	unseated := q.Disk != "" && r.byDisk[q.Disk] == nil
	return unseated && (r.banned(q.Disk) == nil || r.mayBelongToAdopted(q)) && r.checkAddress(q) == nil
}

// storeHasGaps reports whether things may have happened in this formation of which the store knows nothing.
func (r *Roster) storeHasGaps() bool { return r.head.Formation.Adopted || r.head.Outdated }

// mayBeForgotten reports whether the sender may have a seat of which the store knows nothing. One that it has on record as gone has none.
func (r *Roster) mayBeForgotten(q *Request) bool {
	return r.storeHasGaps() && r.byAddress[q.Address] == nil && r.formers.byDisk[q.Disk] == nil
}

// reclaimer is the sender as it will sit in its seat.
func (q *Request) reclaimer(now time.Time) instance {
	who := q.instance()
	who.Seated, who.Version = now, ""
	return who
}

// passesAdmission holds a check-in that names an unknown formation to the spec's admission, since it could lead to a seat.
// Once a formation is known, its token is proof enough: only its instances were told it.
func (r *Roster) passesAdmission(q *Request, now time.Time) bool {
	if q.Unproven != "" || r.spec.Admission != spec.AdmitManually {
		return q.Unproven == ""
	}
	asking := *q
	asking.HeldUntil = now.Add(checkinLife)
	w, no := r.waiters.arrive(asking, now)
	if no != nil {
		return false
	}
	if no := r.unapproved(w); no != nil {
		w.reason = no.Reason
		return false
	}
	r.waiters.leave(q.Address)
	return true
}

// hasOriginalToken reports whether a healthy member knows the token from before the adoption, in place of which muster made one up.
func (r raft) hasOriginalToken(q *Request) bool {
	if !r.head.Formation.Adopted || q.Formation == r.head.Formation.Token {
		return false
	}
	// The token can change only while muster has told its own to nobody.
	if r.firstSeat(func(s *seat) bool { return s.Newcomer != nil || s.wasBootedByMuster() }) != nil {
		return false
	}
	s := r.memberSeat(q.Address)
	isMember := s != nil && q.Started && q.Source == q.Address
	return isMember && s.up()
}

// reclaim gives an instance of this formation its seat back, with its id and its disk.
func (r raft) reclaim(q *Request, now time.Time) {
	if q.Formation != r.head.Formation.Token {
		return
	}
	who := q.reclaimer(now)
	if s := r.memberSeat(q.Address); s != nil && r.isListedMachine(s, q, now) {
		who.Name, who.Reach = s.Member.Name, s.Member.Reach
		r.edit(s, func() { s.Member.instance = who })
		r.useApproval(&who)
	} else if r.mayBeForgotten(q) && !r.promotesItself() { // or the cluster finishes the join, and the voter is then seated
		r.reclaimJoin(who, q, now)
	}
}

// isListedMachine reports whether the sender is the machine that runs the seat's member, although the store has another or none.
func (r raft) isListedMachine(s *seat, q *Request, now time.Time) bool {
	// One that never had data is a newer machine at that address.
	if !q.Started || (!s.Member.Adopted && !r.changedHands(s, q)) {
		return false
	}
	return q.Source == q.Address || r.passesAdmission(q, now)
}

// changedHands reports whether the sender took over the member's data, and so its ID, after the backup that the store came from.
func (r raft) changedHands(s *seat, q *Request) bool {
	isLaterMachine := s.Member.Disk != "" && r.formers.byDisk[q.Disk] == nil
	return r.spec.PersistentData && s.up() && isLaterMachine
}

// reclaimJoin takes up a join that was under way when the store was lost.
func (r raft) reclaimJoin(who instance, q *Request, now time.Time) {
	listIsCurrent := r.fresh(0, now) && r.quorate() && r.head.Intent == nil
	at := slices.IndexFunc(r.observed.seatless, func(l Listed) bool { return l.has(r.spec.PeerURL(q.Address)) })
	if !listIsCurrent || at < 0 || q.Seat == nil {
		return
	}
	l := r.observed.seatless[at]
	lostItsData := l.Started && !q.Started
	if !l.Learner || lostItsData || r.isUnsettled(l) {
		return
	}
	l.Name = q.Seat.Name
	s, name := r.seatFor(l, q.Address, now)
	if s == nil {
		return
	}
	who.Name = name
	r.install(s, member{instance: who, MemberID: l.ID, Role: Learner, Started: l.Started || q.Started})
	r.observed.seatless = slices.Delete(slices.Clone(r.observed.seatless), at, at+1)
	r.emit(now, "seated", name, "%s is %s again, and goes on joining", &who, name)
	r.findOpenings()
}

// reclaimGroupSeat gives a member of a group the seat that it says it has, unless that is known to be another's.
func (r *Roster) reclaimGroupSeat(who instance, claim Claim, now time.Time) {
	s := r.seatAt(claim.Index)
	if other := r.byName[claim.Name]; other != nil && other != s {
		return
	}
	switch {
	case s == nil && len(r.seats) >= r.spec.MaxSize && !r.head.Regathering: // until then, max_size may be out of date too
		return
	case s == nil:
		s = &seat{Index: claim.Index}
	case s.vacant():
	case r.hasLost(&who, s):
		return
	case r.head.Outdated && r.head.Regathering && s.knownOnlyFromStore():
		// The store does not know the sender, so it was given this seat after the backup, in place of the member that it shows.
		r.vacate(s, removed, now)
	default:
		return
	}
	who.Name = claim.Name
	r.install(s, member{instance: who, Role: Plain, Started: true, Reclaimed: true})
	r.emit(now, "seated", who.Name, "%s is %s again", &who, who.Name)
}

// hasLost reports whether the store shows that the instance left this very seat. While it waits to rejoin it has a new disk, and still names its old seat.
func (r *Roster) hasLost(who *instance, s *seat) bool {
	one := r.formers.byID[who.id()]
	return one != nil && one.Index == s.Index && one.Formation == r.head.Formation.Number
}

// knownOnlyFromStore reports whether the seat's member has given no sign of life since the backup.
func (s *seat) knownOnlyFromStore() bool {
	return !s.Member.Reclaimed && !s.up() && !s.watch.checkedIn
}

// regathering keeps a group's newcomers out of seats whose members have yet to check in.
func (r *Roster) regathering(now time.Time) *Refusal {
	wait := *r.spec.FoundAfter
	if r.head.Outdated {
		wait = max(wait, defaultFoundAfter) // members carry even a boot token that muster made
	}
	if left := r.remaining(time.Duration(wait), r.regatherFrom, now); r.head.Regathering && left > 0 {
		return notYet("the group is being rebuilt from its members' check-ins for %s more (found_after)", left)
	}
	return nil
}
