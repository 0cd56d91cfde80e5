package roster

import (
	"net/netip"
	"slices"
	"time"
)

// maxStrays bounds the unknown formations that a hold remembers.
const maxStrays = 16

// hold stops founding, because a cluster that this store does not know may be running.
type hold struct {
	Address    netip.Addr `json:"address"`
	Formations []string   `json:"formations,omitempty"`
}

// noteStray takes a sign of life from a cluster that muster did not found, or has forgotten.
func (r *Roster) noteStray(q *Request, now time.Time) {
	r.strays.heard, r.strays.address = r.contactNow(now), q.Address
	if _, probed := r.search.leads[q.Address]; !probed && !q.Start {
		r.strays.unprobed = new(r.strays.heard)
	}
	if r.head.Formation.QuorumSeen || r.Restoring() != nil {
		r.emitOnce(now, "stray", "", "the instance at %s belongs to a formation that muster does not know; it was left alone", q.Address)
		return
	}
	if r.head.Hold == nil || r.heldForBackup() {
		r.head.Hold = &hold{Address: q.Address}
		r.dirty[headKey] = true
		r.emit(now, "held", "", "%s", r.held().Reason)
	}
	if h := r.head.Hold; q.Formation != "" && len(h.Formations) < maxStrays && !slices.Contains(h.Formations, q.Formation) {
		h.Formations = append(h.Formations, q.Formation)
		r.dirty[headKey] = true
	}
}

func (r *Roster) held() *Refusal {
	if r.seeking() && r.search.obstacle != "" {
		return notYet("founding is held: %s", r.search.obstacle)
	}
	if r.heldForBackup() {
		return r.backupHold()
	}
	mend := "wait for muster to find and adopt it, or if that cluster is gone run `muster reset " + r.spec.Name + "`"
	if r.founded() {
		mend = "destroy the founders and run `muster reset " + r.spec.Name + "`, after which it is adopted if it still checks in"
	}
	return notYet("founding is held: the instance at %s belongs to a formation that muster does not know, so the cluster may be running already; %s", r.head.Hold.Address, mend)
}

// foundingObstacle says why the founders cannot be fixed now, and otherwise returns them.
func (r *Roster) foundingObstacle(now time.Time) ([]*waiter, *Refusal) {
	if r.head.Hold != nil {
		return nil, r.held()
	}
	if r.seeking() && len(r.spec.Adopt) > 0 {
		return nil, r.awaitsAdoption()
	}
	if no := r.dependencyObstacle(); no != nil {
		return nil, no
	}
	want := r.spec.Founders
	if r.Restoring() != nil {
		want = 1 // founders that do not all restore the same file would serve different data
	}
	if arrived := len(r.waiters.byAddress); arrived < want && arrived > 100 {
		// Counting a long queue exactly on each arrival would cost its square.
		return nil, notYet("%d of %d founders have arrived", arrived, want)
	}
	var founders []*waiter
	for w := r.waiters.first; w != nil && len(founders) < want; w = w.next {
		if w.competes(now) {
			founders = append(founders, w)
		}
	}
	if len(founders) < want {
		return nil, notYet("%d of %d founders have arrived", len(founders), want)
	}
	if left := r.untilHeard(now); left > 0 {
		return nil, notYet("%d of %d founders have arrived; founding waits %s more (found_after) in case a running cluster checks in", want, want, left)
	}
	if no := r.unknownTokenObstacle(now); no != nil {
		return nil, no
	}
	return founders, nil
}

// found fixes the founders and the token in one change, if everything allows it.
func (r *Roster) found(now time.Time) *Refusal {
	waiting, no := r.foundingObstacle(now)
	if no != nil {
		return no
	}
	founders := make([]instance, len(waiting))
	peers := make([]Peer, len(waiting))
	taken := map[string]bool{}
	for index, w := range waiting {
		who, no := r.named(w, &seat{Index: index}, now)
		if no == nil && taken[who.Name] {
			no = nameTaken(who.Name)
		}
		if no != nil {
			return r.standAside(w, no, now)
		}
		taken[who.Name], founders[index], peers[index] = true, who, Peer{who.Name, index, who.Address}
	}
	token := r.world.Token()
	for index, w := range waiting {
		if no := r.vet(r.factsAmong(peers, token, index, &founders[index], New), now); no != nil {
			return r.standAside(w, no, now)
		}
	}
	r.head.Formation.Token, r.head.Formation.Founders, r.head.Formation.GossipKey = token, len(founders), r.newGossipKey()
	r.dirty[headKey] = true
	r.emit(now, "founded", "", "the founders of formation %d are fixed", r.head.Formation.Number)
	for index, who := range founders {
		// A founder's version is kept only once it has been told to start.
		who.Version = ""
		r.install(&seat{Index: index, claimed: waiting[index].Arrived}, r.enrolled(member{instance: who, Role: r.fullRole(), Founder: true}))
		r.emit(now, "seated", who.Name, "%s is founder %s", &who, who.Name)
		waiting[index].aside, waiting[index].reason = true, "it is a founder, and has yet to fetch its answer"
	}
	r.survey()
	return nil
}

// standAside lets the others go on without a waiter that cannot be a founder.
func (r *Roster) standAside(w *waiter, no *Refusal, now time.Time) *Refusal {
	w.aside, w.reason = true, no.Reason
	return r.found(now)
}

func (r *Roster) fullRole() Role {
	if r.raft() {
		return Voter
	}
	return Plain
}

// admitFounder answers a founder before the cluster has been seen with quorum.
func (r *Roster) admitFounder(s *seat, w *waiter) *Refusal {
	m := s.Member
	if m.Started && w.Start {
		return notYet("%s has had data before, so it cannot found the cluster again; %s", s.Name, r.forming())
	}
	if w.Version == "" || w.Version == m.Version {
		return nil
	}
	for _, other := range r.seats {
		if mismatch := r.founderMismatch(other, w.Version); other != s && mismatch != "" {
			return notYet("version: %s", mismatch)
		}
	}
	r.edit(s, func() { m.Version = w.Version })
	return nil
}
