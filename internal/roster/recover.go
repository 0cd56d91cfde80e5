package roster

// A recovery is a restore from the survivors' own data, onto their own machines:
//
//  1. Each survivor stops its daemon, keeps it stopped, and sends a copy of its data. So no write comes after the copies.
//  2. The newest copy is prepared as any snapshot is for a restore.
//  3. The gate is asked once more, and the formation ends. Until then nothing is lost by calling it off.
//  4. The survivors set their data aside and ask as newcomers. The first to arrive founds the next formation from the copy.
//
// The next formation has a new token, and so new IDs. The members that were given up can never be mistaken for its own.

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Copy is a survivor's data, as a stored snapshot.
type Copy struct {
	Snapshot string `json:"snapshot"`
	// Position is greater for newer data. Its first number counts most.
	Position [2]uint64 `json:"position"`
}

// RecoveryPlan is what a recovery would do.
type RecoveryPlan struct {
	Survivors []Survivor
	// Newest is empty where no survivor says how far it has come. The copies decide in any case.
	Newest  string
	GivenUp []string
	Loss    string
}

// Survivor is a voter whose machine still has its data.
type Survivor struct {
	Name string
	// Applied is the last entry of the log that it has applied, or 0 if it does not say.
	Applied uint64
}

// mayRecover is the gate of a restore. That takes an operator's word for members which muster cannot reach, and a recovery
// takes none: it goes ahead only where muster sees for itself that each of them is stopped.
func (r *Roster) mayRecover(mark Mark, now time.Time) *Refusal {
	return r.mayStartOver(recovering, r.seesAllThatRun(mark, now), mark, now)
}

func (r *Roster) seesAllThatRun(mark Mark, now time.Time) bool {
	var unknown signs
	r.addUnknownFormations(&unknown, mark, now)
	hiddenMember := func(s *seat) bool { return r.heardLately(s, now) && !r.answersProbe(s.Member) && !r.isSeenStopped(s) }
	for address, c := range r.callers {
		if c.hasData && !r.observed.probes[address].tellsOfDaemon() {
			return false
		}
	}
	return !unknown.outOfReach() && r.firstMember(hiddenMember) == nil
}

// isSeenStopped takes more than a refused connection, which a firewall can give too: the instance itself must have given a cause.
func (r *Roster) isSeenStopped(s *seat) bool {
	hasCause := s.word.problem != "" || s.word.from != s.Member.Address || (s.Order != nil && s.Order.Sent)
	return r.observed.probes[s.word.from].Closed && hasCause
}

// majoritySeemsToRun tells a refusal that will stand from one that may pass by itself, as when machines were powered off
// a moment ago, or a survivor's daemon keeps crashing.
func (r *Roster) majoritySeemsToRun(mark Mark) bool {
	return r.seesQuorum() || r.tally().isMajority(func(e entry) bool {
		s := e.seat
		return r.answersAnywhere(e) || (s != nil && s.word.mark > mark && s.word.problem == "")
	})
}

// survivors waits until each voter has either checked in since the mark, or been silent for long enough to be given up.
func (r *Roster) survivors(mark Mark, now time.Time) (survivors []*seat, _ *Refusal) {
	for _, s := range r.seats {
		if !s.hasVoter() || !s.Member.Started || !r.mayRun(s, now) {
			continue
		}
		switch hasCalled := s.word.mark > mark; {
		case s.Member.Adopted && r.answersProbe(s.Member), hasCalled && !slices.Contains(s.word.orders, Salvage):
			return nil, refuse(Unsafe, "%s has survived, and does not run this muster's scripts; save its data with `muster snapshot take %s --member %[1]s`, and give that to `muster restore %[2]s`", s.Name, r.spec.Name)
		case !hasCalled:
			return nil, notYet("muster waits up to %s to hear whether %s still checks in", checkinLife, s.Name)
		}
		survivors = append(survivors, s)
	}
	if survivors == nil {
		return nil, refuse(Unsafe, "no member of %s checks in with its data; `muster restore %[1]s` starts from a snapshot", r.spec.Name)
	}
	return survivors, nil
}

// Recover plans a recovery, and unless this is a dry run begins it.
func (r *Roster) Recover(dryRun bool, mark Mark, now time.Time) (RecoveryPlan, *Refusal) {
	if op := r.head.Operation; op.running() && op.Kind == Recovering && !dryRun {
		return RecoveryPlan{}, nil
	}
	// Any other operation waits for quorum, and so gives way.
	if no := r.mayBegin(); no != nil && (no.Code != Busy || r.head.Operation.Kind == Recovering) {
		return RecoveryPlan{}, no
	}
	if no := r.mayRecover(mark, now); no != nil {
		if no.Code == MembersAlive && !r.majoritySeemsToRun(mark) {
			no = notYet("%s", no.Reason)
		}
		return RecoveryPlan{}, no
	}
	survivors, no := r.survivors(mark, now)
	if no != nil {
		return RecoveryPlan{}, no
	}
	plan := r.planRecovery(survivors)
	if dryRun {
		return plan, nil
	}
	r.abandonOperation(Cancelled, "a recovery has taken its place", now)
	r.begin(operation{Kind: Recovering, Total: len(survivors)}, now, "a recovery has begun, from %d survivors; it gives up: %s", len(survivors), cmp.Or(some(plan.GivenUp), "nobody"))
	for _, s := range survivors {
		r.giveOrder(s, Salvage)
	}
	return plan, nil
}

func (r *Roster) planRecovery(survivors []*seat) (plan RecoveryPlan) {
	var highest uint64
	for _, s := range r.seats {
		if !slices.Contains(survivors, s) {
			if !s.vacant() {
				plan.GivenUp = append(plan.GivenUp, s.Name)
			}
			continue
		}
		one := Survivor{Name: s.Name}
		if r.answersProbe(s.Member) {
			one.Applied = r.observed.probes[s.Member.Address].Applied
		}
		if plan.Survivors = append(plan.Survivors, one); one.Applied > highest || len(survivors) == 1 {
			plan.Newest, highest = s.Name, one.Applied
		}
	}
	plan.Loss = "writes that no survivor had applied, which are usually those of the last moment before quorum was lost"
	for _, s := range survivors {
		highest = max(highest, s.watch.lag.applied)
	}
	for _, s := range r.seats {
		if ahead := s.watch.lag.applied; ahead > highest && highest > 0 {
			plan.Loss = fmt.Sprintf("at least %d entries of the log, which %s had applied and no survivor has", ahead-highest, s.Name)
		}
	}
	return plan
}

// MaySendCopy reports whether the instance has been ordered to.
func (r *Roster) MaySendCopy(q Request) *Refusal {
	if s := r.byDisk[q.Disk]; s == nil || !s.hasOrder(Salvage, &q) {
		return refuse(Forbidden, "this instance has no order to send its data")
	}
	return nil
}

// NoteCopy takes a survivor's copy, which is verified and on disk.
func (r *Roster) NoteCopy(q Request, stored Copy, now time.Time) *Refusal {
	no := r.MaySendCopy(q)
	if s := r.byDisk[q.Disk]; no == nil {
		r.edit(s, func() { s.Order.Copy = &stored })
		r.emit(now, "snapshot", s.Name, "the data of %s is kept as snapshot %s", s.Name, stored.Snapshot)
	}
	return no
}

func (r *Roster) advanceRecovery(now time.Time) *Chore {
	op := r.head.Operation
	if op.Ending != "" {
		r.followRecoveredFormation(now)
		return nil
	}
	if why := r.whyCallOff(now); why != "" {
		r.abandonOperation(Failed, why+"; nothing was given up, and the survivors start again as they were", now)
		return nil
	}
	var through []int
	for _, s := range r.seats {
		if s.Order != nil && s.Order.Done {
			through = append(through, s.Index)
		}
	}
	if len(through) != len(op.Through) {
		op.Through, r.dirty[headKey] = through, true
	}
	if s := r.firstSeat(func(s *seat) bool { return s.Order != nil && !s.Order.Done }); s != nil {
		r.awaitResult(s, now)
		return nil
	}
	newest := r.newestSurvivor()
	if no := r.mayRecover(0, now); no != nil {
		r.await("%s", no.Reason)
	} else if newest == nil {
		r.abandonOperation(Failed, fmt.Sprintf("the data of every survivor is damaged; `muster restore %s` starts from a snapshot", r.spec.Name), now)
	} else {
		r.await("the data of %s is the newest, and is being prepared", newest.Name)
		return &Chore{Kind: Prepare, Snapshot: newest.Order.Copy.Snapshot, operation: op.ID}
	}
	return nil
}

// whyCallOff says what has happened that the operator did not confirm, or returns "".
func (r *Roster) whyCallOff(now time.Time) string {
	if r.seesQuorum() {
		return "the cluster has quorum again"
	}
	for _, s := range r.seats {
		switch {
		case s.Order != nil && s.Order.Failure != "":
			// Its data may be the newest.
			return fmt.Sprintf("%s could not send its data: %s; mend that, or power it off to do without it", s.Name, s.Order.Failure)
		case s.Order == nil && s.hasVoter() && s.Member.Started && r.hasReturned(s, now):
			return fmt.Sprintf("%s has come back, and may have newer data or bring quorum", s.Name)
		}
	}
	return ""
}

func (r *Roster) hasReturned(s *seat, now time.Time) bool {
	return r.answersProbe(s.Member) || (s.word.isRecent(r, now) && r.heardLately(s, now))
}

func (r *Roster) newestSurvivor() (newest *seat) {
	for _, s := range r.seats {
		if s.Order == nil || s.Order.Copy == nil {
			continue
		}
		if newest == nil || slices.Compare(s.Order.Copy.Position[:], newest.Order.Copy.Position[:]) > 0 {
			newest = s
		}
	}
	return newest
}

// FinishRecovery ends the formation, if the gate still allows it after the time that Prepare took.
func (r *Roster) FinishRecovery(chore Chore, from Restore, mark Mark, now time.Time) *Refusal {
	op := r.head.Operation
	if !r.isRunning(Recovering) || op.ID != chore.operation {
		return refuse(Unsafe, "the recovery has been called off")
	}
	if no := r.mayRecover(mark, now); no != nil {
		return no
	}
	if why := r.whyCallOff(now); why != "" {
		return refuse(Unsafe, "%s", why)
	}
	survivors := map[int]instance{}
	for _, s := range r.seats {
		if s.Order != nil {
			survivors[s.Index] = s.Member.instance
		}
	}
	// Client agents have the gossip key, and would otherwise all have to be replaced.
	gossipKey, source := r.head.Formation.GossipKey, r.newestSurvivor()
	sourceName := fmt.Sprintf("%s, which was %s", source.Member.id(), source.Name)
	r.head.Operation = nil // or it would end with the formation
	r.BeginRestore(from, now)
	r.head.Operation, r.head.Formation.GossipKey = op, gossipKey
	r.endSoon(Done, "the cluster has quorum again, with the data of %s", sourceName)
	for _, index := range op.Through {
		r.remember(new(survivors[index]), index, recovered)
	}
	return nil
}

func (r *Roster) followRecoveredFormation(now time.Time) {
	if _, reason := r.phase(now); !r.formed() {
		if r.founded() && r.failure == "" {
			reason = "a survivor is starting from the copy; its console says what it waits for"
		}
		r.await("%s", reason)
		return
	}
	op := r.head.Operation
	outcome := op.Outcome
	if op.Total > 1 {
		outcome += "; the other survivors join by themselves"
	}
	if op.Total < r.spec.Size {
		outcome += "; the other seats go to new machines with the same user_data"
	}
	r.end(Done, now, "%s", outcome)
}

// isRecoveredSurvivor goes by the id, since the instance makes a new disk before it sets its data aside, and may crash in between.
func (r *Roster) isRecoveredSurvivor(q *Request) bool {
	if !r.isPastToken(q.Formation) || r.byDisk[q.Disk] != nil {
		return false
	}
	who := q.instance()
	one := r.formers.byID[who.id()]
	return one != nil && one.Why == recovered
}
