package roster

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/spec"
)

// release is a version as numbers. A patch level that is not given counts as the latest.
type release struct{ major, minor, patch int }

func releaseOf(version string) release {
	version, _, _ = strings.Cut(strings.TrimPrefix(version, "v"), "-")
	version, _, _ = strings.Cut(version, "+")
	major, rest, _ := strings.Cut(version, ".")
	minor, patch, _ := strings.Cut(rest, ".")
	return release{numberOr(major, -1), numberOr(minor, -1), numberOr(patch, math.MaxInt)}
}

func numberOr(digits string, otherwise int) int {
	if digits == "" {
		return otherwise
	}
	number, _ := strconv.Atoi(digits) // a version has passed a pattern wherever it comes from
	return number
}

func (v release) before(other release) bool {
	return cmp.Or(cmp.Compare(v.major, other.major), cmp.Compare(v.minor, other.minor), cmp.Compare(v.patch, other.patch)) < 0
}

func (v release) sameMinor(other release) bool {
	return v.major == other.major && v.minor == other.minor
}

// nextMinor is the minor version after v. Only the kind's upgrades can tell where a new major version begins.
func (v release) nextMinor(upgrades []spec.Upgrade) release {
	for _, step := range upgrades {
		if v.sameMinor(releaseOf(step.From)) {
			return releaseOf(step.To)
		}
	}
	return release{major: v.major, minor: v.minor + 1}
}

// isSameOrNextMinor passes where either version is not known.
func (r *Roster) isSameOrNextMinor(cluster, joiner string) bool {
	if cluster == "" || joiner == "" {
		return true
	}
	have, joins := releaseOf(cluster), releaseOf(joiner)
	return joins.sameMinor(have) || joins.sameMinor(have.nextMinor(r.spec.Traits().Upgrades))
}

// patchFloor says which patch release must come first, before the joiner may run beside members from lowest to highest.
// It returns "" if none must.
func patchFloor(upgrades []spec.Upgrade, lowest, highest, joiner string) string {
	low, high, joins := releaseOf(lowest), releaseOf(highest), releaseOf(joiner)
	for _, step := range upgrades {
		from, to := releaseOf(step.From), releaseOf(step.To)
		upgrading := low.sameMinor(from) && joins.sameMinor(to)
		switch {
		case upgrading && low.before(from):
			return fmt.Sprintf("this instance has %s, and a member runs %s; first bring every member to %s or a later patch release", joiner, lowest, step.From)
		case upgrading && joins.before(to):
			return fmt.Sprintf("this instance has %s, which is not safe to upgrade to from %s; give it %s or later", joiner, lowest, step.To)
		case joins.sameMinor(from) && high.sameMinor(to) && joins.before(from):
			return fmt.Sprintf("this instance has %s, and a member runs %s; give it %s or later", joiner, highest, step.From)
		}
	}
	return ""
}

// lacksLearners reports whether some voter would ignore a request's learner flag.
func (r *Roster) lacksLearners() bool {
	since := r.spec.Traits().LearnersSince
	return since != "" && r.observed.lowest != "" && releaseOf(r.observed.lowest).before(releaseOf(since))
}

// noteVersions keeps the lowest and the highest version among the voters that answer, or the last that were known.
func (s *lasting) noteVersions(versions []string) {
	for i, version := range versions {
		if i == 0 || releaseOf(version).before(releaseOf(s.lowest)) {
			s.lowest = version
		}
		if i == 0 || releaseOf(s.highest).before(releaseOf(version)) {
			s.highest = version
		}
	}
}

// founderMismatch says why two founders cannot run together, or returns "".
func (r *Roster) founderMismatch(other *seat, version string) string {
	theirs := other.Member.Version
	if !r.isSameOrNextMinor(theirs, version) && !r.isSameOrNextMinor(version, theirs) {
		return fmt.Sprintf("founder %s runs %s, and %s is more than one minor version from it", other.Name, theirs, version)
	}
	return patchFloor(r.spec.Traits().Upgrades, theirs, theirs, version)
}
