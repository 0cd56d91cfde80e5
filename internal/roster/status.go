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

// Looked reports whether Status can tell anything about the members' health.
func (r *Roster) Looked() bool { return r.sight.mark > 0 || !r.head.Formation.QuorumSeen }

// Status changes nothing.
func (r *Roster) Status(now time.Time) Status {
	status := Status{Spec: r.Shown(r.spec), Revision: r.head.Revision, Formation: r.head.Formation.Number, ClusterID: r.head.Formation.ClusterID, Leases: r.Leases(), BootTokens: r.bootTokens(), Keys: r.Keys()}
	status.LastSnapshot = r.head.LastSnapshot
	status.Phase, status.Reason = r.phase(now)
	status.Findings = r.findings(now)
	if r.raft() && r.head.Formation.QuorumSeen {
		status.Tolerance = new(r.tally().tolerance())
	}
	for _, s := range r.seats {
		if m := s.Member; m != nil {
			status.Members = append(status.Members, MemberStatus{
				InstanceStatus: m.status(s.Index), MemberID: m.MemberID, Version: cmp.Or(s.watch.version, m.Version), Role: m.Role,
				Healthy: s.watch.healthy, Leader: m.MemberID != "" && m.MemberID == r.sight.leaderID, Founder: m.Founder, Retiring: m.Retiring,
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
		if !r.founded() && !w.aside {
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
	case !r.founded():
		if _, no := r.foundingObstacle(now); no != nil && r.Restoring() != nil {
			return Gathering, fmt.Sprintf("to restore snapshot %s: %s", r.Restoring().Snapshot, no.Reason)
		} else if no != nil {
			return Gathering, no.Reason
		}
		return Gathering, "the founders have arrived, and are fixed when one of them asks again"
	case r.head.Hold != nil:
		return Forming, r.held().Reason
	case !r.head.Formation.QuorumSeen:
		return Forming, r.formingProgress()
	case r.sight.split != nil:
		return Degraded, r.noQuorum()
	case r.raft() && !r.sight.quorum:
		return Quorumless, r.noQuorum()
	}
	serving := r.countServing()
	phase, reason := Healthy, fmt.Sprintf("%d of %d members are healthy", serving, max(serving, r.spec.Size))
	if serving < r.spec.Size {
		phase = Degraded
	}
	for _, s := range r.seats {
		switch m := s.Member; {
		case m == nil || m.Role == Learner || s.watch.healthy:
		case r.dead(s):
			return Degraded, fmt.Sprintf("%s; %s is dead, and its seat goes to a newcomer%s", reason, s.Name, r.underWay())
		default:
			return Degraded, fmt.Sprintf("%s; %s", reason, r.downFor(s))
		}
	}
	if len(r.sight.strangers) > 0 {
		return Degraded, fmt.Sprintf("%s; %s", reason, r.strangerReason(r.sight.strangers[0]))
	}
	return phase, reason + r.underWay()
}

func (r *Roster) underWay() string {
	if r.head.Intent == nil && r.failure == "" && r.blocker == "" {
		return ""
	}
	return "; " + r.progress()
}

func (r *Roster) forming() string { return "the cluster is still forming: " + r.formingProgress() }

func (r *Roster) formingProgress() string {
	if r.Restoring() != nil && r.founded() {
		return r.restoreProgress()
	}
	t := r.tally()
	absent, members := t.absent(), t.voters()
	text := fmt.Sprintf("%d of %d members are running%s", members-len(absent), members, r.sight.complaint)
	if len(absent) == 0 {
		return text + ", and have yet to elect a leader; check that they reach each other, and that muster reaches their client port"
	}
	if r.gossips() {
		return fmt.Sprintf("%s (missing: %s); it takes every founder to elect the first leader, so if one is gone for good, run `muster reset %s`", text, some(absent), r.spec.Name)
	}
	return fmt.Sprintf("%s (missing: %s); if most founders are gone for good, run `muster reset %s`", text, some(absent), r.spec.Name)
}

func (r *Roster) noQuorum() string {
	if r.sight.split != nil {
		return r.sight.split.String() + "; muster changes nothing meanwhile"
	}
	if !r.head.Formation.QuorumSeen {
		return r.forming()
	}
	t := r.tally()
	absent, members := t.absent(), t.voters()
	text := fmt.Sprintf("the cluster has no quorum: %d of %d voters answer%s", members-len(absent), members, r.sight.complaint)
	if len(absent) == 0 {
		return text + ", but none passes a linearizable read; muster changes nothing until one does"
	}
	return fmt.Sprintf("%s (missing: %s); muster changes nothing until they are back, and if their data is gone for good, `muster restore` starts from a snapshot, and `muster reset %s --force` from nothing",
		text, some(absent), r.spec.Name)
}
