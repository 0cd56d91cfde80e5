package roster

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Finding is something that is wrong with a cluster, and how to mend it.
type Finding struct {
	Check string
	// Fault is set where it keeps the cluster from being healthy. Otherwise it is a warning.
	Fault                bool
	Member, Detail, Mend string
}

func (r *Roster) findings(now time.Time) (all []Finding) {
	if r.sight.split != nil && r.sight.splitBefore {
		all = append(all, Finding{Check: "split", Fault: true, Detail: r.sight.split.String(), Mend: r.sight.split.mend()})
	}
	if r.silence.blind && slices.ContainsFunc(r.seats, func(s *seat) bool { return s.Member != nil && s.Member.Started && !s.watch.healthy }) {
		all = append(all, Finding{
			Check: "silence", Fault: true, Detail: r.blindSpot(),
			Mend: fmt.Sprintf("check the network between them and muster; if one is gone for good, `muster retire %s MEMBER` frees its seat at once", r.spec.Name),
		})
	}
	if len(r.unknownTokens.senders) > 0 {
		all = append(all, Finding{Check: "boot-token", Detail: r.unknownTokenDetail(), Mend: r.unknownTokenMend()})
	}
	if r.head.MayBeCopy {
		all = append(all, Finding{Check: "backup", Detail: copyReason, Mend: "nothing in a drill; otherwise see that the URL in the instances' user_data leads to this service"})
	}
	if r.lacksLearners() {
		all = append(all, Finding{Check: "version", Detail: r.noLearners(), Mend: "upgrade the members in place, one at a time, each under a `reboot` lease"})
	}
	if r.givesWayToStrays(now) {
		all = append(all, Finding{
			Check: "formation", Detail: fmt.Sprintf("the instance at %s checks in from a formation that muster does not know", r.strays.address),
			Mend: fmt.Sprintf("destroy it if it is left over; if the store came from a backup and that is the cluster in use, `muster reset %s` gives up the old formation and adopts it", r.spec.Name),
		})
	}
	return append(all, r.callerFindings()...)
}

// callerFindings shows why the gate keeps an instance from being stopped. Its script does not print an `ok`.
func (r *Roster) callerFindings() (all []Finding) {
	for _, address := range r.callers.addresses() {
		spared := r.callers[address].spared
		if spared == nil || !r.callers[address].hasData {
			continue
		}
		finding := Finding{
			Check: "instance", Detail: fmt.Sprintf("the instance at %s has data and is no member there, and is left running: %s", address, spared.Reason),
			Mend: "nothing: it is told to stop once that has changed",
		}
		if spared.Code != NotYet {
			finding.Mend = "if its data is not wanted, destroy the instance"
		}
		all = append(all, finding)
	}
	return all
}

// blindSpot says why a group's members that are down keep their seats.
func (r *Roster) blindSpot() string {
	return fmt.Sprintf("most members fell silent at once (%d of %d are now), which may be muster's own outage; they keep their seats until most are heard again, or other instances have reached muster for up to %.0f minutes",
		r.silence.quiet, r.silence.members, massSilence.Minutes())
}

func (s *split) String() string {
	if s.proven {
		return fmt.Sprintf("the cluster is split: %s on one side and %s on the other have different member lists, and each side may take writes", some(s.sides[0]), some(s.sides[1]))
	}
	return fmt.Sprintf("the cluster may be split: the member list of %s has dropped %s, which could have quorum by themselves", some(s.sides[0]), some(s.sides[1]))
}

func (s *split) mend() string {
	if s.proven {
		return "save what is needed of the side that is not wanted, and power its instances off; muster then follows the other"
	}
	return fmt.Sprintf("nothing: muster follows that list once they have been silent for %s", checkinLife)
}

// splitBetween sorts the members that serve by whether they agree with the witness.
func (r *Roster) splitBetween(witness account, accounts []account) *split {
	found := &split{proven: true}
	for _, a := range accounts {
		side := 0
		if witness.excludes(a) || a.excludes(witness) {
			side = 1
		}
		found.sides[side] = append(found.sides[side], r.nameAt(a.address))
	}
	// The witness is whoever leads, and a finding must read the same from one look to the next.
	slices.SortFunc(found.sides[:], slices.Compare)
	return found
}

// splitFrom is the split between the members that serve and those that their list has dropped.
func (r *Roster) splitFrom(accounts []account, dropped []*seat, now time.Time) *split {
	found := new(split)
	for _, a := range accounts {
		found.sides[0] = append(found.sides[0], r.nameAt(a.address))
	}
	for _, s := range dropped {
		found.sides[1] = append(found.sides[1], s.Name)
		found.proven = found.proven || r.answers(s.Member) || (r.heardLately(s, now) && s.watch.contact.mark > r.sight.agreed+1)
	}
	return found
}

func (r *Roster) nameAt(address netip.Addr) string {
	if s := r.byAddress[address]; s != nil && s.memberAt(address) {
		return s.Name
	}
	return "the instance at " + address.String()
}

func texts(addresses []netip.Addr) (list []string) {
	for _, address := range addresses {
		list = append(list, address.String())
	}
	return list
}
