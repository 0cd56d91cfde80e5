package roster

import (
	"net/netip"
	"slices"
	"time"
)

// Signs of a cluster that muster did not found, or has forgotten. An empty store is not an empty world, so they hold founding.

// maxUnknownFormations bounds the unknown formations that a hold remembers.
const maxUnknownFormations = 16

// hold stops founding, because a cluster that this store does not know may be running.
type hold struct {
	Address    netip.Addr `json:"address"`
	Formations []string   `json:"formations,omitempty"`
}

func (r *Roster) isHeld() bool { return r.head.Hold != nil }

// unknownFormation is what this leader has heard of such instances.
type unknownFormation struct {
	// heard is when one last spoke, from address. That is not valid if none has, to this leader.
	heard   contact
	address netip.Addr
	// unprobed is when one last checked in that muster does not probe: it has a formation already, or admission forbids it.
	unprobed *contact
}

// unknownFormationMayRun also holds for a new leader that finds a hold in the store, and does not know when its cause last spoke.
func (r *Roster) unknownFormationMayRun(now time.Time) bool {
	return (r.unknownFormation.address.IsValid() || r.isHeld()) && r.recent(r.unknownFormation.heard, now)
}

// yieldsToUnknownFormation reports whether a reset would leave them running, to be adopted. After a backup, theirs may be the
// formation that followed this one. Where there is no formation to end, a reset can only be meant to turn them away.
func (r *Roster) yieldsToUnknownFormation(now time.Time) bool {
	return r.founded() && r.unknownFormation.address.IsValid() && r.unknownFormationMayRun(now)
}

func (r *Roster) noteUnknownFormation(q *Request, now time.Time) {
	r.unknownFormation.heard, r.unknownFormation.address = r.contactNow(now), q.Address
	if _, probed := r.search.checkIns[q.Address]; !probed && !q.Start {
		r.unknownFormation.unprobed = new(r.unknownFormation.heard)
	}
	if r.formed() || r.Restoring() != nil {
		r.emitOnce(now, "stray", "", "the instance at %s belongs to a formation that muster does not know; it was left alone", q.Address)
		return
	}
	if !r.isHeld() || r.heldForBackup() {
		r.head.Hold = &hold{Address: q.Address}
		r.dirty[headKey] = true
		r.emit(now, "held", "", "%s", r.held(now).Reason)
	}
	if h := r.head.Hold; q.Formation != "" && len(h.Formations) < maxUnknownFormations && !slices.Contains(h.Formations, q.Formation) {
		h.Formations = append(h.Formations, q.Formation)
		r.dirty[headKey] = true
	}
}

func (r *Roster) held(now time.Time) *Refusal {
	if r.seeking() && r.search.obstacle != "" {
		return notYet("founding is held: %s", r.search.obstacle)
	}
	if r.heldForBackup() {
		return r.backupHold(now)
	}
	mend := "wait for muster to find and adopt it"
	if !r.unknownFormationMayRun(now) {
		mend += ", or if that cluster is gone run `muster reset " + r.spec.Name + "`"
	}
	if r.founded() {
		mend = "destroy the founders and run `muster reset " + r.spec.Name + "`, after which it is adopted if it still checks in"
	}
	return notYet("founding is held: the instance at %s belongs to a formation that muster does not know, so the cluster may be running already; %s", r.head.Hold.Address, mend)
}
