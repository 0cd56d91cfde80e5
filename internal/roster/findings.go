package roster

import (
	"fmt"
	"net/netip"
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
	if r.observed.splitIsConfirmed() {
		all = append(all, Finding{Check: "split", Fault: true, Detail: r.observed.split.String(), Mend: r.observed.split.mend()})
	}
	if r.silence.blind && r.firstMember(func(s *seat) bool { return s.Member.Started && !s.up() }) != nil {
		all = append(all, Finding{
			Check: "silence", Fault: true, Detail: r.blindSpot(),
			Mend: fmt.Sprintf("check the network between them and muster; if one is gone for good, `muster retire %s MEMBER` frees its seat at once", r.spec.Name),
		})
	}
	if len(r.unknownTokens.senders) > 0 {
		all = append(all, Finding{Check: "boot-token", Detail: r.unknownTokenDetail(), Mend: r.unknownTokenMend()})
	}
	if r.head.MayBeCopy {
		all = append(all, Finding{Check: "backup", Detail: copyReason, Mend: "nothing in a drill; otherwise see that the URL in the instances' user_data leads to this service, or if muster booted none of them apply the spec again"})
	}
	if r.lacksLearners() {
		all = append(all, Finding{Check: "version", Detail: r.noLearners(), Mend: "upgrade the members in place, one at a time, each under a `reboot` lease"})
	}
	if r.yieldsToUnknownFormation(now) {
		all = append(all, Finding{
			Check: "formation", Detail: fmt.Sprintf("the instance at %s checks in from a formation that muster does not know", r.unknownFormation.address),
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

func texts(addresses []netip.Addr) (list []string) {
	for _, address := range addresses {
		list = append(list, address.String())
	}
	return list
}
