package roster

// Check-ins with a boot token that the cluster does not have. After a lost store they may be the living cluster, so
// founding waits for them. But anyone can send one, so each effect here has a bound, and an operator can overrule it.

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

const (
	// MaxUnknownTokens bounds the senders that are kept, and the events that they cause in an hour.
	MaxUnknownTokens = 16
	// unknownTokenWait is for how long founders wait for senders at whose address no daemon answers.
	unknownTokenWait = 10 * time.Minute

	unknownTokenEvent = "unknown-token"
)

type unknownTokens struct {
	senders map[netip.Addr]sender
	// waiting is when the founders were all there, and began to wait.
	waiting *contact
}

type sender struct {
	contact
	daemon bool // one has answered at its address
}

func (u *unknownTokens) addresses() []netip.Addr {
	return slices.SortedFunc(maps.Keys(u.senders), netip.Addr.Compare)
}

func (u *unknownTokens) haveDaemon() bool {
	return slices.ContainsFunc(u.addresses(), func(a netip.Addr) bool { return u.senders[a].daemon })
}

// NoteUnknownToken takes the source of a check-in that was refused for its boot token.
func (r *Roster) NoteUnknownToken(source netip.Addr, now time.Time) {
	s, known := r.unknownTokens.senders[source]
	if !known && len(r.unknownTokens.senders) >= MaxUnknownTokens {
		return
	}
	s.contact = r.contactNow(now)
	r.unknownTokens.senders[source] = s
	if !r.founded() && !r.head.Formation.IgnoresUnknownTokens && !r.head.UnknownTokens {
		r.head.UnknownTokens, r.dirty[headKey] = true, true
	}
	if !known && r.eventsWithinHour(unknownTokenEvent, now) < MaxUnknownTokens {
		r.emitOnce(now, unknownTokenEvent, "", "the instance at %s checks in with a boot token that muster does not know; it was left alone", source)
	}
}

// lapseUnknownTokens forgets the senders that have stopped. A new leader first gives them the time to check in again.
func (r *Roster) lapseUnknownTokens(now time.Time) {
	u := &r.unknownTokens
	maps.DeleteFunc(u.senders, func(_ netip.Addr, s sender) bool { return !r.recent(s.contact, now) })
	if r.head.UnknownTokens && len(u.senders) == 0 && !r.recent(contact{}, now) {
		r.head.UnknownTokens, r.dirty[headKey] = false, true
	}
	if !r.head.UnknownTokens && r.waiters.first == nil {
		u.waiting = nil // the next founders get a wait of their own
	}
}

// SendersRound returns a round at the senders that hold founding up, for SawSenders. They have proven nothing,
// so its spec has no password and no ACL token to give away.
func (r *Roster) SendersRound() Round {
	if !r.awaitsUnknownTokens() || !r.spec.Probed() {
		return Round{}
	}
	anonymous := *r.spec
	anonymous.Auth = spec.Auth{}
	return Round{Spec: &anonymous, Anonymous: true, Addresses: slices.DeleteFunc(r.unknownTokens.addresses(), func(a netip.Addr) bool { return !r.spec.MayDial(a) })}
}

// SawSenders takes in what SendersRound found.
func (r *Roster) SawSenders(probes map[netip.Addr]Probe) {
	for address, s := range r.unknownTokens.senders {
		s.daemon = s.daemon || probes[address].foundDaemon()
		r.unknownTokens.senders[address] = s
	}
}

// awaitsUnknownTokens is false in a restore, which has been through the gate.
func (r *Roster) awaitsUnknownTokens() bool {
	return r.head.UnknownTokens && !r.founded() && r.Restoring() == nil
}

// unknownTokenObstacle is asked once the founders are all there.
func (r *Roster) unknownTokenObstacle(now time.Time) *Refusal {
	if !r.awaitsUnknownTokens() {
		return nil
	}
	u := &r.unknownTokens
	if u.waiting == nil {
		u.waiting = new(r.contactNow(now))
	}
	if len(u.senders) == 0 {
		return notYet("founding waits %s more, in case instances still check in with a boot token that muster does not know", r.remaining(checkinLife, 0, now))
	}
	if u.haveDaemon() {
		return notYet("founding waits: %s, and a daemon runs there; %s", r.unknownTokenDetail(), r.unknownTokenMend())
	}
	if left := r.remaining(unknownTokenWait, u.waiting.at, now); left > 0 {
		return notYet("founding waits up to %s more: %s; %s", left, r.unknownTokenDetail(), r.unknownTokenMend())
	}
	return nil
}

func (r *Roster) unknownTokenDetail() string {
	return "check-ins come from " + some(texts(r.unknownTokens.addresses())) + " with a boot token that muster does not know"
}

func (r *Roster) unknownTokenMend() string {
	mend := "if they are members, give the cluster the token in their user_data with `muster boot-token rotate " + r.spec.Name + " --stdin`; if not, destroy them"
	// A reset would turn away a cluster that is about to be adopted, and is not needed for a wait that ends by itself.
	mayAdopt := r.isHeld() || len(r.spec.Adopt) > 0
	if r.awaitsUnknownTokens() && r.unknownTokens.haveDaemon() && !mayAdopt {
		mend += ", or run `muster reset " + r.spec.Name + " --force` to found in spite of them"
	}
	return mend
}
