package roster

import (
	"cmp"
	"time"
)

// foundingObstacle says why the founders cannot be fixed now, and otherwise returns them.
func (r *Roster) foundingObstacle(now time.Time) ([]*waiter, *Refusal) {
	if r.isHeld() {
		return nil, r.held(now)
	}
	if r.seeking() && len(r.spec.Adopt) > 0 {
		return nil, r.awaitsAdoption()
	}
	if no := cmp.Or(r.dependencyObstacle(), r.dependencyValueObstacle()); no != nil {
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

// found fixes the founders and the token in one change, if everything allows it. Nothing can be changed about a founder
// afterwards, so each must have a name of its own and a config that renders. It is called only in gathering.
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
	r.becomeForming(token, len(founders), now)
	for index, who := range founders {
		// A founder's version is kept only once it has been told to start.
		who.Version = ""
		r.install(&seat{Index: index, claimed: waiting[index].Arrived}, r.ids.enrol(member{instance: who, Role: r.fullRole(), Founder: true}))
		r.emit(now, "seated", who.Name, "%s is founder %s", &who, who.Name)
		waiting[index].notCompeting, waiting[index].reason = true, "it is a founder, and has yet to fetch its answer"
	}
	r.findOpenings()
	return nil
}

// standAside lets the others go on without a waiter that cannot be a founder.
func (r *Roster) standAside(w *waiter, no *Refusal, now time.Time) *Refusal {
	w.notCompeting, w.reason = true, no.Reason
	return r.found(now)
}

func (r *Roster) fullRole() Role {
	if r.hasVoters() {
		return Voter
	}
	return Plain
}

// admitFounder answers a founder while the cluster is forming. There is no cluster to ask for its version yet, so founders are held to each other's.
func (r *Roster) admitFounder(s *seat, w *waiter) *Refusal {
	m := s.Member
	if m.Started && w.Start {
		return notYet("%s has had data before, so it cannot found the cluster again; %s", s.Name, r.stillForming())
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

// noteFounderVersion follows a founder that was upgraded after it had started, perhaps so that the others may start beside it.
func (r *Roster) noteFounderVersion(s *seat, version string) {
	if version != "" && version != s.Member.Version {
		r.edit(s, func() { s.Member.Version = version })
	}
}

// untilHeard is what is left of found_after. Nobody can check in while muster is away, so each leader waits all of it.
func (r *Roster) untilHeard(now time.Time) time.Duration {
	wait := r.spec.FoundAfter
	if r.head.Formation.FollowsBackup {
		wait = r.Shown(r.spec).FoundAfter // members carry even a boot token that muster made
	}
	return r.remaining(time.Duration(*wait), 0, now)
}
