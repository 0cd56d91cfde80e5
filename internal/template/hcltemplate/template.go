// Package hcltemplate renders templates in the syntax of Terraform's templatefile, with its pure
// functions, within a budget, and with errors that never hold a variable's value.
package hcltemplate

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
)

// Template is a parsed template. It never changes, so it is safe for concurrent use.
type Template struct {
	name       string
	body       []piece
	references []*reference
	variables  map[string][]*reference // those that no loop declares, by name
	warnings   []Error
}

// Warnings returns what is valid but probably not meant, such as a shell's ${1}.
func (t *Template) Warnings() []Error {
	return slices.Clone(t.warnings)
}

// Output is a rendered template.
type Output struct {
	Text string
	// Values are where interpolations wrote, in order. Some may be left out.
	Values []Span
}

// Span is a stretch of text, in bytes.
type Span struct{ Start, End int }

const maxSpans = 1000

// Render returns the template's text for vars, which must be known and unmarked. Any error is an *Error.
func (t *Template) Render(b *budget.Budget, vars map[string]cty.Value) (Output, error) {
	r := &run{budget: b, vars: vars}
	if err := t.execute(r); err != nil {
		return Output{}, err
	}
	// Every string in Terraform is in Unicode's composed form, a template's result too.
	if text := cty.NormalizeString(r.out.String()); text != r.out.String() {
		return Output{Text: text}, nil
	}
	return Output{r.out.String(), r.spans}, nil
}

// Origin is the place in a template that wrote a line of output.
type Origin struct {
	Line int
	// Interpolation is the source, such as "${cert}", of the interpolation whose value spans several
	// lines, this one among them. It is empty where there is none.
	Interpolation string
}

// Explain finds the origins of lines of Render's output, counted from 1, in one more render.
// An origin is zero where the output has no such line, or the render fails before it.
func (t *Template) Explain(b *budget.Budget, vars map[string]cty.Value, outputLines ...int) []Origin {
	r := &run{budget: b, vars: vars}
	for _, line := range outputLines {
		r.traces = append(r.traces, tracer{wanted: line, line: 1})
	}
	_ = t.execute(r)
	origins := make([]Origin, len(outputLines))
	for i, trace := range r.traces {
		origins[i] = trace.origin
	}
	return origins
}
