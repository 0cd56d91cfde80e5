// Package hcltemplate renders templates in the syntax of Terraform's templatefile, with its pure
// functions, under a limit on work, and with errors that never hold a variable's value.
package hcltemplate

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// Template is a parsed template. It never changes, so it is safe for concurrent use.
type Template struct {
	name       string
	body       []piece
	references []*reference
	warnings   []Error
}

// Warnings returns what is valid but probably not meant, such as a shell's ${1}.
func (t *Template) Warnings() []Error {
	return slices.Clone(t.warnings)
}

// Render returns the template's text for vars, which must be known and unmarked. Any error is an *Error.
func (t *Template) Render(vars map[string]cty.Value) (string, error) {
	r := &run{vars: vars}
	if err := t.execute(r); err != nil {
		return "", err
	}
	// Every string in Terraform is in Unicode's composed form, a template's result too.
	return cty.NormalizeString(r.out.String()), nil
}

// Origin is the place in a template that wrote a line of output.
type Origin struct {
	Line int
	// Interpolation is the source, such as "${cert}", of the interpolation whose value spans several
	// lines, this one among them. It is empty where there is none.
	Interpolation string
}

// Explain finds the origin of a line of Render's output, counted from 1.
// It reports false if the template does not render or its output has no such line.
func (t *Template) Explain(vars map[string]cty.Value, outputLine int) (Origin, bool) {
	trace := &tracer{wanted: outputLine, line: 1}
	if t.execute(&run{vars: vars, trace: trace}) != nil {
		return Origin{}, false
	}
	return trace.origin, trace.origin.Line > 0
}
