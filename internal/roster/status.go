package roster

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Phase sums up a cluster.
type Phase string

// The phases.
const (
	Gathering  Phase = "gathering"
	Forming    Phase = "forming"
	Healthy    Phase = "healthy"
	Degraded   Phase = "degraded"
	Quorumless Phase = "no-quorum"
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
	reach   reach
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
	for _, s := range r.seats {
		if m := s.Member; m != nil {
			status.Members = append(status.Members, MemberStatus{
				InstanceStatus: m.status(s.Index), MemberID: m.MemberID, Version: cmp.Or(s.watch.version, m.Version), Role: m.Role,
				Healthy: s.up(), Leader: r.leads(s), Founder: m.Founder, Retiring: m.Retiring,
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

func (r *Roster) phase(now time.Time) (Phase, string) {
	switch {
	case r.stage() == gathering:
		if _, no := r.foundingObstacle(now); no != nil && r.Restoring() != nil {
			return Gathering, fmt.Sprintf("to restore snapshot %s: %s", r.Restoring().Snapshot, no.Reason)
		} else if no != nil {
			return Gathering, no.Reason
		}
		return Gathering, "the founders have arrived, and are fixed when one of them asks again"
	case r.isHeld():
		return Forming, r.held().Reason
	case r.stage() == forming:
		return Forming, r.formingProgress()
	case r.observed.verdict == divided:
		return Degraded, r.noQuorumReason()
	case r.hasVoters() && !r.quorate():
		return Quorumless, r.noQuorumReason()
	}
	serving := r.countServing()
	phase, reason := Healthy, fmt.Sprintf("%d of %d members are healthy", serving, max(serving, r.spec.Size))
	if serving < r.spec.Size {
		phase = Degraded
	}
	for _, s := range r.seats {
		switch {
		case s.state() != filled || s.up():
		case r.dead(s):
			return Degraded, fmt.Sprintf("%s; %s is dead, and its seat goes to a newcomer%s", reason, s.Name, r.underWay())
		default:
			return Degraded, fmt.Sprintf("%s; %s", reason, r.downReason(s))
		}
	}
	if len(r.observed.seatless) > 0 {
		return Degraded, fmt.Sprintf("%s; %s", reason, r.seatlessReason(r.observed.seatless[0]))
	}
	return phase, reason + r.underWay()
}
