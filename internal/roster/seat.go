package roster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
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

// seat is a stable index and name. With neither member nor newcomer it is vacant; with both, the newcomer is the successor.
type seat struct {
	Index  int     `json:"index"`
	Name   string  `json:"name"`
	Member *member `json:"member,omitempty"`
	// Newcomer is seated but not yet admitted. A group has none.
	Newcomer *instance `json:"newcomer,omitempty"`
	Lease    *lease    `json:"lease,omitempty"`

	watch    watch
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
	// ToldToLeave is set from when it is told `moved:` until it shows that it has not obeyed.
	ToldToLeave bool `json:"told_to_leave,omitempty"`
	// Reclaimed is set for a member of a group that has checked in for its seat since the store came from a backup.
	Reclaimed bool `json:"reclaimed,omitempty"`
	// Doubt is a removal or a promotion of it that was called and has not happened, but still may.
	Doubt ActionKind `json:"doubt,omitempty"`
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

func (s *seat) vacant() bool { return s.Member == nil && s.Newcomer == nil }

func (s *seat) isMember(who *instance) bool { return s.Member != nil && who == &s.Member.instance }

func (s *seat) memberAt(address netip.Addr) bool {
	return s.Member != nil && s.Member.Address == address
}

// peer is the zero Peer for a seat with no member.
func (s *seat) peer() Peer {
	if s.Member == nil {
		return Peer{}
	}
	return Peer{s.Member.Name, s.Index, s.Member.Address}
}

func (r *Roster) position(index int) (int, bool) {
	return slices.BinarySearchFunc(r.seats, index, func(s *seat, index int) int { return cmp.Compare(s.Index, index) })
}

func (r *Roster) seatAt(index int) *seat {
	if at, found := r.position(index); found {
		return r.seats[at]
	}
	return nil
}

// lowestFreeIndex bisects: before the first gap, each seat's index is its position.
func (r *Roster) lowestFreeIndex() int {
	low, high := 0, len(r.seats)
	for low < high {
		if middle := (low + high) / 2; r.seats[middle].Index == middle {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// edit is the only way to change a stored seat. It adds the seat if it is new, and keeps the indexes true.
func (r *Roster) edit(s *seat, change func()) {
	at, found := r.position(s.Index)
	if !found {
		r.seats = slices.Insert(r.seats, at, s)
	}
	before := s.peer()
	r.unindex(s)
	change()
	r.index(s)
	r.dirty[numberedKey(seatPrefix, int64(s.Index))] = true
	switch after := s.peer(); {
	case after == before:
	case !found && at == len(r.seats)-1 && r.peers != nil:
		r.peers = append(r.peers, after) // holders of the shorter slice never see this
	default:
		r.peers = nil
	}
}

// drop forgets a vacant seat.
func (r *Roster) drop(s *seat) {
	r.unindex(s)
	at, _ := r.position(s.Index)
	r.seats = slices.Delete(r.seats, at, at+1)
	r.dirty[numberedKey(seatPrefix, int64(s.Index))] = true
}

func (r *Roster) index(s *seat) {
	r.byName[s.Name] = s
	for who := range s.instances {
		r.byAddress[who.Address], r.byName[who.Name] = s, s
		if who.Disk != "" {
			r.byDisk[who.Disk] = s
		}
	}
}

func (r *Roster) unindex(s *seat) {
	forget(r.byName, s.Name, s)
	for who := range s.instances {
		forget(r.byAddress, who.Address, s)
		forget(r.byName, who.Name, s)
		forget(r.byDisk, who.Disk, s)
	}
}

// forget deletes key only if it still stands for value.
func forget[K, V comparable](index map[K]V, key K, value V) {
	if index[key] == value {
		delete(index, key)
	}
}

// find returns the seat that an operator means by a name, an address, an instance id or an index.
func (r *Roster) find(word string) (*seat, *Refusal) {
	if s := r.byName[word]; s != nil {
		return s, nil
	}
	if address, err := netip.ParseAddr(word); err == nil && r.byAddress[address] != nil {
		return r.byAddress[address], nil
	}
	for _, s := range r.seats {
		for who := range s.instances {
			if who.ID == word {
				return s, nil
			}
		}
	}
	if index, err := strconv.Atoi(word); err == nil && r.seatAt(index) != nil {
		return r.seatAt(index), nil
	}
	return nil, refuse(NoMember, "cluster %s has no member with the name, instance id, address or index %q", r.spec.Name, word)
}

// install makes who the seat's member, in place of nobody.
func (r *Roster) install(s *seat, m member) {
	r.edit(s, func() { s.Member, s.Newcomer, s.Name, s.watch = &m, nil, m.Name, watch{} })
	r.noteSuccession(s)
	r.useApproval(&m.instance)
}

// vacate records that the seat's member has left the cluster.
func (r *Roster) vacate(s *seat, why departure, now time.Time) {
	old := s.Member
	r.edit(s, func() { s.Member, s.watch = nil, watch{} })
	r.rememberMember(old, s.Index, why)
	r.emit(now, string(why), old.Name, "%s (%s) %s", old.Name, &old.instance, why.phrase())
}

// unseat takes the seat from its newcomer.
func (r *Roster) unseat(s *seat, why departure, cause string, now time.Time) {
	old := s.Newcomer
	r.edit(s, func() { s.Newcomer = nil })
	r.remember(old, s.Index, why)
	r.emit(now, "unseated", old.Name, "%s lost its place in seat %s: %s", old, old.Name, cause)
}
