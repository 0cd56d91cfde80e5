package hcltemplate

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
)

// Expression is a template that gives a value of any type, as an argument does in Terraform.
type Expression struct{ *Template }

// ParseExpression reads an expression such as a.b, or else text with ${...} in it. Any error is an *Error.
func ParseExpression(b *budget.Budget, name, src string) (Expression, error) {
	t, err := Parse(b, name, "${"+src+"}")
	if err != nil && strings.Contains(src, "${") {
		t, err = Parse(b, name, src)
	}
	if err != nil {
		return Expression{}, err
	}
	t.body = slices.DeleteFunc(t.body, func(p piece) bool { text, is := p.(literal); return is && text.text == "" })
	if len(t.body) == 1 {
		if lone, is := t.body[0].(interpolation); is {
			t.body[0] = result(lone)
		}
	}
	return Expression{t}, nil
}

// Value returns the expression's value for vars, which b then holds. Any error is an *Error.
func (e Expression) Value(b *budget.Budget, vars map[string]cty.Value) (cty.Value, error) {
	r := &run{budget: b, vars: vars}
	if err := e.execute(r); err != nil {
		return cty.NilVal, err
	}
	// A step makes up to 8 bytes of text, and somewhat more of small lists and maps.
	if err := b.Hold(12 * int(r.spent)); err != nil {
		return cty.NilVal, &Error{Template: e.name, Message: err.Error()}
	}
	if r.result.Type() == cty.NilType {
		return cty.StringVal(r.out.String()), nil
	}
	return r.result, nil
}

// result is an interpolation that stands alone, and so keeps its type.
type result interpolation

func (i result) write(r *run, ctx *hcl.EvalContext) (err *Error) {
	expr := i.expr
	if text, is := expr.(*metered); is {
		expr = &metered{Expression: text.Expression, role: asIs, cost: text.cost}
	}
	r.result, err = r.evaluate(expr, ctx, i.line)
	return err
}
