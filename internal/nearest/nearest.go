// Package nearest finds the known name that a mistyped one probably meant.
package nearest

import (
	"strings"

	"github.com/agext/levenshtein"
)

const maxKnown = 2000

// fold shortens a name too: the distance costs the product of the lengths, and no real name is longer than this.
func fold(name string) string { return strings.ToLower(name[:min(len(name), 100)]) }

// Name returns the known name with the fewest edits from typed, or "" if none is known or there are too many to compare.
func Name(typed string, known []string) string {
	if len(known) > maxKnown {
		return ""
	}
	typed = fold(typed)
	best, bestScore := "", -1.0
	for _, name := range known {
		score := levenshtein.Match(typed, fold(name), nil)
		if score > bestScore || (score == bestScore && name < best) {
			best, bestScore = name, score
		}
	}
	return best
}
