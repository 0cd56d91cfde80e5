package template

import (
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// trapReader knows what the names in one template mean, which tells a trap from ordinary text.
type trapReader struct {
	set      *Set
	scope    map[string]cty.Value
	assigned map[string]assignment
	read     map[string]bool // a cache for isRead
	// escapesDollars is set on lines for a program that reads $$ as $.
	escapesDollars bool
}

// assignment is how the shell's variable of some name gets its value.
type assignment int

const (
	unassigned assignment = iota
	byShell
	byTemplate // as in port=${port}, after which $port and ${port} are the same
)

// assigning matches NAME=VALUE, `for NAME in` and `read NAME...` where a command begins.
var assigning = regexp.MustCompile(`(?m)(?:^[ \t-]*|[;|]|&&|\b(?:export|local|readonly|then|while|do) )[ \t]*` +
	`(?:(\w+)=([^\s;]*)|for +(\w+) +in\b|read +(?:-\w+ +)*(\w[\w ]*))`)

func assignments(source string) map[string]assignment {
	assigned := map[string]assignment{"HOME": byShell, "PATH": byShell, "PWD": byShell, "SHELL": byShell}
	for _, match := range assigning.FindAllStringSubmatch(source, -1) {
		how := byShell
		if strings.Contains(match[2], "${") {
			how = byTemplate
		}
		for name := range strings.FieldsSeq(match[1] + match[3] + match[4]) {
			assigned[name] = max(assigned[name], how)
		}
	}
	return assigned
}

// isKnown reports whether ${path} would give a value. A host name such as muster.example.com would not.
func (r *trapReader) isKnown(path string) bool {
	if fact, isFact := strings.CutPrefix(path, "muster."); isFact {
		first, _, _ := strings.Cut(fact, ".")
		return r.scope["muster"].Type().HasAttribute(first)
	}
	_, known := r.scope[path]
	return known && path != "muster"
}

// isRead reports whether any template reads the spec's value of this name.
func (r *trapReader) isRead(name string) bool {
	if _, cached := r.read[name]; !cached && r.isKnown(name) {
		r.read[name] = slices.ContainsFunc(r.set.templates, func(t *template) bool { return t.uses(name) })
	}
	return r.read[name]
}

// wasMeant reports whether text that spells path can only mean the spec's value. Someone who writes ${name} elsewhere
// knows the syntax, and means another program's variable here.
func (r *trapReader) wasMeant(path string) bool {
	return r.isKnown(path) && r.assigned[path] == unassigned && !r.isRead(path)
}

func (r *trapReader) hidesShellVariable(name string) bool {
	return r.assigned[name] == byShell && r.isRead(name)
}

func (r *trapReader) keepsDoubleDollar(string) bool { return !r.escapesDollars }
