package cloudconfig

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

//go:embed testdata/read.py
var readScript string

// cloudInitReads returns Python's spelling of what each text means, or "" where it is refused.
func cloudInitReads(t *testing.T, texts []string) []string {
	t.Helper()
	input, err := json.Marshal(texts)
	testenv.Must(t, err)
	python := exec.CommandContext(t.Context(), "chroot", testenv.GuestRoot(t), "/usr/bin/python3", "-B", "-c", readScript)
	var stderr bytes.Buffer
	python.Stdin, python.Stderr = bytes.NewReader(input), &stderr
	out, err := python.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	var meanings []string
	if err := json.Unmarshal(out, &meanings); err != nil || len(meanings) != len(texts) {
		t.Fatalf("%d results for %d texts: %v", len(meanings), len(texts), err)
	}
	return meanings
}

var scalarCases = append(strings.Fields(`
	0644 0o644 0888 0x1F 0x_ 0b1_0 0b_ 0_ -0 +1 1_000 1e3 1.0e+3 1.10 1. .5 -.5 ._ .inf -.INF .NaN -.nan 1:30 -1:30 1:60 0:30 1:30.5
	52:54:00:12:34:56 no No nO y on OFF ~ null NULL = << 2001-12-14 2001-1-4 2023-02-29 0000-01-01 2001-12-14t21:59:43.10-05:00
	2001-12-14T24:00:00 2001-12-14T1:02:60 2001-12-14T01:02:03+24 $VAR $private_ipv4 ${x} a#b a:b -a ?a :a a? @a %a é 😀 ... --- .a
	http://a/b?c=d "0644" 'no' "" "=" "<<" "\x85\u2028\ufeff\0\e\xe9\U0001F600" "\/\_\N" "\\/\\\/" s/\//\\/ "\q" "\'" "\\'" '\' a\'b "a\r\nb" "\ta\n"`),
	"", "a b", "a  #b", "{{ x }}", "echo {{ x }}", "'a: b'", "'a '", "2001-12-14 21:59:43 Z", "a\u0085  b", "'a\u2028b'", "a\uFEFFb", "\x7f",
	"!!str 0644", "!!int '0644'", "!!int x", "!!float 1", "!!float 1e3", "!!bool yEs", "!!bool 1", "!!null x", "!!timestamp 2001-1-4",
	"!!binary /w==", "!!binary /w", "!!binary 'Y*Q= ='", "!!binary é", "!!python/unicode a", "!!python/name:os.system ''", "!a b", "! 12",
	"!!seq a", "a\tb", "'a\tb'", "\"a\\\tb\"", "a\\\tb", "a\t", "'a'\t", "a #\tb", "'"+strings.Repeat("k", 1000)+"'")

var yamlCases = []string{
	"", "# nothing", "a: 1\nb: 2\na: 3", "{yes: a, true: b, 1: c, 1.0: d, 0x1: e, '1': f, ~: g, null: h}", "? " + strings.Repeat("k", 2000) + "\n: [1]",
	"a: &x {k: 1, l: [2]}\nb: *x\nc: {k: 3, <<: *x}", "a: &x {k: 1}\nb: &y {k: 2, l: 2}\nc: {<<: [*x, *y]}\nd: {<<: *x, <<: *y}",
	"<<: {a: 1}\nb: 2", "a: {<<: 1}", "a: {<<: [1]}", "a: &x 1\nb: &x 2", "a: *x", "&k a: 1\nb: {*k : 2}", "a: &x.y 1", "? [a]\n: 1",
	"a: !!set {x}\nb: !!omap [x: 1, y: 2]\nc: !!pairs [x: 1, x: 2]\nd: !!omap []", "a: !!omap [1]", "a: !!map [1]", "a: !x {}",
	"a: [[], {}, [[1]], [{b: {c: [d]}}], ~]", `{"a": [1, true, null], "b":"c"}`, "{\"a\":\t1}", "a: 1\n\t\nb: 2", "a: 1\n---\nb: 2", "a: 1\n---\n",
	"a: !!binary |\n  /w\n  ==\n", "a: |\n  x\n\n\n", "a: |+\n  x\n\n\n", "a: |-\n  x\n  y\n", "a: |\n  x", "a: |2\n    x\n  y\n", "a: |\n\n  x\n",
	"a: |\n  x  \n     \n  \ty\t\n   ", "a: |\n  \tx\n  y\\\t\\'\n", "a: |\n  x\n\ty\n", "a: |\t\n  x\n", "a: |+\n\n", "a: |\n  #end\n  ---\n  ...\n",
	"a: >\n  x\n  y\n\n   z\n  w\n", "a: >\n  x\n  \ty\n  z\n", "a: \"x\t\n\ty\"", "a: x\n  y\n\n  z", "a: \"x\\n \"", "a:\n- - |\n    x\n    y\n  - b: |\n      z\n",
	"%YAML 1.1\n---\na: 1", "a: 1\rb: 2",
}

func TestMeaningSurvivesAsPyYAMLReadsIt(t *testing.T) {
	texts := append([]string(nil), yamlCases...)
	for _, s := range scalarCases {
		texts = append(texts, "a: "+s+"\n", "a:\n- "+s+"\n", "a: ["+s+"]\n", "a:\n  "+s+": 1\n")
	}
	var inputs []string
	refusals := make([]error, len(texts))
	for i, text := range texts {
		merged := ""
		if _, refusals[i] = parse("base", header+text); refusals[i] == nil {
			merged = mustMerge(t, header+text)
		}
		inputs = append(inputs, header+text, merged)
	}
	meanings := cloudInitReads(t, inputs)
	for i, text := range texts {
		switch want, got := meanings[2*i], meanings[2*i+1]; {
		case refusals[i] != nil && want != "":
			t.Errorf("%q is refused (%v), but means %s", text, refusals[i], want)
		case refusals[i] == nil && got != want:
			t.Errorf("%q meant %q, and now means %q", text, want, got)
		}
	}
}

func TestMergedPartsAsPyYAMLReadsThem(t *testing.T) {
	merged := mustMerge(t,
		header+"a: &x {k: [0644], yes: 1}\nb: *x\n",
		header+"c: &x {k: [no], true: 1.10}\na: {<<: *x}\n",
		"#!/bin/sh\n\tx \n\xff")
	const path = "'/var/lib/muster/scripts/01-my-part'"
	want := fmt.Sprintf(`{'a': {'k': [420, False], True: 1.1}, 'b': {'k': [420], True: 1}, 'c': {'k': [False], True: 1.1}, `+
		`'write_files': [{'path': %s, 'permissions': '0700', 'content': b'#!/bin/sh\n\tx \n\xff'}], 'runcmd': [%[1]s]}`, path)
	if got := cloudInitReads(t, []string{merged})[0]; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}
