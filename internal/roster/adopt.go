package roster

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
	leads    map[netip.Addr]lead // the latest check-in from each address
	members  []Listed            // as the cluster that was found lists them
	running  []Probe             // of every daemon that is there, and not of a past formation
	quorum   bool                // some cluster that is not a past formation passed a linearizable read
	doubt    string              // why muster cannot tell whether one would
	taken    string              // which other declared cluster was found in its place
	obstacle string              // why nothing is adopted yet
}

type lead struct {
	Request
	heard contact
}

func (s *search) addresses() []netip.Addr {
	return slices.SortedFunc(maps.Keys(s.leads), netip.Addr.Compare)
}

// seeking reports whether a running cluster would be adopted.
func (r *Roster) seeking() bool { return r.raft() && !r.founded() && r.head.Formation.Restore == nil }

// seek adds to a look the `adopt` addresses and those that have checked in. Nothing else is dialled until a cluster lists it.
func (r *Roster) seek(look *Look) {
	look.Seeking = true
	for _, address := range r.search.addresses() {
		if r.spec.MayDial(address) {
			look.add(address, reach{})
		}
	}
	for _, e := range r.unusedAdopt() {
		for _, address := range r.addressesOf(e) {
			if !slices.Contains(look.Addresses, address) {
				look.add(address, reach{spec.Ports{Client: e.Port}, e.Name})
			}
		}
	}
}

// unusedAdopt returns the `adopt` addresses that may still be adopted. An adoption binds to one cluster, once.
func (r *Roster) unusedAdopt() []spec.Endpoint {
	return slices.DeleteFunc(slices.Clone(r.spec.Adopt), func(e spec.Endpoint) bool { return slices.Contains(r.head.AdoptUsed, e) })
}

func (r *Roster) isPast(probe Probe) bool {
	return slices.ContainsFunc(r.head.Past, func(f formation) bool {
		return (probe.ClusterID != "" && f.ClusterID == probe.ClusterID) || (r.gossips() && f.had(probe.MemberID))
	})
}

// formationOf returns what isPast would know a cluster by that was never adopted.
func (r *Roster) formationOf(probe Probe) (f formation, known bool) {
	if !r.gossips() {
		return formation{ClusterID: probe.ClusterID}, probe.ClusterID != ""
	}
	ids := []string{probe.MemberID}
	for _, l := range probe.Members {
		ids = append(ids, l.ID)
	}
	return formation{MemberIDs: strings.Join(ids, " ")}, probe.MemberID != ""
}

// adoptIfFound is Step for a cluster with no formation. It changes only the roster, never the cluster.
func (r *Roster) adoptIfFound(look Look, probes map[netip.Addr]Probe, now time.Time) {
	maps.DeleteFunc(r.search.leads, func(_ netip.Addr, l lead) bool { return !r.recent(l.heard, now) })
	r.search = search{leads: r.search.leads}
	probes = r.byLeader(probes)
	var candidates []netip.Addr
	for _, address := range look.Addresses {
		probe := probes[address]
		if owner := r.owner(&look, address, probe); owner != "" && !r.isPast(probe) {
			r.search.taken = fmt.Sprintf("the cluster at %s is already cluster %s of this service, and must not have two names", address, owner)
			continue
		}
		candidates = append(candidates, address)
		if (probe.Answers || probe.Complaint != "") && !r.isPast(probe) {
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
	if r.search.obstacle = cmp.Or(obstacle, r.poolObstacle(witness), r.adoptionObstacle(now)); r.search.obstacle != "" {
		return
	}
	if token == "" {
		token = r.world.Token()
	}
	r.takeUp(token, len(witness.Members))
	r.head.Formation.ClusterID = witness.ClusterID
	r.joinPool(witness)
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
	for _, address := range look.Addresses {
		if q, heard := r.search.leads[address]; heard {
			r.reclaim(&q.Request, now)
		}
	}
	r.search, r.sight, r.strays = search{}, sight{}, strays{} // the next look is at the members themselves
}

// takeUp makes a formation that is running already the current one. Nobody hears `new` in it.
func (r *Roster) takeUp(token string, members int) {
	f := &r.head.Formation
	f.Token, f.Founders, f.QuorumSeen, f.Adopted, r.head.Hold = token, members, true, true, nil
	r.dirty[headKey] = true
}

// findWitness returns a member of the one cluster with quorum at these addresses, or says why there is none.
func (r *Roster) findWitness(addresses []netip.Addr, probes map[netip.Addr]Probe) (witness *Probe, obstacle string) {
	var at netip.Addr
	for _, address := range addresses {
		switch probe := probes[address]; {
		case r.isPast(probe):
			obstacle = cmp.Or(obstacle, fmt.Sprintf("the cluster at %s is a past formation, which is never adopted", address))
		case probe.Complaint != "":
			r.search.doubt = r.lacksCredentials(address, probe.Complaint)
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
	return witness, cmp.Or(r.search.doubt, obstacle)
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
	for address, q := range r.search.leads {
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
		reachable = reachable || (address.IsValid() && l.Started && !l.Learner)
	}
	if !reachable {
		return "a running cluster was found, but it lists no voter at an address that muster may dial; check `networks` and DNS"
	}
	if left := r.untilHeard(now); left > 0 {
		return fmt.Sprintf("a running cluster was found, and is adopted in %s (found_after), once its members have had the time to check in", left)
	}
	return ""
}

// untilHeard is what is left of found_after. Nobody can check in while muster is away, so each leader waits all of it.
func (r *Roster) untilHeard(now time.Time) time.Duration {
	return r.remaining(time.Duration(*r.spec.FoundAfter), 0, now)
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

// formerIndex returns the index that a member's name or its check-in says that it had, or -1.
func (r *Roster) formerIndex(seatName string, address netip.Addr) int {
	// The name goes first: an instance that rejoined in another seat has that seat's name, and its first index.
	if !r.spec.MemberName.UsesHostname() && seatName != "" {
		for index := range r.spec.Traits().MaxSize {
			if name, err := r.spec.MemberName.For(index, ""); err == nil && name == seatName {
				return index
			}
		}
	}
	if q := r.search.leads[address]; q.Seat != nil {
		return q.Seat.Index
	}
	return -1
}

// seatListed gives a seat to a voter that muster did not add, under its own name, if muster may probe it.
func (r *Roster) seatListed(l Listed, now time.Time) *seat {
	address, how := r.place(l, netip.Addr{})
	holder := r.byAddress[address]
	if l.Learner || !l.Started || !address.IsValid() || (holder != nil && holder.memberAt(address)) {
		return nil
	}
	if holder != nil {
		// If the newcomer is this voter, as after a backup, its next check-in gives it the seat back.
		r.unseat(holder, expired, "the cluster lists a voter at its address", now)
	}
	s, name := r.seatFor(l, address, now)
	if s != nil {
		who := instance{Address: address, Source: address, Name: name, Seated: now, Adopted: true, Reach: how}
		r.install(s, member{instance: who, MemberID: l.ID, NodeName: r.nodeName(l), Role: Voter, Started: true})
	}
	return s
}

// seatFor returns a vacant or new seat for a listed member, and its name there.
func (r *Roster) seatFor(l Listed, address netip.Addr, now time.Time) (*seat, string) {
	l.Name = r.seatName(l)
	s := &seat{Index: r.lowestFreeIndex()}
	if at := slices.IndexFunc(r.seats, (*seat).vacant); at >= 0 {
		s = r.seats[at]
	}
	if own := r.byName[l.Name]; own != nil && own.vacant() {
		s = own
	} else if index := r.formerIndex(l.Name, address); index >= 0 && r.seatAt(index) == nil {
		s = &seat{Index: index}
	}
	if other := r.byName[l.Name]; spec.IsHostname(l.Name) && (other == nil || other == s) {
		return s, l.Name
	}
	who, no := r.named(&waiter{Request: Request{Source: address, Address: address, Hostname: "member-" + l.ID}}, s, now)
	if no != nil {
		return nil, ""
	}
	return s, who.Name
}
