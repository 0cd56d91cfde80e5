package hcltemplate

import (
	"math/big"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// role is what the enclosing expression will do with a value, and so what the value costs.
type role int

const (
	asIs         role = iota
	asMember          // kept in a new list or map
	asText            // copied into a string
	asNumber          // computed with
	asOperand         // walked whole
	asCollection      // looped over
)

// metered charges for an expression, and for what is about to be done with its value.
type metered struct {
	hclsyntax.Expression
	role role
	cost steps
}

func (m *metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	r := runOf(ctx)
	r.charge(m.cost)
	v, diags := m.Expression.Value(ctx)
	if len(diags) > 0 {
		r.charge(10)
		diags = diags[:1:1]
	}
	switch m.role {
	case asIs:
	case asMember:
		r.charge(4)
	case asText:
		if text, err := r.coerce(v, cty.String); err == nil && present(text) {
			v = text
			r.charge(2 + textSteps(len(text.AsString())))
			r.chargeComposing(text)
		}
	case asNumber:
		if number, err := r.coerce(v, cty.Number); err == nil {
			v = number
		}
		fallthrough
	case asOperand:
		r.charge(4 + r.weigh(v))
	case asCollection:
		r.charge(5 * count(v))
		if present(v) && (v.Type().IsSetType() || isMapping(v.Type())) {
			r.chargeOrdering(v)
		}
	}
	return v, diags
}

// chargeOrdering charges for putting a set's elements or a map's keys in order.
func (r *run) chargeOrdering(v cty.Value) {
	if v.Type().IsSetType() {
		r.weigh(v)
		return
	}
	for key := range v.Elements() {
		r.charge(10 + textSteps(len(key.AsString())))
	}
}

// splatItem keeps a halt from passing through a splat, which would then leave its item in the shared tree.
// The next charge outside the splat halts again.
type splatItem struct{ hclsyntax.Expression }

func (s splatItem) Value(ctx *hcl.EvalContext) (v cty.Value, diags hcl.Diagnostics) {
	r := runOf(ctx)
	v = cty.DynamicVal
	if r.stopped != nil {
		return v, nil
	}
	defer func() {
		if r.stopped != nil {
			_ = recover()
		}
	}()
	return s.Expression.Value(ctx)
}

// choice is `a ? b : c`, for which HCL evaluates both results and unifies their types.
type choice struct{ *hclsyntax.ConditionalExpr }

func (c choice) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	r := runOf(ctx)
	yes, no := settled{Expression: c.TrueResult}, settled{Expression: c.FalseResult}
	yes.value, yes.diags = c.TrueResult.Value(ctx)
	no.value, no.diags = c.FalseResult.Value(ctx)
	r.charge(8 * (r.weighType(yes.value.Type(), 0) + r.weighType(no.value.Type(), 0)))
	if !yes.value.Type().Equals(no.value.Type()) {
		yes.value, no.value = r.asLists(yes.value, no.value)
	}
	if a, b := yes.value.Type(), no.value.Type(); !a.Equals(b) && a != cty.DynamicPseudoType && b != cty.DynamicPseudoType {
		r.chargeUnifying(yes.value, no.value)
	}
	conditional := *c.ConditionalExpr
	conditional.TrueResult, conditional.FalseResult = yes, no
	return conditional.Value(ctx)
}

// remainder is `a % b`, as in muster.index % 3. go-cty prints b as decimal text to see whether it is 0, which takes longer than
// the rest of a usual template.
type remainder struct{ *hclsyntax.BinaryOpExpr }

func (m remainder) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	left, right := settled{Expression: m.LHS}, settled{Expression: m.RHS}
	left.value, left.diags = m.LHS.Value(ctx)
	right.value, right.diags = m.RHS.Value(ctx)
	if a, b := smallCount(left), smallCount(right); a > 0 && b > 0 {
		return cty.NumberVal(left.value.AsBigFloat().SetInt64(a % b)), nil // with the precision of a, as in go-cty
	}
	runOf(ctx).charge(200)
	operation := *m.BinaryOpExpr
	operation.LHS, operation.RHS = left, right
	return operation.Value(ctx)
}

// smallCount returns a whole number below 2^31, which no precision rounds, or 0 for anything else.
func smallCount(s settled) int64 {
	if len(s.diags) > 0 || !present(s.value) || s.value.Type() != cty.Number {
		return 0
	}
	if n, accuracy := s.value.AsBigFloat().Int64(); accuracy == big.Exact && n < 1<<31 {
		return n
	}
	return 0
}

// settled is an expression that has been evaluated.
type settled struct {
	hclsyntax.Expression
	value cty.Value
	diags hcl.Diagnostics
}

func (s settled) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return s.value, s.diags }
