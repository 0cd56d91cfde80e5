package roster

import (
	"cmp"
	"net/netip"
	"time"
)

// LeaseReason says what will be done to the member.
type LeaseReason string

// The reasons. A Replace lease ends by itself once the seat's new instance is healthy. No lease ends by a timer.
const (
	Reboot  LeaseReason = "reboot"
	Replace LeaseReason = "replace"
)

// minLeaseVoters is the smallest cluster that keeps quorum with one member down.
const minLeaseVoters = 3

// lease is permission to take a seat's member down.
type lease struct {
	Reason LeaseReason `json:"reason"`
	Holder string      `json:"holder,omitempty"`
	Since  time.Time   `json:"since"`
	// Of is the machine that the lease was taken on. It is nil for a vacant seat.
	Of *instance `json:"of,omitempty"`
	// Succeeded is set once another machine is the seat's member.
	Succeeded bool `json:"succeeded,omitempty"`
}

// LeaseRequest asks for a lease.
type LeaseRequest struct {
	Member string
	Reason LeaseReason
	Holder string
	// AllowQuorumLoss lets a cluster of fewer than three voters reboot.
	AllowQuorumLoss bool
	// Neighbour names a dependency or a dependent that has a lease out.
	Neighbour string
	Mark      Mark
}

// LeaseStatus is a lease as the API shows it.
type LeaseStatus struct {
	Member     string
	Index      int
	InstanceID string
	Reason     LeaseReason
	Holder     string
	Since      time.Time
}

func (s *seat) leaseStatus() LeaseStatus {
	status := LeaseStatus{Member: s.Name, Index: s.Index, Reason: s.Lease.Reason, Holder: s.Lease.Holder, Since: s.Lease.Since}
	if s.Lease.Of != nil {
		status.InstanceID = s.Lease.Of.id()
	}
	return status
}

func (s *seat) awaitsReplacement() bool {
	return s.Lease != nil && s.Lease.Reason == Replace && !s.Lease.Succeeded
}

// holdsLeasedMachine reports whether the machine that the lease was taken on is the seat's member, even if it has joined anew since.
func (s *seat) holdsLeasedMachine() bool {
	return s.Member != nil && (!s.Lease.Succeeded || s.leaseStatus().InstanceID == s.Member.id())
}

// Leases returns the leases that are out, in order of index.
func (r *Roster) Leases() []LeaseStatus {
	var leases []LeaseStatus
	for _, s := range r.seats {
		if s.Lease != nil {
			leases = append(leases, s.leaseStatus())
		}
	}
	return leases
}

// Lease grants permission to take one member down. The same holder asking for the same again gets the lease that it has, if that is still safe.
func (r *Roster) Lease(q LeaseRequest, now time.Time) (LeaseStatus, *Refusal) {
	s, no := r.find(q.Member)
	if no != nil {
		return LeaseStatus{}, no
	}
	if l := s.Lease; l != nil && l.Reason == q.Reason && l.Holder == q.Holder {
		return s.leaseStatus(), r.mayLeaseAgain(s, q, now)
	}
	r.operatorTakesCharge(now)
	if no := r.mayLease(s, q, now); no != nil {
		return LeaseStatus{}, no
	}
	granted := &lease{Reason: q.Reason, Holder: q.Holder, Since: now}
	if s.Member != nil {
		granted.Of = new(s.Member.instance)
	}
	r.edit(s, func() { s.Lease = granted })
	r.emit(now, "leased", s.Name, "a %s lease on %s was granted to %s", q.Reason, s.Name, cmp.Or(q.Holder, "an operator"))
	r.findOpenings()
	return s.leaseStatus(), nil
}

// unfitBeside says which member, other than this seat's and those with a lease, is not healthy, or returns "".
func (r *Roster) unfitBeside(s *seat) string {
	if len(r.observed.seatless) > 0 {
		return r.seatlessReason(r.observed.seatless[0])
	}
	for _, other := range r.seats {
		if other != s && other.Lease == nil && !other.staying() {
			return other.Name + " is not a healthy member, so no other may go down"
		}
	}
	return ""
}

// Release ends a lease. Given a holder, it ends only that holder's reboot lease. Having none to end is no fault.
func (r *Roster) Release(word, holder string, now time.Time) *Refusal {
	s, no := r.find(word)
	if no != nil || s.Lease == nil {
		return no
	}
	if holder == "" || (s.Lease.Holder == holder && s.Lease.Reason == Reboot) {
		r.endLease(s, "it was released", now)
		r.findOpenings()
	}
	return nil
}

func (r *Roster) noteSuccession(s *seat) {
	if l := s.Lease; l != nil {
		r.edit(s, func() { l.Succeeded = l.Of == nil || !l.Of.sameMachine(&s.Member.instance) })
	}
}

// endLeaseIfReplaced is called for a healthy member. It ends a reboot lease too, whose holder is gone and cannot release it.
func (r *Roster) endLeaseIfReplaced(s *seat, now time.Time) {
	if s.Lease != nil && s.Lease.Succeeded {
		r.endLease(s, "the seat's new instance is healthy", now)
	}
}

func (r *Roster) endLease(s *seat, why string, now time.Time) {
	r.emit(now, "released", s.Name, "the %s lease on %s has ended: %s", s.Lease.Reason, s.Name, why)
	r.edit(s, func() { s.Lease = nil })
}

// LockSeat names the seat of a reboot agent. Its id is seldom the instance's, so its address counts first.
func (r *Roster) LockSeat(source netip.Addr, id string) (string, *Refusal) {
	if s := r.memberSeat(source); s != nil {
		return s.Name, nil
	}
	if s, _ := r.find(id); s != nil && s.Member != nil {
		if s.Member.Source == source || r.spec.InNetworks(source) {
			return s.Name, nil
		}
	}
	return "", refuse(NoSeat, "no member of %s has the address %s", r.spec.Name, source)
}
