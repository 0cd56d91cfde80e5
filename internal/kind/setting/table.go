// Package setting checks a spec's `settings` against a table of what the daemon takes.
package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/nearest"
	"github.com/muster-boot/muster/internal/spec"
)

// Entry is what is known of one setting.
type Entry struct {
	Type Type
	// Versions is empty if every version has the setting. Its form is the kind's own.
	Versions string
}

// Table holds a daemon's settings by section and name. The top level is the section "".
type Table map[string]map[string]Entry

// ReadTable reads lines of the form "TYPE [VERSIONS]: NAME NAME ...". A line "[NAME]" begins the section of a nested mapping.
func ReadTable(text string) Table {
	section := map[string]Entry{}
	table := Table{"": section}
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			section = map[string]Entry{}
			table[strings.Trim(line, "[]")] = section
		default:
			head, names, _ := strings.Cut(line, ":")
			kind, versions, _ := strings.Cut(head, " ")
			for name := range strings.FieldsSeq(names) {
				section[name] = Entry{Type(kind), versions}
			}
		}
	}
	return table
}

// Find returns the entry of a setting, or refuses it with the nearest name.
func (t Table) Find(section, name string) (Entry, *spec.Error) {
	if entry, known := t[section][strings.ToLower(name)]; known {
		return entry, nil
	}
	near := nearest.Name(name, slices.Collect(maps.Keys(t[section])))
	return Entry{}, Refuse(section, name, fmt.Sprintf("unknown setting; the nearest is %q", near))
}

// Refuse returns the error for a setting that a table does not allow. The daemon may be newer than the table, so it names the way round.
func Refuse(section, name, problem string) *spec.Error {
	path := spec.Shorten(name)
	if section != "" {
		path = section + "." + path
	}
	top, _, _ := strings.Cut(path, ".")
	return spec.Fault("settings."+path, "%s. If your version takes it as it is, add `unchecked_settings: [%s]`", problem, top)
}
