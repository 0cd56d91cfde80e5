package roster

// What is wrong with a cluster, and how to mend it. A state that passes by itself is at most a warning, and its mend destroys nothing.

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
)

const (
	// mostListed bounds the findings of one sort, in a group that may have 100,000 members.
	mostListed = 20
	// bootGrace is for how long a cluster may be short of instances before that is a fault.
	bootGrace = 2 * time.Minute
)

// Finding is something that is wrong with a cluster, and how to mend it.
type Finding struct {
	Check string
	// Fault is set where it keeps the cluster from being healthy. Otherwise it is a warning.
	Fault                bool
	Member, Detail, Mend string
}

func (f Finding) String() string {
	if f.Member == "" {
		return f.Detail
	}
	return f.Member + ": " + f.Detail
}

// findings returns the faults first.
func (r *Roster) findings(now time.Time) []Finding {
	all := slices.Concat(r.quorumFindings(), r.causes(now), r.memberFindings(now), r.sizeFindings(), r.recoveryFindings(now), r.callerFindings(), r.layoutFindings(),
		r.operationFindings(), r.publishFindings(now), r.snapshotFindings(now))
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(b.weight(), a.weight()) })
	return all
}

func (f Finding) weight() int {
	if f.Fault {
		return 1
	}
	return 0
}

// causes are the findings that the members' health alone would not show, and that have no event of their own.
func (r *Roster) causes(now time.Time) []Finding {
	return slices.Concat(r.alarmFindings(), r.daemonFindings(), r.joinFindings(), r.certificateFindings(now), r.reportFindings(), r.leaseFindings())
}

// announce makes an event of each cause that has come or gone since the last round.
func (r *Roster) announce(now time.Time) {
	same := func(f Finding) func(Finding) bool {
		return func(other Finding) bool {
			return other.Check == f.Check && other.Member == f.Member && other.Mend == f.Mend
		}
	}
	causes := r.causes(now)
	for _, f := range causes {
		if !slices.ContainsFunc(r.announced, same(f)) {
			r.emitOnce(now, "finding", f.Member, "%s", f)
		}
	}
	for _, f := range r.announced {
		if !slices.ContainsFunc(causes, same(f)) {
			r.emitOnce(now, "cleared", f.Member, "no longer found: %s", f)
		}
	}
	r.announced = causes
}

func (r *Roster) quorumFindings() []Finding {
	f := Finding{Check: "quorum", Fault: true}
	switch {
	case !r.hasVoters() || !r.founded() || r.quorate():
		return nil
	case r.observed.splitIsConfirmed():
		f.Check, f.Detail, f.Mend = "split", r.observed.split.String(), r.observed.split.mend()
	case r.stage() == forming && !r.formingIsOverdue():
		return nil
	case r.stage() == forming:
		f.Detail, f.Mend = r.stillForming(), "read the founders' consoles, and check that they reach each other and that muster reaches them"
	case r.electing() || r.observed.mark == 0:
		f.Fault, f.Detail, f.Mend = false, r.noQuorumReason(), "nothing yet"
	default:
		f.Detail, f.Mend = r.quorumCount(), "bring the members back, and let them reach each other and be reached by muster"+r.lastResort()
	}
	return []Finding{f}
}

func (r *Roster) sizeFindings() (all []Finding) {
	for _, l := range r.observed.seatless {
		f := Finding{Check: "membership", Fault: true, Detail: r.seatlessReason(l), Mend: "start it where muster can reach it, or remove it by hand"}
		if r.isFormer(l) || (l.Learner && r.isUnsettled(l)) {
			f.Fault, f.Mend = false, "nothing: muster removes it"
		}
		all = append(all, f)
	}
	missing := r.spec.Size - len(r.memberPeers())
	if !r.formed() || missing <= 0 {
		return all
	}
	someAreComing := r.waiters.first != nil || r.firstSeat(func(s *seat) bool { return s.state() == reserved }) != nil
	return append(all, Finding{
		Check: "size", Fault: r.observed.ended-r.observed.fullAt >= bootGrace && !someAreComing,
		Detail: fmt.Sprintf("it has %d of the %d members that its size asks for", len(r.memberPeers()), r.spec.Size),
		Mend:   fmt.Sprintf("boot instances with the user_data from `muster user-data %s`, unless they are on their way, or lower `size`", r.spec.Name),
	})
}

// leaseFindings are the leases that nobody is likely to end, and that keep a dead member or a spare seat meanwhile.
func (r *Roster) leaseFindings() (all []Finding) {
	for _, s := range r.seats {
		if s.Lease == nil {
			continue
		}
		f := Finding{Check: "lease", Member: s.Name, Mend: fmt.Sprintf("if no instance is coming for the seat, run `muster lease %s %s --release`", r.spec.Name, s.Name)}
		switch {
		case len(r.seats) > r.spec.Size && r.dead(s):
			f.Detail = fmt.Sprintf("it is dead and `size` has no room for it, but its %s lease keeps it a member", s.Lease.Reason)
			f.Mend += fmt.Sprintf(", after which muster drops it, or `muster retire %s %s`", r.spec.Name, s.Name)
		case s.vacant() && (s.Lease.Reason == Reboot || len(r.seats) > r.spec.Size):
			f.Detail = fmt.Sprintf("its member is gone, and its %s lease keeps others from getting one", s.Lease.Reason)
		default:
			continue
		}
		all = append(all, f)
	}
	return all
}

// layoutFindings are ways in which the cluster survives less than its size suggests.
func (r *Roster) layoutFindings() (all []Finding) {
	if !r.hasVoters() || !r.formed() {
		return nil
	}
	t := r.tally()
	if t.voters() < r.spec.Size {
		return nil
	}
	if t.voters()%2 == 0 && r.learner() == nil {
		all = append(all, Finding{
			Check: "layout", Detail: fmt.Sprintf("%d voters survive no more failures than %d", t.voters(), t.voters()-1),
			Mend: "make `size` odd, and run that many instances",
		})
	}
	zones := map[string]int{}
	for _, e := range t {
		if e.voter && e.zone() != "" {
			zones[e.zone()]++
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		if t.voters() >= minLeaseVoters && !t.isMajority(func(e entry) bool { return e.zone() != zone }) {
			all = append(all, Finding{
				Check: "zones", Detail: fmt.Sprintf("zone %s has %d of the %d voters, so quorum is lost with it", zone, zones[zone], t.voters()),
				Mend: "spread the members over three zones or more",
			})
		}
	}
	return all
}

func (e entry) zone() string {
	if e.seat == nil {
		return ""
	}
	return e.seat.Member.Zone
}

func (r *Roster) recoveryFindings(now time.Time) (all []Finding) {
	if r.silence.blind && r.firstMember(func(s *seat) bool { return s.Member.Started && !s.up() }) != nil {
		all = append(all, Finding{
			Check: "silence", Fault: true, Detail: r.blindSpot(),
			Mend: fmt.Sprintf("check the network between them and muster; if one is gone for good, `muster retire %s MEMBER` frees its seat at once", r.spec.Name),
		})
	}
	if len(r.unknownTokens.senders) > 0 {
		all = append(all, Finding{Check: "boot-token", Detail: r.unknownTokenDetail(), Mend: r.unknownTokenMend()})
	}
	if r.head.MayBeCopy {
		all = append(all, Finding{Check: "backup", Detail: copyReason, Mend: "nothing in a drill; otherwise see that the URL in the instances' user_data leads to this service, or if muster booted none of them apply the spec again"})
	}
	if r.lacksLearners() {
		all = append(all, Finding{Check: "version", Detail: r.noLearners(), Mend: "upgrade the members in place, one at a time, each under a `reboot` lease"})
	}
	if r.yieldsToUnknownFormation(now) {
		all = append(all, Finding{
			Check: "formation", Detail: fmt.Sprintf("the instance at %s checks in from a formation that muster does not know", r.unknownFormation.address),
			Mend: fmt.Sprintf("destroy it if it is left over; if the store came from a backup and that is the cluster in use, `muster reset %s` gives up the old formation and adopts it", r.spec.Name),
		})
	}
	return all
}

// callerFindings shows why the gate keeps an instance from being stopped. Its script does not print an `ok`.
func (r *Roster) callerFindings() (all []Finding) {
	for _, address := range r.callers.addresses() {
		spared := r.callers[address].spared
		if spared == nil || !r.callers[address].hasData {
			continue
		}
		finding := Finding{
			Check: "instance", Detail: fmt.Sprintf("the instance at %s has data and is no member there, and is left running: %s", address, spared.Reason),
			Mend: "nothing: it is told to stop once that has changed",
		}
		if spared.Code != NotYet {
			finding.Mend = "if its data is not wanted, destroy the instance"
		} else if s := r.volumeOwner(address); s != nil {
			finding.Mend = fmt.Sprintf("it has the volume of %s, which works only at %s: give it that address, or destroy it and boot a replacement", s.Name, s.Member.Address)
		}
		all = append(all, finding)
	}
	return all
}

func texts(addresses []netip.Addr) (list []string) {
	for _, address := range addresses {
		list = append(list, address.String())
	}
	return list
}
