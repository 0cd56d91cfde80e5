package roster

// The named states, which doc.go draws. A stage and a seat's state are read from what is stored, so that they cannot disagree with it.

import (
	"cmp"
	"time"
)

// stage is how far a formation has come.
type stage int

const (
	gathering stage = iota // the founders are not fixed
	forming                // they are, and have never been seen with quorum
	formed                 // nobody hears `new` any more, even if quorum is lost
)

func (r *Roster) stage() stage {
	switch f := &r.head.Formation; {
	case f.Token == "":
		return gathering
	case !f.QuorumSeen:
		return forming
	default:
		return formed
	}
}

func (r *Roster) founded() bool { return r.stage() != gathering }

func (r *Roster) formed() bool { return r.stage() == formed }

// becomeForming must be committed together with the founders' seats.
func (r *Roster) becomeForming(token string, founders int, now time.Time) {
	f := &r.head.Formation
	f.Token, f.Founders, f.GossipKey = token, founders, cmp.Or(f.GossipKey, r.newGossipKey())
	r.observed.quorateAt = r.uptime.at(now)
	r.dirty[headKey] = true
	r.emit(now, "founded", "", "the founders of formation %d are fixed", f.Number)
}

// becomeFormed ends a hold too: there is no founding left to hold.
func (r *Roster) becomeFormed(now time.Time) {
	r.head.Formation.QuorumSeen, r.head.Hold = true, nil
	r.dirty[headKey] = true
	r.emit(now, "formed", "", "the cluster has formed; from now on nobody hears `new`")
}

// becomeAdopted makes a cluster that is running already the current formation. It skips forming, so nobody hears `new` in it.
func (r *Roster) becomeAdopted(token string, members int) {
	f := &r.head.Formation
	f.Token, f.Founders, f.QuorumSeen, f.Adopted, r.head.Hold = token, members, true, true, nil
	r.dirty[headKey] = true
}

// seatState is how far a seat's occupant has come. A successor that waits beside a member does not change it.
type seatState int

const (
	vacant   seatState = iota
	reserved           // by a newcomer, which is no member yet
	joining            // its member is a learner
	filled             // by a voter, or by a member of a group
)

func (s *seat) state() seatState {
	switch {
	case s.Member != nil && s.Member.Role == Learner:
		return joining
	case s.Member != nil:
		return filled
	case s.Newcomer != nil:
		return reserved
	default:
		return vacant
	}
}

func (s *seat) vacant() bool { return s.state() == vacant }

func (s *seat) hasVoter() bool { return s.Member != nil && s.Member.Role == Voter }

// health is what the latest round made of a member. A seat with no member is unknown.
type health int

const (
	unknown health = iota // it has not been probed, which is no evidence against it
	up                    // it served a linearizable read or passed its check; a learner only has to answer
	// impaired passed too, but lags behind or has damaged data. Nothing relies on it, and it is not replaced: it may recover, and it votes.
	impaired
	down
)

func healthOf(probed, passed bool) health {
	switch {
	case passed:
		return up
	case probed:
		return down
	default:
		return unknown
	}
}

func (s *seat) up() bool { return s.watch.health == up }

// serving reports whether the seat's member is healthy and has finished joining.
func (s *seat) serving() bool { return s.state() == filled && s.up() }

// staying reports whether the member serves, and is not on its way out.
func (s *seat) staying() bool { return s.serving() && !s.Member.Retiring }

// presence is whether a member's daemon runs. One that does may still be down, as every member is without quorum.
type presence int

const (
	absent    presence = iota
	answering          // at its address
	// namedLeader does not answer, but the others follow it. So only muster cannot reach it, or it has died this very moment.
	namedLeader
)

func (s *seat) answers() bool { return s.watch.presence != absent }

// verdict is what the latest round made of the cluster as a whole.
type verdict int

const (
	noQuorum   verdict = iota
	quorate            // a member passed a linearizable read, and nothing contradicts its list
	divided            // members contradict each other, so muster believes none of them
	stillEmpty         // the founder of a restore serves, and has yet to be given the snapshot
)

func (r *Roster) quorate() bool { return r.observed.verdict == quorate }
