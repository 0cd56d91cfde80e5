package roster_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// model is as much of an etcd cluster as the stories need. For a group, only running counts.
type model struct {
	id      string
	members []roster.Listed
	running map[netip.Addr]string // the member ID that runs at each address
	leader  string
	// named, if set, is the leader that the next round is told of: a status is read before the election ends.
	named  string
	lastID int
	// fate is what becomes of the next call: "refused", "lost" or "late".
	fate string
	late []roster.Action
	// cutOff is where a daemon answers and reaches no leader.
	cutOff netip.Addr
	// behind keeps learners from catching up.
	behind bool
	// told is the last answer to /start at each address, for Consul.
	told map[netip.Addr]roster.Facts
	// complaint, if set, is all that a running member gives muster.
	complaint string
	// loading keeps learners from answering on any but their peer port.
	loading bool
	// hidden are the addresses that muster's probes do not reach.
	hidden map[netip.Addr]bool
	// forced is the member that has a cluster of its own, under the same ID.
	forced string
	// version is what the members run.
	version string
	symptoms
}

func (m *model) add(url string, learner bool) {
	m.lastID++
	m.members = append(m.members, roster.Listed{ID: fmt.Sprint("m", m.lastID), PeerURLs: []string{url}, Learner: learner})
}

func (m *model) find(id string) int {
	return slices.IndexFunc(m.members, func(l roster.Listed) bool { return l.ID == id })
}

func (m *model) at(url string) int {
	return slices.IndexFunc(m.members, func(l roster.Listed) bool { return l.PeerURLs[0] == url })
}

func (m *model) start(s *spec.Spec, address netip.Addr) {
	if s.Traits().Gossip() {
		m.startServer(s, address)
		return
	}
	m.running[address] = ""
	if at := m.at(s.PeerURL(address)); at >= 0 {
		m.running[address], m.members[at].Started = m.members[at].ID, true
	}
}

func (m *model) elect() (quorum bool) {
	var voters int
	var up []string
	for _, l := range m.members {
		if l.Learner {
			continue
		}
		voters++
		for _, id := range m.running {
			if id == l.ID && id != m.forced {
				up = append(up, id)
			}
		}
	}
	if len(up) <= voters/2 {
		m.leader = ""
	} else if !slices.Contains(up, m.leader) {
		m.leader = up[0]
	}
	return m.leader != ""
}

func (m *model) probe(round roster.Round) map[netip.Addr]roster.Probe {
	quorum, probes := m.elect(), map[netip.Addr]roster.Probe{}
	m.write()
	for _, address := range round.Addresses {
		id, running := m.running[address]
		var probe roster.Probe
		switch at := m.find(id); {
		case m.hidden[address]:
		case !round.Spec.Traits().Raft():
			probe = roster.Probe{Answers: running, Serves: running}
		case running && at < 0 && round.Spec.Traits().Gossip():
			probe = roster.Probe{Answers: true, MemberID: id}
		case running && m.complaint != "":
			probe.Complaint = m.complaint
		case running && at >= 0 && m.loading && m.members[at].Learner:
			probe = roster.Probe{Answers: true, ClusterID: m.id}
		case running && at >= 0 && id == m.forced:
			probe = roster.Probe{Answers: true, Serves: true, ClusterID: m.id, MemberID: id, LeaderID: id, Members: slices.Clone(m.members[at : at+1])}
		case running && at >= 0:
			probe = roster.Probe{Answers: true, ClusterID: m.id, MemberID: id, LeaderID: cmp.Or(m.named, m.leader), Version: cmp.Or(m.version, "3.4.23")}
			if probe.Serves = quorum && !m.members[at].Learner && address != m.cutOff; probe.Serves {
				probe.Members = slices.Clone(m.members)
			}
		default:
			probe.Closed = true
		}
		probes[address] = m.show(address, probe)
	}
	m.named = ""
	return probes
}

func (m *model) call(action roster.Action) roster.Outcome {
	fate := m.fate
	m.fate = ""
	if action.Kind == roster.Promote && m.behind {
		return roster.Outcome{Refused: true, Error: "not in sync with leader"}
	}
	if m.told != nil && fate == "" && m.leave(action) {
		return roster.Outcome{Refused: true, Error: "gossip still has it alive"}
	}
	switch fate {
	case "refused":
		return roster.Outcome{Refused: true, Error: "unhealthy cluster"}
	case "late":
		m.late = append(m.late, action)
		return roster.Outcome{Error: "timed out"}
	case "lost":
		m.apply(action)
		return roster.Outcome{Error: "timed out"}
	default:
		m.apply(action)
		return roster.Outcome{}
	}
}

func (m *model) apply(action roster.Action) {
	switch at := m.find(action.MemberID); action.Kind {
	case roster.Add:
		m.add(action.PeerURL, true)
	case roster.Promote:
		m.members[at].Learner = false
	case roster.Remove:
		m.members = slices.Delete(m.members, at, at+1)
	case roster.MoveLeader:
		m.leader = action.MemberID
	}
}
