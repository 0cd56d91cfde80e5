package roster

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// lateCheckin is one missed check-in. An outage shows by then, before the first member has missed three.
	lateCheckin = 25 * time.Second
	// massSilence is for how long most members keep their seats although other instances reach muster and they do not.
	massSilence = 5 * time.Minute
)

// silence tells the death of a group's members from muster's being unable to hear them.
type silence struct {
	// blind is set while no member may be taken for dead.
	blind          bool
	quiet, members int
	// calling are those of the quiet that fail their check, and check in all the same.
	calling int

	// All in uptime.
	lastCall   time.Duration // of any instance
	reachedFor time.Duration // with most members quiet, while other instances called
	blindUntil time.Duration
}

// watchGroup is Step for a group, whose membership is the roster itself and needs no quorum.
func (r *Roster) watchGroup(probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) {
	r.silence.quiet, r.silence.calling, r.silence.members = 0, 0, 0
	for _, s := range r.seats {
		if s.Member != nil {
			r.watchGroupMember(s, probes, elapsed, now)
		}
	}
	r.judgeSilence(elapsed, now)
	if r.sight.quorum = r.groupHasQuorum(); r.sight.quorum && !r.head.Formation.QuorumSeen {
		r.sawQuorum(now)
	}
	if r.head.Regathering && r.regathering(now) == nil {
		r.head.Regathering, r.dirty[headKey] = false, true
	}
	r.dropVacant()
	for _, s := range slices.Backward(slices.Clone(r.seats)) {
		if len(r.seats) > r.spec.Size && s.Member != nil && s.Lease == nil && r.dead(s) {
			r.vacate(s, r.departureFor(s, nil), now)
			r.drop(s)
		}
	}
}

func (r *Roster) watchGroupMember(s *seat, probes map[netip.Addr]Probe, elapsed time.Duration, now time.Time) {
	probe, probed := probes[s.Member.Address]
	quiet := probed && !probe.Serves
	if !r.spec.Probed() {
		// After a restart nothing is known of a member until it has had the time to check in.
		overdue := s.watch.silent >= checkinLife
		probe.Serves, probed = s.watch.checkedIn && !overdue, s.watch.checkedIn || overdue || !s.Member.Started
		quiet = s.watch.silent >= lateCheckin
	}
	r.setHealth(s, probe.Serves, elapsed, now)
	if s.watch.probed = probed; probe.Serves {
		r.noteHealthy(s, now)
	}
	if !s.Member.Started {
		return
	}
	if r.silence.members++; quiet {
		r.silence.quiet++
	}
	if quiet && r.spec.Probed() && r.recent(s.watch.contact, now) {
		r.silence.calling++
	}
}

// judgeSilence takes muster for blind while most members are quiet, and for checkinLife after, in which the rest can be heard.
// Most may truly have died, though. That is believed once other instances have reached muster for massSilence, and they have not.
func (r *Roster) judgeSilence(elapsed time.Duration, now time.Time) {
	s, uptime, patience := &r.silence, r.uptime.at(now), massSilence
	mostAreQuiet := s.quiet > s.members/2 && s.members-s.quiet < r.spec.Size // or the group has shrunk
	if s.members == 1 {
		// One member is no crowd. It needs only the time to check in, once instances reach muster again.
		mostAreQuiet, patience = mostAreQuiet && !r.spec.Probed(), checkinLife
	}
	if !mostAreQuiet || uptime-s.lastCall >= lateCheckin || s.calling > s.members/2 {
		s.reachedFor = 0
	}
	if mostAreQuiet {
		if s.reachedFor+checkinLife <= patience {
			s.blindUntil = uptime + checkinLife
		}
		s.reachedFor += elapsed
	}
	s.blind = uptime < s.blindUntil
}

func (r *Roster) noteHealthy(s *seat, now time.Time) {
	if !s.Member.Started {
		r.edit(s, func() { s.Member.Started = true })
	}
	r.endLeaseIfReplaced(s, now)
}

// mayBeAlive is false only for a member that is known to be down.
func (r *Roster) mayBeAlive(s *seat) bool {
	return s.watch.healthy || !s.watch.probed || (!s.Member.Started && !r.dead(s))
}
