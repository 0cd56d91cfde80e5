package roster

import "time"

// Ask answers a request for a config or for /start: it seats the instance if need be, and on /start admits it.
// Asking again is always harmless, and is how a waiter makes progress.
func (r *Roster) Ask(q Request, now time.Time) (Facts, *Refusal) {
	r.noteCall(now)
	s, who, no := r.identify(&q)
	if no != nil {
		return Facts{}, no
	}
	switch {
	case who != nil:
		r.hear(s, who, &q)
		if r.head.Hold == nil && !r.admits(&q) {
			return r.answer(s, who, &q, now), nil
		}
	case q.Unproven != "":
		return Facts{}, refuse(Forbidden, "identity: %s", q.Unproven)
	case q.Hostname == "" && r.spec.MemberName.UsesHostname():
		return Facts{}, refuse(BadValue, "hostname: is required, because the spec's member_name uses it")
	}
	w, no := r.waiters.arrive(q, now)
	if no != nil {
		return Facts{}, no
	}
	if who == nil {
		if no = r.seat(w, now); no == nil {
			s, who, no = r.identify(&q)
		}
	}
	if no == nil {
		w.aside = true
		no = r.admit(s, who, w, now)
	}
	if no != nil {
		w.reason = no.Reason
		return Facts{}, no
	}
	return r.answer(s, who, &q, now), nil
}

// admits reports whether the answer to this request is one that a daemon starts from.
func (r *Roster) admits(q *Request) bool {
	return r.raft() && (q.Start || !r.spec.Guarded())
}

func (r *Roster) answer(s *seat, who *instance, q *Request, now time.Time) Facts {
	r.waiters.leave(q.Address)
	if q.Start {
		s.watch.told = now
	}
	if r.admits(q) {
		s.watch.contact = r.contactNow(now)
	}
	if !q.Start && who.Revision != r.head.Revision {
		r.edit(s, func() { who.Revision = r.head.Revision })
	}
	facts := r.facts(s.Index, who, r.state(s, who, q))
	if r.restoresOnDisk() {
		facts.Restore = r.Restoring().SHA256
	}
	return facts
}

// state is the only place that says `new`.
func (r *Roster) state(s *seat, who *instance, q *Request) State {
	if s.isMember(who) && s.Member.Founder && !s.Member.Started && !q.Started && !r.head.Formation.QuorumSeen && r.head.Hold == nil && !r.restoresOnDisk() {
		return New
	}
	return Existing
}

// admit decides whether a seated instance may be answered now.
func (r *Roster) admit(s *seat, who *instance, w *waiter, now time.Time) *Refusal {
	switch {
	case r.head.Hold != nil:
		return r.held()
	case !r.admits(&w.Request):
		return nil
	case !s.isMember(who):
		return r.queue(s, w, now)
	case !r.head.Formation.QuorumSeen:
		return r.admitFounder(s, w)
	case !w.Start:
		return nil // with no guard, asking for the config again says nothing about the data
	case !r.fresh(w.Mark, now):
		return needLook()
	case s.watch.hearsay:
		return notYet("%s does not answer, and the others still name it as their leader", s.Name)
	case s.watch.answers:
		return nil // its daemon is running, so there is nothing to change
	case !r.sight.quorum:
		// No change can end now, and a late founder may be the one that quorum waits for.
	case s.Member.Retiring:
		return notYet("%s is being retired", s.Name)
	case r.head.Intent != nil:
		return notYet("%s", r.progress())
	}
	if no := r.mayRunBeside(w.Version); no != nil {
		return no
	}
	if !s.Member.Started && r.gossips() && !r.sight.quorum {
		return notYet("%s", r.noQuorum()) // unseen, it may have joined, voted and lost its data
	}
	if !s.Member.Started {
		return nil // a late founder, or a learner that was just added
	}
	if !r.sight.quorum {
		return notYet("%s has lost its data, and %s", s.Name, r.noQuorum())
	}
	if !w.Arrived.After(s.watch.told) {
		return notYet("%s has been told to start since this request was made", s.Name)
	}
	if no := r.mayJoin(w.Version); no != nil {
		return no
	}
	// An empty folder under the old member ID would forget its votes, so the instance succeeds itself.
	r.propose(s, *who, now)
	r.emit(now, "wiped", s.Name, "%s (%s) has lost its data; it will be removed and added again", s.Name, who)
	return r.queue(s, w, now)
}

// queue keeps a newcomer waiting for Step to add it.
func (r *Roster) queue(s *seat, w *waiter, now time.Time) *Refusal {
	if no := r.mayJoin(w.Version); no != nil {
		if !r.changing(s) {
			r.unseat(s, expired, no.Reason, now)
			r.survey()
		}
		return no
	}
	w.queued = true
	switch next, _ := r.nextToJoin(now); {
	case !r.fresh(max(w.Mark, s.proposed), now):
		return needLook()
	case !r.sight.quorum:
		return notYet("%s", r.noQuorum())
	case next != s && next != nil:
		return notYet("members join one at a time, and %s is ahead", next.Newcomer.Name)
	default:
		return notYet("%s", r.progress())
	}
}

// FactsOf returns a seated instance's facts, and changes nothing.
func (r *Roster) FactsOf(q Request) (Facts, *Refusal) {
	s, who, no := r.seated(&q)
	if no != nil {
		return Facts{}, no
	}
	return r.facts(s.Index, who, r.state(s, who, &q)), nil
}

func (r *Roster) seated(q *Request) (*seat, *instance, *Refusal) {
	s, who, no := r.identifyAnywhere(q)
	if no == nil && who == nil {
		no = refuse(NoSeat, "this instance has no seat in cluster %s", r.spec.Name)
	}
	return s, who, no
}

// MemberFacts returns the facts of the seat that an operator names, and changes nothing.
func (r *Roster) MemberFacts(word string) (Facts, *Refusal) {
	s, no := r.find(word)
	if no != nil {
		return Facts{}, no
	}
	for who := range s.instances {
		return r.facts(s.Index, who, r.state(s, who, &Request{})), nil
	}
	return Facts{}, refuse(NoMember, "seat %s is vacant", s.Name)
}
