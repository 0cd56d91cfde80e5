package roster

import "time"

const (
	// lateCheckin is one missed check-in. An outage shows by then, before the first member has missed three.
	lateCheckin = 25 * time.Second
	// massSilence is for how long most members keep their seats although other instances reach muster and they do not.
	massSilence = 5 * time.Minute
)

// silence tells the death of a group's members from muster's being unable to hear them. A Raft cluster has its quorum for that.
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

func (r *Roster) countSilence(s *seat, quiet bool, now time.Time) {
	r.silence.members++
	if quiet {
		r.silence.quiet++
	}
	if quiet && r.spec.Probed() && r.recent(s.watch.contact, now) {
		r.silence.calling++
	}
}

// judgeSilence takes muster for blind while most members are quiet, and for checkinLife after, in which the rest can be heard.
// Most may truly have died, though. That is believed once other instances have reached muster for massSilence, and they have not.
func (r *Roster) judgeSilence(elapsed time.Duration, now time.Time) {
	s, uptime, limit := &r.silence, r.uptime.at(now), massSilence
	mostAreQuiet := s.quiet > s.members/2 && s.members-s.quiet < r.spec.Size // or the group has shrunk
	if s.members == 1 {
		// One member is no crowd. It needs only the time to check in, once instances reach muster again.
		mostAreQuiet, limit = mostAreQuiet && !r.spec.Probed(), checkinLife
	}
	if !mostAreQuiet || uptime-s.lastCall >= lateCheckin || s.calling > s.members/2 {
		s.reachedFor = 0
	}
	if mostAreQuiet {
		if s.reachedFor+checkinLife <= limit {
			s.blindUntil = uptime + checkinLife
		}
		s.reachedFor += elapsed
	}
	s.blind = uptime < s.blindUntil
}
