package roster

import "time"

// Ask answers a request for a config or for /start: it seats the instance if need be, and on /start admits it.
// Asking again is always harmless, and is how a waiter makes progress.
func (r *Roster) Ask(q Request, now time.Time) (Facts, *Refusal) {
	r.noteCall(now)
	s, who, no := r.identify(&q)
	if no != nil {
		r.noteAddress(&q, now)
		return Facts{}, no
	}
	switch {
	case who != nil:
		r.noteRequest(s, who, &q, now)
		if !r.isHeld() && !r.startsDaemon(&q) && r.configObstacle(&q, r.tell(s, who, &q), now) == nil {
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
		no = r.seat(w, now)
		if no == nil {
			s, who, no = r.identify(&q)
		}
	}
	if no == nil {
		w.notCompeting = true
		no = r.admit(s, who, w, now)
	}
	if no != nil {
		w.reason = no.Reason
		return Facts{}, no
	}
	return r.answer(s, who, &q, now), nil
}

// startsDaemon reports whether the answer to this request is one that a Raft daemon starts from: /start, or with no guard the config itself.
func (r *Roster) startsDaemon(q *Request) bool {
	return r.hasVoters() && (q.Start || !r.spec.Guarded())
}

func (r *Roster) answer(s *seat, who *instance, q *Request, now time.Time) Facts {
	r.waiters.leave(q.Address)
	if q.Start {
		s.watch.told = now
	}
	if r.startsDaemon(q) {
		s.watch.contact = r.contactNow(now)
	}
	r.noteAnswer(s, who, q.Start)
	facts := r.configFacts(s.Index, who, r.tell(s, who, q))
	if r.restoresOnDisk() {
		facts.Restore = r.Restoring().SHA256
	}
	return facts
}

// tell is the only place that says `new`.
func (r *Roster) tell(s *seat, who *instance, q *Request) State {
	if s.isMember(who) && r.hearsNew(s.Member, q) {
		return New
	}
	return Existing
}

// hearsNew is true only where a daemon that starts with `new` cannot make a twin. etcd derives its cluster ID from the founders
// and the token, so two wiped founders that heard `new` again would form an empty cluster with the same ID, which takes writes.
func (r *Roster) hearsNew(m *member, q *Request) bool {
	switch {
	case !m.Founder || r.stage() != forming:
		return false
	case m.Started || q.Started:
		return false // it has had data, so the cluster may have formed unseen
	case r.isHeld():
		return false
	default:
		return !r.restoresOnDisk()
	}
}

// admit decides whether a seated instance may be answered now.
func (r *Roster) admit(s *seat, who *instance, w *waiter, now time.Time) *Refusal {
	switch no := r.configObstacle(&w.Request, r.tell(s, who, &w.Request), now); {
	case r.isHeld():
		return r.held(now)
	case no != nil || !r.startsDaemon(&w.Request):
		return no
	case !s.isMember(who):
		return r.queue(s, w, now)
	case r.stage() == forming:
		return r.admitFounder(s, w)
	case !w.Start:
		return nil // with no guard, asking for the config again says nothing about the data
	default:
		return r.admitMember(s, w, now)
	}
}

// admitMember answers the /start of a member. The guard asks only when it finds no data, so the member has either never
// started, or has lost what it had.
func (r *Roster) admitMember(s *seat, w *waiter, now time.Time) *Refusal {
	switch {
	case !r.fresh(w.Mark, now):
		return needProbe()
	case s.watch.presence == namedLeader:
		return notYet("%s does not answer, and the others still name it as their leader", s.Name)
	case s.answers():
		return nil // its daemon is running, so there is nothing to change
	case !r.quorate():
		// Skip the next two waits: no change can end now, and a late founder may be the one that quorum waits for.
	case s.Member.Retiring:
		return notYet("%s is being retired", s.Name)
	case r.head.Intent != nil:
		return notYet("%s", r.progress()) // the peer list is about to change
	}
	switch no := r.mayRunBeside(w.Version); {
	case no != nil:
		return no
	case s.Member.Started:
		return r.readmit(s, w, now)
	case r.mayHaveVotedUnseen(s) && !r.quorate():
		return notYet("%s", r.noQuorumReason())
	default:
		return nil // a late founder, or a learner that was just added
	}
}

// mayHaveVotedUnseen reports whether a member that muster has never seen started may have joined, voted and lost its data:
// the cluster promotes by itself, or the store has come from a backup and forgotten a promotion.
func (r *Roster) mayHaveVotedUnseen(s *seat) bool {
	return r.promotesItself() || (r.head.Outdated && s.state() == joining)
}

// readmit is for a member that has lost its data. Under its old member ID it would forget its votes, so it succeeds itself:
// it becomes its own seat's newcomer, and is removed and added again.
func (r *Roster) readmit(s *seat, w *waiter, now time.Time) *Refusal {
	if !r.quorate() {
		return notYet("%s has lost its data, and %s", s.Name, r.noQuorumReason())
	}
	if !w.Arrived.After(s.watch.told) {
		return notYet("%s has been told to start since this request was made", s.Name)
	}
	if no := r.mayJoin(w.Version); no != nil {
		return no
	}
	r.propose(s, s.Member.instance, now)
	r.emit(now, "wiped", s.Name, "%s (%s) has lost its data; it will be removed and added again", s.Name, &s.Member.instance)
	return r.queue(s, w, now)
}

// queue keeps a newcomer waiting for Step to add it.
func (r *Roster) queue(s *seat, w *waiter, now time.Time) *Refusal {
	if no := r.mayJoin(w.Version); no != nil {
		if !r.changing(s) {
			r.unseat(s, expired, no.Reason, now)
			r.findOpenings()
		}
		return no
	}
	w.queued = true
	switch next, _ := r.nextToJoin(now); {
	case !r.fresh(max(w.Mark, s.proposed), now):
		return needProbe()
	case !r.quorate():
		return notYet("%s", r.noQuorumReason())
	case next != s && next != nil:
		return notYet("members join one at a time, and %s is ahead", next.Newcomer.Name)
	default:
		return notYet("%s", r.progress())
	}
}
