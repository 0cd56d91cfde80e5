package hcltemplate

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
)

// The limits on a template.
const (
	MaxSourceBytes = 4 << 20
	MaxOutputBytes = 4 << 20
	// MaxSteps bounds the memory of one render, as its budget bounds all of them together. A line for each of 10,000 peers takes a tenth of it.
	MaxSteps = 5_000_000

	maxTokens         = 100_000 // in all the ${...} and %{...} of a template
	maxSequenceTokens = 4000
	maxSequenceBytes  = 64 << 10
	maxDepth          = 64   // of directives, of loops and of values
	maxExponent       = 1024 // binary, so about 1e308
	maxPatternBytes   = 2000
	maxWarnings       = 10
)

var (
	stepLimit   = fmt.Sprintf("rendering takes more than %d steps, which is the limit: look for nested loops, or a call that multiplies its input", MaxSteps)
	outputLimit = fmt.Sprintf("the output is larger than %d MiB: have the instance download large files", MaxOutputBytes>>20)
	depthLimit  = fmt.Sprintf("nesting is deeper than %d levels: flatten it", maxDepth)
)

const numberLimit = "a number is outside 1e-308 to 1e308 or has more than 400 digits: keep it as a string"

type steps = budget.Steps

// settleEvery is how far a run gets ahead of its budget.
const settleEvery = 2_000

func textSteps(length int) steps { return steps(length) / 8 }

// run is the state of one render. Work is charged before it is done, so nothing needs a goroutine.
type run struct {
	budget   *budget.Budget
	vars     map[string]cty.Value
	out      strings.Builder
	result   cty.Value // of an Expression
	spans    []Span
	traces   []tracer
	line     int
	spent    steps
	settled  steps // how much of that the budget knows of
	stopped  *Error
	patterns map[string]*pattern
}

// halt is the panic that leaves HCL's evaluator, which carries on after errors, and which try() must not catch.
type halt struct{}

func (r *run) stop(reason string) {
	r.stopped = errorAt(r.line, "%s", reason)
	panic(halt{})
}

func (r *run) charge(cost steps) {
	if r.stopped != nil {
		panic(halt{})
	}
	if r.spent += cost; r.spent > MaxSteps {
		r.stop(stepLimit)
	}
	if r.spent > r.settled+settleEvery {
		if err := r.settle(); err != nil {
			r.stop(err.Error())
		}
	}
}

func (r *run) settle() error {
	owed := r.spent - r.settled
	r.settled = r.spent
	return r.budget.Spend(owed)
}

// The syntax tree is shared, so the run travels in the outermost context, where no template can name it.
const runVariable = ""

var runType = cty.Capsule("run", reflect.TypeFor[run]())

func runOf(ctx *hcl.EvalContext) *run {
	for ctx.Parent() != nil {
		ctx = ctx.Parent()
	}
	return ctx.Variables[runVariable].EncapsulatedValue().(*run)
}

func (t *Template) execute(r *run) (err *Error) {
	defer func() {
		if recover() != nil {
			// go-cty panics at what it cannot compute, with text that may hold a value.
			if err = r.stopped; err == nil {
				err = errorAt(r.line, "this cannot be computed from the values given: check their types")
			}
		}
		if spent := r.settle(); err == nil && spent != nil {
			err = errorAt(r.line, "%v", spent)
		}
		if err != nil {
			err.Template = t.name
		}
	}()
	r.charge(20)
	return r.write(t.body, &hcl.EvalContext{Variables: map[string]cty.Value{runVariable: cty.CapsuleVal(runType, r)}})
}
