package roster

// Replacing the cluster's CA. The daemons read whom to trust only when they start, and their own certificates at any time:
//
//	step      the spec's bundle   who signs   it ends when every member
//	trust     old, new            old         has restarted with that bundle, and an operator says that the clients have it too
//	reissue   new, old            new         holds a certificate of the new CA
//	drop      new                 new         has restarted with that bundle
//
// So no member is ever shown a certificate of a CA that it does not trust yet, or no longer does. Check-ins deliver the files.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

type rotationStep string

const (
	trustBoth rotationStep = "trust"
	reissue   rotationStep = "reissue"
	dropOld   rotationStep = "drop"
)

// maxBundles bounds the earlier bundles that are remembered. Each rotation adds three.
const maxBundles = 30

// rotation outlasts its operation, so that one which was cancelled or has failed goes on from where it was.
type rotation struct {
	Step   rotationStep `json:"step"`
	OldCA  string       `json:"old_ca"`
	NewCA  string       `json:"new_ca"`
	NewKey string       `json:"new_key"`
	// Trusted is set once every member trusts both, and Continued once the clients do.
	Trusted   bool `json:"trusted,omitempty"`
	Continued bool `json:"continued,omitempty"`
}

// RotationRequest begins a rotation, or takes one up again.
type RotationRequest struct {
	// Next is the operator's own CA. Without one, muster makes it.
	Next pki.Pair
	// Continue says that the clients have the new bundle.
	Continue        bool
	AllowQuorumLoss bool
}

// RotateCA runs until the pause for the clients, or with Continue from there to the end.
func (r *Roster) RotateCA(q RotationRequest, now time.Time) *Refusal {
	if r.isRunning(RotatingCA) && (!q.Continue || r.head.Rotation.Continued) {
		return nil
	}
	if no := cmp.Or(r.checkRotation(q), r.mayBegin(), r.checkSize(q.AllowQuorumLoss)); no != nil {
		return no
	}
	if r.head.Rotation == nil {
		if q.Next.Certificate == "" {
			q.Next = r.world.Authority(fmt.Sprintf("%s %d", r.spec.Name, r.head.Revision+1)) // two CAs of one name would confuse some clients
		}
		r.head.Rotation = &rotation{Step: trustBoth, OldCA: r.spec.Certificates.CA, NewCA: q.Next.Certificate, NewKey: q.Next.Key}
		r.useBundle(r.spec.Certificates.CA+q.Next.Certificate, r.spec.Certificates.CAKey, now)
	}
	r.head.Rotation.Continued = r.head.Rotation.Continued || q.Continue
	r.begin(operation{Kind: RotatingCA, AllowQuorumLoss: q.AllowQuorumLoss, Total: len(r.memberPeers())}, now, "the rotation of the CA is at its step %q", r.head.Rotation.Step)
	return nil
}

func (r *Roster) checkRotation(q RotationRequest) *Refusal {
	unfit := r.firstMember(func(s *seat) bool { return s.Member.Adopted || r.hasOldScripts(s.Member) })
	switch begun := r.head.Rotation; {
	case r.spec.TLS != spec.TLSManaged || !r.spec.Guarded():
		return refuse(Unsafe, "muster can rotate a CA only under `tls: managed`, and where it restarts the daemon, which it does not with `service: none`")
	case unfit != nil:
		return refuse(Unsafe, "%s does not run this muster's scripts, and would never trust a new CA; replace it first, with `muster roll %s --outdated`", unfit.Name, r.spec.Name)
	case q.Continue && (begun == nil || !begun.Trusted):
		return refuse(Unsafe, "the members do not trust a new CA yet; run `muster rotate-ca %s` first", r.spec.Name)
	case q.Next.Certificate == r.spec.Certificates.CA && begun == nil:
		return refuse(BadValue, "ca: is the one that the cluster has already")
	case q.Next.Certificate != "" && begun != nil && q.Next.Certificate != begun.NewCA:
		return refuse(Busy, "a rotation to another CA is unfinished; finish it first")
	}
	return nil
}

func (r *Roster) useBundle(bundle, key string, now time.Time) {
	r.head.Bundles = append(r.head.Bundles[max(0, len(r.head.Bundles)+1-maxBundles):], r.spec.BundleID())
	next := *r.spec
	next.Certificates.CA, next.Certificates.CAKey = bundle, key
	r.revise(&next, now)
}

func (r *Roster) advanceRotation(now time.Time) {
	begun, bundle := r.head.Rotation, r.spec.BundleID()
	// A restart is of use only once the file is there.
	lacking := r.firstMember(func(s *seat) bool { return s.word.issued != bundle })
	if lacking != nil {
		r.await("%s gets the certificates of the step %q at its next check-in", lacking.Name, begun.Step)
		return
	}
	if begun.Step != reissue {
		if s := r.nextTurn(func(s *seat) bool { return s.word.loaded != bundle }); s != nil {
			r.beginTurn(s, Restart)
			return
		}
	}
	r.dirty[headKey] = true
	switch {
	case begun.Step == trustBoth && !begun.Continued:
		begun.Trusted = true
		r.end(Paused, now, "every member trusts both CAs; %s", r.clientsTurn())
	case begun.Step == trustBoth:
		begun.Step = reissue
		r.useBundle(begun.NewCA+begun.OldCA, begun.NewKey, now)
	case begun.Step == reissue:
		begun.Step, r.head.Operation.Through = dropOld, nil
		r.useBundle(begun.NewCA, begun.NewKey, now)
	default:
		r.head.Rotation = nil
		r.end(Done, now, "every member has the new CA, and refuses the old one; take a new backup of muster, and export the CA again if you keep a copy")
	}
}

func (r *Roster) clientsTurn() string {
	return fmt.Sprintf("give every client new files from `muster credentials %s`, which work before and after the switch, and then run `muster rotate-ca %[1]s --continue`", r.spec.Name)
}

// ClientSigner returns the bundle for clients to trust, with the certificate of the CA that is to sign theirs first, and that CA's key.
func (r *Roster) ClientSigner() pki.Pair {
	if begun := r.head.Rotation; begun != nil && begun.Trusted && begun.Step == trustBoth {
		return pki.Pair{Certificate: begun.NewCA + begun.OldCA, Key: begun.NewKey}
	}
	return pki.Pair{Certificate: r.spec.Certificates.CA, Key: r.spec.Certificates.CAKey}
}

// isRotating reports whether an apply with this CA means the cluster's own, although the spec in force has both.
func (r *Roster) isRotating(ca string) bool {
	return r.head.Rotation != nil && (ca == r.head.Rotation.OldCA || ca == r.head.Rotation.NewCA)
}

// knowsBundle is false for one that came after the backup that the store is from.
// To hand that member the store's older CA would undo a rotation, and cut it off from the others.
func (r *Roster) knowsBundle(id string) bool {
	return id == "" || id == r.spec.BundleID() || slices.Contains(r.head.Bundles, id)
}

func (r *Roster) rotationFindings() (all []Finding) {
	if r.spec.TLS != spec.TLSManaged {
		return nil
	}
	if begun := r.head.Rotation; begun != nil && !r.isRunning(RotatingCA) {
		f := Finding{Check: "tls", Detail: "the rotation of the CA is unfinished, so the old CA is still trusted", Mend: fmt.Sprintf("run `muster rotate-ca %s` again", r.spec.Name)}
		if begun.Trusted && !begun.Continued {
			f.Mend = r.clientsTurn()
		}
		all = append(all, f)
	}
	if s := r.firstMember(func(s *seat) bool { return !r.knowsBundle(s.word.issued) }); s != nil {
		all = append(all, Finding{
			Check: "tls", Member: s.Name, Detail: "it has a CA that muster's store does not know, so its certificate is not renewed",
			Mend: "put back a backup of muster from after the last `muster rotate-ca`",
		})
	}
	return all
}
