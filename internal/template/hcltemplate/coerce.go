package hcltemplate

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// coerce is convert.Convert, charged for, and in linear time for the long uniform tuples that `for` makes.
func (r *run) coerce(v cty.Value, want cty.Type) (cty.Value, error) {
	have := v.Type()
	switch {
	case want == cty.DynamicPseudoType:
		return v, nil
	case want.IsPrimitiveType():
		return r.coercePrimitive(v, want)
	case !present(v) || count(v) == 0:
	case want.IsSetType() && isSequence(have):
		list, err := r.coerce(v, cty.List(want.ElementType()))
		if err != nil {
			return list, err
		}
		r.charge(r.weigh(list) * sortFactor(list.Type().ElementType(), count(list)))
		r.distinct(list.AsValueSlice()) // charges for the comparisons that building the set makes
		return cty.SetVal(list.AsValueSlice()), nil
	case want.IsListType() && isSequence(have):
		if elements, ok := r.uniform(v, want.ElementType()); ok {
			return cty.ListVal(elements), nil
		}
	case want.IsMapType() && isMapping(have):
		if elements, ok := r.uniform(v, want.ElementType()); ok {
			entries := make(map[string]cty.Value, len(elements))
			for key := range v.Elements() {
				entries[key.AsString()] = elements[len(entries)]
			}
			return cty.MapVal(entries), nil
		}
	}
	r.chargeUnifying(v)
	return convert.Convert(v, want)
}

// uniform converts each element of a collection by itself, and reports whether that gave them one type.
func (r *run) uniform(v cty.Value, want cty.Type) ([]cty.Value, bool) {
	r.weigh(v)
	elements := v.AsValueSlice()
	for i, element := range elements {
		element, err := r.coerce(element, want)
		if elements[i] = element; err != nil || element.Type().HasDynamicTypes() || !element.Type().Equals(elements[0].Type()) {
			return nil, false
		}
	}
	return elements, true
}

func (r *run) coercePrimitive(v cty.Value, want cty.Type) (cty.Value, error) {
	switch have := v.Type(); {
	case have == want:
		return v, nil
	case !present(v):
	case have == cty.String:
		r.charge(20 + textSteps(len(v.AsString())))
		if want == cty.Number && outsized(v.AsString()) {
			r.stop(numberLimit)
		}
	case have == cty.Number && want == cty.String:
		// go-cty takes microseconds to print any number. Above 2^53 it may round, and it keeps the sign of zero.
		number := v.AsBigFloat()
		if n, accuracy := number.Int64(); accuracy == big.Exact && n >= 0 && n < 1<<53 && !number.Signbit() {
			r.charge(3)
			return cty.StringVal(strconv.FormatInt(n, 10)), nil
		}
		r.weigh(v)
		r.chargePrinting(v)
	case !have.IsPrimitiveType():
		return cty.NilVal, errUnusable
	}
	return convert.Convert(v, want)
}

// distinct drops repeated elements. Close numbers hash alike, so each comparison is charged.
func (r *run) distinct(elements []cty.Value) []cty.Value {
	var kept []cty.Value
	buckets := map[int][]cty.Value{}
	for _, element := range elements {
		r.charge(20)
		hash := element.Hash()
		if element.RawEquals(cty.Zero) {
			hash = 0 // -0 equals 0, but hashes otherwise
		}
		if !slices.ContainsFunc(buckets[hash], func(other cty.Value) bool { return r.equal(element, other) }) {
			buckets[hash] = append(buckets[hash], element)
			kept = append(kept, element)
		}
	}
	return kept
}

func (r *run) equal(a, b cty.Value) bool {
	r.weigh(a)
	r.weigh(b)
	same := a.Equals(b)
	return same.IsKnown() && same.True()
}

// asLists makes lists of two sequences that go-cty would unify to a list of their one element type.
func (r *run) asLists(a, b cty.Value) (cty.Value, cty.Value) {
	for _, v := range []cty.Value{a, b} {
		if !present(v) || !v.Type().IsTupleType() && !v.Type().IsListType() {
			return a, b
		}
	}
	if count(a) == count(b) {
		return a, b
	}
	elements, ok := r.uniform(cty.TupleVal(append(a.AsValueSlice(), b.AsValueSlice()...)), cty.DynamicPseudoType)
	if !ok {
		return a, b
	}
	list := func(v cty.Value) cty.Value {
		switch {
		case v.Type().IsListType():
			return v
		case count(v) == 0:
			return cty.ListValEmpty(elements[0].Type())
		default:
			return cty.ListVal(v.AsValueSlice())
		}
	}
	return list(a), list(b)
}
