package hcltemplate

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"github.com/zclconf/go-cty/cty/gocty"
)

// conversion is a function that only converts its argument, as every call does before the body runs.
func conversion(to cty.Type, usage string) builtin {
	f := define(func(_ *run, args []cty.Value) (cty.Value, error) { return args[0], nil }, usage, to)
	f.params[0].AllowNull = true
	return f
}

func listOf(element cty.Type, elements []cty.Value) cty.Value {
	if len(elements) == 0 {
		return cty.ListValEmpty(element)
	}
	return cty.ListVal(elements)
}

func isOrdered(t cty.Type) bool { return t.IsListType() || t.IsTupleType() }

func length(r *run, args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		r.charge(4 * r.weigh(v))
		return stdlib.Strlen(v)
	case v.CanIterateElements():
		return cty.NumberIntVal(int64(v.LengthInt())), nil
	default:
		return cty.NilVal, errUnusable
	}
}

func element(_ *run, args []cty.Value) (cty.Value, error) {
	var index int
	if !isOrdered(args[0].Type()) || count(args[0]) == 0 || gocty.FromCtyValue(args[1], &index) != nil {
		return cty.NilVal, errUnusable
	}
	n := args[0].LengthInt()
	return args[0].Index(cty.NumberIntVal(int64((index%n + n) % n))), nil
}

// lookup differs from go-cty's in that the default may be null or left out.
func lookup(r *run, args []cty.Value) (cty.Value, error) {
	from, fallback := args[0], args[2:]
	if !isMapping(from.Type()) || len(fallback) > 1 {
		return cty.NilVal, errUnusable
	}
	if from.Type().IsMapType() && len(fallback) == 1 {
		var err error
		r.weighType(from.Type(), 0)
		if fallback[0], err = r.coerce(fallback[0], from.Type().ElementType()); err != nil {
			return cty.NilVal, err
		}
	}
	if v, ok := r.index(from, args[1]); ok {
		return v, nil
	}
	if len(fallback) == 0 {
		return cty.NilVal, errUnusable
	}
	return fallback[0], nil
}

// coalesce differs from go-cty's in that it passes over empty strings.
func coalesce(r *run, args []cty.Value) (cty.Value, error) {
	r.chargeUnifying(args...)
	types := make([]cty.Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type()
	}
	common, _ := convert.UnifyUnsafe(types)
	if common == cty.NilType {
		return cty.NilVal, errUnusable
	}
	for _, arg := range args {
		v, err := convert.Convert(arg, common)
		if err != nil || !v.IsNull() && !v.RawEquals(cty.StringVal("")) {
			return v, err
		}
	}
	return cty.NilVal, errUnusable
}

func allTrue(_ *run, args []cty.Value) (cty.Value, error) {
	return cty.BoolVal(!slices.ContainsFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return !v.RawEquals(cty.True) })), nil
}

func anyTrue(_ *run, args []cty.Value) (cty.Value, error) {
	return cty.BoolVal(slices.ContainsFunc(args[0].AsValueSlice(), cty.True.RawEquals)), nil
}

func distinct(r *run, args []cty.Value) (cty.Value, error) {
	return listOf(args[0].Type().ElementType(), r.distinct(args[0].AsValueSlice())), nil
}

func (r *run) find(elements []cty.Value, wanted cty.Value) int {
	return slices.IndexFunc(elements, func(v cty.Value) bool { return r.equal(v, wanted) })
}

func indexOf(r *run, args []cty.Value) (cty.Value, error) {
	if isOrdered(args[0].Type()) {
		if i := r.find(args[0].AsValueSlice(), args[1]); i >= 0 {
			return cty.NumberIntVal(int64(i)), nil
		}
	}
	return cty.NilVal, errUnusable
}

func matchKeys(r *run, args []cty.Value) (cty.Value, error) {
	r.chargeUnifying(args[1:]...)
	common, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
	if common == cty.NilType || count(args[0]) != count(args[1]) {
		return cty.NilVal, errUnusable
	}
	keys, err := convert.Convert(args[1], common)
	if err != nil {
		return cty.NilVal, err
	}
	search, err := convert.Convert(args[2], common)
	if err != nil {
		return cty.NilVal, err
	}
	var matched []cty.Value
	wanted := search.AsValueSlice()
	for i, key := range keys.Elements() {
		if r.find(wanted, key) >= 0 {
			matched = append(matched, args[0].Index(i))
		}
	}
	return listOf(args[0].Type().ElementType(), matched), nil
}

func one(_ *run, args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case !isSequence(v.Type()) || count(v) > 1:
		return cty.NilVal, errUnusable
	case count(v) == 1:
		return v.AsValueSlice()[0], nil
	case v.Type().IsTupleType():
		return cty.NullVal(anything), nil
	default:
		return cty.NullVal(v.Type().ElementType()), nil
	}
}

func sum(r *run, args []cty.Value) (cty.Value, error) {
	if !isSequence(args[0].Type()) || count(args[0]) == 0 {
		return cty.NilVal, errUnusable
	}
	var total cty.Value
	for i, v := range args[0].AsValueSlice() {
		number, err := r.coerce(v, cty.Number)
		if err != nil || number.IsNull() {
			return cty.NilVal, errUnusable
		}
		if i > 0 {
			number = total.Add(number)
		}
		total = number
	}
	return total, nil
}

func transpose(_ *run, args []cty.Value) (cty.Value, error) {
	owners := map[string][]cty.Value{}
	for key, list := range args[0].Elements() {
		for _, v := range list.Elements() {
			owners[v.AsString()] = append(owners[v.AsString()], key)
		}
	}
	if len(owners) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	lists := make(map[string]cty.Value, len(owners))
	for name, keys := range owners {
		lists[name] = cty.ListVal(keys)
	}
	return cty.MapVal(lists), nil
}
