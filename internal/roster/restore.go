package roster

import (
	"cmp"
	"fmt"
	"time"
)

// Restore is the snapshot that a formation starts from.
type Restore struct {
	Snapshot string `json:"snapshot"`
	// SHA256 is that of the file that the founder gets.
	SHA256 string `json:"sha256"`
	// Loaded is set once a kind that restores into a running founder has the data.
	Loaded bool `json:"loaded,omitempty"`
	// Version is the oldest that can read it, if it says. Notes are what else an operator should know of it.
	Version string   `json:"-"`
	Notes   []string `json:"-"`
}

// Restoring returns the snapshot that is still needed, or nil.
func (r *Roster) Restoring() *Restore {
	if r.formed() {
		return nil
	}
	return r.head.Formation.Restore
}

// Formation counts the cluster's lives.
func (r *Roster) Formation() int { return r.head.Formation.Number }

func (r *Roster) checkRestorable() *Refusal {
	if !r.spec.Guarded() {
		return refuse(Unsafe, "cluster %s has no start guard, so nothing would keep its founder from starting empty", r.spec.Name)
	}
	return nil
}

// mayRead refuses a snapshot of a later minor version than the members run, which their daemon would not start from.
func (r *Roster) mayRead(version string) *Refusal {
	var versions []string
	for _, s := range r.seats {
		if s.Member != nil && s.version() != "" {
			versions = append(versions, s.version())
		}
	}
	var ran lasting
	ran.noteVersions(versions)
	have := cmp.Or(r.spec.Install.Version(), ran.highest)
	if have == "" || version == "" {
		return nil
	}
	if own, needed := releaseOf(have), releaseOf(version); own.before(needed) && !own.sameMinor(needed) {
		return refuse(Unsafe, "the snapshot is from %s %d.%d, which this cluster's %s cannot read; give the spec a later install.url, or if the new instances' image has a later version use --force",
			r.spec.Kind, needed.major, needed.minor, have)
	}
	return nil
}

// MayRestoreFrom is MayRestore once the snapshot has been read.
func (r *Roster) MayRestoreFrom(from Restore, force bool, mark Mark, now time.Time) *Refusal {
	if no := r.mayRead(from.Version); no != nil && !force {
		return no
	}
	return r.MayRestore(force, mark, now)
}

// BeginRestore ends the formation. The next instance to arrive founds another, alone and from the snapshot.
func (r *Roster) BeginRestore(from Restore, now time.Time) {
	r.endFormation(now)
	r.head.Formation.Restore = &from
	r.emit(now, "restoring", "", "formation %d will start from snapshot %s; the instances of earlier ones are turned away", r.head.Formation.Number, from.Snapshot)
	for _, note := range from.Notes {
		r.emit(now, "snapshot", "", "snapshot %s: %s", from.Snapshot, note)
	}
}

// restoresOnDisk reports whether the founder's guard has a snapshot to unpack. It then hears `existing`, on which the daemon cannot start empty.
func (r *Roster) restoresOnDisk() bool { return r.Restoring() != nil && !r.spec.Traits().RestoresLive }

// SnapshotFor returns what the instance is to start from. Only the founder's own disk gets it, and only until it has started.
func (r *Roster) SnapshotFor(q Request) (Restore, *Refusal) {
	s, who, no := r.identify(&q)
	if no != nil {
		return Restore{}, no
	}
	isFounder := who != nil && s.isMember(who) && who.hasDisk(q.Disk)
	if !r.restoresOnDisk() || !isFounder || s.Member.Started {
		return Restore{}, refuse(Forbidden, "only the founder of a restored formation gets its snapshot")
	}
	return *r.Restoring(), nil
}

// awaitsData reports whether the founder, even if it serves, is still empty. Until then the cluster does not count as having quorum.
func (r *Roster) awaitsData() bool {
	return r.Restoring() != nil && r.spec.Traits().RestoresLive && !r.Restoring().Loaded
}

// lacksSnapshot allows for a store from a backup, which may not know of the load: nobody joins before that.
func (r *Roster) lacksSnapshot(witness *Probe) bool {
	return r.awaitsData() && (!r.heldForBackup() || len(witness.Members) == 1)
}

// LoadDue returns the running founder that is to be given the snapshot now, if there is one.
// Under a hold there is none: it may have had it already, and taken writes since.
func (r *Roster) LoadDue(now time.Time) (Source, bool) {
	seenEmpty := r.observed.verdict == stillEmpty && r.fresh(0, now)
	if !r.awaitsData() || !seenEmpty || r.isHeld() {
		return Source{}, false
	}
	return r.source(r.seats[0]), true
}

// NoteLoad takes the outcome of giving the founder of this formation its snapshot. failure is empty on success.
func (r *Roster) NoteLoad(formation int, failure string, now time.Time) {
	if formation != r.head.Formation.Number || !r.awaitsData() {
		return
	}
	r.failure = failure
	if failure != "" {
		r.emitOnce(now, "restore-failed", "", "the founder did not take the snapshot, and muster tries again: %s", failure)
		return
	}
	loaded, s := *r.Restoring(), r.seats[0]
	loaded.Loaded, r.head.Formation.Restore = true, &loaded
	r.dirty[headKey] = true
	r.edit(s, func() { s.Member.Started = true }) // so it never hears `new` again
	r.emit(now, "restored", s.Name, "%s has the data of snapshot %s", s.Name, loaded.Snapshot)
}

func (r *Roster) restoreProgress() string {
	text := fmt.Sprintf("%s is restoring snapshot %s%s", r.seats[0].Name, r.Restoring().Snapshot, r.observed.complaint)
	if r.failure != "" {
		return text + ", which failed: " + r.failure
	}
	return text + "; its console says what it waits for, and if it is gone for good, run `muster restore` again"
}

// seesQuorum reports whether the latest round found a quorum that is, or may be, this cluster's.
func (r *Roster) seesQuorum() bool {
	ours := r.quorate() || r.observed.verdict == divided
	return ours || r.search.quorum || r.findsUnprovenQuorum()
}
