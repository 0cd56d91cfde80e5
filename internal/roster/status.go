package roster

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Status is a cluster as operators see it.
type Status struct {
	Spec       *spec.Spec
	Revision   int
	Formation  int
	ClusterID  string
	Phase      Phase
	Reason     string
	Leader     string
	Counts     Counts
	Members    []MemberStatus
	Newcomers  []InstanceStatus
	Vacant     []Peer
	Waiting    []WaiterStatus
	Leases     []LeaseStatus
	BootTokens []BootTokenStatus
	Keys       []KeyStatus
	Findings   []Finding
	// Tolerance is how many more voters can fail before quorum is lost. It is nil for a group, and until the cluster has formed.
	Tolerance *int
	// LastSnapshot is when the newest verified snapshot was taken, or zero.
	LastSnapshot time.Time
	Operation    *OperationStatus
	Published    []PublishedStatus
	Dependencies []DependencyStatus
}

// InstanceStatus is a seated instance.
type InstanceStatus struct {
	Peer
	InstanceID, Hostname, Zone string
	Since                      time.Time
	// Revision is that of the spec that it booted from, or 0 where that is not known.
	Revision  int
	BootToken string
	// Expires is the end of its certificate, where it has said.
	Expires time.Time
}

// MemberStatus is an instance that is in the cluster's membership.
type MemberStatus struct {
	InstanceStatus
	MemberID, Version                  string
	Role                               Role
	Healthy, Leader, Founder, Retiring bool
	// Adopted is set for a member that muster did not boot.
	Adopted bool
	// Outdated is set where it would be otherwise if it booted now, and Changes names in what, where that is known.
	Outdated bool
	Changes  []string
	Endpoint string
	State    MemberState
	// StateSince and LastCheckIn are what this leader has seen. The second is zero until it has had one.
	StateSince, LastCheckIn time.Time
	reach                   reach
}

// WaiterStatus is an instance that was told "not yet".
type WaiterStatus struct {
	InstanceID      string
	Address, Source netip.Addr
	Since           time.Time
	Reason          string
	NeedsApproval   bool
}

// HasProbed reports whether Status can tell anything about the members' health.
func (r *Roster) HasProbed() bool { return r.observed.mark > 0 || !r.formed() }

// Status lists every seat and waiter. It changes nothing.
func (r *Roster) Status(now time.Time) Status { return r.StatusPage(Whole, now) }

// StatusPage is Status with only some of them.
func (r *Roster) StatusPage(page Page, now time.Time) Status {
	status := Status{
		Spec: r.Shown(r.spec), Revision: r.head.Revision, Formation: r.head.Formation.Number, ClusterID: r.head.Formation.ClusterID,
		Leases: r.Leases(), BootTokens: r.bootTokens(page.Limit), Keys: r.Keys(), Findings: r.findings(now), LastSnapshot: r.head.LastSnapshot,
		Operation: r.Operation(), Published: r.publishedStatus(now), Dependencies: r.dependencyStatus(),
	}
	status.Phase, status.Reason = r.phase(now)
	if r.hasVoters() && r.formed() {
		status.Tolerance = new(r.tally().tolerance())
	}
	if leader := r.seatOf(r.observed.leaderID); leader != nil {
		status.Leader = leader.Name
	}
	r.listSeats(&status, &page)
	r.listWaiters(&status, &page, now)
	return status
}

func (r *Roster) listSeats(status *Status, page *Page) {
	counts, electing, bootToken := &status.Counts, r.electing(), r.currentBootToken()
	counts.Members = map[MemberState]int{}
	for _, s := range r.seats {
		var state MemberState
		if s.Member != nil {
			state = r.memberState(s, electing)
			counts.Members[state]++
		}
		outdated := s.Member != nil && r.isOutdated(s.Member, bootToken)
		if outdated {
			counts.Outdated++
		}
		if s.Newcomer != nil {
			counts.Newcomers++
		}
		if (outdated || !page.Outdated) && page.matchesSeat(s, state) {
			if page.holds(counts.SeatsFound, page.Offset) {
				r.listSeat(status, s, state, outdated)
			}
			counts.SeatsFound++
		}
	}
}

func (r *Roster) listSeat(status *Status, s *seat, state MemberState, outdated bool) {
	if m := s.Member; m != nil {
		since := s.watch.shownSince
		if state != s.watch.shown {
			since = later(m.Seated, r.uptime.began) // it has not been through a round
		}
		status.Members = append(status.Members, MemberStatus{
			InstanceStatus: m.status(s.Index), MemberID: m.MemberID, Version: s.version(), Role: m.Role,
			State: state, StateSince: since, LastCheckIn: s.watch.lastCheckIn,
			Healthy: s.up() || state == MemberHealthy, Leader: r.leads(s), Founder: m.Founder, Retiring: m.Retiring,
			Adopted: m.Adopted, Outdated: outdated, Changes: r.changesFor(m), Endpoint: r.endpoint(s), reach: m.Reach,
		})
	}
	if s.Newcomer != nil {
		status.Newcomers = append(status.Newcomers, s.Newcomer.status(s.Index))
	}
	if s.vacant() {
		status.Vacant = append(status.Vacant, Peer{Name: s.Name, Index: s.Index})
	}
}

func (s *seat) version() string { return cmp.Or(s.watch.version, s.Member.Version) }

func (r *Roster) listWaiters(status *Status, page *Page, now time.Time) {
	for w := range r.waiters.all {
		if !now.Before(w.until) {
			continue
		}
		status.Counts.Waiting++
		reason := w.reason
		if !r.founded() && !w.notCompeting {
			reason = status.Reason
		}
		if !page.matchesWaiter(w, reason) {
			continue
		}
		if page.holds(status.Counts.WaitersFound, page.WaiterOffset) {
			waiting := r.waiterStatus(w)
			waiting.Reason = reason
			status.Waiting = append(status.Waiting, waiting)
		}
		status.Counts.WaitersFound++
	}
}

func (i *instance) status(index int) InstanceStatus {
	return InstanceStatus{Peer{i.Name, index, i.Address}, i.id(), i.Hostname, i.Zone, i.Seated, i.Revision, i.BootToken, i.Expires}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
