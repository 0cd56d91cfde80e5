package cloudconfig

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// filled puts word in place of each ~ of a pattern, as an interpolation would.
func filled(pattern, word string) (text string, values []hcltemplate.Span) {
	for i, literal := range strings.Split(pattern, "~") {
		if i > 0 {
			values = append(values, hcltemplate.Span{Start: len(text), End: len(text) + len(word)})
			text += word
		}
		text += literal
	}
	return text, values
}

func FuzzShapeReadsAsTheText(f *testing.F) {
	for _, pattern := range []string{
		"a: ~\nb: [~, '~', \"~\", ~: 1]", "a: |\n  ~ ~\nb: >\n ~\n ~", "~: 1\n1: 2", "a: \"\\~\"", "a: &~ 1\nb: *~", "a: !!int ~", "a: |~\n  x",
		"a: 1 # ~\nb: \"\\uE000\"", "a: &x [~]\nb: *x\nc: ~", "write_files: [{path: ~, permissions: ~, encoding: b64, content: ~}]", "a: --~\nb: 0~\nc: \uE000",
		"a: \"~\t\\/\"\r\nb: ~", "<<: {a: ~}\nb: {~}",
	} {
		for _, word := range []string{"n", "644", "no", "2030-02-31", "a: b"} {
			f.Add(pattern, word)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, word string) {
		text, values := filled(header+pattern, word)
		want, wantErr := parse("a", text)
		for range 3 { // it is noted, parsed, and reused
			got, err := Parse(budget.Offline.Start(), "a", text, values)
			if !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("%q reads as %+v (%v), and by its shape as %+v (%v)", text, want, wantErr, got, err)
			}
		}
	})
}

func TestConfigsOfOneShapeAreParsedOnce(t *testing.T) {
	pattern, instance := header+"runcmd:\n"+strings.Repeat("- [echo, ~]\n", 50), 0
	allocations := func(byShape bool) float64 {
		return testing.AllocsPerRun(20, func() {
			instance++
			text, values := filled(pattern, fmt.Sprint("web-", instance))
			if !byShape {
				values = nil
			}
			_, err := Parse(budget.Offline.Start(), "a", text, values)
			testenv.Must(t, err)
		})
	}
	if byShape, alone := allocations(true), allocations(false); byShape > 0.7*alone {
		t.Errorf("it allocates %v times by its shape, and %v without", byShape, alone)
	}
}

func TestShapesStayWithinTheirBudget(t *testing.T) {
	before, filler := testenv.LiveMiB(), strings.Repeat("x", maxShapeBytes-100)
	for n := range 500 {
		text, values := filled(fmt.Sprint(header, "a: ~", n, filler), "word")
		readShape(budget.Offline.Start(), text, values)
	}
	if grown := testenv.LiveMiB() - before; grown > 20 {
		t.Errorf("shapes of 31 MiB have left %d MiB in use", grown)
	}
}

// The writer must spell any text so that it reads back as text, and any bare scalar so that it keeps its type.
func FuzzScalarsReadBack(f *testing.F) {
	for _, seed := range []string{"no", "0644", "08", "1:30", "1_0.5e+3", ".inf", "2001-12-14 21:59:43.10 -5", "a\n b\n\n", "- a", "0x_", "=", "\t"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		for _, n := range []*node{str(text), {tag: resolve(text), text: text}} {
			if !readable(n.tag, n.text) {
				continue
			}
			identify(n)
			written, err := Merge(&Part{config: mapOf(entry{str("a"), n})})
			testenv.Must(t, err)
			if got := mustParse(t, "a", string(written)).config.get("a"); got.tag != n.tag || n.tag != nullTag && got.text != text {
				t.Errorf("%s %q reads back as %s %q", n.tag, text, got.tag, got.text)
			}
		}
	})
}
