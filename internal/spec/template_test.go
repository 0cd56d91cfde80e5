package spec

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding/unicode"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

const aGroup = "name: web\nkind: group\nsize: 2\n"

func parseGroup(t *testing.T, fields string) *Spec {
	t.Helper()
	s, err := Parse([]byte(aGroup + fields))
	testenv.Must(t, err)
	return s
}

func TestVarsKeepTheirTypesThroughTheStore(t *testing.T) {
	s := parseGroup(t, `vars:
  base: &base {b: [1, "1", true, ~], a: "<&>\u2028"}
  merged: {<<: *base, a: []}
  text: [no, 0644, 0x1F, 2001-01-02, 1_000, {}]
  big: 123456789012345678901234567890.5
`)
	var stored *Spec
	testenv.Must(t, json.Unmarshal(encode(s), &stored))
	again, err := Parse(stored.JSON())
	testenv.Must(t, err)
	text := cty.StringVal
	b := cty.TupleVal([]cty.Value{cty.NumberIntVal(1), text("1"), cty.True, cty.NullVal(cty.DynamicPseudoType)})
	want := cty.ObjectVal(map[string]cty.Value{
		"base":   cty.ObjectVal(map[string]cty.Value{"a": text("<&>\u2028"), "b": b}),
		"merged": cty.ObjectVal(map[string]cty.Value{"a": cty.EmptyTupleVal, "b": b}),
		"text":   cty.TupleVal([]cty.Value{text("no"), text("0644"), text("0x1F"), text("2001-01-02"), text("1_000"), cty.EmptyObjectVal}),
		"big":    cty.MustParseNumberVal("123456789012345678901234567890.5"),
	})
	for _, form := range []*Spec{s, stored, again} {
		if got := cty.ObjectVal(Values(form.Vars)); !got.RawEquals(want) || string(form.Vars["base"]) != string(s.Vars["base"]) {
			t.Errorf("the vars are %#v in %s", got, form.JSON())
		}
	}
}

func TestWarnsOfANumberThatLosesItsSpelling(t *testing.T) {
	got := parseGroup(t, "vars: {a: 1.10, b: '1.10', c: 10, d: 1.5}\nsecrets: {e: 77e3}").Warnings()
	if len(got) != 2 || !strings.HasPrefix(got[0], "vars.a: ") || !strings.HasPrefix(got[1], "secrets.e: ") || strings.Contains(got[1], "77") {
		t.Errorf("the warnings are %q", got)
	}
}

func TestTemplateFieldsAreChecked(t *testing.T) {
	bomb := "vars:\n  a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for fields, want := range map[string]string{
		"templates: [{file: a.yaml}]":                                "templates[0].file: the server reads no files: use `muster apply -f`",
		"templates:\n- name: a\n  content: #cloud-config":            "needs content or file",
		"templates: [{name: a, content: ''}, {name: a, content: b}]": "another template has the name",
		"templates: [{name: \"a\\nb\", content: ''}]":                `the name "a?b" must be`,
		"templates: [{contents: a}]":                                 `the nearest is "content"`,
		"templates: [" + strings.Repeat("{content: ''},", 33) + "]":  "at most 32",
		"vars:\u00a0a\nbind: {}":                                     "line 4 has a no-break space",
		"vars: {muster: 1}":                                          "already have",
		"vars: {a b: 1}":                                             "is not a name",
		"vars: {a: 1}\nsecrets: {a: hunter2}":                        "secrets.a: is also given in vars",
		"bind: {a: }":                                                "must name a fact",
		"secrets: {a: !hunter2 }":                                    "has a YAML tag",
		"secrets: {a: *hunter2}":                                     "quote a value that starts with *",
		"secrets: {a: caf\xe9}":                                      "save it as UTF-8",
		bomb:                                                         "the spec expands to more than",
	} {
		if _, err := Parse([]byte(aGroup + fields)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s: got %v, want %s", fields, err, want)
		}
	}
}

func TestTemplateFilesAsPeopleSaveThem(t *testing.T) {
	const content = "#cloud-config\nfinal_message: é\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return text
		}
	}
	want := parseGroup(t, fmt.Sprintf("templates: [{name: base.yaml, content: %q}]", content)).JSON()
	for name, save := range map[string]func(string) string{
		"BOM":              func(text string) string { return "\uFEFF" + text },
		"no last line end": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		for _, text := range []string{
			"\n---\nname: web\nkind: Group\nsize: '2'\ntemplates:\n- file: in/base.yaml\n",
			`{"name": "web", "kind": "group", "size": 2, "templates": [{"file": "in/base.yaml"}]}`,
		} {
			s, err := ParseWithFiles([]byte(save(text)), func(path string) ([]byte, error) {
				if path != "in/base.yaml" {
					return nil, fs.ErrNotExist
				}
				return []byte(save(content)), nil
			})
			if err != nil || string(s.JSON()) != string(want) {
				t.Errorf("%s of %q: %v, %+v", name, text, err, s)
			}
		}
	}
}

func TestMaskedSecretsKeepTheirValues(t *testing.T) {
	old := parseGroup(t, "secrets: {a: hunter2, b: {c: hunter3}}")
	read, err := Parse(old.Public())
	if err != nil || strings.Contains(string(old.Public()), "hunter") {
		t.Fatalf("%v in %s", err, old.Public())
	}
	if kept, err := read.Unmasked(old); err != nil || string(kept.JSON()) != string(old.JSON()) {
		t.Errorf("applied again, it is %+v, %v", kept, err)
	}
	if _, err := read.Unmasked(nil); err == nil || !strings.Contains(err.Error(), "secrets.a: is the mask") {
		t.Errorf("with nothing stored: %v", err)
	}
}
