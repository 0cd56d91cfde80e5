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
	"github.com/muster-boot/muster/render"
)

// SpecDiff returns a unified diff of two specs, with their secrets masked. before is nil for a new cluster.
func SpecDiff(before, after *spec.Spec) string {
	var old []byte
	if before != nil {
		old = before.Listing(nil)
	}
	return unified("spec", old, after.Listing(before))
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
func RenderedDiff(o render.Origin, before, after *spec.Spec) string {
	var out strings.Builder
	for _, format := range formats(after) {
		show := func(index int, state roster.State) string {
			var old []byte
			if before != nil {
				old = listing(o, before, nil, template.Sample(before, index, state), format)
			}
			f := template.Sample(after, index, state)
			return unified(fmt.Sprintf("%s of %s", format, template.Role(f)), old, listing(o, after, before, f, format))
		}
		founder := show(0, roster.New)
		out.WriteString(founder)
		if before == nil {
			continue
		}
		if joiner := show(min(before.MaxSize, after.MaxSize)-1, roster.Existing); !slices.Equal(changes(founder), changes(joiner)) {
			out.WriteString(joiner)
		}
	}
	return out.String()
}

// listing puts an error in the config's place: the spec in force may be one that no longer renders.
func listing(o render.Origin, s, before *spec.Spec, f roster.Facts, format template.Format) []byte {
	config, notes, err := render.Preview(o, s, before, f, format)
	if err != nil {
		return []byte("# cannot be rendered: " + err.Error() + "\n")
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
