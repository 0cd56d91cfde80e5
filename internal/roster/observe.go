package roster

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

const (
	// sightLife is how old an observation may be and still decide anything.
	sightLife = 10 * time.Second
	// checkinLife is three missed check-ins.
	checkinLife = 45 * time.Second
)

// Mark orders requests and looks without a clock: a look is fresh for a request if it began after the request's mark.
type Mark uint64

// Look is an order to probe.
type Look struct {
	Spec      *spec.Spec
	Addresses []netip.Addr
	// Seeking is set where the cluster may be adopted, and so asks for each Probe's Pool.
	Seeking bool
	// Anonymous is set where the addresses have proven nothing, and the spec has no secret to give them.
	Anonymous bool
	// Names are DNS names to resolve, for Resolved.
	Names     []string
	reaches   map[netip.Addr]reach
	mark      Mark
	began     time.Time
	formation formation
}

// Stale reports whether the look is too old for a call to rest on.
func (l *Look) Stale(now time.Time) bool { return age(l.began, now) >= sightLife }

// age takes the larger of what the two clocks say. The monotonic one stands still while the whole machine is suspended.
func age(then, now time.Time) time.Duration {
	return max(now.Sub(then), now.Round(0).Sub(then.Round(0)))
}

// Probe is what one address said.
type Probe struct {
	// Answers is set if a daemon is there at all, even one that cannot serve.
	Answers bool
	// Closed is set if the host itself said that nothing listens there.
	Closed bool
	// Serves is set if it passed a linearizable read, or a group's check.
	Serves    bool
	ClusterID string
	MemberID  string // empty if only its peer port answered
	LeaderID  string
	Version   string
	// Members is the membership, read after the linearizable read.
	Members []Listed
	// Pool is set on a look that is seeking, for a kind with gossip, once it could be read.
	Pool *Pool
	// Complaint is set if the call failed for want of the right certificate or password.
	Complaint string
}

// tellsOfDaemon reports whether the probe shows what runs at the address. Silence does not.
func (p Probe) tellsOfDaemon() bool { return p.Closed || p.Answers || p.Complaint != "" }

// Listed is an entry of a cluster's own membership.
type Listed struct {
	ID         string
	Name       string
	PeerURLs   []string
	ClientURLs []string
	Learner    bool
	Started    bool
}

// sight is the latest observation of the cluster as a whole.
type sight struct {
	mark            Mark
	began           time.Time
	seen            time.Duration // the uptime at which it ended
	probes          map[netip.Addr]Probe
	quorum          bool // a member passed a linearizable read, and nothing contradicts its list
	split           *split
	splitBefore     bool // the look before found one too, so it is not two lists from either side of a removal
	agreed          Mark // the last look that found none
	lost            bool // it had quorum under this leader, and has none now
	empty           bool // its founder serves, and has yet to be given the snapshot
	loopback        bool // it runs on muster's own machine
	leaderID        string
	complaint       string // about credentials, as a clause for a reason
	lowest, highest string // the versions that voters run
	members         []Listed
	strangers       []Listed // listed, but with no seat
}

// watch is what this leader has seen of a seat's member.
type watch struct {
	probed, answers, healthy bool
	wasHealthy, reportedDown bool
	down                     time.Duration // unhealthy, while watched with quorum
	doubted                  time.Duration // since its Doubt arose, while watched with quorum
	learning                 time.Duration // running as a learner, while watched with quorum
	silent                   time.Duration // since its last request, while watched
	hearsay                  bool          // it answers only in that the others name it as their leader
	refuses                  bool          // a daemon at its address turns down muster's credentials
	told                     time.Time     // when its /start was last answered
	contact                  contact
	checkedIn                bool
	version                  string
	peerURLs                 []string
}

// alive reports whether the latest look found a daemon that is, or may be, the member.
func (w *watch) alive() bool { return w.answers || w.healthy || w.refuses }

// Mark returns the mark of a request that arrives now.
func (r *Roster) Mark() Mark { return r.looks }

func (r *Roster) fresh(mark Mark, now time.Time) bool {
	return r.sight.mark > mark && (!r.raft() || age(r.sight.began, now) < sightLife)
}

// BeginLook says whom to probe. The results go to Step.
func (r *Roster) BeginLook(now time.Time) Look {
	r.looks++
	r.lapseUnknownTokens(now)
	r.uptime.at(now)
	look := Look{Spec: r.spec, mark: r.looks, began: now, formation: r.head.Formation, Names: r.dnsNames()}
	if r.seeking() {
		r.seek(&look)
	}
	for _, s := range r.seats {
		if s.Member != nil && r.spec.Probed() {
			look.add(s.Member.Address, s.Member.Reach)
		}
	}
	look.Addresses = r.withTrespassers(look.Addresses)
	r.probeCallers(&look, now)
	return look
}

// Step takes in what a look found, and returns the one membership change to make next, if any.
func (r *Roster) Step(look Look, probes map[netip.Addr]Probe, now time.Time) *Action {
	r.waiters.lapse(now)
	if look.formation != r.head.Formation {
		return nil // founded or reset meanwhile: the look was at other machines
	}
	defer r.survey()
	before := r.sight
	r.sight = sight{mark: look.mark, began: look.began, seen: r.uptime.at(now), lowest: before.lowest, highest: before.highest, strangers: before.strangers, agreed: before.agreed}
	var elapsed time.Duration
	if before.mark > 0 {
		elapsed = r.sight.seen - before.seen
	}
	if !r.raft() {
		r.watchGroup(probes, elapsed, now)
		return nil
	}
	r.sight.loopback = slices.ContainsFunc(look.Addresses, func(a netip.Addr) bool { return a.IsLoopback() && probes[a].Answers })
	if r.sight.probes = probes; r.seeking() {
		r.adoptIfFound(look, probes, now)
		return nil
	}
	probes = r.attribute(probes)
	r.sight.probes = probes
	r.watchCluster(look.Addresses, probes, now)
	r.noteQuorum(before, now)
	if !r.sight.quorum || !before.quorum {
		elapsed = 0
	}
	for _, s := range r.seats {
		if s.Member != nil {
			r.watchMember(s, probes, elapsed, now)
			r.outwaitDoubt(s, elapsed)
		}
	}
	if r.mayDecide(0, now) != nil {
		return nil
	}
	r.reviewNewcomers(elapsed, now)
	r.dropVacant()
	return r.decide(now)
}

// watchCluster finds the members of this formation that passed a linearizable read. If they agree, their list is the truth.
func (r *Roster) watchCluster(addresses []netip.Addr, probes map[netip.Addr]Probe, now time.Time) {
	var (
		accounts []account
		versions []string
	)
	for _, address := range addresses {
		probe, s := probes[address], r.byAddress[address]
		seated := s != nil && s.memberAt(address)
		if seated && probe.Complaint != "" {
			r.sight.complaint = fmt.Sprintf(" [%s: %s]", s.Name, probe.Complaint)
		}
		if ours := r.isOurs(probe) || (seated && r.vouches(s)); !ours {
			continue
		}
		if probe.Serves && probe.Members != nil {
			accounts = append(accounts, account{address, probe})
		}
		if seated && s.Member.Role == Voter && probe.Version != "" {
			versions = append(versions, probe.Version)
		}
	}
	if r.sight.noteVersions(versions); len(accounts) == 0 {
		return
	}
	witness := accounts[max(0, slices.IndexFunc(accounts, func(a account) bool { return a.MemberID == a.LeaderID }))]
	if r.sight.empty = r.stillEmpty(&witness.Probe); r.sight.empty {
		return
	}
	if r.sight.split = r.findSplit(witness, accounts, now); r.sight.split != nil {
		return
	}
	r.sight.quorum, r.sight.members, r.sight.leaderID = true, witness.Members, witness.LeaderID
	if !r.head.Formation.QuorumSeen {
		r.head.Formation.ClusterID = witness.ClusterID
		r.sawQuorum(now)
	}
	for _, s := range r.droppedMajority(witness) {
		r.forgetDropped(s, now)
	}
	r.reconcile(now)
}

func (r *Roster) sawQuorum(now time.Time) {
	r.head.Formation.QuorumSeen, r.head.Hold = true, nil
	r.dirty[headKey] = true
	r.emit(now, "formed", "", "the cluster has formed; from now on nobody hears `new`")
}

// isOurs tells this formation from another cluster at the same address. Before the ID is pinned, it goes by the founders.
func (r *Roster) isOurs(probe Probe) bool {
	if r.head.Formation.QuorumSeen {
		return probe.ClusterID == r.head.Formation.ClusterID
	}
	if r.gossips() {
		return probe.ClusterID != "" // only attribute gives one
	}
	if slices.ContainsFunc(r.head.Past, func(f formation) bool { return f.ClusterID == probe.ClusterID }) {
		return false
	}
	return len(probe.Members) == len(r.seats) && !slices.ContainsFunc(r.seats, func(s *seat) bool {
		return !slices.ContainsFunc(probe.Members, func(l Listed) bool { return l.has(r.spec.PeerURL(s.Member.Address)) })
	})
}

func (l Listed) has(url string) bool { return slices.Contains(l.PeerURLs, url) }

func (r *Roster) noteQuorum(before sight, now time.Time) {
	if r.sight.split != nil {
		r.sight.lost, r.sight.splitBefore = before.lost, before.split != nil
		if r.sight.splitBefore {
			r.emitOnce(now, "split", "", "%s; muster changes nothing meanwhile", r.sight.split)
		}
		return
	}
	r.sight.agreed = r.sight.mark
	switch r.sight.lost = !r.sight.quorum && (before.quorum || before.lost || before.split != nil); {
	case r.sight.lost && !before.lost:
		r.emit(now, "no-quorum", "", "no member passes a linearizable read; muster changes nothing until one does")
	case before.lost && !r.sight.lost:
		r.emit(now, "quorum", "", "the cluster has quorum again")
	}
}

// answers reports whether the latest look found a daemon at the member's address that is, or may be, that member.
// One of another cluster is not, and keeps no seat.
func (r *Roster) answers(m *member) bool {
	probe, pinned := r.sight.probes[m.Address], r.head.Formation.ClusterID
	ours := probe.Answers && (pinned == "" || probe.ClusterID == pinned)
	return ours && (probe.MemberID == m.MemberID || probe.MemberID == "" || m.MemberID == "")
}

func (r *Roster) watchMember(s *seat, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) {
	m := s.Member
	probe, probed := probes[m.Address]
	pinned := r.head.Formation.ClusterID
	s.watch.answers = r.answers(m)
	itself := s.watch.answers && m.MemberID != "" && probe.MemberID == m.MemberID
	s.watch.refuses = probe.Complaint != ""
	if itself {
		s.watch.version = probe.Version
	}
	if pinned != "" && s.watch.answers && !m.Started {
		s.noteStart()
		r.edit(s, func() { m.Started = true })
	}
	wasLearning := m.Role == Learner && s.watch.probed
	r.setHealth(s, r.sight.quorum && itself && (probe.Serves || m.Role == Learner), elapsed, now)
	if s.watch.probed = probed; wasLearning && s.watch.healthy {
		s.watch.learning += elapsed
	}
	if r.sight.split != nil {
		s.watch.down = 0 // it may have served its own side
	}
	leads := m.MemberID != "" && m.MemberID == r.sight.leaderID
	if s.watch.hearsay = leads && !s.watch.answers; leads {
		// The others follow it, so it is only muster that cannot reach it, or it has died this very moment.
		s.watch.answers, s.watch.down = true, 0
	}
}

// setHealth counts as down only the time between two looks that both found the member so.
func (r *Roster) setHealth(s *seat, healthy bool, elapsed time.Duration, now time.Time) {
	w := &s.watch
	switch {
	case healthy && w.reportedDown:
		r.emit(now, "up", s.Name, "%s is healthy again", s.Name)
		w.reportedDown = false
	case !healthy && w.wasHealthy && !w.reportedDown && (r.sight.quorum || !r.raft()):
		r.emit(now, "down", s.Name, "%s (%s) is down", s.Name, &s.Member.instance)
		w.reportedDown = true
	}
	switch {
	case healthy:
		w.down, w.wasHealthy = 0, true
	case w.probed && !w.healthy:
		w.down += elapsed
	}
	w.healthy = healthy
	w.silent += elapsed
}

// outOfTime reports whether the member has been down for as long as its seat is kept.
func (r *Roster) outOfTime(s *seat) bool {
	if !s.watch.probed || s.watch.healthy || (s.Member.MemberID != "" && s.Member.MemberID == r.sight.leaderID) {
		return false
	}
	return s.watch.down >= r.patience(s)
}

func (r *Roster) patience(s *seat) time.Duration {
	replaceAfter, joinTimeout := time.Duration(r.spec.ReplaceAfter), time.Duration(r.spec.JoinTimeout)
	switch m := s.Member; {
	case m.Role == Learner && s.watch.answers:
		// It serves nobody until it has loaded the leader's snapshot, and its successor would take just as long.
		return joinTimeout
	case m.Started:
		return replaceAfter
	case m.Role == Voter && s.watch.silent >= replaceAfter:
		// An absent founder costs the cluster its margin, so it gets all of join_timeout only while it is heard from.
		return min(replaceAfter, joinTimeout)
	default:
		return joinTimeout
	}
}

// dropVacant lets the roster shrink to size, from the highest index down.
func (r *Roster) dropVacant() {
	for at := len(r.seats) - 1; at >= 0 && len(r.seats) > r.spec.Size; at-- {
		if s := r.seats[at]; s.vacant() && s.Lease == nil {
			r.drop(s)
		}
	}
}

// Busy reports whether something is under way that is worth looking at more often.
func (r *Roster) Busy(now time.Time) bool {
	if !r.raft() || !r.founded() {
		return false
	}
	for _, s := range r.seats {
		if m := s.Member; m != nil && (m.Retiring || (!s.watch.healthy || m.Role == Learner) && now.Sub(m.Seated) < time.Minute) {
			return true
		}
	}
	next, _ := r.nextToJoin(now)
	return next != nil && r.sight.quorum
}
