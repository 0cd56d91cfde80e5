package hcltemplate

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// builtin is a function that templates can call.
type builtin struct {
	// usage follows the name in errors. It stands in for the function's own error, which may quote a secret.
	usage    string
	params   []function.Parameter
	variadic *function.Parameter
	body     body
	// cost charges, before the call, for work beyond a few walks over the arguments and the result.
	cost cost
	// shallow functions only pick from their arguments, and so can be called for each of many peers.
	shallow bool
}

type (
	body func(r *run, args []cty.Value) (cty.Value, error)
	cost func(r *run, args []cty.Value)
)

var errUnusable = errors.New("unusable arguments")

// library adapts a function that go-cty has just as Terraform does.
func library(f function.Function, usage string) builtin {
	return builtin{usage: usage, params: f.Params(), variadic: f.VarParam(), body: func(r *run, args []cty.Value) (cty.Value, error) {
		for _, arg := range args {
			r.charge(10 + 2*r.weigh(arg)) // go-cty searches each argument for marks, twice
		}
		return f.Call(args)
	}}
}

func define(body body, usage string, params ...cty.Type) builtin {
	f := builtin{usage: usage, body: body}
	for _, t := range params {
		f.params = append(f.params, function.Parameter{Type: t})
	}
	return f
}

func (f builtin) costing(c cost) builtin {
	f.cost = c
	return f
}

func (f builtin) thenAny(t cty.Type) builtin {
	f.variadic = &function.Parameter{Type: t, AllowNull: t == cty.DynamicPseudoType}
	return f
}

func (f builtin) picking() builtin {
	f.shallow = true
	return f
}

func (f builtin) accepts(arguments int) bool {
	return arguments == len(f.params) || arguments > len(f.params) && f.variadic != nil
}

type call struct {
	*hclsyntax.FunctionCallExpr
	function builtin
}

func (c call) fail(format string, args ...any) (cty.Value, hcl.Diagnostics) {
	return cty.DynamicVal, failure(c.NameRange, func() string {
		return fmt.Sprintf("%s: write %s%s", fmt.Sprintf(format, args...), c.Name, c.function.usage)
	})
}

func (c call) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	r, f := runOf(ctx), c.function
	r.charge(10)
	args := make([]cty.Value, len(c.Args))
	for i, arg := range c.Args {
		var diags hcl.Diagnostics
		if args[i], diags = arg.Value(ctx); diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		if !f.shallow {
			r.weigh(args[i])
		}
		// HCL tries the condition of a `for` once with unknown values.
		if !args[i].IsKnown() || !f.shallow && !args[i].IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
	}
	if c.ExpandFinal {
		last := args[len(args)-1]
		if last.IsNull() || !isSequence(last.Type()) {
			return c.fail("... must follow a list, not %s", describe(last))
		}
		r.weigh(last)
		if args = append(args[:len(args)-1], last.AsValueSlice()...); !f.accepts(len(args)) {
			return c.fail("wrong number of arguments")
		}
	}
	for i, arg := range args {
		param := f.variadic
		if i < len(f.params) {
			param = &f.params[i]
		}
		var err error
		if args[i], err = r.coerce(arg, param.Type); err != nil || arg.IsNull() && !param.AllowNull {
			return c.fail("argument %d of %s() is %s that it cannot use", i+1, c.Name, describe(arg))
		}
	}
	result, err := f.call(r, args)
	if err != nil {
		if errors.As(err, new(function.PanicError)) {
			r.charge(5000) // it took a stack trace
		}
		return c.fail("%s() cannot use these arguments", c.Name)
	}
	return result, nil
}

func (f builtin) call(r *run, args []cty.Value) (result cty.Value, err error) {
	defer func() {
		// go-cty panics at such things as a null element or infinity less infinity, and try() may catch those.
		if r.stopped == nil && recover() != nil {
			err = function.PanicError{}
		}
	}()
	if f.cost != nil {
		f.cost(r, args)
	}
	if result, err = f.body(r, args); err == nil && !f.shallow {
		r.weigh(result)
		r.chargeComposing(result)
	}
	return result, err
}

// attempt is try() or can(). HCL's own evaluate each argument twice, which nesting makes exponential.
type attempt struct{ *hclsyntax.FunctionCallExpr }

func (a attempt) Value(ctx *hcl.EvalContext) (v cty.Value, diags hcl.Diagnostics) {
	for _, arg := range a.Args {
		if v, diags = arg.Value(ctx); !diags.HasErrors() {
			break
		}
	}
	switch {
	case a.Name == "try":
		return v, diags
	case !diags.HasErrors() && !v.IsKnown():
		return cty.UnknownVal(cty.Bool), nil
	default:
		return cty.BoolVal(!diags.HasErrors()), nil
	}
}
