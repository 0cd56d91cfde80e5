package roster

// What instances say is wrong with them, and requests that were refused for their address. Nobody can log in to read that on their consoles.

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// report lapses unless it is repeated.
type report struct {
	Finding
	contact
	disk string
}

// reports are by the connection's source, which a sender cannot make up.
type reports map[netip.Addr]report

func (r *Roster) report(q *Request, f Finding, now time.Time) {
	if _, known := r.reports[q.Source]; !known && len(r.reports) >= mostListed {
		return
	}
	who := q.instance()
	f.Detail = fmt.Sprintf("%s %s", &who, f.Detail)
	r.reports[q.Source] = report{f, r.contactNow(now), q.Disk}
}

// noteAddress reports a request that checkAddress refuses.
func (r *Roster) noteAddress(q *Request, now time.Time) {
	if no := r.checkAddress(q); no != nil {
		r.report(q, Finding{
			Check: "address", Detail: "is refused: " + no.Reason,
			Mend: "if it has two addresses or is behind a NAT, list both networks in the spec's `networks`",
		}, now)
	}
}

// KeepWaiting records why the instance at source is refused, and returns what to tell it so that it asks again.
// Such callers may be many, so they get only a few events an hour.
func (r *Roster) KeepWaiting(source netip.Addr, reason string, now time.Time) *Refusal {
	const event = "boot-refused"
	if r.eventsWithinHour(event, now) < mostListed {
		r.emitOnce(now, event, "", "the instance at %s is refused, and keeps asking: %s", source, reason)
	}
	return notYet("%s", reason)
}

// reportOtherAddress is for a member that checks in with another address than its seat's, and is not told to move.
func (r *Roster) reportOtherAddress(s *seat, q *Request, now time.Time) {
	r.report(q, Finding{
		Check: "address", Detail: fmt.Sprintf("is the member that has its seat at %s", s.Member.Address),
		Mend: "if it has both addresses, let it check in from the first; if it has moved, it joins again once its seat has been down for `replace_after`; if most members have, quorum is lost, and `muster recover` brings it back",
	}, now)
}

// noteProblem takes what a check-in says. An instance that says nothing has no problem any more.
func (r *Roster) noteProblem(q *Request, now time.Time) {
	delete(r.reports, q.Source)
	if q.Problem != "" {
		r.report(q, Finding{Check: "guest", Detail: "reports: " + q.Problem, Mend: "mend that on the instance, or in its image or its templates"}, now)
	}
	r.noteAddress(q, now)
}

func (r *Roster) lapseReports(now time.Time) {
	maps.DeleteFunc(r.reports, func(_ netip.Addr, one report) bool { return !r.recent(one.contact, now) })
}

// reportFindings are faults where they cost the cluster a member. A broken standby does not make it unhealthy.
func (r *Roster) reportFindings() (all []Finding) {
	isShort := len(r.reports) > 0 && r.countServing() < r.spec.Size
	for _, source := range slices.SortedFunc(maps.Keys(r.reports), netip.Addr.Compare) {
		one := r.reports[source]
		one.Fault = isShort
		if s := r.byDisk[one.disk]; s != nil {
			one.Member = s.Name
			if s.Member != nil && s.Member.Disk == one.disk {
				one.Fault = s.state() == filled && !s.up()
				if one.Fault && r.quorate() && damagePattern.MatchString(s.word.problem) {
					one.Mend = fmt.Sprintf("if its data is damaged, `muster rebuild %s %s` sets that aside and fetches the cluster's", r.spec.Name, s.Name)
				}
			}
		}
		all = append(all, one.Finding)
	}
	return all
}
