package preview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/render"
)

// What it costs to list a value of a spec, for which go-yaml keeps every event, and to compare a line.
const (
	valueSteps = 40
	valueBytes = 1024
	lineSteps  = 5
	lineBytes  = 128
)

// SpecDiff returns a unified diff of two specs, with their secrets masked. before is nil for a new cluster.
func (c Checker) SpecDiff(before, after *spec.Spec) string {
	b := c.budget()
	list := func(s, before *spec.Spec) []byte {
		if s == nil {
			return nil
		}
		if size, values := s.ListingSize(); b.Borrow(budget.Steps(valueSteps*values+size), valueBytes*values+4*size) != nil {
			return nil
		}
		return s.Listing(before)
	}
	return orLimit(b, compare(b, "spec", list(before, nil), list(after, before)))
}

// orLimit says why a diff is missing. It is no error, since apply itself would take the spec.
func orLimit(b *budget.Budget, diff string) string {
	if b.Err() != nil {
		return fmt.Sprintf("# too large to compare: with this diff, %v\n", b.Err())
	}
	return diff
}

// RevisionDiff is SpecDiff for two kept revisions.
func RevisionDiff(before, after roster.Revision) string {
	// A secret that changed in the revision before has not changed again.
	old := strings.ReplaceAll(before.Listing, spec.ChangedMask, spec.Mask)
	_, hunks, differ := strings.Cut(unified("spec", []byte(old), []byte(after.Listing)), "\n@@")
	if !differ {
		return ""
	}
	return fmt.Sprintf("--- revision %d\n+++ revision %d\n@@%s", before.Number, after.Number, hunks)
}

// RenderedDiff is SpecDiff for the config of a founder, and for that of a joiner where other lines change in it.
func (c Checker) RenderedDiff(o render.Origin, before, after *spec.Spec) string {
	b := c.budget()
	next, err := template.Parse(b, after)
	if err != nil {
		return orLimit(b, string(unrendered(err)))
	}
	old := func(int, roster.State, template.Format) []byte { return nil }
	if before != nil {
		// The spec in force may be one that no longer renders.
		set, err := template.Parse(b, before)
		old = func(index int, state roster.State, format template.Format) []byte {
			if err != nil {
				return unrendered(err)
			}
			return listing(b, o, set, before, nil, set.Sample(b, before, index, state), format)
		}
	}
	var out strings.Builder
	for _, format := range next.Formats() {
		diffOf := func(index int, state roster.State) string {
			f := next.Sample(b, after, index, state)
			return compare(b, fmt.Sprintf("%s of %s", format, template.Role(f)), old(index, state, format), listing(b, o, next, after, before, f, format))
		}
		founder := diffOf(0, roster.New)
		out.WriteString(founder)
		if before == nil {
			continue
		}
		if joiner := diffOf(min(before.MaxSize, after.MaxSize)-1, roster.Existing); !slices.Equal(changes(founder), changes(joiner)) {
			out.WriteString(joiner)
		}
	}
	return orLimit(b, out.String())
}

func unrendered(err error) []byte { return []byte("# cannot be rendered: " + err.Error() + "\n") }

// listing puts an error in the config's place.
func listing(b *budget.Budget, o render.Origin, set *template.Set, s, before *spec.Spec, f roster.Facts, format template.Format) []byte {
	config, notes, err := show(b, o, set, s, before, f, format)
	if err != nil {
		return unrendered(err)
	}
	var indented bytes.Buffer
	if format != template.Ignition || json.Indent(&indented, config, "", "  ") != nil {
		return config
	}
	for _, note := range notes {
		indented.WriteString("# " + note + "\n")
	}
	return indented.Bytes()
}

// compare is unified within a budget, which then holds the result.
func compare(b *budget.Budget, what string, before, after []byte) string {
	lines, size := bytes.Count(before, []byte("\n"))+bytes.Count(after, []byte("\n")), len(before)+len(after)
	if b.Borrow(budget.Steps(lineSteps*lines+size/8), lineBytes*lines+4*size) != nil {
		return ""
	}
	text := unified(what, before, after)
	_ = b.Hold(len(text)) // orLimit reports it
	return text
}

func unified(what string, before, after []byte) string {
	// The first line repeats the names.
	_, text, _ := strings.Cut(string(diff.Diff(what+", in force", before, what+", after apply", after)), "\n")
	return text
}

// changes returns the lines that a diff adds and removes.
func changes(text string) (lines []string) {
	_, hunks, _ := strings.Cut(text, "\n@@")
	for line := range strings.Lines(hunks) {
		if line[0] == '+' || line[0] == '-' {
			lines = append(lines, line)
		}
	}
	return lines
}
