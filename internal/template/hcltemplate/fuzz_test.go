package hcltemplate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/template/budget"
)

// FuzzAgreesWithHCL covers what a template renders. This covers a bind, and all else that is asked of a parsed text.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{"muster.peers[*].name", "a ${name} b", "[for k, v in {a = 1} : try(v.x, k)]", "${", "}${/*", "n % 0", "<<E\n${n}\nE\n", `"1p2000000000" + 0`} {
		f.Add(seed)
	}
	vars := testVars()
	f.Fuzz(func(t *testing.T, src string) {
		b := budget.Limits{Steps: 500_000, Bytes: 8 << 20}.Start()
		e, err := ParseExpression(b, "bind", src)
		if err == nil {
			e.Uses("muster", "peers")
			e.Explain(b, vars, 0, 1, 2)
			if err = e.Check(vars); err == nil {
				_, err = e.Value(b, vars)
			}
		}
		if _, typed := errors.AsType[*Error](err); err != nil && !typed {
			t.Errorf("the error %v has the type %[1]T", err)
		}
	})
}

func FuzzRemainderAgreesWithCty(f *testing.F) {
	f.Add(int64(17), int64(16))
	f.Add(int64(-7), int64(2))
	f.Add(int64(1<<31-1), int64(0))
	f.Fuzz(func(t *testing.T, a, b int64) {
		vars := map[string]cty.Value{"a": cty.NumberIntVal(a), "b": cty.NumberIntVal(b), "want": cty.NumberIntVal(a).Modulo(cty.NumberIntVal(b))}
		got, err := render("${a % b / 3} ${want / 3}", vars)
		if mine, want, _ := strings.Cut(got, " "); err != nil || mine != want {
			t.Errorf("%d %% %d: got %q, %v", a, b, got, err)
		}
	})
}

func TestARemainderCostsNoMoreThanASum(t *testing.T) {
	vars := map[string]cty.Value{"n": cty.NumberIntVal(17)}
	allocations := func(operator rune) float64 {
		template := mustParse(t, fmt.Sprintf("${n %c 16}", operator))
		return testing.AllocsPerRun(20, func() {
			_, err := template.Render(budget.Offline.Start(), vars)
			testenv.Must(t, err)
		})
	}
	if remainder, sum := allocations('%'), allocations('+'); remainder > sum {
		t.Errorf("a remainder allocates %v times, and a sum %v", remainder, sum)
	}
}
