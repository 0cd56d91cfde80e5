package roster

import (
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

const (
	// MaxRevisions is how many revisions of its spec a cluster keeps. The oldest make way.
	MaxRevisions = 10
	// maxListing keeps a large spec from doubling the commit that stores it.
	maxListing = 128 << 10
)

// Revision is a spec as it once was. It is masked before it is stored, so that a secret that was replaced is gone.
type Revision struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	Token  string    `json:"token,omitempty"`
	// Listing is spec.Listing against the revision before, or empty if that is too large.
	Listing string `json:"listing,omitempty"`
}

// Revisions returns the kept revisions, the oldest first.
func (r *Roster) Revisions() []Revision { return slices.Clone(r.history) }

func (r *Roster) keepRevision(next *spec.Spec, now time.Time) {
	revision := Revision{Number: r.head.Revision, Time: now, Token: r.actor}
	// To list a large spec only to drop the text would take seconds, under the lock, and hundreds of MiB.
	if size, _ := next.ListingSize(); size <= maxListing {
		if listing := next.Listing(r.spec); len(listing) <= maxListing {
			revision.Listing = string(listing)
		}
	}
	r.history = append(r.history, revision)
	r.dirty[numberedKey(revisionPrefix, int64(revision.Number))] = true
	if len(r.history) > MaxRevisions {
		r.dirty[numberedKey(revisionPrefix, int64(r.history[0].Number))] = true
		r.history = slices.Delete(r.history, 0, 1)
	}
}

func (r *Roster) keptRevision(number int) *Revision {
	if at := slices.IndexFunc(r.history, func(kept Revision) bool { return kept.Number == number }); at >= 0 {
		return &r.history[at]
	}
	return nil
}
