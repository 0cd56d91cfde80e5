package roster

import (
	"bytes"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// defaultFoundAfter spans two check-ins, so that members which already carry a given boot token are heard in time.
const defaultFoundAfter = spec.Duration(30 * time.Second)

// Plan returns the spec that Apply would put in force, and whether it differs from today's.
func (r *Roster) Plan(given *spec.Spec) (*spec.Spec, bool, *Refusal) {
	next, old := *given, r.spec
	tokenGiven := next.BootToken != ""
	switch {
	case old != nil && tokenGiven && old.AcceptsBootToken(next.BootToken) == "":
		return nil, false, refuse(Immutable, "boot_token: is part of every instance's user_data, so no apply changes it; leave it out to keep it, or run `muster boot-token rotate %s`", old.Name)
	case old != nil:
		next.BootToken, next.OldBootTokens, tokenGiven = old.BootToken, old.OldBootTokens, r.head.TokenGiven
	case !tokenGiven:
		next.BootToken = r.world.Token()
	}
	switch {
	case next.FoundAfter == nil && tokenGiven:
		next.FoundAfter = new(defaultFoundAfter)
	case next.FoundAfter == nil:
		next.FoundAfter = new(spec.Duration) // nothing can be running with a token that muster has just made
	case old != nil && *next.FoundAfter == *r.Shown(old).FoundAfter:
		next.FoundAfter = old.FoundAfter
	}
	if c := &next.Certificates; next.TLS == spec.TLSManaged && (c.CA == "" || r.isRotating(c.CA)) {
		if old != nil && old.TLS == spec.TLSManaged {
			c.CA, c.CAKey = old.Certificates.CA, old.Certificates.CAKey
		} else {
			made := r.world.Authority(next.Name)
			c.CA, c.CAKey = made.Certificate, made.Key
		}
	}
	if r.founded() {
		if field := old.FixedFieldChanged(&next); field == "certificates.ca" {
			return nil, false, refuse(Immutable, "%s: is not the cluster's CA, and no apply changes that; leave it out to keep it, or run `muster rotate-ca %s`", field, old.Name)
		} else if field != "" {
			return nil, false, refuse(Immutable, "%s: cannot change once founders are fixed; declare another cluster, or run `muster reset %s` first", field, old.Name)
		}
	}
	if r.Restoring() != nil && next.Kind != old.Kind {
		return nil, false, refuse(Immutable, "kind: cannot change while a snapshot is to be restored; run `muster reset %s` first", old.Name)
	}
	return &next, old == nil || !bytes.Equal(old.JSON(), next.JSON()), nil
}

// Shown returns a spec of this cluster as it may be read back, and perhaps applied to an empty store.
// There its boot token is a given one, which members may carry, so it must not say that founding need not wait.
func (r *Roster) Shown(s *spec.Spec) *spec.Spec {
	if r.head.TokenGiven || *s.FoundAfter != 0 {
		return s
	}
	shown := *s
	shown.FoundAfter = new(defaultFoundAfter)
	return &shown
}

// Apply puts a spec in force, and reports whether that changed anything. It touches no seat.
func (r *Roster) Apply(given *spec.Spec, now time.Time) (bool, *Refusal) {
	next, changed, no := r.Plan(given)
	if no == nil {
		r.operatorTakesCharge(now)
	}
	if !changed {
		return false, no
	}
	if r.spec == nil {
		r.head = head{Declared: now, TokenGiven: given.BootToken != "", Formation: formation{Number: 1}}
		r.uptime = uptime{} // until now every check-in was turned away unheard
	}
	r.uptime.at(now)
	// An address that is taken out of `adopt` and put back is meant anew.
	r.head.AdoptUsed = slices.DeleteFunc(r.head.AdoptUsed, func(e spec.Endpoint) bool { return !slices.Contains(next.Adopt, e) })
	if r.head.Rotation != nil && next.Certificates.CA != r.spec.Certificates.CA {
		r.head.Rotation = nil // a reset has cut it short, and the next formation gets another CA
	}
	r.revise(next, now)
	r.noteApplied()
	r.emit(now, "applied", "", "revision %d of the spec was applied: size %d, max_size %d", r.head.Revision, next.Size, next.MaxSize)
	r.findOpenings()
	return true, nil
}

func (r *Roster) revise(next *spec.Spec, now time.Time) {
	r.head.Revision++
	r.keepRevision(next, now)
	r.useSpec(next)
	r.dropClaims()
	r.forgetPublished(next.Publishes)
	r.dirty[specKey], r.dirty[headKey] = true, true
}
