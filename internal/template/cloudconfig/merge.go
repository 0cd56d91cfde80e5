package cloudconfig

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/muster-boot/muster/internal/template/budget"
)

const (
	// MergeHow is in every merged cloud-config, so that its lists add to those of the instance's other user-data.
	MergeHow = "dict(no_replace,recurse_list)+list(append)"
	// ScriptDir is where an instance keeps the #! parts.
	ScriptDir = "/var/lib/muster/scripts"
)

// Merge makes one cloud-config, from "#cloud-config\n" to "\n#end\n". Lists append, maps merge, and otherwise the
// later part wins, except that an empty value never wipes a list or a map. A script runs at its place in runcmd.
// Any error is an *Error.
func Merge(parts ...*Part) ([]byte, error) {
	merged := mapOf()
	scripts := 0
	for _, p := range parts {
		config := p.config
		if p.script != "" {
			scripts++
			config = p.scriptConfig(scripts)
		}
		merged = combine(merged, config)
	}
	merged = combine(merged, mapOf(entry{str("merge_how"), str(MergeHow)}))

	w := writer{out: append(make([]byte, 0, 16<<10), "#cloud-config\n"...)}
	w.entries(merged.entries, 0, false)
	if w.full() {
		return nil, &Error{"the merged cloud-config", 0, fmt.Sprintf("is larger than %d MiB: have the instance download large files", MaxMergedBytes>>20)}
	}
	return append(w.out, "#end\n"...), nil
}

// ChargeMerge charges for merging the parts, each of which goes through all before it, and for the text that this gives.
func ChargeMerge(b *budget.Budget, parts []*Part) error {
	var all size
	var cost budget.Steps
	for _, p := range parts {
		all = all.plus(p.size)
		cost += budget.Steps(2*all.values) + p.size.steps()
	}
	// The writer's buffer grows by copying.
	return b.Borrow(cost, 2*min(MaxMergedBytes, 2*all.bytes+valueBytes*all.values))
}

// combine shares all that it can of both nodes, and changes neither.
func combine(earlier, later *node) *node {
	switch {
	case earlier == nil:
		return later
	case later.tag == nullTag && !earlier.isScalar():
		return earlier
	case later.tag != earlier.tag || later.isScalar():
		return later
	case later.isList():
		return &node{tag: later.tag, items: slices.Concat(earlier.items, later.items)}
	}
	var all entrySet
	for _, e := range slices.Concat(earlier.entries, later.entries) {
		place := all.place(e.key)
		place.value = combine(place.value, e.value)
	}
	return &node{tag: later.tag, entries: all.entries}
}

var unsafeInFileName = regexp.MustCompile(`[^\w.-]+`)

// Script returns the part's script, which is empty for a cloud-config, and where an instance keeps it.
// The number keeps scripts with like names apart.
func (p *Part) Script(number int) (path, text string) {
	return fmt.Sprintf("%s/%02d-%.64s", ScriptDir, number, unsafeInFileName.ReplaceAllString(p.name, "-")), p.script
}

// scriptConfig writes and runs the part's script.
func (p *Part) scriptConfig(number int) *node {
	place, _ := p.Script(number)
	path := str(place)
	content := str(p.script)
	if !utf8.ValidString(p.script) {
		content = &node{tag: binaryTag, text: base64.StdEncoding.EncodeToString([]byte(p.script))}
	}
	file := mapOf(entry{pathKey, path}, entry{permissionsKey, str("0700")}, entry{contentKey, content})
	return mapOf(entry{str("write_files"), listOf(file)}, entry{str("runcmd"), listOf(path)})
}
