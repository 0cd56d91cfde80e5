package hcltemplate

import (
	"errors"
	"fmt"
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// hclFunctions are enough to exercise the calling and converting here. TestResultsEqualTerraforms has every function.
var hclFunctions = map[string]function.Function{
	"can": tryfunc.CanFunc, "try": tryfunc.TryFunc, "concat": stdlib.ConcatFunc, "distinct": stdlib.DistinctFunc,
	"element": stdlib.ElementFunc, "join": stdlib.JoinFunc, "jsonencode": stdlib.JSONEncodeFunc, "keys": stdlib.KeysFunc,
	"max": stdlib.MaxFunc, "merge": stdlib.MergeFunc, "setunion": stdlib.SetUnionFunc, "upper": stdlib.UpperFunc,
}

var (
	// pastALimit matches the refusals of work that HCL, which has no limits, might not survive.
	pastALimit = regexp.MustCompile(`steps|MiB|tokens|deeper than|a number is outside`)
	// malformedCall matches those of a call that HCL minds only if its result is needed.
	malformedCall = regexp.MustCompile(`wrong number of arguments|write try\(`)
	// loneReturn ends HCL's reading of a template: it fails, or takes all the rest as text.
	loneReturn = regexp.MustCompile(`\r([^\n]|$)`)
)

// FuzzAgreesWithHCL holds the scanning, rewriting and evaluating here to what HCL makes of a whole template:
// both give the same text, or both fail. docs/templates.md lists the differences that it allows.
func FuzzAgreesWithHCL(f *testing.F) {
	for _, src := range append(expressionCases(f), syntaxCases...) {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		if !utf8.ValidString(src) || loneReturn.MatchString(src) {
			t.Skip("HCL does not read such text reliably")
		}
		got, err := render(src, testVars())
		if refusal := fmt.Sprint(err); pastALimit.MatchString(refusal) || malformedCall.MatchString(refusal) {
			t.Skip("this is refused here by design")
		}
		want, hclErr := renderByHCL(t, src)
		if (err == nil) != (hclErr == nil) || got != want {
			t.Fatalf("%q\n got %q, %v\nwant %q, %v", src, got, err, want, hclErr)
		}
	})
}

// renderByHCL skips the test if the template calls a function that is not among hclFunctions.
func renderByHCL(t *testing.T, src string) (string, error) {
	expr, diags := hclsyntax.ParseTemplate([]byte(src), "", hcl.InitialPos)
	if diags.HasErrors() {
		return "", diags
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, is := node.(*hclsyntax.FunctionCallExpr); is && hclFunctions[call.Name] == (function.Function{}) {
			t.Skip("HCL is not given this function")
		}
		return nil
	})
	// A template that is one interpolation would keep its value's type, so it is wrapped to make text.
	whole := &hclsyntax.TemplateExpr{Parts: []hclsyntax.Expression{expr}}
	value, diags := whole.Value(&hcl.EvalContext{Variables: testVars(), Functions: hclFunctions})
	if diags.HasErrors() {
		return "", diags
	}
	if !value.IsKnown() {
		return "", errors.New("the result is unknown")
	}
	return value.AsString(), nil
}
