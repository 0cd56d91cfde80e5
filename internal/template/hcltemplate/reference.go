package hcltemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/nearest"
)

// reference is a name with the attributes and constant indexes that follow it.
type reference struct {
	*hclsyntax.ScopeTraversalExpr
	source  string
	loop    *binding // that declares the name; nil for one of the template's variables
	visible *binding // the innermost loop around it
	trying  bool
	testing *test
	each    hcl.Traversal // what follows a [*] after it
}

func (ref *reference) root() string { return ref.Traversal.RootName() }

func (ref *reference) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	r := runOf(ctx)
	r.charge(textSteps(len(ref.root())))
	var v cty.Value
	var found bool
	if ref.loop == nil {
		v, found = r.vars[ref.root()]
	}
	for ; ref.loop != nil && !found; ctx = ctx.Parent() {
		v, found = ctx.Variables[ref.root()]
	}
	if !found {
		return cty.DynamicVal, failure(ref.SrcRange, func() string { return ref.unknown(r.vars) })
	}
	for i, step := range ref.Traversal[1:] {
		next, ok := r.index(v, keyOf(step))
		if !ok {
			// The keys of a loop's element may have been computed from a secret.
			return cty.DynamicVal, failure(step.SourceRange(), func() string { return missing(ref.path(i+1), v, step, ref.loop == nil) })
		}
		v = next
	}
	return v, nil
}

func (ref *reference) unknown(vars map[string]cty.Value) string {
	name := ref.root()
	known := slices.Collect(maps.Keys(vars))
	for b := ref.visible; b != nil; b = b.outer {
		known = append(known, b.value)
		if b.key != "" {
			known = append(known, b.key)
		}
	}
	message := fmt.Sprintf("unknown name %q", excerpt(name))
	guess := nearest.Name(name, known)
	// A name in capitals is nearly always the shell's, and a guess would only distract.
	if guess != "" && (name != strings.ToUpper(name) || guess == strings.ToUpper(guess) || strings.EqualFold(guess, name)) {
		message += fmt.Sprintf(" (the nearest is %q)", guess)
	}
	message += ": add it to the variables"
	if ref.source[0] == '$' {
		message += "; " + escapeAdvice(ref.source)
	}
	return message
}

// path spells the first steps of the reference, its name included.
func (ref *reference) path(length int) string {
	var path strings.Builder
	path.WriteString(ref.root())
	for _, step := range ref.Traversal[1:length] {
		path.WriteString(spell(step))
	}
	return path.String()
}

// missing words the failure of a step from the value at path.
func missing(path string, from cty.Value, step hcl.Traverser, suggest bool) string {
	message := excerpt(path) + " " + lacks(from, spell(step))
	if key := keyOf(step); suggest && present(key) && key.Type() == cty.String {
		if guess := nearest.Name(key.AsString(), attributeNames(from)); guess != "" {
			return fmt.Sprintf("%s (the nearest is %q)", message, guess)
		}
	}
	return message
}

func lacks(from cty.Value, what string) string {
	if from.IsNull() || from.Type().IsPrimitiveType() {
		return fmt.Sprintf("is %s, so it has no %s", describe(from), excerpt(what))
	}
	if from.Type().IsSetType() {
		return fmt.Sprintf("is a set, so it has no %s: use tolist()", excerpt(what))
	}
	return fmt.Sprintf("is %s with no %s", describe(from), excerpt(what))
}

func attributeNames(v cty.Value) []string {
	switch {
	case v.Type().IsObjectType():
		return slices.Collect(maps.Keys(v.Type().AttributeTypes()))
	case v.Type().IsMapType() && present(v):
		return slices.Collect(maps.Keys(v.AsValueMap()))
	default:
		return nil
	}
}

func keyOf(step hcl.Traverser) cty.Value {
	if attribute, ok := step.(hcl.TraverseAttr); ok {
		return cty.StringVal(attribute.Name)
	}
	return step.(hcl.TraverseIndex).Key
}

// spell writes a step as the template has it.
func spell(step hcl.Traverser) string {
	switch key := keyOf(step); {
	case present(key) && key.Type() == cty.String:
		return "." + key.AsString()
	case present(key) && key.Type() == cty.Number:
		return "[" + key.AsBigFloat().String() + "]"
	default:
		return "such element"
	}
}

// index looks up one attribute or element.
func (r *run) index(collection, key cty.Value) (cty.Value, bool) {
	r.charge(2)
	want := cty.String
	if isSequence(collection.Type()) {
		want = cty.Number
	}
	key, err := r.coerce(key, want)
	if err != nil {
		return cty.DynamicVal, false
	}
	if present(key) && want == cty.String {
		r.charge(textSteps(len(key.AsString())))
	}
	v, diags := hcl.Index(collection, key, nil)
	return v, !diags.HasErrors()
}

// traversal is the attributes and constant indexes that follow a computed value.
type traversal struct {
	*hclsyntax.RelativeTraversalExpr
}

func (t traversal) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, diags := t.Source.Value(ctx)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	r := runOf(ctx)
	for _, step := range t.Traversal {
		next, ok := r.index(v, keyOf(step))
		if !ok {
			return cty.DynamicVal, failure(step.SourceRange(), func() string { return "the value " + lacks(v, spell(step)) })
		}
		v = next
	}
	return v, nil
}

// indexing is a[b] with a computed b.
type indexing struct{ *hclsyntax.IndexExpr }

func (e indexing) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	collection, diags := e.Collection.Value(ctx)
	key, keyDiags := e.Key.Value(ctx)
	if diags = append(diags, keyDiags...); diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	v, ok := runOf(ctx).index(collection, key)
	if !ok {
		return cty.DynamicVal, failure(e.BracketRange, func() string {
			return "the value before [ " + lacks(collection, "such element") + "; try() can give a default"
		})
	}
	return v, nil
}
