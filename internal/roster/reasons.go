package roster

// The words for a refusal or a wait. Nothing here decides whether there is one.

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const copyReason = "muster's store came from a backup, and no instance has called this service since; it may be a copy, so it changes nothing until one does"

// some lists a few names of what may be thousands.
func some(names []string) string {
	const most = 5
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

func (r *Roster) downReason(s *seat) string {
	switch {
	case !s.Member.Started:
		return fmt.Sprintf("%s has not started yet; it keeps its seat for up to %s (join_timeout)", s.Name, r.spec.JoinTimeout)
	case s.watch.health == unknown:
		return s.Name + " is not known to be up or down yet"
	case s.watch.health == impaired && s.watch.lag.lagging:
		return s.Name + " lags behind the others"
	case s.watch.health == impaired:
		return s.Name + " has damaged data"
	case r.silence.blind:
		return r.blindSpot()
	case s.watch.refuses:
		return fmt.Sprintf("%s is down: %s", s.Name, r.downCause(s))
	case s.Member.Awaited:
		return s.Name + " has yet to reach the leader"
	case s.up():
		return s.Name + " has missed a check-in"
	case s.awaitsReplacement():
		return s.Name + " is down, and is being replaced"
	default:
		return fmt.Sprintf("%s has been down for %s; it keeps its seat for %s (replace_after)", s.Name, r.downTime(s).Truncate(time.Second), r.spec.ReplaceAfter)
	}
}

func (r *Roster) deadReason(s *seat) string {
	if s.Lease != nil && len(r.seats) > r.spec.Size {
		return fmt.Sprintf("%s is dead, and its lease keeps it a member until `muster lease %s %[1]s --release` or `muster retire %[2]s %[1]s`", s.Name, r.spec.Name)
	}
	return s.Name + " is dead, and its seat goes to a newcomer"
}

// blindSpot says why a group's members that are down keep their seats.
func (r *Roster) blindSpot() string {
	return fmt.Sprintf("most members fell silent at once (%d of %d are now), which may be muster's own outage; they keep their seats until most are heard again, or other instances have reached muster for up to %.0f minutes",
		r.silence.quiet, r.silence.members, massSilence.Minutes())
}

func (r *Roster) seatlessReason(l Listed) string {
	if r.isFormer(l) {
		return fmt.Sprintf("the former member %s (%s) has joined again by itself, and is to be removed", l.ID, strings.Join(l.PeerURLs, ","))
	}
	if l.Started && !l.Learner {
		return fmt.Sprintf("the cluster lists member %s (%s), which muster cannot probe: it must have an address of its own, inside `networks`", l.ID, strings.Join(l.PeerURLs, ","))
	}
	return fmt.Sprintf("the cluster lists member %s (%s), which muster did not add and cannot vouch for; start it, or run `%s %s`",
		l.ID, strings.Join(l.PeerURLs, ","), r.spec.Traits().RemoveCommand, l.ID)
}

// order says which order, given to another member than this seat's, counts against the margin, or returns "".
func (r *Roster) order(t tally, beside *seat) string {
	for _, e := range t {
		switch s := e.seat; {
		case s == nil || s == beside:
		case s.Member.Pending == Remove || (s.Member.Pending == Promote && !e.voter):
			return fmt.Sprintf("the call %q on %s had no answer, and for about a minute may still be applied", s.Member.Pending, s.Name)
		case !e.serving:
		case s.Lease != nil:
			return fmt.Sprintf("%s has a %s lease, and counts as down until that is released with `muster lease %[3]s %[1]s --release`", s.Name, s.Lease.Reason, r.spec.Name)
		case e.mayStop:
			return s.Name + " was told to join again from another address"
		case e.mayBeRemoved:
			return s.Name + " is being removed"
		}
	}
	return ""
}

// weakness says why the members other than this seat's have no margin to spare.
func (r *Roster) weakness(t tally, beside *seat) string {
	if !r.quorate() {
		return r.noQuorumReason()
	}
	if at := slices.IndexFunc(t, func(e entry) bool { return e.seat != nil && e.seat != beside && !e.serving }); at >= 0 {
		return r.downReason(t[at].seat)
	}
	if len(r.observed.seatless) > 0 {
		return r.seatlessReason(r.observed.seatless[0])
	}
	return cmp.Or(r.order(t, beside), "the cluster has too few voters")
}

func (r *Roster) removalRisk(t tally, id string) string {
	e := t[slices.IndexFunc(t, func(e entry) bool { return e.id == id })]
	if e.voter && t.voters() == 1 {
		return fmt.Sprintf("%s is the last voter; use `muster reset` or `muster delete`", e.name)
	}
	if order := r.order(t, e.seat); order != "" {
		return fmt.Sprintf("removing %s could cost quorum: %s", e.name, order)
	}
	return fmt.Sprintf("without %s, too few of the voters that remain would be healthy and free of a lease to keep quorum: %s", e.name, r.weakness(t, e.seat))
}

func (r *Roster) leaseRisk(t tally, s *seat, q LeaseRequest) *Refusal {
	switch order := r.order(t, s); {
	case t.voters() >= minLeaseVoters || order != "":
		return notYet("%s", cmp.Or(order, r.weakness(t, s)))
	case r.spec.Size >= minLeaseVoters:
		return notYet("the cluster has %d of its %d voters, and would lose quorum without %s", t.voters(), r.spec.Size, s.Name)
	case q.Reason == Replace:
		return refuse(Unsafe, "a cluster of fewer than %d voters loses quorum when one is replaced; raise size to %[1]d first", minLeaseVoters)
	default:
		return refuse(Unsafe, "a cluster of fewer than %d voters has no quorum while one reboots; to accept that, use --allow-quorum-loss", minLeaseVoters)
	}
}

func leaseOut(l LeaseStatus) *Refusal {
	return notYet("%s has a %s lease, held by %s", l.Member, l.Reason, cmp.Or(l.Holder, "an operator"))
}

func (r *Roster) noLearners() string {
	return fmt.Sprintf("the cluster runs %s %s, which has no learners and would add a newcomer as a voter; first upgrade every member to %s or later",
		r.spec.Kind, r.observed.lowest, r.spec.Traits().LearnersSince)
}

func (r *Roster) wrongMinor(joiner string) *Refusal {
	have := releaseOf(r.observed.lowest)
	next := have.nextMinor(r.spec.Traits().Upgrades)
	return notYet("version: this instance has %s %s, and the cluster runs %s; only %d.%d or %d.%d may join",
		r.spec.Kind, joiner, r.observed.lowest, have.major, have.minor, next.major, next.minor)
}

func (r *Roster) unreached(address netip.Addr) *Refusal {
	return notYet("muster cannot reach %s on the daemon's ports, so it cannot tell what runs there", address)
}

func (r *Roster) stillAlive(names []string) *Refusal {
	stake := ""
	if r.hasVoters() && r.quorate() {
		stake = "the cluster has quorum and works, and this would end it; if you mean that, "
	} else if r.hasVoters() && r.formed() {
		stake = "they may hold the last copy of its data, which this gives up; if you mean that, "
	}
	return refuse(MembersAlive, "members of %s may still be alive: %s; %sdestroy them first, or use --force", r.spec.Name, some(names), stake)
}

// command has the words that differ between those which end a formation.
type command struct{ besideQuorum, override string }

var (
	restoring  = command{"a restore would make a second cluster; stop its members first", ", or if you know that they are down use --force"}
	recovering = command{"there is nothing to recover; `muster status` says what is wrong with it, if anything", ""}
)

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// outOfReach is final once one of them has checked in again, and until then a wait: they may just have been destroyed.
func (r *Roster) outOfReach(found signs, by command) *Refusal {
	if len(found.calling) > 0 {
		return refuse(MembersAlive, "members of %s still check in, and muster cannot reach their daemons, which may be working behind a firewall: %s; let muster reach them or power them off%s",
			r.spec.Name, some(slices.Concat(found.calling, found.fading)), by.override)
	}
	return notYet("muster cannot reach %s, and waits up to %s to hear whether they still check in", some(found.fading), checkinLife)
}

func (r *Roster) unknownFormationName(now time.Time) string {
	if r.heldForBackup() {
		return fmt.Sprintf("any that came after the backup, which have %s more to check in", r.remaining(checkinLife, r.unknownFormation.heard.at, now))
	}
	if r.unknownFormation.address.IsValid() {
		return "the instance at " + r.unknownFormation.address.String()
	}
	return "the instance at " + r.head.Hold.Address.String()
}

func (r *Roster) unreadable() *Refusal {
	return refuse(Unsafe, "muster cannot tell whether %s has quorum: %s", r.spec.Name, cmp.Or(r.search.unreadable, "mend its credentials, or stop its members"+r.observed.complaint))
}

func (r *Roster) unprobedName() string {
	if r.seeking() {
		return "instances that it does not probe until they pass `admission`"
	}
	return fmt.Sprintf("instances of a formation that it does not know, such as the one at %s", r.unknownFormation.address)
}

// progress says what the next membership change is waiting for.
func (r *Roster) progress() string {
	switch in := r.head.Intent; {
	case r.failure != "":
		return r.failure
	case in != nil:
		return fmt.Sprintf("a membership change is under way: %s %s", in.Kind, in.Name)
	case r.blocker != "":
		return r.blocker
	default:
		return "it is next to join"
	}
}

func (r *Roster) underWay() string {
	if r.head.Intent == nil && r.failure == "" && r.blocker == "" {
		return ""
	}
	return "; " + r.progress()
}

func (r *Roster) full() string {
	return fmt.Sprintf("standby: all %d seats are taken (max_size is %d)", len(r.seats), r.spec.MaxSize)
}
