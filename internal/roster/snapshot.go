package roster

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Source is the member to take a snapshot from, or to give one to.
type Source struct {
	Spec      *spec.Spec // by which to call it
	Name      string
	Address   netip.Addr
	ClusterID string
	MemberID  string
	// Stale is set where there is no quorum, so that it may lack the last writes.
	Stale bool
}

// SnapshotSource picks a healthy voter, sparing the leader. Without quorum the operator must name the member.
func (r *Roster) SnapshotSource(member string, mark Mark, now time.Time) (Source, *Refusal) {
	switch {
	case !r.hasVoters():
		return Source{}, refuse(Unsafe, "a group has no data of its own to take a snapshot of")
	case !r.formed():
		return Source{}, refuse(NoQuorum, "cluster %s has not formed yet", r.spec.Name)
	case !r.fresh(mark, now):
		return Source{}, needProbe()
	}
	var from *seat
	for _, s := range r.seats {
		if s.serving() && (from == nil || r.leads(from)) {
			from = s
		}
	}
	if member != "" {
		named, no := r.find(member)
		if no != nil {
			return Source{}, no
		}
		from = named
		if !from.hasVoter() || from.watch.presence != answering {
			return Source{}, refuse(Unsafe, "%s is not a voter that answers", from.Name)
		}
	}
	if from == nil {
		return Source{}, refuse(NoQuorum, "cluster %s has no quorum; `muster snapshot take %[1]s --member MEMBER` saves what a survivor has", r.spec.Name)
	}
	return r.source(from), nil
}

func (r *Roster) source(s *seat) Source {
	m := s.Member
	return Source{r.SpecFor(m.Address), s.Name, m.Address, r.head.Formation.ClusterID, m.MemberID, !s.up()}
}

// SnapshotDue reports whether the spec's schedule asks for a snapshot.
func (r *Roster) SnapshotDue(now time.Time) bool {
	every := time.Duration(r.spec.Snapshots.Every)
	return every > 0 && r.formed() && now.Sub(r.head.LastSnapshot) >= every
}

// BeginSnapshot records when the formation's first began. Its end would not do: another snapshot or a reset may overtake a slow one.
func (r *Roster) BeginSnapshot(now time.Time) {
	if f := &r.head.Formation; f.FirstSnapshot.IsZero() {
		f.FirstSnapshot = now.Truncate(time.Millisecond) // as in a snapshot's ID
		r.dirty[headKey] = true
	}
}

// NoteSnapshot records a snapshot that is verified and on disk. It is no event: a schedule would push the history out.
func (r *Roster) NoteSnapshot(taken time.Time) {
	r.head.LastSnapshot, r.snapshotFailure = taken, ""
	r.dirty[headKey] = true
}

// NoteSnapshotFailure records why there is no new snapshot.
func (r *Roster) NoteSnapshotFailure(cause string, now time.Time) {
	r.snapshotFailure = cause
	r.emitOnce(now, "snapshot-failed", "", "a snapshot failed: %s", cause)
}

// FirstSnapshot returns when the formation's first began, or now if none has.
// Retention spares older ones, which may be all that is left of an earlier formation's data.
func (r *Roster) FirstSnapshot(now time.Time) time.Time {
	return cmp.Or(r.head.Formation.FirstSnapshot, now)
}

// NoteUpload records why the bucket lacks a snapshot, or with "" that it has all.
func (r *Roster) NoteUpload(failure string, now time.Time) {
	if r.uploadFailure = failure; failure != "" {
		r.emitOnce(now, "upload-failed", "", "a snapshot was not copied to the bucket: %s", failure)
	}
}

func (r *Roster) snapshotFindings(now time.Time) (all []Finding) {
	every := time.Duration(r.spec.Snapshots.Every)
	hasMissedOne := now.Sub(r.head.LastSnapshot) >= 2*every
	// One that is only slow to arrive, as after muster was away, has not failed.
	if every > 0 && r.formed() && hasMissedOne && r.snapshotFailure != "" {
		newest := "there is no snapshot"
		if !r.head.LastSnapshot.IsZero() {
			newest = "the newest snapshot is from " + r.head.LastSnapshot.UTC().Format(time.RFC3339)
		}
		all = append(all, Finding{
			Check: "snapshot", Detail: fmt.Sprintf("%s, and one is due every %s: %s", newest, r.spec.Snapshots.Every, r.snapshotFailure),
			Mend: fmt.Sprintf("mend the cause, and try it with `muster snapshot take %s`", r.spec.Name),
		})
	}
	if r.uploadFailure != "" {
		all = append(all, Finding{
			Check: "bucket", Detail: "a snapshot was not copied to the bucket: " + r.uploadFailure,
			Mend: "check the service's --bucket and its credentials; muster keeps trying",
		})
	}
	return all
}
