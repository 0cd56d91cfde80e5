package roster

import (
	"slices"
	"strings"
	"time"
)

// maxPast bounds the past formations that are remembered.
const maxPast = 100

// Reset ends the formation. Its instances are turned away from now on, and the next to arrive found another.
// Unless it is forced, MayReset must have allowed it.
func (r *Roster) Reset(forced bool, now time.Time) {
	var next *hold
	if r.yieldsToUnknownFormation(now) {
		next, r.head.Hold = &hold{Address: r.unknownFormation.address}, nil
	}
	heard, overruled := r.unknownFormation, forced && len(r.unknownTokens.senders) > 0
	followsBackup := (forced && r.head.Outdated) || (!r.founded() && r.head.Formation.FollowsBackup)
	r.endFormation(now)
	r.head.Formation.FollowsBackup = followsBackup
	if next != nil {
		r.head.Hold, r.unknownFormation = next, heard
		r.emit(now, "reset", "", "the cluster was reset; the formation of the instance at %s is left running, to be adopted", next.Address)
		return
	}
	if overruled {
		r.head.Formation.IgnoresUnknownTokens, r.head.UnknownTokens = true, false
	}
	r.emit(now, "reset", "", "the cluster was reset; the next instances to arrive found formation %d", r.head.Formation.Number)
}

// endFormation keeps every sign by which the formation could be known again: its disks, its token and its IDs.
// So none of its instances is seated in the next, and its remains are never adopted.
func (r *Roster) endFormation(now time.Time) {
	r.abandonOperation(Cancelled, "its formation has ended", now)
	r.forgetPublished(nil)
	r.head.UpdateDue, r.head.Compaction = false, compaction{}
	r.head.Formation.MemberIDs, r.head.Inherited = strings.Join(r.ids.memberIDs(), " "), nil
	if r.founded() || len(r.search.running) > 0 {
		r.head.AdoptUsed = slices.Clone(r.spec.Adopt)
	}
	for _, s := range slices.Backward(slices.Clone(r.seats)) {
		var left []instance
		for who := range s.instances {
			left = append(left, *who)
		}
		r.edit(s, func() { s.Member, s.Newcomer = nil, nil })
		r.drop(s)
		for _, who := range left {
			r.remember(&who, s.Index, past)
			r.waiters.leave(who.Address)
		}
	}
	old := r.head
	if r.founded() {
		old.Formation.GossipKey = ""
		r.head.Past = append(r.head.Past, old.Formation)
	}
	if old.Hold != nil {
		for _, token := range old.Hold.Formations {
			r.head.Past = append(r.head.Past, formation{Token: token})
		}
	}
	for _, probe := range r.search.running {
		if f, known := r.ids.formationOf(probe); known && !r.isPast(probe) {
			r.head.Past = append(r.head.Past, f)
		}
	}
	for w := range r.waiters.all {
		if who := w.instance(); w.Started {
			// It would bring the hold straight back.
			r.remember(&who, 0, past)
			r.waiters.leave(w.Address)
		} else if r.formers.byDisk[w.Disk] != nil {
			// It has had a seat in this formation, and so must not be made a founder of the next.
			r.waiters.leave(w.Address)
		}
	}
	r.head.Past = r.head.Past[max(0, len(r.head.Past)-maxPast):]
	r.head.Formation = formation{Number: old.Formation.Number + 1}
	r.head.Hold, r.head.Intent, r.head.Unsettled, r.head.Approved = nil, nil, nil, nil
	r.head.Outdated, r.head.DroppedMajority, r.head.Regathering = false, false, false
	r.head.UnknownTokens = len(r.unknownTokens.senders) > 0
	r.dirty[headKey] = true
	r.observed, r.announced, r.blocker, r.failure = observation{}, nil, "", ""
	r.search, r.callers, r.unknownFormation, r.silence, r.unknownTokens.waiting = search{}, callers{}, unknownFormation{}, silence{}, nil
	r.findOpenings()
}
