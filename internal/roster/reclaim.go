package roster

import (
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// maxLeads bounds the addresses that check-ins can make muster probe.
const maxLeads = 128

// Claim is the seat that an instance says at check-in that it has.
type Claim struct {
	Index int
	Name  string
}

func (r *Roster) isPastToken(token string) bool {
	return token != "" && slices.ContainsFunc(r.head.Past, func(f formation) bool { return f.Token == token })
}

// recall learns from a check-in what a lost store held. It runs before the sender is identified.
func (r *Roster) recall(q *Request, now time.Time) {
	if q.Formation == "" || q.Disk == "" || r.byDisk[q.Disk] != nil || r.banned(q.Disk) != nil ||
		r.isPastToken(q.Formation) || r.checkAddress(q) != nil {
		return
	}
	switch {
	case r.seeking():
		r.noteLead(*q, now)
	case !r.raft() && !r.founded() && q.Seat != nil && r.vouched(q, now):
		r.takeUp(q.Formation, r.spec.Founders)
		r.head.Regathering, r.regatherFrom, r.strays = true, r.uptime.at(now), strays{}
		r.emit(now, "adopted", "", "the running group was found by a check-in; its members take their seats again as they check in")
	case q.Formation != r.head.Formation.Token && r.knowsBetter(q) && r.vouched(q, now):
		r.head.Formation.Token = q.Formation
		r.dirty[headKey] = true
	}
	r.reclaim(q, now)
}

func (r *Roster) noteLead(q Request, now time.Time) {
	if _, known := r.search.leads[q.Address]; !known && len(r.search.leads) >= maxLeads {
		return
	}
	if !r.vouched(&q, now) {
		return
	}
	if r.search.leads == nil {
		r.search.leads = map[netip.Addr]lead{}
	}
	r.search.leads[q.Address] = lead{q, r.contactNow(now)}
}

// vouched holds a check-in that names an unknown formation to the spec's admission, since it could lead to a seat.
// Once a formation is known, its token is proof enough: only its instances were told it.
func (r *Roster) vouched(q *Request, now time.Time) bool {
	if q.Unproven != "" || r.spec.Admission != spec.AdmitManually {
		return q.Unproven == ""
	}
	asking := *q
	asking.HeldUntil = now.Add(checkinLife)
	w, no := r.waiters.arrive(asking, now)
	if no != nil {
		return false
	}
	if no = r.unapproved(w); no != nil {
		w.reason = no.Reason
		return false
	}
	r.waiters.leave(q.Address)
	return true
}

// knowsBetter reports whether a healthy member has a token from before the adoption, while muster has told its own to nobody.
func (r *Roster) knowsBetter(q *Request) bool {
	s := r.byAddress[q.Address]
	return r.raft() && r.head.Formation.Adopted && q.Started && q.Source == q.Address && s != nil && s.watch.healthy &&
		!slices.ContainsFunc(r.seats, func(s *seat) bool { return s.Newcomer != nil || (s.Member != nil && !s.Member.Adopted) })
}

// reclaim gives an instance of this formation its seat back, with its id and its disk.
func (r *Roster) reclaim(q *Request, now time.Time) {
	if q.Formation != r.head.Formation.Token {
		return
	}
	who := q.instance()
	who.Seated, who.Version = now, ""
	switch s := r.byAddress[q.Address]; {
	case s != nil:
		// One that never had data is not the machine that the cluster lists, but a newer one at its address.
		if m := s.Member; s.memberAt(q.Address) && (m.Adopted || r.changedHands(s, q)) && q.Started && (q.Source == q.Address || r.vouched(q, now)) {
			who.Name, who.Reach = m.Name, m.Reach
			r.edit(s, func() { m.instance = who })
			r.useApproval(&who)
		}
	case r.formers.byDisk[q.Disk] != nil: // it lost its seat, and muster has not forgotten that
	case !r.head.Formation.Adopted && !r.head.Outdated:
	case r.gossips(): // autopilot finishes a join, and the voter is then seated
	case r.raft():
		r.reclaimJoin(who, q, now)
	case q.Seat != nil:
		r.reclaimGroupSeat(who, *q.Seat, now)
	}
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

// knownOnlyFromStore reports whether the seat's member has given no sign of life since the backup.
func (s *seat) knownOnlyFromStore() bool {
	return !s.Member.Reclaimed && !s.watch.healthy && !s.watch.checkedIn
}

// changedHands reports whether the sender took over the member's data, and so its ID, after the backup that the store came from.
func (r *Roster) changedHands(s *seat, q *Request) bool {
	return r.raft() && r.spec.PersistentData && s.watch.healthy && s.Member.Disk != "" && r.formers.byDisk[q.Disk] == nil
}

// reclaimJoin takes up a join that was under way when the store was lost.
func (r *Roster) reclaimJoin(who instance, q *Request, now time.Time) {
	at := slices.IndexFunc(r.sight.strangers, func(l Listed) bool { return l.has(r.spec.PeerURL(q.Address)) })
	if at < 0 || q.Seat == nil || !r.fresh(0, now) || !r.sight.quorum || r.head.Intent != nil {
		return
	}
	l := r.sight.strangers[at]
	if l.Name = q.Seat.Name; !l.Learner || (l.Started && !q.Started) || slices.ContainsFunc(r.head.Unsettled, l.has) {
		return
	}
	s, name := r.seatFor(l, q.Address, now)
	if s == nil {
		return
	}
	who.Name = name
	r.install(s, member{instance: who, MemberID: l.ID, Role: Learner, Started: l.Started || q.Started})
	r.sight.strangers = slices.Delete(slices.Clone(r.sight.strangers), at, at+1)
	r.emit(now, "seated", name, "%s is %s again, and goes on joining", &who, name)
	r.survey()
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
