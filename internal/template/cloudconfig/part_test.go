package cloudconfig

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/template/budget"
)

const header = "#cloud-config\n"

func parse(name, text string) (*Part, error) { return Parse(budget.Offline.Start(), name, text, nil) }

func mustParse(t testing.TB, name, text string) *Part {
	t.Helper()
	p, err := parse(name, text)
	testenv.Must(t, err)
	return p
}

func mustMerge(t testing.TB, texts ...string) string {
	t.Helper()
	var parts []*Part
	for _, text := range texts {
		parts = append(parts, mustParse(t, "my part", text))
	}
	merged, err := Merge(parts...)
	testenv.Must(t, err)
	return string(merged)
}

// wantError also holds that no message repeats the value hunter2.
func wantError(t *testing.T, text string, err error, line int, message string) {
	t.Helper()
	var fault *Error
	if !errors.As(err, &fault) || fault.Part != "base" || fault.Line != line ||
		!strings.Contains(fault.Message, message) || strings.Contains(fault.Message, "hunter2") {
		t.Errorf("%.200q\n got %v\nwant line %d and %q", text, err, line, message)
	}
}

func TestMerge(t *testing.T) {
	got := mustMerge(t,
		header+"hostname: a\npackages: [etcd]\napt: {x: 1, y: [1]}\nruncmd: [first]\n",
		header+"hostname: b\npackages:\nruncmd:\napt: {x: 0644, y: [2], z: no}\nmerge_how: list(replace)\n",
		"#!/bin/sh\necho $VAR {{ x }}\n#end\n",
		"#!/bin/sh",
		"",
		header+"runcmd: [start]\n")
	want := `#cloud-config
hostname: b
packages:
  - etcd
apt:
  x: 0644
  y:
    - 1
    - 2
  z: no
runcmd:
  - first
  - /var/lib/muster/scripts/01-my-part
  - /var/lib/muster/scripts/02-my-part
  - start
write_files:
  - path: /var/lib/muster/scripts/01-my-part
    permissions: "0700"
    content: |
      #!/bin/sh
      echo $VAR {{ x }}
      #end
  - path: /var/lib/muster/scripts/02-my-part
    permissions: "0700"
    content: "#!/bin/sh"
merge_how: dict(no_replace,recurse_list)+list(append)
#end
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestMergesShareAPart(t *testing.T) {
	const text = header + "runcmd: [a, b, c]\napt: {x: {y: 1}}\n"
	shared := mustParse(t, "base", text)
	var group sync.WaitGroup
	for i := range 16 {
		own := fmt.Sprintf(header+"runcmd: [c%d]\napt: {x: {z%[1]d: 1}}\n", i)
		part, want := mustParse(t, "own", own), mustMerge(t, text, own)
		group.Go(func() {
			if got, err := Merge(shared, part); string(got) != want {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
	group.Wait()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const body = "write_files:\n- path: /a\n  content: |\n    one\n    two\n"
	for _, clean := range []string{header + body, "#!/bin/sh\necho\n"} {
		variants := []string{"\uFEFF" + clean, "\n \t\n" + clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n")}
		if clean == header+body {
			variants = append(variants, "# a note\n#included by all\n"+clean, "---\n"+clean, header+"---\n"+body,
				"---\n"+header+"---\n"+body+"...\n", "#Cloud-Config \n"+body, "  "+clean)
		}
		for _, variant := range variants {
			if got := mustMerge(t, variant); got != mustMerge(t, clean) {
				t.Errorf("%q gives\n%s", variant, got)
			}
		}
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"## template: jinja\n" + header:              "does not pass through cloud-init's jinja",
		"#include https://hunter2":                   "#include cannot be merged",
		"#cloud-boothook\n#!/bin/sh":                 "bootcmd",
		"#cloud-config-archive\n[]":                  "each entry",
		"Content-Type: multipart/mixed; boundary=\"": "MIME",
		"runcmd: [hunter2]":                          "must start with #cloud-config",
		"#!/bin/sh":                                  "move it to the top",
	} {
		_, err := parse("base", "# a note\n"+text)
		wantError(t, text, err, 2, want)
	}
}

func TestErrorsNameTheLastLineAndAMend(t *testing.T) {
	const file = "write_files:\n- path: /a\n"
	for text, want := range map[string]string{
		"runcmd: hunter2":                            "must be a list",
		"runcmd:\n- a\n- echo key: hunter2":          "quote the whole command",
		"bootcmd:\n- true":                           "read as a boolean",
		"runcmd:\n- [echo, [hunter2]]":               "word 2",
		"write_files:\n  path: /a":                   "must be a list",
		"write_files:\n- hunter2":                    "must be a map",
		file + "- content: hunter2":                  "has no path",
		file + "  content: {a: hunter2}":             "content: |",
		file + "  content:":                          "but is empty",
		file + "  permissions: hunter2":              "must be octal",
		file + "  owner: 10:10":                      "quote it",
		file + "  encoding: hunter2":                 "must be one of",
		file + "  encoding: b64\n  content: hunter2": "not the base64",
		file + "  encoding: gz\n  content: hunter2":  "!!binary",
		file + "  content: |\n    a\n  - hunter2":    "not valid YAML",
		file + "  content: |\n    a\nhunter2":        "not valid YAML",
		"a:\n  b: 1\n  c:\n    d: 1\n   e: 2":        "not valid YAML",
		"a: 1\npassword: *hunter2":                   "starts with *",
		"password: !hunter2 a":                       "starts with !",
		"a: &hunter2 1\nb: &hunter2 2":               "rename",
		"a: {{ hunter2 }}":                           "starts with {{",
		"a:\n\tb: 1":                                 "use spaces",
		"a: 1\nb: x\ty":                              "use spaces",
		"a: 1\nb: \x7f":                              "control character",
		"a: 1\nb: \xff":                              "not UTF-8",
		"a: 2023-02-29":                              "takes this for a date",
		"a: 1\n---":                                  "one YAML document",
		"a: &a [*a]":                                 "its own anchor",
		"- hunter2":                                  "not a list",
	} {
		_, err := parse("base", "\n"+header+text+"\n# the end\n")
		wantError(t, text, err, 3+strings.Count(text, "\n"), want)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		"runcmds: [a]":                                                           `the nearest is "runcmd"`,
		"runcmd: [a]\nruncmd: [b]":                                               `"runcmd" is given again, so its value on line 2 is lost`,
		"merge_type: list(replace)":                                              "is ignored",
		"write_files:\n- path: /a\n  permission: 1":                              `the nearest is "permissions"`,
		"write_files:\n- path: /a\n  permissions: 644":                           "read as decimal",
		"runcmd:\n- [chmod, 0644, /a]":                                           "word 2",
		"runcmd:\n- [sleep, 5]\nmerge_how: " + MergeHow:                          "",
		"write_files:\n- &a {path: /a, permissions: 0644}\n- {<<: *a, path: /b}": "",
	} {
		switch warnings := mustParse(t, "base", header+text).Warnings(); {
		case len(warnings) == 1 && want != "":
			wantError(t, text, &warnings[0], 2+strings.Count(text, "\n"), want)
		case len(warnings) != 0 || want != "":
			t.Errorf("%q: got %v, want %q", text, warnings, want)
		}
	}
}

func TestExpansionIsRefused(t *testing.T) {
	chain := func(first, link string, length int) string {
		text := "a0: &a0 " + first + "\n"
		for i := 1; i < length; i++ {
			text += fmt.Sprintf("a%d: &a%[1]d %s\n", i, strings.ReplaceAll(link, "*", fmt.Sprint("*a", i-1)))
		}
		return text
	}
	for text, want := range map[string]string{
		chain("x", "[*, *]", 200):                                             "aliases expanded",
		chain("{k: v}", "{<<: [*, *]}", 200):                                  "aliases expanded",
		chain(strings.Repeat("x", 1<<20), "*", 1) + "b: [*a0, *a0, *a0, *a0]": "aliases expanded",
		chain("x", "[*]", 200):                                                "deeper than",
		"a: " + strings.Repeat("[", 99) + strings.Repeat("]", 99):             "deeper than",
		strings.Repeat("#", MaxPartBytes):                                     "larger than",
	} {
		if _, err := parse("base", header+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
	indented := mustParse(t, "base", header+"a: "+strings.Repeat("[", 63)+`"`+strings.Repeat(`x\n`, 200_000)+`"`+strings.Repeat("]", 63))
	if _, err := Merge(indented); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v, want the merged size refused", err)
	}
}

func TestLargeConfigIsKeptWhole(t *testing.T) {
	body := "write_files:\n  - path: /a\n    content: |\n" + strings.Repeat("      a line of the file\n", 50_000) +
		"runcmd:\n" + strings.Repeat("  - echo\n", 50_000)
	if got := mustMerge(t, header+body); !strings.HasPrefix(got, header+body) {
		t.Errorf("%d bytes came out as %d", len(body), len(got))
	}
}

// FuzzParseAndMerge holds that whatever is accepted is written so that it reads back the same.
func FuzzParseAndMerge(f *testing.F) {
	for _, text := range yamlCases {
		f.Add(header+text, "#!/bin/sh\n"+text)
		f.Add(header+text, header+text)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		a, errA := parse("a", first)
		b, errB := parse("b", second)
		if errA != nil || errB != nil {
			return
		}
		merged, err := Merge(a, b)
		if err != nil || len(merged) > MaxPartBytes {
			return
		}
		if again := mustMerge(t, string(merged)); again != string(merged) || strings.Index(again, "\n#end\n") != len(again)-6 {
			t.Errorf("wrote\n%s\nwhich reads back as\n%s", merged, again)
		}
	})
}
