package roster

import (
	"fmt"
	"net/netip"
	"time"
)

// Role is a member's part in its cluster.
type Role string

// The roles. Every member of a group is Plain.
const (
	Voter   Role = "voter"
	Learner Role = "learner"
	Plain   Role = "member"
)

// seat is a stable index and name. Where it has both a member and a newcomer, the newcomer is the successor.
type seat struct {
	Index  int     `json:"index"`
	Name   string  `json:"name"`
	Member *member `json:"member,omitempty"`
	// Newcomer is seated but not yet admitted. A group has none.
	Newcomer *instance `json:"newcomer,omitempty"`
	Lease    *lease    `json:"lease,omitempty"`
	// Order is set while it is this seat's turn in an operation.
	Order *order `json:"order,omitempty"`

	watch    watch
	word     word
	comeback comeback
	proposed Mark          // when the newcomer was seated
	claimed  time.Time     // when the request came that the seat was last given to
	idle     time.Duration // for how long the newcomer has not been asking to start
}

// instance is a machine that has a seat.
type instance struct {
	ID        string     `json:"id,omitempty"` // empty where it never sent one
	Address   netip.Addr `json:"address"`
	Source    netip.Addr `json:"source"`
	Disk      string     `json:"disk,omitempty"` // a digest, so that the store does not hold the secret
	Hostname  string     `json:"hostname,omitempty"`
	Zone      string     `json:"zone,omitempty"`
	Version   string     `json:"version,omitempty"`
	Name      string     `json:"name"`
	Revision  int        `json:"revision,omitempty"`   // of the spec that its config came from
	BootToken string     `json:"boot_token,omitempty"` // the ID of the one that it carries
	Expires   time.Time  `json:"expires,omitzero"`     // its certificate, as it last said
	Seated    time.Time  `json:"seated"`
	// Adopted is set while it is known only from the cluster's own list. Whoever asks from its address is another machine.
	Adopted bool  `json:"adopted,omitempty"`
	Reach   reach `json:"reach,omitzero"`
	// Config is empty where its scripts keep none.
	Config Fingerprint `json:"config,omitempty"`
	// Reconfigured is set where /start has given it other settings than Config says.
	Reconfigured bool `json:"reconfigured,omitempty"`
}

// member is an instance that is in the cluster's membership.
type member struct {
	instance
	MemberID string `json:"member_id,omitempty"`
	NodeName string `json:"node_name,omitempty"`
	Role     Role   `json:"role"`
	Founder  bool   `json:"founder,omitempty"`
	// Started means that it may have voted, so it must never start empty under this member ID.
	Started  bool `json:"started,omitempty"`
	Retiring bool `json:"retiring,omitempty"`
	// Awaited is set from when it is told to join by itself until the cluster lists it.
	Awaited bool `json:"awaited,omitempty"`
	// ToldToStop is set from when it is told `moved:` until it shows that it has not obeyed.
	ToldToStop bool `json:"told_to_leave,omitempty"`
	// Reclaimed is set for a member of a group that has checked in for its seat since the store came from a backup.
	Reclaimed bool `json:"reclaimed,omitempty"`
	// Pending is a removal or a promotion of it that was called and has not happened, but still may.
	Pending ActionKind `json:"doubt,omitempty"`
}

func (i *instance) id() string {
	if i.ID == "" {
		return i.Address.String()
	}
	return i.ID
}

func (i *instance) String() string {
	if i.ID == "" {
		return i.Address.String()
	}
	return fmt.Sprintf("%s at %s", i.ID, i.Address)
}

func (i *instance) sameMachine(other *instance) bool {
	return i.Address == other.Address && i.id() == other.id() && i.Disk == other.Disk
}

// instances yields the newcomer first: a wiped member is its own successor, and is then treated as a newcomer.
func (s *seat) instances(yield func(*instance) bool) {
	if s.Newcomer != nil && !yield(s.Newcomer) {
		return
	}
	if s.Member != nil {
		yield(&s.Member.instance)
	}
}

func (s *seat) isMember(who *instance) bool { return s.Member != nil && who == &s.Member.instance }

func (s *seat) memberAt(address netip.Addr) bool {
	return s.Member != nil && s.Member.Address == address
}

// wasBootedByMuster reports whether the member is known to run muster's scripts, and so to check in.
func (s *seat) wasBootedByMuster() bool { return s.Member != nil && !s.Member.Adopted }

func (s *seat) hasSuccessorAtAddress() bool {
	return s.Newcomer != nil && s.memberAt(s.Newcomer.Address)
}

// peer is the zero Peer for a seat with no member.
func (s *seat) peer() Peer {
	if s.Member == nil {
		return Peer{}
	}
	return Peer{s.Member.Name, s.Index, s.Member.Address}
}
