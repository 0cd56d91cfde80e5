package roster

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// keyClaim says that a prefix is muster's to write. It is on disk before the first write, so that after a crash
// muster does not take its own keys for somebody else's.
type keyClaim struct {
	// Written is the digest of the block that the formation with this token was last made to hold.
	Written   string `json:"written,omitempty"`
	Formation string `json:"formation,omitempty"`
}

// KeyStatus is one prefix of the spec's `keys`.
type KeyStatus struct {
	Prefix  string
	Written bool
	Reason  string
}

// Gateway returns a healthy voter through which to reach the cluster's data.
func (r *Roster) Gateway(mark Mark, now time.Time) (netip.Addr, *Refusal) {
	if !r.hasVoters() {
		return netip.Addr{}, refuse(Unsafe, "a %s has no KV store", r.spec.Kind)
	}
	if !r.fresh(mark, now) {
		return netip.Addr{}, needProbe()
	}
	if s := r.firstSeat((*seat).serving); s != nil && r.quorate() {
		return s.Member.Address, nil
	}
	phase, reason := r.phase(now)
	return netip.Addr{}, notYet("%s is %s: %s", r.spec.Name, phase, reason)
}

// MayClaim refuses a prefix that holds keys which muster did not write, unless its block adopts them.
func (r *Roster) MayClaim(block spec.KeyBlock, liveKeys int) *Refusal {
	if _, claimed := r.head.Keys[block.Prefix]; claimed || block.Adopt || liveKeys == 0 {
		return nil
	}
	return refuse(PrefixInUse, "keys: the prefix %q already holds %d keys; set `adopt: true` to take them over, starting from what `muster keys import %s %[1]s` prints",
		block.Prefix, liveKeys, r.spec.Name)
}

// Claim is MayClaim, and records a yes.
func (r *Roster) Claim(block spec.KeyBlock, liveKeys int) *Refusal {
	no := r.MayClaim(block, liveKeys)
	if _, claimed := r.head.Keys[block.Prefix]; no == nil && !claimed {
		r.setClaim(block.Prefix, keyClaim{})
	}
	return no
}

func (r *Roster) setClaim(prefix string, claim keyClaim) {
	if r.head.Keys == nil {
		r.head.Keys = map[string]keyClaim{}
	}
	r.head.Keys[prefix] = claim
	r.dirty[headKey] = true
}

// dropClaims lets go of the prefixes that the spec no longer has. Their keys stay.
func (r *Roster) dropClaims() {
	maps.DeleteFunc(r.head.Keys, func(prefix string, _ keyClaim) bool {
		return !slices.ContainsFunc(r.spec.Keys, func(block spec.KeyBlock) bool { return block.Prefix == prefix })
	})
	r.keyDigests, r.keyFailures = nil, nil
}

func blockDigest(block spec.KeyBlock) string { return Digest(string(marshal(&block))) }

// KeysWritten records that the formation, as Facts.Token names it, was made to hold the block.
func (r *Roster) KeysWritten(block spec.KeyBlock, formation string, written, deleted int, now time.Time) {
	if _, claimed := r.head.Keys[block.Prefix]; claimed {
		r.setClaim(block.Prefix, keyClaim{blockDigest(block), formation})
	}
	delete(r.keyFailures, block.Prefix)
	r.emit(now, "keys", "", "the keys under %q are as declared: %d were written, and %d deleted", block.Prefix, written, deleted)
}

// KeysFailed records why a block is not written.
func (r *Roster) KeysFailed(block spec.KeyBlock, reason string, now time.Time) {
	if r.keyFailures == nil {
		r.keyFailures = map[string]string{}
	}
	r.keyFailures[block.Prefix] = reason
	r.emitOnce(now, "keys-failed", "", "the keys under %q are not written: %s", block.Prefix, reason)
}

// FormationToken returns what KeysWritten is to be told.
func (r *Roster) FormationToken() string { return r.head.Formation.Token }

// Keys returns the state of each block of the spec, in its order. Drift since a block was written does not show here.
func (r *Roster) Keys() []KeyStatus {
	var all []KeyStatus
	for i, block := range r.spec.Keys {
		if len(r.keyDigests) == i {
			r.keyDigests = append(r.keyDigests, blockDigest(block))
		}
		status := KeyStatus{Prefix: block.Prefix, Written: r.head.Keys[block.Prefix] == keyClaim{r.keyDigests[i], r.head.Formation.Token}}
		if !status.Written {
			status.Reason = cmp.Or(r.keyFailures[block.Prefix], "they are written once the cluster has quorum")
		}
		all = append(all, status)
	}
	return all
}
