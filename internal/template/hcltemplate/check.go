package hcltemplate

import (
	"iter"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Uses reports whether any branch of the template may read the variable root, or the attribute under it.
// Reading a whole, as jsonencode(muster) does, reads all its attributes.
func (t *Template) Uses(root string, attr ...string) bool {
	return slices.ContainsFunc(t.variables[root], func(ref *reference) bool { return overlaps(ref.Traversal[1:], attr) })
}

// Variables yields the name of each variable that any branch may read.
func (t *Template) Variables() iter.Seq[string] { return maps.Keys(t.variables) }

func overlaps(path hcl.Traversal, attr []string) bool {
	for i := range min(len(path), len(attr)) {
		if !keyOf(path[i]).RawEquals(cty.StringVal(attr[i])) {
			return false
		}
	}
	return true
}

// Check finds the first unknown name or attribute, in branches that vars would not take too.
// An attribute may be missing where the template tests for it, as with try() or can(). Any error is an *Error.
func (t *Template) Check(vars map[string]cty.Value) error {
	c := checker{vars, map[*reference][]cty.Value{}, map[string][]int{}}
	for i, ref := range t.references {
		path := ref.path(len(ref.Traversal))
		c.places[path] = append(c.places[path], i)
	}
	for _, ref := range t.references {
		if message := c.check(ref); message != "" {
			return &Error{t.name, ref.SrcRange.Start.Line, message}
		}
	}
	return nil
}

type checker struct {
	vars map[string]cty.Value
	// values are those that each reference may take. None means that only rendering can tell.
	values map[*reference][]cty.Value
	// places are where each path occurs among the template's references.
	places map[string][]int
}

// maxSamples bounds the elements that stand for a loop's variable.
const maxSamples = 32

func (c checker) check(ref *reference) string {
	var values []cty.Value
	if ref.loop == nil {
		v, found := c.vars[ref.root()]
		if !found {
			return ref.unknown(c.vars)
		}
		values = []cty.Value{v}
	} else if ref.loop.value == ref.root() {
		values = samples(c.values[ref.loop.collection])
	}
	values, failed := walk(values, ref.Traversal[1:])
	if failed >= 0 {
		if c.optional(ref, failed+1) {
			return ""
		}
		return missing(ref.path(failed+1), values[0], ref.Traversal[failed+1], true)
	}
	c.values[ref] = values
	if len(ref.each) > 0 && !ref.trying && len(values) > 0 && isSequence(values[0].Type()) {
		if items, failed := walk(samples(values), ref.each); failed >= 0 {
			return missing("an element of "+ref.path(len(ref.Traversal)), items[0], ref.each[failed], true)
		}
	}
	return ""
}

// optional reports whether the template allows for the step at index to fail.
func (c checker) optional(ref *reference, index int) bool {
	for _, length := range []int{index, index + 1, len(ref.Traversal)} {
		places := c.places[ref.path(length)]
		for t := ref.testing; t != nil; t = t.outer {
			if i, _ := slices.BinarySearch(places, t.first); i < len(places) && places[i] < t.end {
				return true
			}
		}
	}
	return ref.trying
}

// walk follows path from each of the values. Where no value allows a step, it returns that step's index
// and the values before it; otherwise -1.
func walk(values []cty.Value, path hcl.Traversal) ([]cty.Value, int) {
	for i, step := range path {
		var next []cty.Value
		for _, v := range values {
			if v.IsNull() {
				return nil, -1
			}
			if element, ok := follow(v, keyOf(step)); ok {
				next = append(next, element)
			}
		}
		if len(next) == 0 && len(values) > 0 {
			return values, i
		}
		values = next
	}
	return values, -1
}

// follow takes one step. Any index into a list passes, since the list may be longer at boot.
func follow(v, key cty.Value) (cty.Value, bool) {
	sequence := v.Type().IsListType() || v.Type().IsTupleType()
	if sequence && present(key) && key.Type() == cty.String && !numeral.MatchString(key.AsString()) {
		return cty.NilVal, false
	}
	switch {
	case v.Type().IsListType():
		return cty.UnknownVal(v.Type().ElementType()), true
	case sequence && (key.Type() != cty.Number || !v.HasIndex(key).RawEquals(cty.True)):
		return cty.DynamicVal, true
	}
	element, diags := hcl.Index(v, key, nil)
	if v.Type().IsObjectType() && present(key) && key.Type() == cty.String {
		element, diags = hcl.GetAttr(v, key.AsString(), nil)
	}
	return element, !diags.HasErrors()
}

// samples returns values that stand for all the elements of the collections, or none if it cannot.
func samples(collections []cty.Value) []cty.Value {
	var elements []cty.Value
	for _, v := range collections {
		switch {
		case v.Type().IsCollectionType():
			elements = append(elements, cty.UnknownVal(v.Type().ElementType()))
		case !present(v) || !v.CanIterateElements() || len(elements)+v.LengthInt() > maxSamples:
			return nil
		default:
			elements = append(elements, v.AsValueSlice()...)
		}
	}
	return elements
}
