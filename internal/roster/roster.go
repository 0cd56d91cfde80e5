package roster

import (
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

// World is what the rules cannot make themselves.
type World struct {
	// Token returns a fresh secret.
	Token func() string
	// Authority returns a fresh CA for the named cluster.
	Authority func(cluster string) pki.Pair
	// Vet reports whether a config can be rendered for these facts. It must not keep them.
	Vet func(*spec.Spec, Facts) error
	// ReadsPeers, if set, reports whether a config may depend on Facts.Peers.
	ReadsPeers func(*spec.Spec) bool
	// Fingerprint, if set, returns that of a spec.
	Fingerprint func(*spec.Spec) Fingerprint
	// References, if set, returns the published values of dependencies that the templates read.
	References func(*spec.Spec) []Reference
	// Owner, if set, names a cluster other than this one whose Identity has one of the marks, or returns "".
	Owner func(cluster string, marks []string) string
}

// Roster is one cluster. It is not safe for concurrent use.
type Roster struct {
	world World

	// Stored.
	spec      *spec.Spec
	head      head
	seats     []*seat // in order of index
	formers   formers
	events    []Event
	history   []Revision
	published map[string]*published
	dirty     map[string]bool
	unlogged  []Event

	// Chosen by the spec.
	membership membership
	ids        ids
	wanted     Fingerprint // empty until it is needed

	// Derived from the seats.
	byAddress  map[netip.Addr]*seat
	byDisk     map[string]*seat
	byName     map[string]*seat
	byID       map[string]*seat // of the instances that sent an id; where two sent the same, one of them or neither
	peers      []Peer           // nil when out of date
	peersStamp string           // empty when out of date
	openings   openings

	// The rest is known only to this leader. The next starts without it, which may make it wait longer and never less.
	uptime                         uptime
	rounds                         Mark
	observed                       observation
	waiters                        waiters
	dependencies                   map[string]Standing
	resolved                       map[string][]netip.Addr
	announced                      []Finding // the causes that the events have
	failedJoin                     failedJoin
	blocker                        string // why the next membership change is not being made
	failure                        string // what the cluster said to the last attempt at it
	awaited                        string // what the operation waits for
	choreEnded                     Mark
	snapshotFailure, uploadFailure string

	// Check-ins that do not fit the seats, or that fail to come.
	callers          callers
	search           search
	unknownFormation unknownFormation
	unknownTokens    unknownTokens
	reports          reports
	silence          silence
	regatherFrom     time.Duration // the uptime at which a running group was found

	keyDigests  []string          // of the spec's blocks
	keyFailures map[string]string // by prefix
	actor       string            // the API token on whose behalf the rules are running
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
	// Annotations are the clients' own.
	Annotations map[string]string `json:"annotations,omitempty"`

	// Operation is the one that is under way, or else the last.
	Operation *operation `json:"operation,omitempty"`
	// UpdateDue is set from an apply under `update: auto` until its update begins.
	UpdateDue bool      `json:"update_due,omitempty"`
	Rotation  *rotation `json:"rotation,omitempty"`
	// Bundles are the IDs of the bundles of CAs that the members have had before.
	Bundles          []string   `json:"bundles,omitempty"`
	Compaction       compaction `json:"compaction,omitzero"`
	LastDefragmented time.Time  `json:"last_defragmented,omitzero"`
}

// formation is one life of the cluster. Token and QuorumSeen make its stage.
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
	// FollowsBackup is set where it began with a reset that was forced on a store from a backup, so that a later formation may be running unheard.
	FollowsBackup bool `json:"follows_backup,omitempty"`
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
		byID:          map[string]*seat{},
		formers:       formers{byDisk: map[string]*former{}, byID: map[string]*former{}, byMemberID: map[string]*former{}},
		published:     map[string]*published{},
		callers:       callers{},
		reports:       reports{},
		unknownTokens: unknownTokens{senders: map[netip.Addr]sender{}},
		waiters:       waiters{byAddress: map[netip.Addr]*waiter{}, bySource: map[netip.Addr]int{}},
	}
}

// Spec returns the spec in force, or nil before the first Apply. Nothing changes it afterwards.
func (r *Roster) Spec() *spec.Spec { return r.spec }

// Revision counts the applies that changed the spec.
func (r *Roster) Revision() int { return r.head.Revision }
