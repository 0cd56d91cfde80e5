package roster

// What follows `ok` in the answer to a check-in. Scripts that send no fingerprint understand none of it, and get none.

import (
	"net/netip"
	"time"
)

// Instructions are for a seated instance.
type Instructions struct {
	Order *Order
	// Soon asks for the next check-in at once.
	Soon bool
	// Held keeps a survivor's daemon stopped. Any `ok` without it lets it start.
	Held bool
	// Files is set where the files that muster keeps current have changed, and Certificates where those have.
	Files, Certificates bool
	// NoRenewal is set where the instance must keep the certificate that it has.
	NoRenewal bool
}

// word is what this leader last heard from a seat's member. The zero value is nothing.
type word struct {
	contact
	from           netip.Addr
	problem        string
	orders         []OrderKind
	issued, loaded string // the IDs of the bundle that is on its disk, and of the one that its daemon started with
}

func (w *word) isRecent(r *Roster, now time.Time) bool {
	return w.from.IsValid() && r.recent(w.contact, now)
}

// Instruct is called after CheckIn has answered `ok`. It goes by the disk alone: the survivors of a recovery may all have moved.
func (r *Roster) Instruct(q Request, now time.Time) (todo Instructions, no *Refusal) {
	s := r.byDisk[q.Disk]
	if s == nil {
		return todo, nil
	}
	isMember := r.hasVoters() && s.Member != nil && s.Member.Disk == q.Disk
	if isMember {
		s.word = word{r.contactNow(now), q.Address, q.Problem, q.Orders, q.Issued.Bundle, q.Loaded.Bundle}
	}
	if q.Config == "" {
		return todo, nil
	}
	todo.Files = q.Files != r.filesStamp(now)
	if q.Issued.Bundle != "" {
		todo.NoRenewal = !r.knowsBundle(q.Issued.Bundle)
		todo.Certificates = q.Issued != r.spec.CertificateStamp(s.Name)
	}
	if o := s.Order; o != nil && isMember && (s.Member.Address == q.Address || o.Kind == Salvage) {
		todo.Order, no = r.dueOrder(s, &q, now)
		todo.Soon, todo.Held = o.Kind != defragment, o.Kind == Salvage
	}
	return todo, no
}
