package roster

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// addedByMuster is a Raft cluster that changes only by muster's calls. A newcomer's /start is held until the list shows its learner.
type addedByMuster struct{ *Roster }

func (r addedByMuster) add(s *seat, _ time.Time) *Action {
	return r.intend(Action{Kind: Add, PeerURL: r.spec.PeerURL(s.Newcomer.Address)}, s.Index, s.Newcomer.Name)
}

func (r addedByMuster) promote(s *seat) (*Action, *Refusal) {
	if no := r.mayPromote(s); no != nil {
		return nil, no
	}
	return r.intend(Action{Kind: Promote, MemberID: s.Member.MemberID}, s.Index, s.Name), nil
}

func (r addedByMuster) remove(s *seat) *Action {
	if !r.leads(s) {
		return r.intend(Action{Kind: Remove, MemberID: s.Member.MemberID}, s.Index, s.Name)
	}
	// Removing the leader would stall writes for an election. The removal is decided afresh once another leads.
	r.blocker = fmt.Sprintf("leadership is being moved away from %s", s.Name)
	var heir *seat
	for _, other := range r.seats {
		if other == s || !other.serving() {
			continue
		}
		heir = other
		if heir.staying() {
			break
		}
	}
	if heir == nil {
		return nil
	}
	return moveLeader(s, heir)
}

// spareLeasedLeader saves the cluster an election.
func (r addedByMuster) spareLeasedLeader() *Action {
	leader := r.firstSeat(func(s *seat) bool { return s.Lease != nil && s.serving() && r.leads(s) })
	heir := r.firstSeat(func(s *seat) bool { return s.Lease == nil && s.staying() })
	if leader == nil || heir == nil {
		return nil
	}
	return moveLeader(leader, heir)
}

// moveLeader changes no membership, so it needs no intent.
func moveLeader(from, to *seat) *Action {
	return &Action{Kind: MoveLeader, MemberID: to.Member.MemberID, Via: from.Member.Address}
}

// describe gives exactly the URLs that the cluster lists, those of members with no seat too: a daemon refuses to join with any others.
func (r addedByMuster) describe(facts *Facts, _ *instance) {
	var pairs []string
	for _, peer := range facts.Peers {
		urls := []string{r.spec.PeerURL(peer.Address)}
		if s := r.memberSeat(peer.Address); s != nil && s.Index == peer.Index && s.watch.peerURLs != nil {
			urls = s.watch.peerURLs
		}
		for _, url := range urls {
			pairs = append(pairs, peer.Name+"="+url)
		}
	}
	for _, l := range r.observed.seatless {
		for _, url := range l.PeerURLs {
			pairs = append(pairs, "member-"+l.ID+"="+url)
		}
	}
	facts.InitialCluster = strings.Join(pairs, ",")
}

// isUnsettled reports whether the entry is at the URL of an add that muster gave up on.
func (r *Roster) isUnsettled(l Listed) bool { return slices.ContainsFunc(r.head.Unsettled, l.has) }
