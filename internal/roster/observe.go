package roster

// What a round's probes say of the cluster, and of each member.

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// observation is what the latest round found of the cluster as a whole.
type observation struct {
	mark            Mark
	began           time.Time
	ended           time.Duration // in uptime
	took            time.Duration
	probes          map[netip.Addr]Probe
	verdict, before verdict // of this round, and of the one before
	split           *split  // the evidence for the verdict divided
	members         []Listed
	leaderID        string
	applied         uint64 // the highest index that a member has applied
	alarms          []Alarm
	complaint       string // about credentials, as a clause for a reason
	loopback        bool   // the cluster runs on muster's own machine
	lasting
}

// lasting is the part of an observation that stands until a later round knows better.
type lasting struct {
	seatless          []Listed      // members that the cluster lists, and that have no seat
	lowest, highest   string        // the versions that voters run
	agreed            Mark          // the last round that found no split
	hadQuorum         bool          // under this leader
	lost              bool          // the events say that it has no quorum
	quorateAt, fullAt time.Duration // the uptime at which it last had quorum, and size members
}

// splitIsConfirmed is false after one round, whose lists may be from either side of a removal.
func (o *observation) splitIsConfirmed() bool { return o.verdict == divided && o.before == divided }

// watch is what this leader has seen of a seat's member. None of it is stored, so a new leader gives every member its full time.
type watch struct {
	health   health
	reported health // as the events have it
	presence presence
	refuses  bool // a daemon at its address turns down muster's credentials

	// In a Raft cluster these count only time between two rounds that both found quorum.
	downFor    time.Duration
	pendingFor time.Duration // since a call on it became Pending
	learning   time.Duration // as a learner that answers, since it last made progress
	silent     time.Duration // since its last request

	lag            lag
	storedKiB      uint64 // the most that it has reported while joining
	certificate    Validity
	unservingSince time.Duration // the uptime since which it answers and does not serve
	shown          MemberState
	shownSince     time.Time
	lastCheckIn    time.Time

	told      time.Time // when its /start was last answered
	contact   contact
	checkedIn bool
	version   string
	peerURLs  []string
}

// alive reports whether the latest round found a daemon that is, or may be, the member.
func (s *seat) alive() bool { return s.answers() || s.up() || s.watch.refuses }

func (r *Roster) leads(s *seat) bool {
	return s.Member.MemberID != "" && s.Member.MemberID == r.observed.leaderID
}

// watchCluster finds the members of this formation that passed a linearizable read. If they agree, their list is the truth.
func (r raft) watchCluster(addresses []netip.Addr, now time.Time) {
	o, accounts := &r.observed, r.gatherAccounts(addresses)
	if len(accounts) == 0 {
		return
	}
	// The leader's list is the latest.
	witness := accounts[max(0, slices.IndexFunc(accounts, func(a account) bool { return a.MemberID == a.LeaderID }))]
	if r.lacksSnapshot(&witness.Probe) {
		o.verdict = stillEmpty
		return
	}
	o.split = r.findSplit(witness, accounts, now)
	if o.split != nil {
		o.verdict = divided
		return
	}
	o.verdict, o.members, o.leaderID = quorate, witness.Members, witness.LeaderID
	if !r.formed() {
		r.head.Formation.ClusterID = witness.ClusterID
		r.becomeFormed(now)
	}
	for _, s := range r.droppedMajority(witness) {
		r.forgetDropped(s, now)
	}
	r.reconcile(now)
}

// gatherAccounts also notes the members' versions, complaints and alarms, which need no quorum.
func (r raft) gatherAccounts(addresses []netip.Addr) (accounts []account) {
	var versions []string
	for _, address := range addresses {
		probe, s := r.observed.probes[address], r.memberSeat(address)
		// A caller may be a member that has moved.
		if probe.Complaint != "" && (s != nil || r.callers[address].hasData) {
			r.observed.complaint = fmt.Sprintf(" [%s: %s]", r.nameAt(address), probe.Complaint)
		}
		if ours := r.isOurs(probe) || (s != nil && r.provesFormation(s)); !ours {
			continue
		}
		if probe.Serves && probe.Members != nil {
			accounts = append(accounts, account{address, probe})
			r.observed.applied = max(r.observed.applied, probe.Applied)
		}
		r.observed.noteAlarms(probe)
		if s != nil && s.hasVoter() && probe.Version != "" {
			versions = append(versions, probe.Version)
		}
	}
	r.observed.noteVersions(versions)
	return accounts
}

// reportQuorum makes an event of each change of verdict that outlasts an election.
func (r raft) reportQuorum(now time.Time) {
	o := &r.observed
	if o.splitIsConfirmed() {
		r.emitOnce(now, "split", "", "%s; muster changes nothing meanwhile", o.split)
	}
	if o.verdict == divided {
		return
	}
	o.agreed = o.mark
	switch {
	case r.quorate():
		if o.lost {
			r.emit(now, "quorum", "", "the cluster has quorum again")
		}
		o.hadQuorum, o.lost, o.quorateAt = true, false, o.ended
	case o.hadQuorum && !o.lost && !r.electing():
		o.lost = true
		r.emit(now, "no-quorum", "", "no member passes a linearizable read; muster changes nothing until one does")
	}
}

// answersProbe reports whether the latest round found a daemon at the member's address that is, or may be, that member.
// One of another cluster is not, and keeps no seat.
func (r *Roster) answersProbe(m *member) bool {
	probe := r.observed.probes[m.Address]
	switch {
	case r.formed() && probe.ClusterID != r.head.Formation.ClusterID:
		return false
	case m.MemberID == "":
		return probe.Answers // a founder has no ID before the first list
	default:
		return probe.mayBe(m.MemberID)
	}
}

func (r raft) watchMember(s *seat, elapsed time.Duration, now time.Time) {
	m, w := s.Member, &s.watch
	probe, probed := r.observed.probes[m.Address]
	w.presence, w.refuses = absent, probe.Complaint != ""
	if r.answersProbe(m) {
		w.presence = answering
	}
	itself := s.answers() && m.MemberID != "" && probe.MemberID == m.MemberID
	if itself {
		w.version = probe.Version
		w.noteCertificate(probe)
	}
	if r.formed() && s.answers() && !m.Started {
		s.noteStart()
		r.edit(s, func() { m.Started = true })
	}
	works := probe.Serves || s.state() == joining // a learner serves no linearizable read
	found := healthOf(probed, r.quorate() && itself && works)
	if found == up {
		found = r.judgeProgress(s, probe, elapsed)
	}
	if found != down || w.health == unknown || !s.answers() {
		w.unservingSince = r.observed.ended
	}
	w.setHealth(found, elapsed)
	if r.quorate() {
		r.reportHealth(s, now)
	}
	if r.leads(s) && !s.answers() {
		w.presence = namedLeader
	}
	if r.leads(s) || r.observed.verdict == divided {
		w.downFor = 0 // it works for the others, or may have for its own side
	}
}

// judgeProgress returns the health of a member that has passed its probe. A follower may do that by asking the leader, whatever its own data.
func (r raft) judgeProgress(s *seat, probe Probe, elapsed time.Duration) health {
	w := &s.watch
	catchingUp := w.lag.note(probe.Applied, r.observed.applied, elapsed)
	switch {
	case s.state() == joining && catchingUp:
		w.learning = 0 // its successor would have to start over
	case s.state() == joining && w.health != unknown:
		w.learning += elapsed
	case s.state() == filled && (w.lag.lagging || r.hasDamagedData(s.Member)):
		return impaired
	}
	return up
}

// noteStored gives a learner its time afresh while its data grows. Until it has caught up, etcd answers on its peer port alone,
// so only its own check-ins show that it is receiving the leader's snapshot. Its successor would have to start over.
func (s *seat) noteStored(kib uint64) {
	if w := &s.watch; s.state() == joining && kib > w.storedKiB {
		w.storedKiB, w.downFor, w.learning = kib, 0, 0
	}
}

// setHealth counts as down only the time since a round that found the member so too.
func (w *watch) setHealth(found health, elapsed time.Duration) {
	switch {
	case found == up || found == impaired:
		w.downFor = 0
	case w.health == down:
		w.downFor += elapsed
	}
	w.health = found
	w.silent += elapsed
}

// reportHealth makes an event of each change. A member that has never been up is only starting.
func (r *Roster) reportHealth(s *seat, now time.Time) {
	switch w := &s.watch; {
	case s.up() && w.reported == down:
		w.reported = up
		r.emit(now, "up", s.Name, "%s is healthy again", s.Name)
	case s.up():
		w.reported = up
	case w.reported == up && w.health != impaired: // that has a finding's event
		w.reported = down
		r.emit(now, "down", s.Name, "%s (%s) is down", s.Name, &s.Member.instance)
	}
}

// outOfTime reports whether the member has been down for as long as its seat is kept. The gate's dead has the last word.
func (r *Roster) outOfTime(s *seat) bool {
	return s.watch.health == down && !r.leads(s) && r.downTime(s) >= r.gracePeriod(s)
}

// downTime leaves out the last round's own length: muster may have been held up just after its probe, while the member came back.
func (r *Roster) downTime(s *seat) time.Duration { return max(0, s.watch.downFor-r.observed.took) }

func (r *Roster) gracePeriod(s *seat) time.Duration {
	replaceAfter, joinTimeout := time.Duration(r.spec.ReplaceAfter), time.Duration(r.spec.JoinTimeout)
	switch {
	case s.state() == joining && s.answers():
		// Only its peer port answers until it has loaded the leader's snapshot, and its successor would take just as long.
		return joinTimeout
	case s.Member.Started:
		return replaceAfter
	case s.hasVoter() && s.watch.silent >= replaceAfter:
		// An absent founder costs the cluster its margin, so it gets all of join_timeout only while it is heard from.
		return min(replaceAfter, joinTimeout)
	default:
		return joinTimeout
	}
}
