package roster

// Adoption: finding a cluster that runs already, by `adopt` or by its check-ins, and making it the formation in force.

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// search is what this leader knows of a cluster that may be running although the store has no formation.
type search struct {
	checkIns   map[netip.Addr]checkIn // the latest check-in from each address
	members    []Listed               // as the cluster that was found lists them
	running    []Probe                // of every daemon that is there, and not of a past formation
	quorum     bool                   // some cluster that is not a past formation passed a linearizable read
	unreadable string                 // why muster cannot tell whether one would
	taken      string                 // which other declared cluster was found in its place
	obstacle   string                 // why nothing is adopted yet
}

type checkIn struct {
	Request
	heard contact
}

func (s *search) addresses() []netip.Addr {
	return slices.SortedFunc(maps.Keys(s.checkIns), netip.Addr.Compare)
}

// seeking reports whether a running cluster would be adopted.
func (r *Roster) seeking() bool {
	return r.hasVoters() && !r.founded() && r.head.Formation.Restore == nil
}

// seek adds to a round the `adopt` addresses and those that have checked in. Nothing else is dialled until a cluster lists it.
func (r *Roster) seek(round *Round) {
	round.Seeking = true
	for _, address := range r.search.addresses() {
		if r.spec.MayDial(address) {
			round.add(address, reach{})
		}
	}
	for _, e := range r.unusedAdopt() {
		for _, address := range r.addressesOf(e) {
			if !slices.Contains(round.Addresses, address) {
				round.add(address, reach{spec.Ports{Client: e.Port}, e.Name})
			}
		}
	}
}

// unusedAdopt returns the `adopt` addresses that may still be adopted. An adoption binds to one cluster, once.
func (r *Roster) unusedAdopt() []spec.Endpoint {
	return slices.DeleteFunc(slices.Clone(r.spec.Adopt), func(e spec.Endpoint) bool { return slices.Contains(r.head.AdoptUsed, e) })
}

// adoptIfFound is Step for a cluster with no formation. It changes only the roster, never the cluster.
func (r raft) adoptIfFound(round Round, now time.Time) {
	maps.DeleteFunc(r.search.checkIns, func(_ netip.Addr, l checkIn) bool { return !r.recent(l.heard, now) })
	r.search = search{checkIns: r.search.checkIns}
	probes := r.observed.probes
	var candidates []netip.Addr
	for _, address := range round.Addresses {
		probe := probes[address]
		if owner := r.owner(&round, address, probe); owner != "" && !r.isPast(probe) {
			r.search.taken = fmt.Sprintf("the cluster at %s is already cluster %s of this service, and must not have two names", address, owner)
			continue
		}
		candidates = append(candidates, address)
		if probe.foundDaemon() && !r.isPast(probe) {
			r.search.running = append(r.search.running, probe)
		}
	}
	witness, obstacle := r.findWitness(candidates, probes)
	if witness == nil {
		r.search.obstacle = cmp.Or(obstacle, r.search.taken)
		return
	}
	r.search.members = witness.Members
	token, obstacle := r.namedFormation(witness, probes)
	r.search.obstacle = cmp.Or(obstacle, r.poolObstacle(witness.Pool), r.adoptionObstacle(now))
	if r.search.obstacle == "" {
		r.adopt(witness, token, round.Addresses, now)
	}
}

// adopt seats the voters that the witness lists. token is the one that they check in with, or "".
func (r raft) adopt(witness *Probe, token string, probed []netip.Addr, now time.Time) {
	if token == "" {
		token = r.world.Token()
	}
	r.becomeAdopted(token, len(witness.Members))
	r.ids.adopt(witness)
	r.emit(now, "adopted", "", "the running cluster %s was adopted with its %d members; nothing in it was changed", r.head.Formation.ClusterID, len(witness.Members))
	// Those that know their index go first, so that the others do not take it.
	members := slices.SortedStableFunc(slices.Values(witness.Members), func(a, b Listed) int { return strings.Compare(a.Name, b.Name) })
	for _, placed := range []bool{true, false} {
		for _, l := range members {
			if address, _ := r.place(l, netip.Addr{}); (r.formerIndex(r.seatName(l), address) >= 0) == placed {
				r.seatListed(l, now)
			}
		}
	}
	for _, address := range probed {
		if q, heard := r.search.checkIns[address]; heard {
			r.reclaim(&q.Request, now)
		}
	}
	r.search, r.observed, r.unknownFormation = search{}, observation{}, unknownFormation{} // the next round probes the members themselves
}

// findWitness returns a member of the one cluster with quorum at these addresses, or says why there is none.
func (r *Roster) findWitness(addresses []netip.Addr, probes map[netip.Addr]Probe) (witness *Probe, obstacle string) {
	var at netip.Addr
	for _, address := range addresses {
		switch probe := probes[address]; {
		case r.isPast(probe):
			obstacle = cmp.Or(obstacle, fmt.Sprintf("the cluster at %s is a past formation, which is never adopted", address))
		case probe.Complaint != "":
			r.search.unreadable = r.lacksCredentials(address, probe.Complaint)
		case !probe.Serves || probe.Members == nil:
			if probe.Answers {
				obstacle = fmt.Sprintf("the cluster at %s has no quorum; bring its members back, or see `muster restore`", address)
			}
		case witness != nil && witness.ClusterID != probe.ClusterID:
			return nil, fmt.Sprintf("%s and %s are in different clusters, and both have quorum; stop the one that is not wanted", at, address)
		case witness == nil || witness.Pool == nil:
			witness, at, r.search.quorum = &probe, address, true
		}
	}
	return witness, cmp.Or(r.search.unreadable, obstacle)
}

func (r *Roster) lacksCredentials(address netip.Addr, complaint string) string {
	text := fmt.Sprintf("muster lacks the credentials of the cluster at %s [%s]", address, complaint)
	if r.spec.TLS == spec.TLSManaged {
		return text + "; apply the spec with the cluster's CA in `certificates: {ca, ca_key}`, or put the store back from a backup"
	}
	return text + "; mend the spec and run `muster apply`"
}

// namedFormation returns the token that the cluster's own members check in with, which is empty if none has.
func (r *Roster) namedFormation(witness *Probe, probes map[netip.Addr]Probe) (token, obstacle string) {
	for address, q := range r.search.checkIns {
		if probes[address].ClusterID != witness.ClusterID {
			continue
		}
		if token != "" && token != q.Formation {
			return "", "the members of the running cluster name different formations in their check-ins"
		}
		token = q.Formation
	}
	return token, ""
}

func (r *Roster) adoptionObstacle(now time.Time) string {
	reachable := false
	for _, l := range r.search.members {
		if slices.ContainsFunc(endpoints(slices.Concat(l.PeerURLs, l.ClientURLs)), r.unresolved) {
			return "a running cluster was found, and its members' names are being resolved"
		}
		address, _ := r.place(l, netip.Addr{})
		reachable = reachable || (address.IsValid() && l.isStartedVoter())
	}
	if !reachable {
		return "a running cluster was found, but it lists no voter at an address that muster may dial; check `networks` and DNS"
	}
	if left := r.untilHeard(now); left > 0 {
		return fmt.Sprintf("a running cluster was found, and is adopted in %s (found_after), once its members have had the time to check in", left)
	}
	return ""
}

func (r *Roster) awaitsAdoption() *Refusal {
	var where []string
	for _, e := range r.unusedAdopt() {
		where = append(where, e.String())
	}
	if where == nil {
		return notYet("`adopt` is set, so muster founds nothing: %s", cmp.Or(r.search.obstacle,
			"its addresses were those of a past formation, and are not adopted again; take `adopt` out of the spec, or give other addresses"))
	}
	return notYet("`adopt` is set, so muster founds nothing: %s", cmp.Or(r.search.obstacle,
		fmt.Sprintf("no member answers at %s; check the addresses, `networks`, `ports` and `tls`", some(where))))
}

// noteCheckInToSeek has the sender probed, to find the cluster that it belongs to.
func (r *Roster) noteCheckInToSeek(q Request, now time.Time) {
	if _, known := r.search.checkIns[q.Address]; !known && len(r.search.checkIns) >= maxCheckIns {
		return
	}
	if !r.passesAdmission(&q, now) {
		return
	}
	if r.search.checkIns == nil {
		r.search.checkIns = map[netip.Addr]checkIn{}
	}
	r.search.checkIns[q.Address] = checkIn{q, r.contactNow(now)}
}

// maxCheckIns bounds the addresses that check-ins can make muster probe.
const maxCheckIns = 128
