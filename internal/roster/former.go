package roster

// departure is how an instance lost its seat.
type departure string

const (
	removed    departure = "removed"    // it may ask again
	expired    departure = "expired"    // it may ask again
	retired    departure = "retired"    // an operator sent it away
	superseded departure = "superseded" // another machine has its address
	past       departure = "past"       // its formation was reset
	recovered  departure = "recovered"  // its formation was recovered with its data, and it is to join the next
)

func (d departure) phrase() string {
	switch d {
	case expired:
		return "was removed: it did not start in time"
	case retired:
		return "was retired"
	case superseded:
		return "was superseded by a new machine at its address"
	case past:
		return "belongs to a formation that was reset"
	default:
		return "was removed from the cluster"
	}
}

// former is an instance that had a seat.
type former struct {
	Serial    int64     `json:"serial"`
	ID        string    `json:"id"`
	Disk      string    `json:"disk,omitempty"`
	Index     int       `json:"index"`
	Revision  int       `json:"revision,omitempty"`
	Formation int       `json:"formation"`
	Why       departure `json:"why"`
	// MemberID is the one that left the cluster with it, if any.
	MemberID string `json:"member_id,omitempty"`
}

type formers struct {
	list       []*former // the oldest first, with serials that leave no gap
	byDisk     map[string]*former
	byID       map[string]*former
	byMemberID map[string]*former
}

func (f *formers) add(one *former) {
	f.list = append(f.list, one)
	f.byID[one.ID] = one
	if one.Disk != "" {
		f.byDisk[one.Disk] = one
	}
	if one.MemberID != "" {
		f.byMemberID[one.MemberID] = one
	}
}

// wasRemoved reports whether this disk's member is on record as having left the cluster's list.
func (f *formers) wasRemoved(disk string) bool {
	one := f.byDisk[disk]
	return one != nil && one.MemberID != ""
}

func (r *Roster) remember(who *instance, index int, why departure) {
	r.rememberMember(&member{instance: *who}, index, why)
}

func (r *Roster) rememberMember(who *member, index int, why departure) {
	one := &former{1, who.id(), who.Disk, index, who.Revision, r.head.Formation.Number, why, who.MemberID}
	if r.byDisk[who.Disk] != nil {
		one.Disk = "" // the same disk still has a seat, and must not be turned away
	}
	all := &r.formers
	if len(all.list) > 0 {
		one.Serial = all.list[len(all.list)-1].Serial + 1
	}
	all.add(one)
	r.dirty[numberedKey(formerPrefix, one.Serial)] = true
	// Room for every seat to change hands twice. One that is forgotten asks as any newcomer does, and never hears `new` with data.
	if oldest := all.list[0]; len(all.list) > 1000+2*r.spec.MaxSize {
		all.list = all.list[1:]
		forget(all.byID, oldest.ID, oldest)
		forget(all.byDisk, oldest.Disk, oldest)
		forget(all.byMemberID, oldest.MemberID, oldest)
		r.dirty[numberedKey(formerPrefix, oldest.Serial)] = true
	}
}

// banned refuses a disk that must not come back.
func (r *Roster) banned(disk string) *Refusal {
	switch one := r.formers.byDisk[disk]; {
	case one == nil:
		return nil
	case one.Why == recovered:
		return notYet("this instance has survived a recovery, and sets its data aside at its next check-in")
	case one.Why == retired || one.Why == superseded:
		return gone(one.Why)
	case one.Formation != r.head.Formation.Number:
		return gone(past)
	default:
		return nil
	}
}

// gone begins with a word that the instance's scripts match.
func gone(why departure) *Refusal {
	return refuse(Gone, "%s: this instance %s; destroy it", why, why.phrase())
}

// departureFor says how a member leaves when heir, if any, takes its seat.
func (r *Roster) departureFor(s *seat, heir *instance) departure {
	switch m := s.Member; {
	case m.Retiring:
		return retired
	case heir != nil && heir.sameMachine(&m.instance):
		return removed
	case heir != nil && heir.Address == m.Address && heir.Disk != m.Disk:
		return superseded
	case s.awaitsReplacement():
		return retired
	case !m.Started:
		return expired
	default:
		return removed
	}
}

func (r *Roster) formerOf(q *Request) *former {
	who := q.instance()
	if one := r.formers.byID[who.id()]; one != nil && one.Formation == r.head.Formation.Number {
		return one
	}
	return nil
}
