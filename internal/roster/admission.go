package roster

import (
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// maxApproved bounds the approvals that have not been used yet. The oldest make way.
const maxApproved = 256

// unapproved keeps a newcomer from competing for a seat under `admission: manual`.
func (r *Roster) unapproved(w *waiter) *Refusal {
	if r.spec.Admission != spec.AdmitManually || slices.ContainsFunc(r.head.Approved, w.is) {
		return nil
	}
	w.notCompeting = true
	return notYet("an operator must approve this instance: `muster approve %s %s`", r.spec.Name, w.Address)
}

// is reports whether the waiter is the very machine that was approved.
func (w *waiter) is(approved instance) bool {
	who := w.instance()
	return who.sameMachine(&approved) && who.Source == approved.Source
}

// Approve lets the waiting instance with this id or address have a seat, once.
func (r *Roster) Approve(word string, now time.Time) (WaiterStatus, *Refusal) {
	if r.spec.Admission != spec.AdmitManually {
		return WaiterStatus{}, refuse(Unsafe, "cluster %s has `admission: %s`, so nobody waits for approval", r.spec.Name, r.spec.Admission)
	}
	var found []*waiter
	for w := range r.waiters.all {
		if (w.ID == word || w.Address.String() == word) && now.Before(w.until) {
			found = append(found, w)
		}
	}
	switch {
	case len(found) == 0:
		return WaiterStatus{}, refuse(NoMember, "no instance with the id or address %q is waiting for cluster %s", word, r.spec.Name)
	case len(found) > 1:
		return WaiterStatus{}, refuse(Unsafe, "%d instances say that they are %s; name the one that you mean by its address", len(found), word)
	}
	w := found[0]
	who := w.instance()
	if !slices.ContainsFunc(r.head.Approved, w.is) {
		r.head.Approved = append(r.head.Approved[max(0, len(r.head.Approved)+1-maxApproved):], who)
		r.dirty[headKey] = true
		w.reason = "it is approved, and has yet to ask again"
		r.emit(now, "approved", "", "%s was approved", &who)
	}
	return r.waiterStatus(w), nil
}

// useApproval is called when who gets a seat.
func (r *Roster) useApproval(who *instance) {
	if at := slices.IndexFunc(r.head.Approved, func(approved instance) bool { return approved.sameMachine(who) }); at >= 0 {
		r.head.Approved = slices.Delete(r.head.Approved, at, at+1)
		r.dirty[headKey] = true
	}
}

func (r *Roster) waiterStatus(w *waiter) WaiterStatus {
	who := w.instance()
	return WaiterStatus{
		InstanceID: who.id(), Address: w.Address, Source: w.Source, Since: w.since, Reason: w.reason,
		NeedsApproval: r.spec.Admission == spec.AdmitManually && !slices.ContainsFunc(r.head.Approved, w.is) && !r.isSeated(&who),
	}
}

func (r *Roster) isSeated(who *instance) bool {
	if s := r.byAddress[who.Address]; s != nil {
		for seated := range s.instances {
			if seated.sameMachine(who) {
				return true
			}
		}
	}
	return false
}
