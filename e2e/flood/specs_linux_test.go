package flood_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	// The limit that docs/limits.md states for costly specs.
	maxSpecMemoryMiB = 400
	// maxSpecTime is about twenty times what the costliest takes on an idle machine.
	maxSpecTime = 30 * time.Second
)

const group = "name: costly\nkind: group\nsize: 1\n"

// numbered repeats a format with the numbers from 0.
func numbered(count int, format string) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

// templates returns the field with so many copies of one template.
func templates(count int, content string) string {
	return fmt.Sprintf("templates:\n- {content: &t %q}\n", content) + strings.Repeat("- {content: *t}\n", count-1)
}

// loop repeats text thousands of times, in a template that differs between instances.
func loop(thousands int, text string) string {
	return fmt.Sprintf("%%{ for i in range(%d + 0 * muster.index) }%%{ for j in range(1000) }%s%%{ endfor }%%{ endfor }", thousands, text)
}

const (
	steps  = "limit of 30000000 steps"
	memory = "limit of 96 MiB"
)

// costlySpec is a spec, and the words of the limit that it breaks.
type costlySpec struct{ name, text, limit string }

func refusedSpecs() []costlySpec {
	const script, cloud = "#!/bin/sh\n", "#cloud-config\n"
	return []costlySpec{
		{"large binds", group + "bind:\n  b: &big indent(9000000, \"a\\nb\")\n" + numbered(60, "  b%d: *big\n") + templates(1, script+"${length(["+numbered(60, "b%d,")+"])}"), memory},
		{"binds of small maps", group + "bind:\n" + numbered(30, "  b%d: '[for i in range(300) : [for j in range(100) : {a = j}]]'\n") + templates(1, script+"${length(["+numbered(30, "b%d,")+"])}"), memory},
		{"many binds", group + "bind:\n  b: &long '[" + strings.Repeat("1,", 1500) + "]'\n" + numbered(2000, "  b%d: *long\n"), memory},
		{"a huge number in member_name", group + `member_name: 'n${"1p2000000000" + 0}'`, "outside 1e-308 to 1e308"},
		{"arithmetic in member_name", group + "max_size: 100000\nmember_name: n${index" + strings.Repeat("+1", 90) + "}", steps},
		{"many slow templates", group + templates(32, script+loop(100, "")), steps},
		{"many large outputs", group + templates(32, script+"${indent(4000000 + muster.index, \"\\n\")}"), steps},
		{"many tokens", group + templates(32, script+strings.Repeat("${muster.name}", 15_000)), memory},
		{"dense YAML in the spec", group + "vars: {a: {" + strings.Repeat("a,", 2_000_000) + "}}", memory},
		{"YAML just within the budget", group + "vars: {a: {" + strings.Repeat("a,", 280_000) + "}}", "is given twice"},
		{"dense JSON", `{"vars": {"a": [` + strings.Repeat("1,", 2_000_000) + "1]}}", "more than 200000 values"},
		{"dense YAML from a template", group + templates(1, cloud+"a: {"+loop(10, strings.Repeat("a,", 200))+"}"), memory},
		{"aliases in the spec", group + "vars:\n  a: &a [" + strings.Repeat("1,", 1000) + "]\n  b: [" + strings.Repeat("*a,", 1000) + "]", "more than 200000 values"},
		{"aliases in templates", group + templates(32, cloud+"a: &a ["+strings.Repeat("1,", 600)+"]\nb: ["+strings.Repeat("*a,", 600)+"]"), memory},
		{"text that grows when stored", group + "vars: {a: \"" + strings.Repeat("<", 2<<20) + "\"}", "8 MiB"},
		{"a long tag prefix", "%TAG ! " + strings.Repeat("a", 1<<20) + "\n---\n" + group + "vars: {a: [" + strings.Repeat("!a b,", 50_000) + "]}", memory},
		{"many Ignition files", group + templates(1, `{"ignition": {"version": "3.0.0"}, "storage": {"files": [`+loop(50, `{"path": "/${i}-${j}"},`)+`{"path": "/a"}]}}`), "limit of"},
		{"a long unit", group + templates(1, `{"ignition": {"version": "3.5.0"}, "systemd": {"units": [{"name": "a.service", "contents": "`+loop(4, strings.Repeat(`a=b\n`, 190))+`"}]}}`), "limit of"},
		{"one slow template", group + templates(1, script+loop(1000, "")), "more than 5000000 steps"},
		{"a large output", group + templates(1, script+loop(5, strings.Repeat("a", 1000))), "larger than 4 MiB"},
		{"a large merged config", group + templates(5, script+"${indent(4000000, \"\\n\")}"), "larger than 16 MiB"},
		{"aliases in one template", group + templates(1, cloud+"a: &a ["+strings.Repeat("1,", 1000)+"]\nb: ["+strings.Repeat("*a,", 1000)+"]"), "500000 values"},
		{"tokens in one template", group + templates(1, script+strings.Repeat("${["+strings.Repeat("1,", 1500)+"]}", 40)), "100000 tokens"},
		{"a long expression", group + templates(1, script+"${"+strings.Repeat("(", 1<<20)), "64 KiB and 4000 tokens"},
		{"nested directives", group + templates(1, script+strings.Repeat("%{ if true }", 100_000)), "64 levels"},
		{"nested vars", group + "vars: " + strings.Repeat("{a: ", 5000) + strings.Repeat("}", 5000), "64 levels"},
		{"a long pattern", group + templates(1, script+`${regex("`+strings.Repeat("a?", 1001)+`", "")[0]}`), "longer than 2000 bytes"},
		{"a long range", group + templates(1, script+"${length(range(1025))}"), "range()"},
		{"many keys and no header", group + templates(1, loop(80, "k${i}-${j}: 1\n")), "must start with #cloud-config"},
		{"a typo among many names", group + "vars:\n" + numbered(35_000, "  "+strings.Repeat("v", 90)+"%d: 1\n") + templates(1, script+"${"+strings.Repeat("w", 90)+"}"), "unknown name"},
	}
}

func honestSpecs() []costlySpec {
	const fleet = "name: costly\nkind: group\nsize: 100000\nmember_name: web${index + 1}\n"
	file := "#cloud-config\nwrite_files:\n- path: /a\n  content: |\n    ${muster.name}\n"
	deep := strings.Repeat("{"+strings.Repeat("k", 60)+": ", 60)
	return []costlySpec{
		{name: "a group of 100,000", text: fleet + templates(1, file)},
		{name: "a line for each of 10,000 peers", text: "name: costly\nkind: group\nsize: 10000\n" + templates(3, file+"%{ for p in muster.peers }    ${p.address} ${p.name}\n%{ endfor }")},
		{name: "a template of 3.5 MiB", text: group + templates(1, file+strings.Repeat("    echo \"$HOME\" | grep -q ${\"a\"} # a comment\n", 1)+strings.Repeat("    test -d \"$HOME\" && echo a line of a script that is very long\n", 52_000))},
		{name: "32 templates", text: group + templates(32, file+strings.Repeat("    echo \"$HOME\" ${muster.index}\n", 500))},
		{name: "an Ignition file of 2 MiB", text: group + templates(1, `{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/a", "contents": {"source": "data:;base64,`+strings.Repeat("abcd", 1<<19)+`"}}]}}`)},
		{name: "1,000 Ignition files", text: group + templates(1, `{"ignition": {"version": "3.0.0"}, "storage": {"files": [`+loop(1, `{"path": "/${j}", "mode": 420, "contents": {"source": "data:,a"}},`)+`{"path": "/a"}]}}`)},
		{name: "90,000 keys", text: "name: costly\nkind: etcd\nsize: 3\nkeys:\n" + strings.ReplaceAll(numbered(9, "- prefix: p%d\n  values:\nVALUES"), "VALUES", numbered(10_000, "    key%d: a value\n"))},
		{name: "deep vars", text: group + "vars: {a: " + deep + "{" + numbered(90_000, "k%d: 1,") + strings.Repeat("}", 62)},
	}
}

func call(t *testing.T, s *rig.Service, token, line, body string) (status int, answer string) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Timeout: maxSpecTime, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a part of it is wrong too
	return response.StatusCode, string(text)
}

func checkMemory(t *testing.T, s *rig.Service) {
	t.Helper()
	peak := s.PeakMemoryMiB()
	if t.Logf("the service's memory has peaked at %d MiB", peak); peak > maxSpecMemoryMiB {
		t.Fatalf("that is more than %d MiB", maxSpecMemoryMiB)
	}
}

// A dry run has time to spare, so the limit that it names does not depend on how busy the machine is.
const dryRun = "PUT /v1/clusters/costly?dry_run=true"

func TestCostlySpecsAreRefused(t *testing.T) {
	s := rig.StartPlainService(t)
	for _, c := range refusedSpecs() {
		t.Run(c.name, func(t *testing.T) {
			status, answer := call(t, s, s.Token, dryRun, c.text)
			testenv.Equal(t, "status", status, http.StatusUnprocessableEntity)
			testenv.Contains(t, answer[:min(len(answer), 1000)], c.limit)
			checkMemory(t, s)
		})
	}
}

func TestLargeHonestSpecsPass(t *testing.T) {
	s := rig.StartPlainService(t)
	for _, c := range honestSpecs() {
		t.Run(c.name, func(t *testing.T) {
			if status, answer := call(t, s, s.Token, dryRun, c.text); status != http.StatusOK {
				t.Errorf("got %d: %.500s", status, answer)
			}
			checkMemory(t, s)
		})
	}
}

func TestCostlyPreviewsAtOnce(t *testing.T) {
	s := rig.StartPlainService(t)
	reader := strings.TrimSpace(s.Run("token", "create", "reader", "--role", "read-only"))
	var previews sync.WaitGroup
	for _, c := range refusedSpecs() {
		previews.Go(func() {
			status, answer := call(t, s, reader, "POST /v1/render", c.text)
			// On a busy machine the limit on time may come first.
			named := strings.Contains(answer, c.limit) || strings.Contains(answer, "the limit of")
			if !named || status != http.StatusUnprocessableEntity && status != http.StatusTooManyRequests {
				t.Errorf("%s: got %d: %.500s", c.name, status, answer)
			}
		})
	}
	s.Apply("name: other\nkind: group\nsize: 1\n" + templates(1, "#!/bin/sh\necho ${muster.name}"))
	previews.Wait()
	checkMemory(t, s)
}
