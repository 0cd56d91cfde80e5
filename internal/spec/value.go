package spec

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/nearest"
)

const (
	// maxValues bounds the work of reading a spec, which YAML aliases could otherwise multiply without end.
	maxValues  = 200_000
	valueSteps = 15
	// maxPath keeps the paths of deeply nested values from outweighing the spec.
	maxPath = 200
)

// reading is the state of one pass over a document. It keeps the first fault and ignores the rest.
type reading struct {
	err    *Error
	lines  map[string]int // where each field was given
	values int
	bytes  int

	files     Files
	fileBytes int
	variables map[string]string // the field that gives each of the templates' names
	notes     []string
	// settingTag is the kind's SettingTag while `settings` are read, which is last.
	settingTag func(path, text string) string
}

// value is a node of the document with the path that names it in errors.
type value struct {
	*reading
	node  *yaml.Node
	path  string
	depth int
}

func (v value) fail(format string, args ...any) {
	if v.err == nil {
		v.err = Fault(v.path, format, args...)
		v.err.Line = v.node.Line
	}
}

func (v value) child(node *yaml.Node, path string) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v.values++
	v.bytes += storedLength(node.Value)
	if len(v.path) > maxPath {
		path = v.path
	}
	child := value{v.reading, node, path, v.depth + 1}
	if v.values > maxValues || v.bytes > 2*MaxBytes || child.depth > maxDepth {
		child.path = path[:min(len(path), 60)]
		child.fail("the spec expands to more than %d values, %d MiB or %d levels", maxValues, 2*MaxBytes>>20, maxDepth)
	}
	return child
}

// storedLength allows for the characters that JSON spells with six.
func storedLength(text string) int {
	length := len(text)
	for _, c := range []byte(text) {
		if c == '<' || c == '>' || c == '&' || c < ' ' && c != '\n' && c != '\r' && c != '\t' {
			length += 5
		}
	}
	return length
}

// entries calls each for every entry of a map, those that merge keys bring in too.
func (v value) entries(each func(key string, entry value)) {
	v.mergedEntries(map[string]bool{}, each)
}

func (v value) mergedEntries(seen map[string]bool, each func(string, value)) {
	if v.node.Kind != yaml.MappingNode {
		v.fail("must be a map of names and values")
		return
	}
	own := map[string]bool{}
	var merged []value
	for i := 0; i < len(v.node.Content) && v.err == nil; i += 2 {
		keyValue := v.child(v.node.Content[i], v.path)
		key := keyValue.text()
		keyValue.path = strings.TrimPrefix(v.path+"."+Shorten(key), ".")
		switch {
		case keyValue.node.Tag == "!!merge":
			merged = append(merged, v.child(v.node.Content[i+1], v.path))
		case own[key]:
			keyValue.fail("is given twice")
		case !seen[key]:
			if len(v.path) <= maxPath {
				v.lines[keyValue.path] = keyValue.node.Line
			}
			each(key, v.child(v.node.Content[i+1], keyValue.path))
		}
		own[key], seen[key] = true, true
	}
	for _, source := range merged {
		source.items(func(item value) {
			item.path = v.path
			item.mergedEntries(seen, each)
		})
	}
}

// items calls each for every item of a list. A lone item counts as a list of one.
func (v value) items(each func(value)) {
	if v.node.Kind != yaml.SequenceNode {
		each(v)
		return
	}
	for i := 0; i < len(v.node.Content) && v.err == nil; i++ {
		each(v.child(v.node.Content[i], v.path+"["+strconv.Itoa(i)+"]"))
	}
}

// fields reads a map whose keys are known. A key without a value counts as absent.
func (v value) fields(readers map[string]func(value)) {
	v.entries(func(key string, entry value) {
		read, known := readers[key]
		switch {
		case !known:
			entry.fail("unknown field; the nearest is %q", nearest.Name(key, slices.Collect(maps.Keys(readers))))
			entry.err.Line = v.lines[entry.err.Field]
		case isNull(entry.node):
			delete(v.lines, entry.path)
		default:
			read(entry)
		}
	})
}

// text returns a scalar as it was typed, so that `1.10` or `007` keep their spelling.
func (v value) text() string {
	if v.node.Kind != yaml.ScalarNode {
		v.fail("must be a single value, not a list or a map")
	}
	return v.node.Value
}

func (v value) word() string { return strings.TrimSpace(v.text()) }

func (v value) choice(choices ...string) string {
	word := strings.ToLower(v.word())
	if !slices.Contains(choices, word) {
		v.fail("%q is not one of %s", Shorten(word), strings.Join(choices, ", "))
	}
	return word
}

func (v value) number(most int) int {
	n, err := strconv.Atoi(strings.TrimSuffix(v.word(), ".0"))
	if err != nil || n < 1 || n > most {
		v.fail("must be a whole number from 1 to %d, not %q", most, Shorten(v.word()))
	}
	return n
}

func (v value) boolean() bool {
	switch strings.ToLower(v.word()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		v.fail("must be true or false, not %q", Shorten(v.word()))
	}
	return false
}

func (v value) duration(least time.Duration) Duration {
	d, err := time.ParseDuration(v.word())
	switch {
	case err != nil:
		v.fail("must be a number with a unit, such as 30s or 2m, not %q", Shorten(v.word()))
	case d < least:
		v.fail("must be at least %s", Duration(least))
	}
	return Duration(d)
}

// Shorten makes a user's text fit for one line of an error.
func Shorten(text string) string {
	if len(text) > 60 {
		text = text[:60] + "..."
	}
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
