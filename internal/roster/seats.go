package roster

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// Finding seats, and changing them.

func (r *Roster) position(index int) (int, bool) {
	return slices.BinarySearchFunc(r.seats, index, func(s *seat, index int) int { return cmp.Compare(s.Index, index) })
}

func (r *Roster) seatAt(index int) *seat {
	if at, found := r.position(index); found {
		return r.seats[at]
	}
	return nil
}

// firstSeat returns the seat with the lowest index that matches, or nil.
func (r *Roster) firstSeat(match func(*seat) bool) *seat {
	if at := slices.IndexFunc(r.seats, match); at >= 0 {
		return r.seats[at]
	}
	return nil
}

// firstMember is firstSeat among the seats that have a member.
func (r *Roster) firstMember(match func(*seat) bool) *seat {
	return r.firstSeat(func(s *seat) bool { return s.Member != nil && match(s) })
}

// memberSeat returns the seat whose member is at this address, or nil.
func (r *Roster) memberSeat(address netip.Addr) *seat {
	if s := r.byAddress[address]; s != nil && s.memberAt(address) {
		return s
	}
	return nil
}

// seatOf returns the seat whose member has this ID, or nil.
func (r *Roster) seatOf(memberID string) *seat {
	if memberID == "" {
		return nil
	}
	return r.firstMember(func(s *seat) bool { return s.Member.MemberID == memberID })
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
		r.peers, r.peersStamp = append(r.peers, after), "" // holders of the shorter slice never see this
	default:
		r.peers, r.peersStamp = nil, ""
	}
}

// drop forgets a vacant seat.
func (r *Roster) drop(s *seat) {
	r.unindex(s)
	at, _ := r.position(s.Index)
	r.seats, r.peersStamp = slices.Delete(r.seats, at, at+1), ""
	r.dirty[numberedKey(seatPrefix, int64(s.Index))] = true
}

// dropVacant lets the roster shrink to size, from the highest index down.
func (r *Roster) dropVacant() {
	for at := len(r.seats) - 1; at >= 0 && len(r.seats) > r.spec.Size; at-- {
		if s := r.seats[at]; s.vacant() && s.Lease == nil {
			r.drop(s)
		}
	}
}

func (r *Roster) index(s *seat) {
	r.byName[s.Name] = s
	for who := range s.instances {
		r.byAddress[who.Address], r.byName[who.Name] = s, s
		if who.Disk != "" {
			r.byDisk[who.Disk] = s
		}
		if who.ID != "" {
			r.byID[who.ID] = s
		}
	}
}

func (r *Roster) unindex(s *seat) {
	forget(r.byName, s.Name, s)
	for who := range s.instances {
		forget(r.byAddress, who.Address, s)
		forget(r.byName, who.Name, s)
		forget(r.byDisk, who.Disk, s)
		forget(r.byID, who.ID, s)
	}
}

// findOtherSeat keeps byDisk true for a machine that has just left a seat. If its address changed before it had data, it may hold another.
// A group is too large to search, and its member loses nothing by joining again.
func (r *Roster) findOtherSeat(disk string) {
	if !r.hasVoters() || r.byDisk[disk] != nil {
		return
	}
	for _, s := range r.seats {
		for who := range s.instances {
			if who.hasDisk(disk) {
				r.byDisk[disk] = s
			}
		}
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
	if s := r.byID[word]; s != nil {
		return s, nil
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

// propose makes who the seat's newcomer.
func (r *Roster) propose(s *seat, who instance, now time.Time) {
	if s.Newcomer != nil {
		r.unseat(s, expired, "the seat's own member is back", now)
	}
	r.edit(s, func() {
		s.Newcomer, s.proposed, s.idle = &who, r.rounds, 0
		if s.Member == nil {
			s.Name = who.Name
		}
	})
}

// install makes m the seat's member, in place of nobody.
func (r *Roster) install(s *seat, m member) {
	r.edit(s, func() { s.Member, s.Newcomer, s.Name, s.watch, s.word = &m, nil, m.Name, watch{}, word{} })
	r.noteSuccession(s)
	r.useApproval(&m.instance)
}

// vacate records that the seat's member has left the cluster.
func (r *Roster) vacate(s *seat, why departure, now time.Time) {
	old := s.Member
	r.edit(s, func() { s.Member, s.watch = nil, watch{} })
	r.findOtherSeat(old.Disk)
	r.rememberMember(old, s.Index, why)
	r.emit(now, string(why), old.Name, "%s (%s) %s", old.Name, &old.instance, why.phrase())
}

// unseat takes the seat from its newcomer.
func (r *Roster) unseat(s *seat, why departure, cause string, now time.Time) {
	old := s.Newcomer
	r.edit(s, func() { s.Newcomer = nil })
	r.findOtherSeat(old.Disk)
	r.remember(old, s.Index, why)
	r.emit(now, "unseated", old.Name, "%s lost its place in seat %s: %s", old, old.Name, cause)
}
