package hcltemplate

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// terraformVars is testVars in Terraform's words.
const terraformVars = `{name = "web", n = 3, cert = "A\nB\n", tags = {b = "2", a = "1"}, nothing = null}`

var syntaxCases = []string{
	"", "plain $HOME $$ 100% {{ x }} \\n \"q\"", "$${a} %%{b} $$${name} %%%{c} $%{ if true }x%{ endif } %${n} $${${n}}", "$", "a%",
	"\uFEFF${name}\n", "e\u0301 e${\"\u0301\"}", "a\r\n%{ if true ~}\r\nb\r\n%{ endif ~}\r\nc\r\n",
	"a  \n\n  ${~ name ~}  \n\n  b", "a \n${~name~}\n b", "${n~} \n ${~n}", "${n~}\n\n${~n}", "$ ${~n~} $ x", "a $${ ${~n}",
	"%{ for k, v in tags ~}\n  ${k}: ${v}\n%{ endfor ~}\n", "%{~ for x in [1, 2] ~}\n ${x}\n%{~ endfor ~}\n",
	"%{ for name in [name, n] }${name}%{ endfor }${name}", "%{ for x in [] }${x.y}%{ endfor }.",
	"%{ if n > 5 }big%{ else }%{ if \"true\" }small%{ endif }%{ endif }", "%{ if nothing != null }${nothing.x}%{ endif }.",
	"x${\n  upper( # }\n name) /* a comment that is longer than the first window } */ }\n", "x${ {a = \"}\"}.a }",
	"x${<<-EOT\n    a ${name}\n      b\n    EOT\n}", "  k: |\n    ${indent(4, cert)}", "%{\nif true\n}a%{ /* c */ endif }",
	"x${nothing}", "x${tags}", "%{ if n }x%{ endif }", "%{ for x in n }%{ endfor }", "%{ if true }", "%{ endif }", "x${}",
	"%{ if true }%{ else }%{ else }%{ endif }", "%{ for x in [] }%{ else }%{ endfor }", "%{ if true }%{ endif x }", "x${unknown}",
}

func expressionCases(t testing.TB) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/expressions.txt")
	testenv.Must(t, err)
	var cases []string
	for line := range strings.Lines(string(data)) {
		if line[0] != '#' {
			cases = append(cases, "=${jsonencode("+strings.TrimSpace(line)+")}")
		}
	}
	return cases
}

func TestEveryFunctionIsComparedWithTerraform(t *testing.T) {
	all := strings.Join(expressionCases(t), "\n")
	for name := range functions {
		if !strings.Contains(all, name+"(") {
			t.Errorf("testdata/expressions.txt never calls %s", name)
		}
	}
}

func TestResultsEqualTerraforms(t *testing.T) {
	cases := append(expressionCases(t), syntaxCases...)
	for i, want := range terraformRenders(t, cases) {
		got, err := render(cases[i], testVars())
		switch {
		case want == nil && strings.HasPrefix(cases[i], "=${jsonencode(["):
			t.Errorf("%q fails in Terraform, which hides all else on its line", cases[i])
		case want == nil && err == nil:
			t.Errorf("%q\ngives %q, but fails in Terraform", cases[i], got)
		case want != nil && (err != nil || got != *want):
			t.Errorf("%q\n got %q, %v\nwant %q", cases[i], got, err, *want)
		}
	}
}

// terraformRenders returns what templatefile makes of each template, or nil where it fails.
func terraformRenders(t *testing.T, templates []string) []*string {
	t.Helper()
	console := exec.CommandContext(t.Context(), testenv.Conda(t, "bin/terraform"), "console")
	console.Dir = t.TempDir()
	console.Env = []string{"CHECKPOINT_DISABLE=1", "HOME=" + console.Dir}
	var calls []string
	for i, src := range templates {
		testenv.Must(t, os.WriteFile(filepath.Join(console.Dir, fmt.Sprint(i)), []byte(src), 0o600))
		calls = append(calls, fmt.Sprintf(`try(templatefile("%d", %s), null)`, i, terraformVars))
	}
	// The console reads lines of at most 64 KiB.
	locals := "locals {\n  results = [" + strings.Join(calls, ",\n") + "]\n}\n"
	testenv.Must(t, os.WriteFile(filepath.Join(console.Dir, "main.tf"), []byte(locals), 0o600))
	console.Stdin = strings.NewReader("base64encode(jsonencode(local.results))\n")
	var stderr bytes.Buffer
	console.Stderr = &stderr
	out, err := console.Output()
	if err != nil {
		t.Fatalf("terraform console: %v\n%s", err, &stderr)
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.Trim(string(out), "\"\n"))
	if err != nil {
		t.Fatalf("terraform console printed %q", out)
	}
	var results []*string
	if err := json.Unmarshal(decoded, &results); err != nil || len(results) != len(templates) {
		t.Fatalf("%d results for %d templates: %v", len(results), len(templates), err)
	}
	return results
}
