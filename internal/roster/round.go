package roster

// A round is one pass of probes over a cluster: what the roster asks for, and what comes back.

import (
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// observationLife is how old a round may be and still decide anything.
const observationLife = 10 * time.Second

// Mark orders requests and rounds without a clock: a round is fresh for a request if it began after the request's mark.
type Mark uint64

// Round is an order to probe.
type Round struct {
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

// Stale reports whether the round is too old for a call to rest on.
func (round *Round) Stale(now time.Time) bool { return age(round.began, now) >= observationLife }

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
	// Pool is set in a round that is seeking, for a kind with gossip, once it could be read.
	Pool *Pool
	// Complaint is set if the call failed for want of the right certificate or password.
	Complaint string
	// Failure is any other error than a refused connection or a timeout, from what is not a daemon that answers.
	Failure string
	// Applied is the index of the last entry of the log that it has applied, or 0.
	Applied uint64
	// Alarms are those of the whole cluster, as it knows them.
	Alarms []Alarm
	// Certificate is the one that it presented, if any.
	Certificate Validity
	Space       Space
}

// Alarm is a state that a cluster has raised, in which it passes reads and is not fit for use.
type Alarm struct {
	// In Mend, NAME stands for the cluster's name.
	MemberID, Detail, Mend string
	// Damaged is set where that member's data must not be relied on.
	Damaged bool
	// Full is set where the database has no room.
	Full bool
}

// foundDaemon also holds for one that would not talk to muster.
func (p Probe) foundDaemon() bool { return p.Answers || p.Complaint != "" }

// tellsOfDaemon reports whether the probe shows what runs at the address. Silence does not.
func (p Probe) tellsOfDaemon() bool { return p.Closed || p.foundDaemon() }

// mayBe reports whether a daemon answered, and did not say that it is another member than this.
func (p Probe) mayBe(id string) bool { return p.Answers && (p.MemberID == id || p.MemberID == "") }

// Listed is an entry of a cluster's own membership.
type Listed struct {
	ID         string
	Name       string
	PeerURLs   []string
	ClientURLs []string
	Learner    bool
	Started    bool
}

func (l Listed) has(url string) bool { return slices.Contains(l.PeerURLs, url) }

func (l Listed) isStartedVoter() bool { return l.Started && !l.Learner }

// address is where a member with one peer URL is listed, or the zero address.
func (l Listed) address() netip.Addr {
	if peers := endpoints(l.PeerURLs); len(peers) == 1 {
		return peers[0].Address
	}
	return netip.Addr{}
}

// Mark returns the mark of a request that arrives now.
func (r *Roster) Mark() Mark { return r.rounds }

// fresh reports whether the latest round may answer a request with this mark. A large group's round can take longer
// than observationLife, and it has no quorum to lose by that.
func (r *Roster) fresh(mark Mark, now time.Time) bool {
	return r.observed.mark > mark && (!r.hasVoters() || age(r.observed.began, now) < observationLife)
}

// BeginRound says whom to probe. The results go to Step.
func (r *Roster) BeginRound(now time.Time) Round {
	r.rounds++
	r.lapseUnknownTokens(now)
	r.lapseReports(now)
	r.uptime.at(now)
	round := Round{Spec: r.spec, mark: r.rounds, began: now, formation: r.head.Formation, Names: r.dnsNames()}
	if r.seeking() {
		r.seek(&round)
	}
	for _, s := range r.seats {
		if s.Member != nil && r.spec.Probed() {
			round.add(s.Member.Address, s.Member.Reach)
		}
	}
	for _, l := range r.observed.seatless {
		if at := r.formerAddress(l); at.IsValid() && !slices.Contains(round.Addresses, at) {
			round.add(at, reach{})
		}
	}
	r.probeCallers(&round, now)
	return round
}

// Step takes in what a round found, and returns the one membership change to make next, if any.
func (r *Roster) Step(round Round, probes map[netip.Addr]Probe, now time.Time) *Action {
	r.waiters.lapse(now)
	if round.formation != r.head.Formation {
		return nil // founded or reset meanwhile: the probes went to other machines
	}
	defer r.findOpenings()
	var elapsed time.Duration
	last := r.observed
	r.observed = observation{mark: round.mark, began: round.began, ended: r.uptime.at(now), took: max(0, now.Sub(round.began)), before: last.verdict, lasting: last.lasting}
	if last.mark > 0 {
		elapsed = r.observed.ended - last.ended
	}
	defer r.show(now)
	return r.membership.observe(round, probes, elapsed, now)
}

// Busy reports whether a change is under way, so that probing more often would end it sooner.
func (r *Roster) Busy(now time.Time) bool {
	if !r.hasVoters() || !r.founded() {
		return false
	}
	inMotion := func(s *seat) bool {
		starting := !s.serving() && now.Sub(s.Member.Seated) < time.Minute
		return starting || s.Member.Retiring
	}
	next, _ := r.nextToJoin(now)
	return r.firstMember(inMotion) != nil || (next != nil && r.quorate())
}
