package hcltemplate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// piece is a part of a template that writes output.
type piece interface {
	write(r *run, ctx *hcl.EvalContext) *Error
}

func (r *run) write(body []piece, ctx *hcl.EvalContext) *Error {
	for _, p := range body {
		if err := p.write(r, ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) emit(text string) {
	if r.out.Len()+len(text) > MaxOutputBytes {
		r.stop(outputLimit)
	}
	r.charge(1)
	r.out.WriteString(text)
}

func (r *run) evaluate(expr hcl.Expression, ctx *hcl.EvalContext, line int) (cty.Value, *Error) {
	r.line = line
	value, diags := expr.Value(ctx)
	r.charge(1)
	if diags.HasErrors() {
		return value, evaluationError(diags, line)
	}
	return value, nil
}

type literal struct {
	text string
	line int
}

func (l literal) write(r *run, _ *hcl.EvalContext) *Error {
	r.line = l.line
	r.emit(l.text)
	for at := range r.traces {
		r.charge(1 + textSteps(len(l.text))/8)
		r.traces[at].literal(l)
	}
	return nil
}

type interpolation struct {
	expr   hcl.Expression
	source string
	line   int
}

func (i interpolation) write(r *run, ctx *hcl.EvalContext) *Error {
	value, err := r.evaluate(i.expr, ctx, i.line)
	switch {
	case err != nil:
		return err
	case value.IsNull():
		return errorAt(i.line, "%s is null: give it a value, or test it with %%{ if ... != null }", excerpt(i.source))
	case value.Type() != cty.String:
		return errorAt(i.line, "%s is %s, not text: use join(), jsonencode() or %%{ for }", excerpt(i.source), describe(value))
	}
	start, text := r.out.Len(), value.AsString()
	r.emit(text)
	if len(r.spans) < maxSpans {
		r.spans = append(r.spans, Span{start, r.out.Len()})
	}
	for at := range r.traces {
		r.charge(1 + textSteps(len(text))/8)
		r.traces[at].value(i, text)
	}
	return nil
}

type branch struct {
	condition       hcl.Expression
	then, otherwise []piece
	line            int
}

func (b branch) write(r *run, ctx *hcl.EvalContext) *Error {
	value, err := r.evaluate(b.condition, ctx, b.line)
	if err != nil {
		return err
	}
	truth, mismatch := convert.Convert(value, cty.Bool)
	if mismatch != nil || truth.IsNull() {
		return errorAt(b.line, `the condition is %s, not true or false: compare it, as in x != ""`, describe(value))
	}
	if truth.True() {
		return r.write(b.then, ctx)
	}
	return r.write(b.otherwise, ctx)
}

type loop struct {
	key, value string
	collection hcl.Expression
	body       []piece
	line       int
}

func (l loop) write(r *run, ctx *hcl.EvalContext) *Error {
	collection, err := r.evaluate(l.collection, ctx, l.line)
	if err != nil {
		return err
	}
	if collection.IsNull() || !collection.CanIterateElements() {
		return errorAt(l.line, "%%{ for } needs a list or a map, not %s", describe(collection))
	}
	inner := ctx.NewChild()
	inner.Variables = map[string]cty.Value{}
	for key, value := range collection.Elements() {
		inner.Variables[l.key] = key
		inner.Variables[l.value] = value
		if err := r.write(l.body, inner); err != nil {
			return err
		}
	}
	return nil
}

// describe names a value's kind, and nothing of its content.
func describe(v cty.Value) string {
	switch t := v.Type(); {
	case v.IsNull():
		return "null"
	case isSequence(t):
		return "a list"
	case isMapping(t):
		return "a map"
	default:
		return "a " + t.FriendlyName()
	}
}

// tracer watches output go by for the origin of one line.
type tracer struct {
	wanted int
	line   int // of the output, where the next text begins
	origin Origin
}

// advance moves past text, and reports whether any of it lay on the wanted line, and how many lines in.
func (t *tracer) advance(text string) (offset int, touches bool) {
	offset = t.wanted - t.line
	t.line += strings.Count(text, "\n")
	return offset, text != "" && offset >= 0 && offset <= strings.Count(text[:len(text)-1], "\n")
}

func (t *tracer) literal(l literal) {
	offset, touches := t.advance(l.text)
	if touches && t.origin.Line == 0 {
		t.origin.Line = l.line + offset
	}
}

func (t *tracer) value(i interpolation, text string) {
	_, touches := t.advance(text)
	switch {
	case !touches || t.origin.Interpolation != "":
	case strings.Contains(text, "\n"):
		t.origin = Origin{i.line, excerpt(i.source)}
	case t.origin.Line == 0:
		t.origin.Line = i.line
	}
}
