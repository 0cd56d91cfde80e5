package hcltemplate

import (
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

func isSequence(t cty.Type) bool { return t.IsListType() || t.IsTupleType() || t.IsSetType() }

func isMapping(t cty.Type) bool { return t.IsMapType() || t.IsObjectType() }

func present(v cty.Value) bool { return v.IsKnown() && !v.IsNull() }

// count returns the number of elements of a collection, and 1 for any other value.
func count(v cty.Value) steps {
	if present(v) && v.CanIterateElements() {
		return steps(v.LengthInt())
	}
	return 1
}

// weigh charges for a walk over all of a value, and returns the charge. Values share their parts,
// so one that was cheap to build can be vast: each is weighed before a library may walk it.
func (r *run) weigh(v cty.Value) steps {
	before := r.spent
	r.weighAt(v, 0, 1)
	return r.spent - before
}

func (r *run) weighAt(v cty.Value, depth int, factor steps) {
	if depth > maxDepth {
		r.stop(depthLimit)
	}
	// go-cty compares a value's type again at each level above it.
	r.charge(factor * steps(4+depth))
	switch t := v.Type(); {
	case !present(v) || count(v) == 0:
		r.weighType(t, depth)
	case t == cty.String:
		r.charge(factor * textSteps(len(v.AsString())))
	case t == cty.Number:
		r.charge(factor * r.numberSteps(v))
	case v.CanIterateElements():
		if t.IsSetType() {
			factor *= sortFactor(t.ElementType(), count(v))
		}
		for key, element := range v.Elements() {
			if isMapping(t) {
				r.charge(factor * (4 + textSteps(len(key.AsString()))))
			}
			r.weighAt(element, depth+1, factor)
		}
	}
}

// sortFactor is how much more a set costs than a list: go-cty sorts it for every walk, by hash unless it is flat.
func sortFactor(element cty.Type, length steps) steps {
	rounds := steps(bits.Len(uint(length)))
	if element == cty.String {
		return 1 + rounds/2
	}
	return 4 * rounds
}

// weighType charges for a walk over a type, and returns the number of its parts.
func (r *run) weighType(t cty.Type, depth int) steps {
	if depth > maxDepth {
		r.stop(depthLimit)
	}
	r.charge(1)
	parts := steps(1)
	switch {
	case t.IsCollectionType():
		parts += r.weighType(t.ElementType(), depth+1)
	case t.IsTupleType():
		for _, element := range t.TupleElementTypes() {
			parts += r.weighType(element, depth+1)
		}
	case t.IsObjectType():
		for name, attribute := range t.AttributeTypes() {
			r.charge(textSteps(len(name)))
			parts += r.weighType(attribute, depth+1)
		}
	}
	return parts
}

// numberSteps refuses a number that is out of range. Fractions are dear: go-cty compares them as decimal text.
func (r *run) numberSteps(v cty.Value) steps {
	number := v.AsBigFloat()
	exponent := number.MantExp(nil)
	if exponent = max(exponent, -exponent); exponent > maxExponent {
		r.stop(numberLimit)
	}
	if number.IsInt() && exponent <= 53 {
		return 2
	}
	return steps(300 + exponent)
}

// chargeComposing charges for the Unicode normalization of a new string, which only ASCII escapes.
func (r *run) chargeComposing(v cty.Value) {
	if present(v) && v.Type() == cty.String {
		text := v.AsString()
		r.charge(steps(len(text) - utf8.RuneCountInString(text)))
	}
}

// chargePrinting charges for writing every number in a weighed value as decimal text.
func (r *run) chargePrinting(v cty.Value) {
	switch {
	case !present(v):
	case v.Type() == cty.Number:
		r.charge(steps(v.AsBigFloat().Prec()) / 3)
	case v.CanIterateElements():
		for _, element := range v.Elements() {
			r.chargePrinting(element)
		}
	}
}

// chargeUnifying charges for finding one type for the values and converting them to it.
func (r *run) chargeUnifying(values ...cty.Value) {
	var parts steps
	for _, v := range values {
		r.weigh(v)
		r.chargePrinting(v)
		r.chargeMembers(v)
		parts += r.weighType(v.Type(), 0)
	}
	r.charge(pairSteps(parts))
}

// chargeMembers charges for the unifying that the type of a collection hides: it is done anew for each member.
func (r *run) chargeMembers(v cty.Value) {
	if !present(v) || !v.CanIterateElements() {
		return
	}
	if !v.Type().IsListType() {
		r.charge(pairSteps(count(v)))
	}
	for _, element := range v.Elements() {
		r.chargeMembers(element)
	}
}

// pairSteps is the cost of unifying types, for which go-cty compares each with every other.
func pairSteps(types steps) steps { return types * types / 4 }

var numeral = regexp.MustCompile(`^[-+]?([0-9.]+)(?:[eEpP]([-+]?[0-9]+))?`)

// outsized reports whether text starts with a number that is costly even to read or to round.
func outsized(text string) bool {
	match := numeral.FindStringSubmatch(text[:min(len(text), 1000)])
	if match == nil {
		return false
	}
	exponent, _ := strconv.ParseFloat(match[2], 64)
	return len(match[0]) > 400 || math.Abs(exponent) > 308
}
