package spec

// Kind is what a cluster runs.
type Kind string

// The built-in kinds. A group is any fleet whose membership muster alone keeps.
const (
	Etcd   Kind = "etcd"
	Consul Kind = "consul"
	Group  Kind = "group"
)

// Membership is one of the three ways in which members come and go.
type Membership int

const (
	// KeptByMuster is for a fleet with no member list of its own, and no quorum.
	KeptByMuster Membership = iota
	// AddedByMuster is for a Raft cluster to which muster adds a learner, and promotes it.
	AddedByMuster
	// JoinsByItself is for a Raft cluster that takes in any server that gossips with it, promotes it, and has no ID.
	JoinsByItself
)

// Raft reports whether the members keep a list of their own, which changes one step at a time under quorum.
func (t *Traits) Raft() bool { return t.Membership != KeptByMuster }

// Gossip reports whether the members find each other by gossip.
func (t *Traits) Gossip() bool { return t.Membership == JoinsByItself }

// Traits is what reading a spec, and the roster, must know of a kind.
type Traits struct {
	Membership Membership
	MaxSize    int
	// Founders is the default for `founders`, where that is not `size`.
	Founders int
	// RestoresLive is set where a snapshot is loaded into a running founder, and not unpacked before it starts.
	RestoresLive bool
	// Defragments is set where the database keeps the space of what was deleted.
	Defragments bool
	// Foreign are the spec's fields that mean nothing for this kind.
	Foreign []string
	DataDir string
	Ports   Ports
	// TLSClientPort is the default for ports.client under TLS, where that is another.
	TLSClientPort uint16
	// RemoveCommand, followed by a member's ID, removes it by hand.
	RemoveCommand string
	// LearnersSince is the first version that adds a newcomer as a learner, where older ones are still in use.
	LearnersSince string
	Upgrades      []Upgrade
	// FlatKeys is set where a key of the KV store is any text, and not a path.
	FlatKeys bool

	// Complete, if set, fills in and checks the fields that only this kind has.
	Complete func(*Spec) *Error
	// CheckSetting checks one of `settings`. A kind without a daemon has none to check.
	CheckSetting func(s *Spec, name string) *Error
	// SettingWarning, if set, says what is doubtful about a setting that has passed the check, or returns "".
	SettingWarning func(s *Spec, name string) string
	// SettingTag is set where `settings` are JSON values, and not the text of flags.
	// It returns the YAML tag that the daemon wants for the scalar at a path, or "" to keep the one that was typed.
	SettingTag func(path, text string) string
	// ServerName, if set, returns the name that the daemon wants on every member's certificate.
	ServerName func(*Spec) string
}

// Upgrade is a step from one minor version to the next, with the lowest patch release of each that may run beside the other.
type Upgrade struct{ From, To string }

var (
	kinds  []string // in the order in which an error lists them
	traits = map[Kind]*Traits{}
)

// Register lets specs name a kind. Package kind calls it as the program starts, since the kinds import this package.
func Register(kind Kind, t *Traits) { kinds, traits[kind] = append(kinds, string(kind)), t }

// Traits returns the traits of the spec's kind, or nil if there is no such kind.
func (s *Spec) Traits() *Traits { return traits[s.Kind] }
