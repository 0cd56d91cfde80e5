package hcltemplate

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
)

func testVars() map[string]cty.Value {
	return map[string]cty.Value{
		"name":    cty.StringVal("web"),
		"n":       cty.NumberIntVal(3),
		"cert":    cty.StringVal("A\nB\n"),
		"tags":    cty.ObjectVal(map[string]cty.Value{"a": cty.StringVal("1"), "b": cty.StringVal("2")}),
		"nothing": cty.NullVal(cty.DynamicPseudoType),
	}
}

func clusterVars(size int) map[string]cty.Value {
	var peers []cty.Value
	for i := range size {
		peers = append(peers, cty.ObjectVal(map[string]cty.Value{
			"name":    cty.StringVal(fmt.Sprint("prod-", i)),
			"index":   cty.NumberIntVal(int64(i)),
			"address": cty.StringVal(fmt.Sprintf("10.0.%d.%d", i/256, i%256)),
		}))
	}
	vars := testVars()
	peer := cty.Object(map[string]cty.Type{"name": cty.String, "index": cty.Number, "address": cty.String})
	vars["muster"] = cty.ObjectVal(map[string]cty.Value{"state": cty.StringVal("new"), "peers": listOf(peer, peers)})
	return vars
}

func render(src string, vars map[string]cty.Value) (string, error) {
	template, err := Parse(budget.Offline.Start(), "base", src)
	if err != nil {
		return "", err
	}
	output, err := template.Render(budget.Offline.Start(), vars)
	return output.Text, err
}

func mustParse(t testing.TB, src string) *Template {
	t.Helper()
	template, err := Parse(budget.Offline.Start(), "base", src)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func wantError(t *testing.T, src string, err error, line int, text string) {
	t.Helper()
	var fault *Error
	if !errors.As(err, &fault) || fault.Template != "base" || fault.Line != line || !strings.Contains(fault.Message, text) {
		t.Errorf("%q\n got %v\nwant line %d and %q", excerpt(src), err, line, text)
	}
}

func TestErrorsSayHowToMend(t *testing.T) {
	for src, want := range map[string]string{
		"cd ${HOME}":                             `unknown name "HOME": add it to the variables; if it is meant for the shell, write $${HOME}`,
		"${VAR:-x}":                              "write $${VAR:-x}",
		"${#a[@]}\necho done\n":                  "write $${#a[@]}",
		"${a[@]} ${b}":                           "write $${a[@]}",
		"${f%.*}":                                "write $${f%.*}",
		"${f/*/x}":                               "write $${f/*/x}",
		"${!ref}":                                "write $${!ref}",
		"curl -w '%{http_code}'":                 "write %%{http_code}",
		"${namee}":                               `the nearest is "name"`,
		"${muster.stat}":                         `muster is a map with no .stat (the nearest is "state")`,
		"${uper(name)}":                          `the nearest is "upper"`,
		"${upper()}":                             "write upper(string)",
		`%{ if false }${file("/x")}%{ endif }`:   "server's files",
		"${timestamp()}":                         "reads the clock",
		"${uuid()}":                              "is random",
		"${tags}":                                "use join(), jsonencode()",
		"${nothing}":                             "${nothing} is null",
		"%{ if n > 1 }\n":                        "add %{ endif }",
		"%{ for p in [] }%{ endif }":             "needs %{ endfor }",
		"%{ for p [] }%{ endfor }":               "is not valid",
		`${cidrhost("10.0.0.0/30", 9)}`:          "with a number that fits",
		"%{ for peer in [1] }${per}%{ endfor }.": `the nearest is "peer"`,
	} {
		_, err := render("#cloud-config\n${n}\n"+src, clusterVars(1))
		wantError(t, src, err, 3, want)
	}
}

func TestErrorsHoldNoValues(t *testing.T) {
	const secret = "hunter2"
	vars := map[string]cty.Value{"s": cty.StringVal(secret)}
	sources := []string{
		`{for x in [s, s] : x => 1}`, `{(s) = 1}.hunter`, `[for x in [{(s) = 1}] : x.hunter]`, `{a = 1}[s]`, `s + 1`, `s ? 1 : 2`,
		`true ? {(s) = []} : {(s) = 1, b = {}}`, `try(tonumber(s))`, `regex("(${s}", s)`, `yamldecode("*${s}")`, `[s][*][s]`,
	}
	for name := range functions {
		for _, args := range []string{"s", "s, s", "s, s, s", "s, 1", "s, 1, 1", "[s]", "[s], s", "{(s) = [{}]}", "{}, s"} {
			sources = append(sources, fmt.Sprintf("[%s(%s)]", name, args))
		}
	}
	for _, src := range sources {
		if _, err := render("${"+src+"}", vars); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, want an error without the secret", src, err)
		}
	}
}

func TestWarnsOfPositionalParameters(t *testing.T) {
	warnings := mustParse(t, "${n + 1} $${1}\necho ${0} ${2-5}").Warnings()
	if len(warnings) != 2 {
		t.Fatalf("got %v", warnings)
	}
	wantError(t, "${0}", &warnings[0], 2, "write $${0}")
}

func TestCheckLooksInEveryBranch(t *testing.T) {
	for src, want := range map[string]string{
		"%{ if false }${namee}%{ endif }":                               `the nearest is "name"`,
		"${true ? 1 : muster.sate}":                                     `the nearest is "state"`,
		"%{ for p in muster.peers }${p.addr}%{ endfor }":                `the nearest is "address"`,
		"${[for p in muster.peers : p.nam]}":                            `the nearest is "name"`,
		"${muster.peers[7].idx}":                                        `the nearest is "index"`,
		"${muster.peers[*].addr}":                                       `the nearest is "address"`,
		"${muster.peers.name}":                                          "is a list with no .name",
		"${name.first}":                                                 "is a string",
		"${try(HOME, 1)}":                                               "unknown name",
		"%{ for p in [] }%{ endfor }${p}":                               "unknown name",
		"%{ if length(muster.peers) > 1 }${muster.sate}%{ endif }":      `the nearest is "state"`,
		"${try(tags.c, 1)} ${muster.peers[7].name} ${nothing.a}":        "",
		"%{ if can(tags.c) }${tags.c}%{ endif } ${{key = 1}.key}":       "",
		`${contains(keys(tags), "c") ? tags.c : ""}`:                    "",
		"%{ for k, tags in jsondecode(name) }${tags.x}${k}%{ endfor }.": "",
	} {
		err := mustParse(t, "\n"+src).Check(clusterVars(0))
		if want != "" {
			wantError(t, src, err, 2, want)
		} else if err != nil {
			t.Errorf("%q: %v", src, err)
		}
	}
}

func TestUses(t *testing.T) {
	for src, want := range map[string]bool{
		"%{ if false }${muster.state}%{ endif }": true,
		`${muster["state"]}`:                     true,
		"${jsonencode(muster)}":                  true,
		"${muster[name]}":                        true,
		"${muster.name} $${muster.state}":        false,
		"${[for muster in [] : muster.state]}":   false,
		"${{muster = 1}}":                        false,
	} {
		if got := mustParse(t, src).Uses("muster", "state"); got != want {
			t.Errorf("%q: got %v", src, got)
		}
	}
}

func TestExplain(t *testing.T) {
	template := mustParse(t, "a: ${name}\n%{ for x in [1, 2] ~}\n- ${x}\n%{ endfor ~}\nb: ${trimspace(cert)}\n${name}: 1\nc\nd\n")
	multiline := Origin{5, "${trimspace(cert)}"}
	for line, want := range []Origin{{}, {Line: 1}, {Line: 3}, {Line: 3}, multiline, multiline, {Line: 6}, {Line: 7}, {Line: 8}, {}} {
		if got := template.Explain(budget.Offline.Start(), testVars(), 1, line)[1]; got != want {
			t.Errorf("output line %d: got %+v; want %+v", line, got, want)
		}
	}
}

func TestRendersConcurrently(t *testing.T) {
	template := mustParse(t, `${length(muster.peers[*].name)}:%{ for p in muster.peers }${replace(p.name, "/.+/", "x")}%{ endfor }`)
	var group sync.WaitGroup
	for size := range 32 {
		group.Go(func() {
			if got, err := template.Render(budget.Offline.Start(), clusterVars(size)); got.Text != fmt.Sprint(size, ":", strings.Repeat("x", size)) {
				t.Errorf("%d peers: got %q, %v", size, got.Text, err)
			}
		})
	}
	group.Wait()
}

func BenchmarkRender(b *testing.B) {
	template := mustParse(b, "hostname: ${name}\n%{ for p in muster.peers ~}\n- ${p.name}=https://${p.address}:2380 # ${p.index}\n%{ endfor ~}\n")
	for _, size := range []int{3, 10_000} {
		vars := clusterVars(size)
		b.Run(fmt.Sprint(size, "peers"), func(b *testing.B) {
			for b.Loop() {
				if _, err := template.Render(budget.Offline.Start(), vars); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
