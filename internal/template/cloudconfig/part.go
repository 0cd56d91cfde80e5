// Package cloudconfig checks cloud-configs and scripts, and merges them into one cloud-config
// that means to cloud-init's PyYAML (YAML 1.1) what each meant alone.
package cloudconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// The limits on a cloud-config.
const (
	MaxPartBytes   = 4 << 20 // also of its text once aliases are expanded
	MaxMergedBytes = 16 << 20

	maxValues = 500_000 // in a part, once aliases are expanded
	maxDepth  = 64
)

// Error is a fault in a part, or a warning. Of the part's text it holds key names only.
type Error struct {
	Part    string
	Line    int // from 1; 0 where the fault is the whole part's
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Part, e.Message)
	}
	return fmt.Sprintf("%s, line %d: %s", e.Part, e.Line, e.Message)
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Part is a parsed cloud-config or script. It never changes, so any number of merges can share it.
type Part struct {
	name     string
	config   *node // a map; empty for a script
	script   string
	size     size // were each alias a copy of its anchor
	warnings []Error
}

// What a part costs for each of its values once aliases are expanded, for a byte that may be a number's, and for the search for a warning's nearest key.
const (
	valueSteps   = 5
	valueBytes   = 128
	numeralSteps = 3
	warningSteps = 3000
)

// Parse reads a #cloud-config or a #! script, which b then holds. Text with only blanks and comments is an empty part.
// values, which may be nil, are the stretches of it that may differ from one call to the next. Any error is an *Error.
func Parse(b *budget.Budget, name, text string, values []hcltemplate.Span) (*Part, error) {
	p := &Part{name: name, config: &node{tag: mapTag}}
	err := p.parse(b, text, values)
	cost := p.size.steps() + budget.Steps(warningSteps*len(p.warnings))
	if spent := cmp.Or(b.Spend(cost), b.Hold(valueBytes*p.size.values+p.size.bytes)); err == nil && spent != nil {
		err = errorAt(0, "%v", spent)
	}
	if err != nil {
		err.Part = name
		return nil, err
	}
	slices.SortStableFunc(p.warnings, func(a, b Error) int { return a.Line - b.Line })
	return p, nil
}

// Warnings returns what cloud-init would accept, but is probably not meant.
func (p *Part) Warnings() []Error {
	return slices.Clone(p.warnings)
}

// NamesHost reports whether the part decides the machine's host name, or says to leave it alone.
func (p *Part) NamesHost() bool {
	preserve := p.config.get("preserve_hostname")
	return p.config.get("hostname") != nil || p.config.get("fqdn") != nil || (preserve != nil && booleans[strings.ToLower(preserve.text)])
}

const maxWarnings = 100

func (p *Part) warn(line int, format string, args ...any) {
	if len(p.warnings) < maxWarnings {
		p.warnings = append(p.warnings, Error{p.name, line, fmt.Sprintf(format, args...)})
	}
}

const loneReturn = "a line ends in a lone carriage return: save the file with LF or CRLF line ends"

// acceptScript takes a script that begins on the given line.
func (p *Part) acceptScript(script string, line int) *Error {
	if first, _, _ := strings.Cut(script, "\n"); strings.Contains(first, "\r") {
		return errorAt(line, loneReturn)
	}
	if at := strings.Index(script, "\u00A0"); at >= 0 {
		p.warn(line-1+lineAt(script, at), "a no-break space is not a space to the shell: type it again")
	}
	p.script, p.size = script, sizeOf(script)
	return nil
}

func (p *Part) parse(b *budget.Budget, text string, values []hcltemplate.Span) *Error {
	if len(text) > MaxPartBytes {
		return errorAt(0, "is larger than %d MiB: have the instance download large files", MaxPartBytes>>20)
	}
	if plain := strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n"); len(plain) != len(text) {
		text, values = plain, nil
	}
	if script := strings.TrimLeft(text, " \t\n"); strings.HasPrefix(script, "#!") {
		return p.acceptScript(script, lineAt(text, len(text)-len(script)))
	}
	if err := b.ReadYAML(text); err != nil {
		return errorAt(0, "%v", err)
	}
	document, words := readShape(b, text, values)
	if document == nil {
		var err *Error
		if document, err = readDocument(b, text); document == nil {
			return err
		}
		words = nil
	}
	root, err := build(p, document, words)
	switch {
	case err != nil:
		return err
	case root.tag == nullTag:
		return nil
	case root.tag != mapTag:
		return errorAt(root.line, "a cloud-config is a map of keys such as runcmd, not %s", root.describe())
	}
	return p.accept(root)
}
