package roster

// The gate. Every answer or call that stops, removes or replaces a member with a vote, or that grants a lease, passes through here,
// and asks the same thing: what is left if it is obeyed? The answer is nil for yes, or a no with its reason.
// Too little evidence is a no, and so is evidence that disagrees.
//
// Each `case` in this file is one condition: `make mutants` takes it out, and the simulation must notice.
// So the choice of words is made elsewhere, in reasons.go.

import (
	"slices"
	"time"
)

// mayDecide is the evidence that every change needs, for a request with this mark.
func (r *Roster) mayDecide(mark Mark, now time.Time) *Refusal {
	switch {
	case !r.fresh(mark, now):
		return needProbe()
	case r.hasVoters() && !r.quorate():
		// A split counts as no quorum.
		return notYet("%s", r.noQuorumReason())
	case r.head.MayBeCopy:
		// The real service may be running too, and each would undo what the other does.
		return notYet("%s", copyReason)
	default:
		return nil
	}
}

// dead reports whether the member may lose its seat for being down.
func (r *Roster) dead(s *seat) bool {
	switch {
	case !r.outOfTime(s):
		return false
	case r.silence.blind:
		// When most members fall silent at once, it is more likely muster that cannot hear.
		return false
	default:
		return true
	}
}

// mayTakeAddress decides whether a new machine may have the seat of the member at its address.
func mayTakeAddress(s *seat, w *waiter, memberMayRunThere bool) *Refusal {
	switch {
	case memberMayRunThere:
		// The asker may be a container on that member's machine, or behind the same NAT.
		return notYet("the address %s belongs to %s, which is alive", w.Address, s.Name)
	default:
		return nil
	}
}

// mayRemove decides whether the member with this ID may be taken off the list.
// etcd's own guard misses a host that has silently vanished, and Consul has none.
func (r *Roster) mayRemove(id string) *Refusal {
	t := r.tally()
	switch {
	case t.marginWithout(id) < 1 && !r.hasNoVoteToLose(id):
		return refuse(Unsafe, "%s", r.removalRisk(t, id))
	default:
		return nil
	}
}

// mayJoin decides whether a daemon of this version may be added, which is asked before a member is removed to make room for it.
func (r *Roster) mayJoin(version string) *Refusal {
	switch {
	case r.lacksLearners():
		// It would be added as a voter, and cost quorum if it failed to start.
		return notYet("version: %s", r.noLearners())
	default:
		return r.mayRunBeside(version)
	}
}

// mayRunBeside decides whether a daemon of this version may start among the members. A wrong one can crash the voters.
func (r *Roster) mayRunBeside(version string) *Refusal {
	lowest, highest, upgrades := r.observed.lowest, r.observed.highest, r.spec.Traits().Upgrades
	switch {
	case !r.isSameOrNextMinor(lowest, version):
		return r.wrongMinor(version)
	case patchFloor(upgrades, lowest, highest, version) != "":
		return notYet("version: %s", patchFloor(upgrades, lowest, highest, version))
	default:
		return nil
	}
}

// mayPromote decides whether a learner may become a voter.
func (r *Roster) mayPromote(s *seat) *Refusal {
	t := r.tally()
	holderMayStopIt := s.Lease != nil && s.Order == nil && s.holdsLeasedMachine()
	switch {
	case !s.up():
		// etcd would promote a learner that caught up and then died, so it must have answered in this very round.
		return notYet("%s has been added, and does not answer yet", s.Name)
	case (t.voters() > 1 || holderMayStopIt) && t.marginIfDown(s.Member.MemberID) < 1:
		// No probe shows that a learner reaches the leader, and waiting costs no margin. A second voter is always needed, though:
		// it waits only for the end of a lease that was taken on its machine before that joined anew.
		why := r.weakness(t, s)
		if holderMayStopIt {
			why = "its machine has a lease, and may be taken down"
		}
		return notYet("%s is not promoted while quorum would depend on it: %s", s.Name, why)
	default:
		return nil
	}
}

// mayLease decides whether the seat's member may be taken down.
func (r *Roster) mayLease(s *seat, q LeaseRequest, now time.Time) *Refusal {
	switch out := r.Leases(); {
	case s.Lease != nil:
		return leaseOut(s.leaseStatus())
	case len(out) >= max(r.spec.MaxUnavailable, 1):
		return leaseOut(out[0])
	case q.Neighbour != "":
		return notYet("cluster %s, a dependency or a dependent of %s, has a lease out", q.Neighbour, r.spec.Name)
	}
	if no := r.mayDecide(q.Mark, now); no != nil {
		return no
	}
	switch t := r.tally(); {
	case s.state() == joining:
		// It may be a voter by the time that it goes down.
		return notYet("%s is still joining", s.Name)
	case r.unfitBeside(s) != "":
		return notYet("%s", r.unfitBeside(s))
	case q.Reason == Replace && r.lacksLearners():
		return refuse(Unsafe, "no replacement could join: %s", r.noLearners())
	case s.hasVoter() && t.marginIfDown(s.Member.MemberID) < 1 && !acceptsQuorumLoss(t, q):
		// Also where muster takes the member for down: that the cluster has quorum may be its doing.
		return r.leaseRisk(t, s, q)
	default:
		return nil
	}
}

// mayLeaseAgain answers a holder that asks for the lease that it has, and will take the member down on a yes.
// The lease stays out either way.
func (r *Roster) mayLeaseAgain(s *seat, q LeaseRequest, now time.Time) *Refusal {
	if !r.hasVoters() || !s.holdsLeasedMachine() {
		return nil
	}
	switch t := r.tally(); {
	case !r.fresh(q.Mark, now):
		return needProbe()
	case (t.marginIfDown(s.Member.MemberID) < 1 || r.hasFormerVoter()) && !acceptsQuorumLoss(t, q):
		return notYet("the lease is out, but %s cannot be spared now: %s", s.Name, r.weakness(t, s))
	default:
		return nil
	}
}

// mayInterrupt decides whether a member that holds an operation's lease may now be told to stop its daemon, or be defragmented.
// The lease may be minutes old, so the tally is read again.
func (r *Roster) mayInterrupt(s *seat, mark Mark, now time.Time) *Refusal {
	switch no := r.mayLeaseAgain(s, LeaseRequest{Reason: Reboot, AllowQuorumLoss: r.head.Operation.AllowQuorumLoss, Mark: mark}, now); {
	case no != nil && (no.NeedsRound || !r.mayOnlyHelp(s)):
		return no
	default:
		return nil
	}
}

// mayOnlyHelp reports whether the order would bring back a daemon that an earlier one has stopped. Quorum may be waiting for that.
func (r *Roster) mayOnlyHelp(s *seat) bool {
	return s.Order.Kind != Rebuild && s.word.problem != "" && r.isSeenStopped(s)
}

// acceptsQuorumLoss reports whether the operator has chosen to reboot a cluster that is too small to go on meanwhile.
func acceptsQuorumLoss(t tally, q LeaseRequest) bool {
	return q.Reason == Reboot && q.AllowQuorumLoss && t.voters() < minLeaseVoters
}

// mayStop decides whether an instance that checks in with data may be told to stop its daemon.
// own is its seat, if it is a member that has left that seat's address, and otherwise nil.
func (r *Roster) mayStop(q *Request, own *seat, now time.Time) *Refusal {
	// The instance's own address is probed too: if a daemon there serves under another member list, that is a split.
	if no := r.mayDecide(q.Mark, now); no != nil {
		return no
	}
	switch probe := r.observed.probes[q.Address]; {
	case !probe.tellsOfDaemon():
		return r.unreached(q.Address)
	case r.mayBeListed(q, own):
		return notYet("a cluster lists a member at its address")
	case own == nil && !r.knowsDataIsSpent(q):
		// Its data may be the last of a side that lost a split, or of members that a restored store has never heard of.
		return refuse(Unsafe, "the cluster does not list it, and muster has no record of its removal")
	case own != nil && r.tally().marginIfDown(own.Member.MemberID) < 1:
		// It may be voting from its new address.
		return notYet("quorum may depend on it: %s", r.weakness(r.tally(), own))
	default:
		return nil
	}
}

// knowsDataIsSpent reports whether the store shows how the sender came to have data and no vote.
func (r *Roster) knowsDataIsSpent(q *Request) bool {
	if r.head.DroppedMajority || r.head.Outdated {
		// The volumes of a dropped majority may turn up on other instances, and a backup's newcomer may have become a voter since.
		// So nothing short of a removal will do.
		return r.formers.wasRemoved(q.Disk)
	}
	return r.formers.byDisk[q.Disk] != nil || r.byDisk[q.Disk] != nil
}

// mayBeListed reports whether the daemon of the instance that checks in may be a member, other than the one of the seat own.
func (r *Roster) mayBeListed(q *Request, own *seat) bool {
	if probe := r.observed.probes[q.Address]; probe.Serves && !r.isOurs(probe) && !r.isPast(probe) {
		return true // by another cluster, whose volume it was given
	}
	if s := r.memberSeat(q.Address); s != nil {
		if own != nil {
			return !r.dead(s) || !r.observed.probes[q.Address].Closed // two members may have swapped addresses
		}
		// Unless that member is known to be another machine, and the sender's data that of one which was removed.
		isAnotherMachine := s.Member.Disk != "" && !r.spec.PersistentData
		return !isAnotherMachine || !r.formers.wasRemoved(q.Disk)
	}
	running, url := r.observed.probes[q.Address].MemberID, r.spec.PeerURL(q.Address)
	if own != nil && own.Member.MemberID == running {
		running = ""
	}
	return slices.ContainsFunc(r.observed.members, func(l Listed) bool { return l.has(url) || l.ID == running })
}

// MayReset decides whether the formation may be ended, which stops every member for good. --force does not ask.
// Members that muster cannot reach may be working well, so it also waits until they have stopped checking in.
func (r *Roster) MayReset(mark Mark, now time.Time) *Refusal {
	var own signs
	r.addMembers(&own, mark, now)
	r.addCallers(&own, mark, now)
	switch {
	case !r.fresh(mark, now):
		return needProbe()
	case len(own.answering) > 0:
		return r.stillAlive(own.answering)
	case len(r.search.running) > 0:
		return r.stillAlive([]string{"a cluster that muster has not adopted"})
	case r.unknownFormationMayRun(now) && !r.yieldsToUnknownFormation(now):
		return r.stillAlive([]string{r.unknownFormationName(now)})
	case own.outOfReach():
		return r.outOfReach(own, restoring)
	default:
		return nil
	}
}

// MayDelete decides whether the cluster may be forgotten, with its CA and its boot token. --force does not ask.
func (r *Roster) MayDelete(mark Mark, now time.Time) *Refusal {
	switch no := r.MayReset(mark, now); {
	case no == nil && r.unknownFormationMayRun(now):
		return r.stillAlive([]string{r.unknownFormationName(now)})
	default:
		return no
	}
}

// MayRestore decides whether the formation may be ended for one that starts from a snapshot. A minority may still run.
// force is the operator's word that the members which muster cannot reach have no quorum.
func (r *Roster) MayRestore(force bool, mark Mark, now time.Time) *Refusal {
	return r.mayStartOver(restoring, force, mark, now)
}

// mayStartOver is the gate of a restore and of a recovery. The command only chooses the words.
func (r *Roster) mayStartOver(by command, force bool, mark Mark, now time.Time) *Refusal {
	if no := r.checkRestorable(); no != nil {
		return no
	}
	var members, uncounted signs
	r.addMembers(&members, mark, now)
	r.addCallers(&uncounted, mark, now)
	r.addUnknownFormations(&uncounted, mark, now)
	t := r.tally()
	mayRun := func(e entry) bool { return e.seat != nil && r.mayRun(e.seat, now) }
	// The founder of a restore that is still under way has nothing that the next one would lose.
	hasData := r.Restoring() == nil
	switch {
	case !r.fresh(mark, now):
		return needProbe()
	case r.seesQuorum():
		return refuse(MembersAlive, "cluster %s has quorum, so %s", r.spec.Name, by.besideQuorum)
	case r.observed.complaint != "" || r.search.unreadable != "":
		return r.unreadable()
	case hasData && t.isMajority(r.answersAnywhere):
		return refuse(MembersAlive, "%d of %d voters of %s answer, and may regain quorum; stop them first", t.count(func(e entry) bool { return e.voter && r.answersAnywhere(e) }), t.voters(), r.spec.Name)
	case r.seeking() && r.untilHeard(now) > 0:
		return notYet("a running cluster has %s more to check in (found_after)", r.untilHeard(now))
	case !force && hasData && t.isMajority(mayRun):
		return r.outOfReach(members, by)
	case !force && uncounted.outOfReach():
		// They are on no list that muster has, so it cannot tell how many make a majority.
		return r.outOfReach(uncounted, by)
	default:
		return nil
	}
}
