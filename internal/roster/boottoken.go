package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// maxOldBootTokens bounds the tokens that are valid beside the current one.
const maxOldBootTokens = 8

// BootTokenStatus is a boot token that is valid.
type BootTokenStatus struct {
	ID      string
	Current bool
	// Carriers are the names of the first seats whose instances last used it, of CarrierCount.
	Carriers     []string
	CarrierCount int
}

// RotateBootToken makes token, or a fresh one, the cluster's boot token. The one before stays valid until it is revoked.
func (r *Roster) RotateBootToken(token string, now time.Time) *Refusal {
	next := *r.spec
	switch {
	case token == next.BootToken:
		return nil
	case len(next.OldBootTokens) >= maxOldBootTokens:
		return refuse(Unsafe, "%d older boot tokens are still valid, which is the limit; revoke one first", maxOldBootTokens)
	}
	next.BootToken = cmp.Or(token, r.world.Token())
	next.OldBootTokens = append(without(next.OldBootTokens, spec.BootTokenDigest(next.BootToken)), spec.BootTokenDigest(r.spec.BootToken))
	r.revise(&next, now)
	r.emit(now, "rotated", "", "boot token %s is now the current one", spec.BootTokenID(spec.BootTokenDigest(next.BootToken)))
	return nil
}

// RevokeBootToken ends an older token. An instance that carries it can then neither check in nor rejoin.
func (r *Roster) RevokeBootToken(id string, force bool, now time.Time) *Refusal {
	tokens := r.bootTokens(Whole.Limit)
	switch at := slices.IndexFunc(tokens, func(t BootTokenStatus) bool { return t.ID == id }); {
	case at < 0:
		return refuse(NoBootToken, "cluster %s has no boot token with that ID; `muster boot-token list %[1]s` shows them", r.spec.Name)
	case tokens[at].Current:
		return refuse(Unsafe, "boot token %s is the current one; rotate first", id)
	case len(tokens[at].Carriers) > 0 && !force:
		return refuse(MembersAlive, "boot token %s is still carried by %s; replace them first, or use --force", id, some(tokens[at].Carriers))
	default:
		next := *r.spec
		next.OldBootTokens = without(next.OldBootTokens, next.OldBootTokens[at])
		r.revise(&next, now)
		r.emit(now, "revoked", "", "boot token %s was revoked", id)
		return nil
	}
}

func without(digests []string, digest string) []string {
	return slices.DeleteFunc(slices.Clone(digests), func(other string) bool { return other == digest })
}

// bootTokens lists the older tokens in their order, and then the current one.
func (r *Roster) bootTokens(mostCarriers int) []BootTokenStatus {
	var tokens []BootTokenStatus
	for i, digest := range append(slices.Clone(r.spec.OldBootTokens), spec.BootTokenDigest(r.spec.BootToken)) {
		token := BootTokenStatus{ID: spec.BootTokenID(digest), Current: i == len(r.spec.OldBootTokens)}
		for _, s := range r.seats {
			for who := range s.instances {
				if who.BootToken != token.ID {
					continue
				}
				if token.CarrierCount++; token.CarrierCount <= mostCarriers {
					token.Carriers = append(token.Carriers, who.Name)
				}
			}
		}
		tokens = append(tokens, token)
	}
	return tokens
}
