package roster

// An update brings running members to the present spec. Each first stages its files and programs, which stops nothing,
// and is then restarted with them under a lease. One that does not come back is put back as it was.

import (
	"fmt"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Difference is how one member differs from the spec.
type Difference struct {
	Member string
	// Revision is that of the spec which it has, or 0 where that is not known.
	Revision int
	Changes  []string
	// Obstacle says why it can only be replaced.
	Obstacle string
}

// UpdatePlan is what an update would do.
type UpdatePlan struct {
	Revision    int
	Differences []Difference
	// Notes are what an operator should know first.
	Notes []string
}

// updateObstacle says why an update cannot make these changes, or returns "". It makes all of them or none.
func (r *Roster) updateObstacle(m *member, changes []string) string {
	switch {
	case m.Adopted:
		return "muster did not boot it, so it has none of muster's scripts"
	case !r.spec.Guarded():
		return "with `service: none` muster does not restart its daemon"
	case r.hasOldScripts(m):
		return "its scripts are from a release of muster that had no orders"
	case slices.Contains(changes, partMachine):
		return "only a first boot can change service, data_dir, persistent_data, install.package, an Ignition template, or a template's parts other than write_files"
	case slices.Contains(changes, partInstall) && r.spec.Install.URL == "":
		return "the spec no longer has the install.url that its program came from"
	default:
		return ""
	}
}

// PlanUpdate changes nothing.
func (r *Roster) PlanUpdate() UpdatePlan {
	plan := UpdatePlan{Revision: r.head.Revision}
	installs := false
	for _, s := range r.seats {
		if s.Member == nil {
			continue
		}
		if changes := r.changesFor(s.Member); changes != nil || s.Member.Adopted {
			one := Difference{s.Name, s.Member.Revision, changes, r.updateObstacle(s.Member, changes)}
			plan.Differences = append(plan.Differences, one)
			installs = installs || (one.Obstacle == "" && slices.Contains(changes, partInstall))
		}
	}
	if installs {
		plan.Notes = append(plan.Notes, fmt.Sprintf("if this is a new minor version, it cannot be put back once the last member runs it; run `muster snapshot take %s` first", r.spec.Name))
	}
	return plan
}

func (r *Roster) isUpdatable(s *seat) bool {
	changes := r.changesFor(s.Member)
	return changes != nil && r.updateObstacle(s.Member, changes) == ""
}

// BeginUpdate refuses if members differ and none of them can be changed in place.
func (r *Roster) BeginUpdate(allowQuorumLoss bool, now time.Time) *Refusal {
	if r.isRunning(Updating) && r.head.Operation.Config == r.fingerprint() {
		return nil
	}
	if no := r.mayBegin(); no != nil {
		return no
	}
	if no := r.updateRefusal(allowQuorumLoss); no != nil {
		return no
	}
	r.beginUpdate(allowQuorumLoss, now)
	return nil
}

func (r *Roster) updateRefusal(allowQuorumLoss bool) *Refusal {
	switch differences := r.PlanUpdate().Differences; {
	case differences == nil:
		return nil
	case r.firstMember(r.isUpdatable) == nil:
		return refuse(Unsafe, "no member can be updated in place. %s: %s; `muster roll %s` replaces members", differences[0].Member, differences[0].Obstacle, r.spec.Name)
	default:
		return r.checkSize(allowQuorumLoss)
	}
}

func (r *Roster) beginUpdate(allowQuorumLoss bool, now time.Time) {
	r.head.UpdateDue = false
	r.begin(operation{Kind: Updating, AllowQuorumLoss: allowQuorumLoss, Config: r.fingerprint(), Revision: r.head.Revision},
		now, "an update to revision %d of the spec has begun", r.head.Revision)
	r.advanceUpdate(now)
}

// noteApplied is called after an apply that changed the spec.
func (r *Roster) noteApplied() {
	r.head.UpdateDue = r.spec.Update == spec.UpdateOnApply && r.founded()
	if op := r.head.Operation; op.running() && op.Kind == Updating && op.Config != r.fingerprint() {
		r.endSoon(Cancelled, "the spec has changed since it began")
	}
}

// beginDueUpdate shows a refusal as an update that failed, since nobody is there to be told.
func (r *Roster) beginDueUpdate(now time.Time) {
	if !r.formed() {
		return
	}
	r.head.UpdateDue, r.dirty[headKey] = false, true
	if r.firstMember(func(s *seat) bool { return r.changesFor(s.Member) != nil }) == nil {
		return
	}
	if no := r.updateRefusal(false); no != nil {
		r.begin(operation{Kind: Updating, Config: r.fingerprint()}, now, "revision %d of the spec asks for an update", r.head.Revision)
		r.end(Failed, now, "%s", no.Reason)
		return
	}
	r.beginUpdate(false, now)
}

func (r *Roster) advanceUpdate(now time.Time) {
	op := r.head.Operation
	if op.Config != r.fingerprint() {
		r.end(Cancelled, now, "muster's own scripts have changed since it began")
		return
	}
	if s := r.nextTurn(r.isUpdatable); s != nil {
		r.beginTurn(s, Stage)
		return
	}
	var left []string
	for _, one := range r.PlanUpdate().Differences {
		left = append(left, one.Member)
	}
	if left != nil {
		r.end(Done, now, "%d members were updated; %s can only be replaced, with `muster roll %s --outdated`", len(op.Through), some(left), r.spec.Name)
		return
	}
	r.end(Done, now, "every member has revision %d of the spec", op.Revision)
}

// Staging returns the facts to render a member's staged files from. Only its own disk gets them, and only while it has that order.
func (r *Roster) Staging(q Request) (Facts, *Refusal) {
	s := r.byDisk[q.Disk]
	if s == nil || s.Member == nil || !s.hasOrder(Stage, &q) || r.head.Operation.Config != r.fingerprint() {
		return Facts{}, notYet("this instance has no order to stage an update")
	}
	return r.facts(s.Index, &s.Member.instance, Existing), nil
}

func (s *seat) hasOrder(kind OrderKind, q *Request) bool {
	return s.Order != nil && s.Order.Kind == kind && s.Order.Disk == q.Disk && s.Order.Sent && !s.Order.Done
}

// followStage holds the staged version to the same rule as a newcomer's, before anything has stopped.
func (r *Roster) followStage(s *seat, now time.Time) {
	if failure := s.Order.Failure; failure != "" {
		r.endSoon(Failed, "%s could not stage it, and is unchanged: %s", s.Name, failure)
		return
	}
	if no := r.mayDecide(0, now); no != nil {
		r.await("%s", no.Reason) // the members' versions are not known
		return
	}
	if no := r.mayRunBeside(s.Order.Version); no != nil {
		r.endSoon(Failed, "%s is unchanged: %s", s.Name, no.Reason)
		return
	}
	r.giveOrder(s, Update)
}

func (r *Roster) endRevert(s *seat, failure string, now time.Time) {
	op := r.head.Operation
	if r.dirty[headKey] = true; failure == "" {
		op.Outcome += "; it was put back as it was, and is healthy"
	} else {
		op.Outcome += "; it was put back, and is not healthy that way either: " + failure
	}
	r.endTurn(s, now)
}

func (r *Roster) oldScriptFindings() []Finding {
	if !r.spec.Guarded() {
		return nil
	}
	var names []string
	for _, s := range r.seats {
		if s.Member != nil && r.hasOldScripts(s.Member) {
			names = append(names, s.Name)
		}
	}
	if names == nil {
		return nil
	}
	return []Finding{{
		Check: "scripts", Detail: "these members run the scripts of an earlier muster, and cannot be updated, rebuilt or recovered in place: " + some(names),
		Mend: fmt.Sprintf("when it suits you, replace them with `muster roll %s --outdated`; their user_data stays the same", r.spec.Name),
	}}
}
