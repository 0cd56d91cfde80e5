package simulation

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/store"
)

const ownPrefix = "clusters/" + clusterName + "/"

// ledger is what the store says. It is read from the stored bytes, so that no check rests on the roster's own view.
type ledger struct {
	head   storedHead
	seats  []*storedSeat
	author *process // of the commit that is being recorded, unless that lands late

	founders map[string][]string // disks, by token
	sealed   []string            // tokens of formations that were seen with quorum, or reset
	seated   map[seating]bool    // all that the store has ever held
	excused  map[string]bool     // ids of instances whose seat an operator has given away
	retiring map[int]int         // by index: the operators that are asking to retire that seat
	members  map[string]bool     // by member ID: true from when it had a seat, and false once it has lost it, in any store
	left     map[string]bool     // disks that have lost a seat, in any store
	orders   map[string]bool     // by ID, all that were ever stored as sent: whether with a lease
	leased   map[string]bool     // by name, as the events have it

	started                     int  // members that have, as of the last commit
	dropsMajority               bool // the commit that is being recorded is the first to follow a list without most members
	rereading                   bool // the store was replaced, and its records are no commit of muster's
	wasAdopted, dependentLeased bool
}

type seating struct {
	id     string
	index  int
	member bool
}

type storedHead struct {
	Declared        time.Time
	Revision        int
	TokenGiven      bool `json:"token_given"`
	Formation       storedFormation
	Past            []storedFormation
	Hold            *struct{}
	Intent          *roster.Action
	Operation       *storedOperation
	AdoptUsed       []string `json:"adopt_used"`
	DroppedMajority bool     `json:"dropped_majority"`
}

type storedFormation struct {
	Number               int
	Token                string
	ClusterID            string `json:"cluster_id"`
	QuorumSeen           bool   `json:"quorum_seen"`
	Adopted              bool
	Restore              *struct{ Snapshot string }
	IgnoresUnknownTokens bool `json:"ignores_unknown_tokens"`
}

func (h *storedHead) restoring() bool { return h.Formation.Restore != nil && !h.Formation.QuorumSeen }

type storedSeat struct {
	key              string
	Index            int
	Name             string
	Member, Newcomer *storedInstance
	Order            *storedOrder
	Lease            *struct {
		Reason roster.LeaseReason
		Holder string
		Of     *storedInstance
	}
}

type storedFormer struct {
	MemberID      string `json:"member_id"`
	ID, Why, Disk string
	Index         int
}

type storedInstance struct {
	ID, Disk                            string
	Address                             netip.Addr
	MemberID                            string `json:"member_id"`
	Role                                roster.Role
	Seated                              time.Time
	Founder, Started, Retiring, Adopted bool
}

// key is what muster calls the instance.
func (i *storedInstance) key() string {
	if i.ID == "" {
		return i.Address.String()
	}
	return i.ID
}

func newLedger() ledger {
	return ledger{
		founders: map[string][]string{}, seated: map[seating]bool{}, excused: map[string]bool{}, retiring: map[int]int{},
		members: map[string]bool{}, left: map[string]bool{}, leased: map[string]bool{}, orders: map[string]bool{},
	}
}

func (l *ledger) seatAt(address netip.Addr) *storedSeat {
	if at := slices.IndexFunc(l.seats, func(s *storedSeat) bool { return s.Member != nil && s.Member.Address == address }); at >= 0 {
		return l.seats[at]
	}
	return nil
}

// lists reports whether the seats are exactly the cluster's members, and those all voters.
func (l *ledger) lists(r *raft) bool {
	return len(l.seats) == len(r.members) && r.count(func(p *peer) bool {
		s := l.seatOf(p.id)
		return !p.learner && s != nil && s.Member.Role == roster.Voter && s.Member.Address == p.address
	}) == len(r.members)
}

func (l *ledger) seatOf(memberID string) *storedSeat {
	for _, s := range l.seats {
		if s.Member != nil && s.Member.MemberID == memberID {
			return s
		}
	}
	return nil
}

// formers decodes the records of instances that had a seat. One commit can both seat an instance and unseat it.
func (w *world) formers(writes []store.Write) (formers []storedFormer) {
	for _, write := range writes {
		if strings.Contains(write.Key, "/former/") && write.Value != nil {
			formers = append(formers, storedFormer{})
			decode(w, write.Value, &formers[len(formers)-1])
		}
	}
	return formers
}

// excuse notes whom a commit retires while an operator is asking for that, or for its replacement.
func (w *world) excuse(writes []store.Write) {
	l := &w.ledger
	for _, former := range w.formers(writes) {
		replacing := slices.ContainsFunc(w.operator.leasing, func(asked *leasing) bool {
			return asked.index == former.Index && asked.request.Reason == roster.Replace
		})
		if (l.retiring[former.Index] > 0 || replacing) && former.Why == "retired" {
			l.excused[former.ID] = true
		}
	}
	for _, s := range l.seats {
		if l.retiring[s.Index] > 0 && s.Member != nil {
			l.excused[s.Member.key()] = true
		}
	}
}

func isOwn(writes []store.Write) bool {
	return len(writes) > 0 && strings.HasPrefix(writes[0].Key, ownPrefix)
}

// record takes in a commit, and checks the state that it leaves.
func (w *world) record(writes []store.Write) {
	if !isOwn(writes) {
		w.recordOther(writes)
		return
	}
	l := &w.ledger
	before, hadDropped := l.head.Formation, l.head.DroppedMajority
	for _, write := range writes {
		switch key := strings.TrimPrefix(write.Key, ownPrefix); {
		case key == "head" && write.Value == nil:
			for _, s := range l.seats {
				if s.Member != nil {
					l.left[s.Member.Disk] = true
				}
			}
			w.forget()
			return
		case key == "head":
			l.head = storedHead{}
			decode(w, write.Value, &l.head)
		case strings.HasPrefix(key, "event/") && write.Value != nil && !l.rereading:
			w.recordEvent(write.Value)
		}
	}
	l.dropsMajority = l.head.DroppedMajority && !hadDropped
	for _, write := range writes {
		if strings.Contains(write.Key, "/seat/") {
			w.recordSeat(write, before.Number == l.head.Formation.Number)
		}
	}
	for _, former := range w.formers(writes) {
		l.seated[seating{former.ID, former.Index, false}], l.seated[seating{former.ID, former.Index, true}] = true, true
	}
	if !l.rereading {
		w.recordFormation(before, l.head.Formation, w.formers(writes))
	}
	if !l.rereading && l.head.Formation.Number > before.Number && l.head.operating() {
		w.checkRecovery()
	}
	w.excuse(writes)
	w.checkSeats()
}

func (w *world) recordEvent(record []byte) {
	if w.trace == nil && !bytes.Contains(record, []byte(`leased"`)) && !bytes.Contains(record, []byte(`"type":"res`)) {
		return
	}
	var event roster.Event
	decode(w, record, &event)
	w.note("  (%s)", event.Message)
	switch leased := w.ledger.leased; event.Type {
	case "leased":
		if leased[event.Member] {
			w.fail("%s has two leases", event.Member)
		}
		leased[event.Member] = true
	case "released":
		delete(leased, event.Member)
	case "reset", "restoring":
		clear(leased)
	}
}

// relabel gives a cluster the token under which muster has taken it over: it did not found it, or it takes it for an earlier
// formation of the same founders' addresses, which a backup shows. That earlier one is then no twin, unless it runs.
func (w *world) relabel(r *raft, token string) {
	for _, earlier := range w.rafts {
		if r.token != token && earlier.token == token && earlier.leader == nil {
			earlier.live = false
		}
	}
	r.token = token
}

func (w *world) recordFormation(before, after storedFormation, formers []storedFormer) {
	l := &w.ledger
	for _, r := range w.rafts {
		if r.id != "" && r.id == after.ClusterID {
			w.relabel(r, after.Token)
		}
	}
	switch {
	case after.Token == before.Token && before.QuorumSeen && !after.QuorumSeen:
		w.fail("rule 1: the store has forgotten that the cluster was seen with quorum")
	case after.Token == before.Token:
	case after.Adopted:
		w.reach(adoption)
		if l.wasAdopted = true; after.ClusterID == foreignID {
			w.fail("an `adopt` that was used has adopted another cluster")
		}
	case after.Number == before.Number && before.Token != "":
		w.fail("rule 1: formation %d was founded twice", after.Number)
	case after.Token != "":
		w.reach(founding)
		l.founders[after.Token] = nil
		for _, former := range formers {
			l.founders[after.Token] = append(l.founders[after.Token], former.Disk) // one commit can seat a founder and retire it
		}
		for _, s := range l.seats {
			if s.Member != nil && s.Member.Founder {
				if l.founders[after.Token] = append(l.founders[after.Token], s.Member.Disk); l.author != nil {
					w.checkFounding(l.author, s.Member.Seated)
				}
			}
		}
	}
}

func decode[T any](w *world, data []byte, into *T) {
	if err := json.Unmarshal(data, into); err != nil {
		w.fail("the store holds a record that cannot be read: %v", err)
	}
}

func (w *world) recordSeat(write store.Write, sameFormation bool) {
	l, s := &w.ledger, &storedSeat{key: write.Key}
	var old *storedInstance
	at, found := slices.BinarySearchFunc(l.seats, s.key, func(s *storedSeat, key string) int { return strings.Compare(s.key, key) })
	earlier := new(storedSeat)
	if found {
		earlier, old = l.seats[at], l.seats[at].Member
		l.seats = slices.Delete(l.seats, at, at+1)
	}
	if write.Value != nil {
		decode(w, write.Value, s)
		l.seats = slices.Insert(l.seats, at, s)
	}
	if s.Order != nil && s.Order.Sent {
		l.orders[s.Order.ID] = l.orders[s.Order.ID] || s.Lease != nil
	}
	if sameFormation {
		w.checkTurn(earlier, s)
	}
	if s.Newcomer != nil {
		l.seated[seating{s.Newcomer.ID, s.Index, false}] = true
	}
	if m := s.Member; m != nil {
		l.seated[seating{m.ID, s.Index, false}], l.seated[seating{m.ID, s.Index, true}] = true, true
	}
	sameData := old != nil && s.Member != nil && s.Member.MemberID != "" && s.Member.MemberID == old.MemberID
	if sameData && (old.Retiring || old.Adopted) && l.excused[old.key()] {
		l.excused[s.Member.key()] = true // it has taken over the data, and the retirement with it
	}
	if old != nil && old.Adopted && old.Retiring {
		if m := w.machineAt(old.Address); m != nil && l.excused[old.key()] {
			l.excused[m.id] = true // it may have said who it is in the commit that removes it
		}
	}
	if s.Lease != nil && s.Lease.Reason == roster.Replace && s.Lease.Of != nil {
		l.excused[s.Lease.Of.key()] = true
		if m := s.Member; m != nil && s.Lease.Of.Adopted && m.Address == s.Lease.Of.Address {
			l.excused[m.key()] = true // it has said who it is since
		}
	}
	if s.Member != nil && !l.rereading {
		l.members[s.Member.MemberID] = true
	}
	if old != nil && !sameData {
		l.members[old.MemberID] = false
	}
	if old == nil || old.Adopted || (s.Member != nil && s.Member.Disk == old.Disk) {
		return
	}
	// A backup may show a member that has lost its seat since.
	if sameFormation && l.author != nil && !l.excused[old.key()] && (!l.left[old.Disk] || !w.forgot) {
		w.model.checkDeparture(l.author, old)
	}
	l.left[old.Disk] = true
}

// acknowledge notes what the process knows to be durable once its commit has succeeded.
func (p *process) acknowledge(writes []store.Write) {
	if !isOwn(writes) {
		return
	}
	l := &p.ledger
	if l.head.Intent != nil {
		p.intent = *l.head.Intent
	}
	for token := range l.founders {
		if (token != l.head.Formation.Token || l.head.Formation.QuorumSeen) && !slices.Contains(l.sealed, token) {
			l.sealed = append(l.sealed, token)
		}
	}
}

func (w *world) checkSeats() {
	leases := 0
	w.ledger.started = 0
	for i, s := range w.ledger.seats {
		if s.Member != nil && s.Member.Started {
			w.ledger.started++
		}
		if s.Lease != nil {
			leases++
		}
		for _, other := range w.ledger.seats[:i] {
			if s.Name == other.Name {
				w.fail("the name %s belongs to two seats", s.Name)
			}
			for _, a := range [...]*storedInstance{s.Member, s.Newcomer} {
				for _, b := range [...]*storedInstance{other.Member, other.Newcomer} {
					if a != nil && b != nil && (a.Address == b.Address || (a.MemberID != "" && a.MemberID == b.MemberID)) {
						w.fail("seats %s and %s hold one address or member ID: %v and %v", s.Name, other.Name, *a, *b)
					}
				}
			}
		}
	}
	if leases > 0 && w.ledger.dependentLeased {
		w.fail("a cluster and its dependent both have a lease out")
	}
	if leases > w.shape.unavailable {
		w.fail("%d leases are out at once", leases)
	}
}
