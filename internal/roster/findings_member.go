package roster

// Why a member is not healthy.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// memberFindings has one finding for each member that does not serve, unless one about the whole cluster covers it.
func (r *Roster) memberFindings(now time.Time) (all []Finding) {
	if r.hasVoters() && !r.formed() {
		return nil
	}
	more, moreAreFaults := 0, false
	for _, s := range r.seats {
		lacksOnlyQuorum := r.hasVoters() && !r.quorate() && (s.answers() || s.watch.health == unknown)
		switch {
		case s.Member == nil || s.serving() || lacksOnlyQuorum:
		case s.watch.health == impaired || s.watch.refuses || r.otherDaemon(s) != "": // daemonFindings or alarmFindings has it
		case len(all) == mostListed:
			more, moreAreFaults = more+1, moreAreFaults || r.memberState(s, false) == MemberDown
		default:
			all = append(all, r.memberFinding(s, now))
		}
	}
	if more > 0 {
		all = append(all, Finding{Check: "member", Fault: moreAreFaults, Detail: fmt.Sprintf("%d more members are not healthy", more), Mend: "see the list of members"})
	}
	return all
}

func (r *Roster) memberFinding(s *seat, now time.Time) Finding {
	f := Finding{Check: "member", Member: s.Name, Detail: r.downCause(s)}
	stranded := r.hasVoters() && !r.quorate()
	switch state := r.memberState(s, false); {
	case state == MemberJoining:
		f.Check, f.Detail = "join", r.joinCause(s)
		f.Mend = fmt.Sprintf("nothing yet: it has %s (join_timeout) to start, and then to make progress; its console says what it waits for", r.spec.JoinTimeout)
	case state == MemberUnknown:
		f.Detail, f.Mend = "muster has yet to probe it, or to get its check-in", "nothing yet"
	case r.electing() || r.onlyJustAnswers(s):
		f.Mend = "nothing yet"
	case s.Lease != nil && !r.dead(s) && !stranded:
		f.Mend = fmt.Sprintf("nothing yet: it is under a %s lease", s.Lease.Reason)
	case r.quorate() && r.hasSuccessor(s, now):
		f.Mend = "nothing: a newcomer is waiting to take its seat"
	case state == MemberNoQuorum:
		f.Fault, f.Mend = true, "let it reach the other members on their peer ports, and read its journal"
	case stranded:
		f.Fault, f.Mend = true, fmt.Sprintf("bring it back with its data, since no replacement can join without quorum; `muster doctor %s` checks the way to it", r.spec.Name)
	default:
		f.Fault, f.Mend = true, fmt.Sprintf("bring it back, or boot a replacement; `muster doctor %s` checks the way to it", r.spec.Name)
	}
	return f
}

func (r *Roster) hasSuccessor(s *seat, now time.Time) bool {
	return s.Newcomer != nil || (r.waiters.first != nil && r.waiters.first.competes(now))
}

// downCause says what the latest probe found in place of a member that serves.
func (r *Roster) downCause(s *seat) string {
	probe, at := r.observed.probes[s.Member.Address], s.Member.Address
	switch {
	case !r.spec.Probed():
		return fmt.Sprintf("the instance at %s has missed three check-ins", at)
	case probe.Complaint != "":
		return fmt.Sprintf("muster cannot talk to the daemon at %s: %s", at, probe.Complaint)
	case s.watch.presence == namedLeader:
		return fmt.Sprintf("the others name it as their leader, and muster cannot reach it at %s", at)
	case s.answers():
		return "it answers, and passes no linearizable read, so it has no contact with a leader"
	case probe.Answers:
		return fmt.Sprintf("another daemon runs at %s", at)
	case probe.Closed:
		return fmt.Sprintf("%s refuses connections, so its daemon is not running", at)
	case probe.Failure != "":
		return fmt.Sprintf("%s fails its probe: %s", at, probe.Failure)
	default:
		return fmt.Sprintf("%s does not answer: it is off, frozen or behind a firewall", at)
	}
}

// joinCause says what a member that is joining has yet to do.
func (r *Roster) joinCause(s *seat) string {
	switch lag := &s.watch.lag; {
	case !s.Member.Started:
		return "it has not started yet"
	case s.state() == filled:
		return "it has only just started"
	case !s.answers():
		return r.downCause(s)
	case !s.up():
		return "only its peer port answers: it is loading the leader's snapshot, or the leader cannot reach it"
	case lag.behindFor > 0 && s.watch.learning < lagLimit:
		return fmt.Sprintf("it is a learner that is %d entries behind, and catching up", r.entriesBehind(s))
	case lag.behindFor > 0:
		return fmt.Sprintf("it is a learner that is %d entries behind, and has made no progress for %s", r.entriesBehind(s), s.watch.learning.Truncate(time.Second))
	default:
		return "it is a learner, and waits to be promoted" + r.underWay()
	}
}

func (r *Roster) entriesBehind(s *seat) uint64 {
	return max(r.observed.applied, s.watch.lag.goal) - s.watch.lag.applied
}

// failedJoin is the last learner that answered and was given up. Its machine will try again, and may fail in the same way.
type failedJoin struct {
	name, cause string
	at          time.Duration // in uptime
}

// joinFindings shows a failed join until that member serves, or nobody has tried again for join_timeout.
func (r *Roster) joinFindings() []Finding {
	failed := r.failedJoin
	hasJoined := r.byName[failed.name] != nil && r.byName[failed.name].serving()
	isOver := r.observed.ended-failed.at > time.Duration(r.spec.JoinTimeout) && r.learner() == nil
	if failed.name == "" || hasJoined || isOver {
		return nil
	}
	return []Finding{{
		Check: "join", Member: failed.name, Detail: "a learner was given up after join_timeout: " + failed.cause,
		Mend: "see that the leader reaches the newcomer's peer port, and that its disk keeps up",
	}}
}

// daemonFindings are about a daemon that runs at a member's address, and is not what it should be.
func (r *Roster) daemonFindings() (all []Finding) {
	if !r.hasVoters() {
		return nil
	}
	for _, s := range r.seats {
		if s.Member == nil {
			continue
		}
		f := Finding{Fault: true, Member: s.Name}
		switch probe, other := r.observed.probes[s.Member.Address], r.otherDaemon(s); {
		case probe.Complaint != "":
			f.Check, f.Detail, f.Mend = r.complaintFinding(probe.Complaint)
		case other != "":
			f.Check, f.Detail = "identity", fmt.Sprintf("the daemon at %s is %s", s.Member.Address, other)
			f.Mend = "its data is not this member's, as when an image has data left in it or the address has gone to another machine; boot a replacement from a clean image"
		case s.watch.health == impaired && s.watch.lag.lagging:
			f.Check, f.Detail = "lag", fmt.Sprintf("it has applied %d entries fewer than the others, so it serves old data and does not count towards quorum", r.entriesBehind(s))
			f.Mend = "check its disk, its journal and its link to the leader; it counts again once it has caught up"
		default:
			continue
		}
		all = append(all, f)
	}
	return all
}

// otherDaemon says what answers at the member's address, if that is not the member.
func (r *Roster) otherDaemon(s *seat) string {
	switch probe := r.observed.probes[s.Member.Address]; {
	case !r.hasVoters() || !probe.Answers || s.watch.health == unknown:
		return ""
	case r.isHeld():
		return "" // the store is behind, and the daemon may be right
	case r.stage() == forming && probe.Serves && !r.isOurs(probe):
		return "a member of another cluster, which has quorum without the founders"
	case r.answersProbe(s.Member):
		return ""
	case probe.ClusterID == "":
		return fmt.Sprintf("the server %s, which muster did not start", probe.MemberID)
	case !r.isOurs(probe):
		return fmt.Sprintf("a member of cluster %s, and this one is %s", probe.ClusterID, r.head.Formation.ClusterID)
	default:
		return fmt.Sprintf("member %s, in place of %s", probe.MemberID, s.Member.MemberID)
	}
}

// noteAlarms keeps the alarms that any member of this cluster reports, each once.
func (o *observation) noteAlarms(probe Probe) {
	for _, alarm := range probe.Alarms {
		if !slices.Contains(o.alarms, alarm) {
			o.alarms = append(o.alarms, alarm)
		}
	}
}

func (r *Roster) hasDamagedData(m *member) bool {
	return slices.ContainsFunc(r.observed.alarms, func(a Alarm) bool { return a.Damaged && a.MemberID == m.MemberID })
}

func (r *Roster) alarmFindings() (all []Finding) {
	for _, alarm := range r.observed.alarms {
		f := Finding{Check: "alarm", Fault: true, Detail: alarm.Detail, Mend: strings.ReplaceAll(alarm.Mend, "NAME", r.spec.Name)}
		if s := r.seatOf(alarm.MemberID); s != nil {
			f.Member = s.Name
		} else {
			f.Detail = fmt.Sprintf("%s (raised for %s)", f.Detail, cmp.Or(alarm.MemberID, "no member in particular"))
		}
		all = append(all, f)
	}
	return all
}
