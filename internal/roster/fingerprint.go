package roster

// Whether an instance has what the spec says. A revision cannot tell: most applies, such as one that changes size, leave every machine as it should be.

import (
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/spec"
)

// Fingerprint stands for all that an instance takes from a spec. The instance keeps it, and says it at each check-in.
type Fingerprint string

// The parts of a Fingerprint, in its order, as the status names them.
const (
	partSettings = "settings"
	partInstall  = "install"
	partFiles    = "files"
	partScripts  = "scripts"
	partMachine  = "machine"
)

var fingerprintParts = []string{partSettings, partInstall, partFiles, partScripts, partMachine}

// NewFingerprint takes the text of each part. machine is whatever only a first boot can set up.
func NewFingerprint(settings, install, files, scripts, machine string) Fingerprint {
	var digests []string
	for _, text := range []string{settings, install, files, scripts, machine} {
		digests = append(digests, hexDigest(text)[:8])
	}
	return Fingerprint(strings.Join(digests, "-"))
}

// differences names the parts in which f is not like other.
func (f Fingerprint) differences(other Fingerprint) (parts []string) {
	if f == other {
		return nil
	}
	own, theirs := strings.Split(string(f), "-"), strings.Split(string(other), "-")
	for i, part := range fingerprintParts {
		if i >= min(len(own), len(theirs)) || own[i] != theirs[i] {
			parts = append(parts, part)
		}
	}
	return parts
}

// fingerprint is that of the spec in force.
func (r *Roster) fingerprint() Fingerprint {
	if r.wanted == "" && r.world.Fingerprint != nil {
		r.wanted = r.world.Fingerprint(r.spec)
	}
	return r.wanted
}

// hasOldScripts reports whether the member booted before there were orders, and so understands none.
// One that has yet to fetch its config has no scripts at all.
func (r *Roster) hasOldScripts(who *member) bool {
	booted := who.Revision > 0 || who.Started
	return booted && who.Config == "" && !who.Adopted && r.spec.Guarded() && r.fingerprint() != ""
}

// changesFor names what a member would have otherwise if it booted now.
func (r *Roster) changesFor(who *member) []string {
	switch {
	case r.hasOldScripts(who):
		return []string{partScripts}
	case who.Config == "":
		return nil
	}
	parts := who.Config.differences(r.fingerprint())
	if who.Reconfigured && !slices.Contains(parts, partSettings) {
		return append([]string{partSettings}, parts...)
	}
	return parts
}

// isOutdated takes the ID of the current boot token.
func (r *Roster) isOutdated(who *member, bootToken string) bool {
	if who.Config == "" {
		return r.hasOldScripts(who) || (who.Revision > 0 && who.Revision < r.head.Revision)
	}
	hasOldToken := who.BootToken != "" && who.BootToken != bootToken
	return hasOldToken || who.Reconfigured || who.Config != r.fingerprint()
}

func (r *Roster) currentBootToken() string {
	return spec.BootTokenID(spec.BootTokenDigest(r.spec.BootToken))
}

// noteAnswer keeps which spec an instance's config came from. The answer to /start holds today's settings, whatever that was.
func (r *Roster) noteAnswer(s *seat, who *instance, start bool) {
	switch wanted := r.fingerprint(); {
	case !start && (who.Revision != r.head.Revision || who.Config != wanted):
		r.edit(s, func() { who.Revision, who.Config = r.head.Revision, wanted })
	case start && r.spec.Guarded() && who.Config != "" && slices.Contains(who.Config.differences(wanted), partSettings):
		r.edit(s, func() { who.Reconfigured = true })
	}
}
