// Package roster holds the rules: who founds a cluster, who gets which seat, and which membership change is safe.
//
// It does no I/O and reads no clock. The caller brings requests, observations and the time. It must make
// TakeChanges durable before it lets an answer leave or carries out an Action.
package roster

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

// defaultFoundAfter spans two check-ins, so that members which already carry a given boot token are heard in time.
const defaultFoundAfter = spec.Duration(30 * time.Second)

// World is what the rules cannot make themselves.
type World struct {
	// Token returns a fresh secret.
	Token func() string
	// Authority returns a fresh CA for the named cluster.
	Authority func(cluster string) pki.Pair
	// Vet reports whether a config can be rendered for these facts. It must not keep them.
	Vet func(*spec.Spec, Facts) error
	// Owner, if set, names a cluster other than this one whose Identity has one of the marks, or returns "".
	Owner func(cluster string, marks []string) string
}

// Roster is one cluster. It is not safe for concurrent use.
type Roster struct {
	world World

	// Stored.
	spec    *spec.Spec
	head    head
	seats   []*seat // in order of index
	formers formers
	events  []Event
	history []Revision
	dirty   map[string]bool

	// Derived from the seats.
	byAddress map[netip.Addr]*seat
	byDisk    map[string]*seat
	byName    map[string]*seat
	peers     []Peer // nil when out of date
	room      room

	// Known only to this leader.
	waiters       waiters
	looks         Mark
	sight         sight
	dependencies  map[string]Standing
	search        search
	resolved      map[string][]netip.Addr
	uptime        uptime
	callers       callers
	strays        strays
	unknownTokens unknownTokens
	silence       silence
	regatherFrom  time.Duration     // the uptime at which a running group was found
	blocker       string            // why the next membership change is not being made
	keyDigests    []string          // of the spec's blocks
	keyFailures   map[string]string // by prefix
	actor         string            // the API token on whose behalf the rules are running
	failure       string            // what the cluster said to the last attempt at it
}

// head is the stored state that belongs to no seat.
type head struct {
	Declared   time.Time `json:"declared"`
	Revision   int       `json:"revision"`
	TokenGiven bool      `json:"token_given,omitempty"`
	Formation  formation `json:"formation"`
	// Past are earlier formations, the latest last.
	Past []formation `json:"past,omitempty"`
	Hold *hold       `json:"hold,omitempty"`
	// Intent is the membership change that may be under way.
	Intent *intent `json:"intent,omitempty"`
	// Unsettled are the peer URLs of adds whose outcome was never learned, and which may yet be applied.
	Unsettled []string `json:"unsettled,omitempty"`
	// Approved are the waiters that an operator has let in, and that have no seat yet.
	Approved []instance `json:"approved,omitempty"`
	// Outdated is set where the store has come from a backup in this formation, and so may not know all its instances.
	Outdated bool `json:"outdated,omitempty"`
	// MayBeCopy is set from then until an instance calls, which shows that this is the service in their user_data.
	MayBeCopy bool `json:"may_be_copy,omitempty"`
	// DroppedMajority is set once muster has followed a list that left most members out, in this formation.
	DroppedMajority bool `json:"dropped_majority,omitempty"`
	// Regathering is set while a group's seats are kept for members that the store does not know.
	Regathering bool `json:"regathering,omitempty"`
	// UnknownTokens is set while founding waits for instances that check in with another boot token.
	UnknownTokens bool `json:"unknown_tokens,omitempty"`
	// AdoptUsed are the addresses of the spec's `adopt` that belonged to a past formation. They may be anyone's by now.
	AdoptUsed []spec.Endpoint `json:"adopt_used,omitempty"`
	// Inherited is no longer read. It is kept as earlier releases stored it.
	Inherited    []string  `json:"inherited,omitempty"`
	LastSnapshot time.Time `json:"last_snapshot,omitzero"`
	// Keys are the prefixes of the cluster's own KV store that muster has claimed.
	Keys map[string]keyClaim `json:"keys,omitempty"`
}

// formation is one life of the cluster. Its token is empty until the founders are fixed.
type formation struct {
	Number     int    `json:"number"`
	Token      string `json:"token,omitempty"`
	GossipKey  string `json:"gossip_key,omitempty"`
	Founders   int    `json:"founders,omitempty"`
	ClusterID  string `json:"cluster_id,omitempty"`
	QuorumSeen bool   `json:"quorum_seen,omitempty"`
	// Adopted is set where it was running before this store knew it.
	Adopted bool     `json:"adopted,omitempty"`
	Restore *Restore `json:"restore,omitempty"`
	// IgnoresUnknownTokens is set where it began with a reset that was forced in spite of them.
	IgnoresUnknownTokens bool `json:"ignores_unknown_tokens,omitempty"`
	// MemberIDs, joined by spaces, are what a past formation is known by where the kind has no cluster ID.
	MemberIDs string `json:"member_ids,omitempty"`

	FirstSnapshot time.Time `json:"first_snapshot,omitzero"`
}

// Empty returns a roster that the first Apply declares.
func Empty(world World) *Roster {
	return &Roster{
		world:         world,
		dirty:         map[string]bool{},
		byAddress:     map[netip.Addr]*seat{},
		byDisk:        map[string]*seat{},
		byName:        map[string]*seat{},
		formers:       formers{byDisk: map[string]*former{}, byID: map[string]*former{}, byMemberID: map[string]*former{}},
		callers:       callers{},
		unknownTokens: unknownTokens{senders: map[netip.Addr]sender{}},
		waiters:       waiters{byAddress: map[netip.Addr]*waiter{}, bySource: map[netip.Addr]int{}},
	}
}

// Spec returns the spec in force, or nil before the first Apply. Nothing changes it afterwards.
func (r *Roster) Spec() *spec.Spec { return r.spec }

// Revision counts the applies that changed the spec.
func (r *Roster) Revision() int { return r.head.Revision }

func (r *Roster) raft() bool { return r.spec.Traits().Raft() }

func (r *Roster) founded() bool { return r.head.Formation.Token != "" }

// Plan returns the spec that Apply would put in force, and whether it differs from today's.
func (r *Roster) Plan(given *spec.Spec) (*spec.Spec, bool, *Refusal) {
	next, old := *given, r.spec
	tokenGiven := next.BootToken != ""
	switch {
	case old != nil && tokenGiven && old.AcceptsBootToken(next.BootToken) == "":
		return nil, false, refuse(Immutable, "boot_token: is part of every instance's user_data, so no apply changes it; leave it out to keep it, or run `muster boot-token rotate %s`", old.Name)
	case old != nil:
		next.BootToken, next.OldBootTokens, tokenGiven = old.BootToken, old.OldBootTokens, r.head.TokenGiven
	case !tokenGiven:
		next.BootToken = r.world.Token()
	}
	switch {
	case next.FoundAfter == nil && tokenGiven:
		next.FoundAfter = new(defaultFoundAfter)
	case next.FoundAfter == nil:
		next.FoundAfter = new(spec.Duration) // nothing can be running with a token that muster has just made
	case old != nil && *next.FoundAfter == *r.Shown(old).FoundAfter:
		next.FoundAfter = old.FoundAfter
	}
	if c := &next.Certificates; next.TLS == spec.TLSManaged && c.CA == "" {
		if old != nil && old.TLS == spec.TLSManaged {
			c.CA, c.CAKey = old.Certificates.CA, old.Certificates.CAKey
		} else {
			made := r.world.Authority(next.Name)
			c.CA, c.CAKey = made.Certificate, made.Key
		}
	}
	if r.founded() {
		if field := old.FixedFieldChanged(&next); field != "" {
			return nil, false, refuse(Immutable, "%s: cannot change once founders are fixed; declare another cluster, or run `muster reset %s` first", field, old.Name)
		}
	}
	if r.Restoring() != nil && next.Kind != old.Kind {
		return nil, false, refuse(Immutable, "kind: cannot change while a snapshot is to be restored; run `muster reset %s` first", old.Name)
	}
	return &next, old == nil || !bytes.Equal(old.JSON(), next.JSON()), nil
}

// Shown returns a spec of this cluster as it may be read back, and perhaps applied to an empty store.
// There its boot token is a given one, which members may carry, so it must not say that founding need not wait.
func (r *Roster) Shown(s *spec.Spec) *spec.Spec {
	if r.head.TokenGiven || *s.FoundAfter != 0 {
		return s
	}
	shown := *s
	shown.FoundAfter = new(defaultFoundAfter)
	return &shown
}

// Apply puts a spec in force, and reports whether that changed anything. It touches no seat.
func (r *Roster) Apply(given *spec.Spec, now time.Time) (bool, *Refusal) {
	next, changed, no := r.Plan(given)
	if no == nil {
		r.operatorTakesCharge(now)
	}
	if !changed {
		return false, no
	}
	if r.spec == nil {
		r.head = head{Declared: now, TokenGiven: given.BootToken != "", Formation: formation{Number: 1}}
		r.uptime = uptime{} // until now every check-in was turned away unheard
	}
	r.uptime.at(now)
	// An address that is taken out of `adopt` and put back is meant anew.
	r.head.AdoptUsed = slices.DeleteFunc(r.head.AdoptUsed, func(e spec.Endpoint) bool { return !slices.Contains(next.Adopt, e) })
	r.revise(next, now)
	r.emit(now, "applied", "", "revision %d of the spec was applied: size %d, max_size %d", r.head.Revision, next.Size, next.MaxSize)
	r.survey()
	return true, nil
}

func (r *Roster) revise(next *spec.Spec, now time.Time) {
	r.head.Revision++
	r.keepRevision(next, now)
	r.spec = next
	r.dropClaims()
	r.dirty[specKey], r.dirty[headKey] = true, true
}
