package spec

// Kind is what a cluster runs.
type Kind string

// The kinds. A group is any fleet whose membership muster alone keeps.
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

// Traits is what differs between kinds, as data.
type Traits struct {
	Membership Membership
	// NestedSettings is set where `settings` are JSON values, and not the text of flags.
	NestedSettings bool
	MaxSize        int
	// Founders is the default for `founders`, where that is not `size`.
	Founders int
	// RestoresLive is set where a snapshot is loaded into a running founder, and not unpacked before it starts.
	RestoresLive bool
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
	// Decided are the daemon's settings that muster decides. A trailing * matches any ending.
	Decided []string
}

// Upgrade is a step from one minor version to the next, with the lowest patch release of each that may run beside the other.
type Upgrade struct{ From, To string }

var traits = map[Kind]*Traits{
	Etcd: {
		Membership:    AddedByMuster,
		MaxSize:       100,
		Foreign:       []string{"check", "max_unavailable", "datacenter", "ports.gossip", "auth.token"},
		RemoveCommand: "etcdctl member remove",
		LearnersSince: "3.4.0",
		// The floors are those of etcd's upgrade guides. 3.7.0 and 3.7.1 panic on a log that 3.5 wrote, which a 3.6 cluster may still have.
		Upgrades: []Upgrade{{From: "3.5.32", To: "3.6.0"}, {From: "3.6.11", To: "3.7.2"}},
		DataDir:  "/var/lib/etcd",
		Ports:    Ports{Client: 2379, Peer: 2380},
		Decided: []string{
			"name", "data-dir", "wal-dir", "config-file", "force-new-cluster*", "strict-reconfig-check",
			"initial-cluster*", "initial-advertise-peer-urls", "advertise-client-urls",
			"listen-client-urls", "listen-peer-urls", "discovery*", "proxy*",
			"auto-tls", "cert-file", "key-file", "trusted-ca-file", "client-cert-auth", "client-cert-file", "client-key-file",
			"peer-auto-tls", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file", "peer-client-*", "peer-cert-allowed-*",
		},
	},
	Consul: consulTraits,
	Group: {
		MaxSize:  100_000,
		Founders: 1,
		Foreign:  []string{"install", "data_dir", "persistent_data", "settings", "ports", "certificates", "auth", "keys", "datacenter", "adopt", "snapshots"},
	},
}

// Traits returns the traits of the spec's kind.
func (s *Spec) Traits() *Traits { return traits[s.Kind] }
