package roster

// One running cluster must have one name in a service, or it would have two leases at once, and two sets of keys.

import (
	"net/netip"
	"strings"

	"github.com/muster-boot/muster/internal/spec"
)

// Identity returns the marks by which World.Owner tells that a running cluster is this one, or was before a reset.
func (r *Roster) Identity() (marks []string) {
	if r.spec == nil || !r.hasVoters() {
		return nil
	}
	for _, f := range append([]formation{r.head.Formation}, r.head.Past...) {
		if f.ClusterID != "" {
			marks = append(marks, f.ClusterID)
		}
		if f.Token != "" {
			marks = append(marks, issuedPrefix(f.Token))
		}
		marks = append(marks, strings.Fields(f.MemberIDs)...)
	}
	marks = append(marks, r.ids.memberIDs()...)
	// Until its ID is known, a cluster is known by its founders, or by the members that check in with it.
	if !r.formed() {
		for _, peer := range r.memberPeers() {
			marks = append(marks, endpointMark(r.spec, peer.Address))
		}
		for address := range r.search.checkIns {
			marks = append(marks, endpointMark(r.spec, address))
		}
	}
	return marks
}

func endpointMark(s *spec.Spec, address netip.Addr) string {
	return netip.AddrPortFrom(address, s.Ports.Client).String()
}

// owner names the other declared cluster that the daemon at this address belongs to, or returns "".
func (r *Roster) owner(round *Round, address netip.Addr, probe Probe) string {
	if r.world.Owner == nil || !probe.Answers {
		return ""
	}
	marks := []string{endpointMark(round.SpecFor(address), address), probe.ClusterID}
	for _, l := range append([]Listed{{ID: probe.MemberID}}, probe.Members...) {
		prefix, _, _ := strings.Cut(l.ID, "-") // if muster issued it
		marks = append(marks, l.ID, prefix+"-")
	}
	return r.world.Owner(r.spec.Name, marks)
}
