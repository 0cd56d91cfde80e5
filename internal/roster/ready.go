package roster

import (
	"net/netip"
	"time"
)

// Ready waits for the phase Healthy, or only for quorum, and for each of instances, by id or address, to be a healthy member.
func (r *Roster) Ready(quorumOnly bool, instances []string, mark Mark, now time.Time) *Refusal {
	if !r.fresh(mark, now) {
		return needProbe()
	}
	if r.search.taken != "" && !r.founded() && len(r.search.running) == 0 {
		return refuse(Unsafe, "%s", r.search.taken)
	}
	if phase, reason := r.phase(now); !r.quorate() || (!quorumOnly && phase != Healthy) {
		return notYet("%s is %s: %s", r.spec.Name, phase, reason)
	}
	for _, keys := range r.Keys() {
		if !keys.Written && !quorumOnly {
			return notYet("the keys under %q are not written: %s", keys.Prefix, keys.Reason)
		}
	}
	serving := map[string]bool{}
	for _, s := range r.seats {
		if len(instances) > 0 && s.serving() {
			serving[s.Member.id()], serving[s.Member.Address.String()] = true, true
		}
	}
	for _, word := range instances {
		if address, err := netip.ParseAddr(word); !serving[word] && (err != nil || !serving[address.String()]) {
			return notYet("instance %s is not a healthy member of %s yet%s", word, r.spec.Name, r.whyWaiting(word))
		}
	}
	return nil
}

func (r *Roster) whyWaiting(word string) string {
	for w := range r.waiters.all {
		if w.ID == word || w.Address.String() == word {
			return ": " + w.reason
		}
	}
	return ""
}

// InstanceReady waits for the instance that asks to be a healthy member. It changes nothing.
func (r *Roster) InstanceReady(q Request, now time.Time) *Refusal {
	switch s, who, no := r.seated(&q); {
	case no != nil && no.Code == NoSeat:
		return notYet("%s", no.Reason)
	case no != nil:
		return no
	case r.hasVoters() && !r.fresh(q.Mark, now):
		return needProbe()
	case !s.isMember(who) || !s.serving():
		return notYet("%s is not a healthy member yet", who.Name)
	case len(r.observed.alarms) > 0:
		return notYet("%s", r.alarmFindings()[0])
	default:
		return nil
	}
}
