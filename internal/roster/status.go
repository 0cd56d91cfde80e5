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
	State   MemberState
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

// Status changes nothing.
func (r *Roster) Status(now time.Time) Status {
	status := Status{Spec: r.Shown(r.spec), Revision: r.head.Revision, Formation: r.head.Formation.Number, ClusterID: r.head.Formation.ClusterID, Leases: r.Leases(), BootTokens: r.bootTokens(), Keys: r.Keys()}
	status.LastSnapshot = r.head.LastSnapshot
	status.Phase, status.Reason = r.phase(now)
	status.Findings = r.findings(now)
	if r.hasVoters() && r.formed() {
		status.Tolerance = new(r.tally().tolerance())
	}
	electing := r.electing()
	for _, s := range r.seats {
		if m := s.Member; m != nil {
			state, since := r.memberState(s, electing), s.watch.shownSince
			if state != s.watch.shown {
				since = later(m.Seated, r.uptime.began) // it has not been through a round
			}
			status.Members = append(status.Members, MemberStatus{
				InstanceStatus: m.status(s.Index), MemberID: m.MemberID, Version: cmp.Or(s.watch.version, m.Version), Role: m.Role,
				State: state, StateSince: since, LastCheckIn: s.watch.lastCheckIn,
				Healthy: s.up() || state == MemberHealthy, Leader: r.leads(s), Founder: m.Founder, Retiring: m.Retiring,
				Adopted: m.Adopted, reach: m.Reach,
			})
		}
		if s.Newcomer != nil {
			status.Newcomers = append(status.Newcomers, s.Newcomer.status(s.Index))
		}
		if s.vacant() {
			status.Vacant = append(status.Vacant, Peer{Name: s.Name, Index: s.Index})
		}
	}
	for w := range r.waiters.all {
		waiting := r.waiterStatus(w)
		if !r.founded() && !w.notCompeting {
			waiting.Reason = status.Reason
		}
		if now.Before(w.until) {
			status.Waiting = append(status.Waiting, waiting)
		}
	}
	return status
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
