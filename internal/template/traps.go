package template

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/spec"
)

// A trap is text that is valid, but does not do what its writer most likely meant. A warning cannot be switched off,
// so each trap keeps quiet where the text has a common meaning as it stands.
type trap struct {
	// pattern captures the text to quote, and then the name in it.
	pattern *regexp.Regexp
	applies func(r *trapReader, name string) bool
	// warning is a format for the quoted text and the name.
	warning string
}

const (
	// maxTrapBytes is how much of a spec's templates is searched, at trapSteps a byte.
	maxTrapBytes = 512 << 10
	trapSteps    = 8

	factPath = `(muster(?:\.\w+)+)`
	anyPath  = `(muster(?:\.\w+)+|\w+)`

	staysText = "%[1]s stays as text; for the value write ${%[2]s}"
)

// A line gets the warning of the first trap that applies to it.
var templateTraps = []trap{
	{regexp.MustCompile(`(\$\$\$\{` + anyPath + `\})`), (*trapReader).isKnown, `%[1]s stays as text; for a $ and then the value write ${"$"}${%[2]s}`},
	{regexp.MustCompile(`(\$\$\{` + anyPath + `\})`), (*trapReader).wasMeant, staysText},
	{regexp.MustCompile(`(\$` + anyPath + `)`), (*trapReader).wasMeant, staysText},
	{regexp.MustCompile(`(\{\{-?\s*` + anyPath + `\s*(?:\|[^{}]*)?-?\}\})`), (*trapReader).wasMeant, staysText},
	{regexp.MustCompile(`(\{\{-?\s*\.` + factPath + `[^{}]*\}\})`), (*trapReader).isKnown, staysText},
	{regexp.MustCompile(`(\$\(` + factPath + `\))`), (*trapReader).isKnown, staysText},
	{regexp.MustCompile(`(?:^|[^$])(\{` + factPath + `\})`), (*trapReader).isKnown, staysText},
	{
		regexp.MustCompile(`(\{%[^{}]*?\b` + factPath + `[^{}]*%\})`), (*trapReader).isKnown,
		"%[1]s stays as text; write %%{ if ... } or %%{ for ... } around %[2]s",
	},
	{
		regexp.MustCompile(`(\{\{\s*((?:ds\.meta_data|v1)\.\w+)[^{}]*\}\})`), func(*trapReader, string) bool { return true },
		"%[1]s stays as text, since cloud-init's jinja does not run here; use a fact of muster's, or `cloud-init query %[2]s` in a command",
	},
	{
		regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(\\\$\{(\w+)\})`), (*trapReader).isRead,
		`%[1]s gives a \ and then the value, since \ escapes nothing in a template; if it is meant for the shell, write $${%[2]s}`,
	},
	{
		regexp.MustCompile(`(?:^|[^$])(\$\{(\w+)\})`), (*trapReader).hidesShellVariable,
		"%[1]s is the spec's value, not the shell's variable; if it is meant for the shell, write $${%[2]s}",
	},
	{
		regexp.MustCompile(`(?:^|[\s"'=(:])(\$\$([A-Za-z]\w*|\())`), (*trapReader).keepsDoubleDollar,
		"%[1]s keeps both dollar signs, which a shell reads as its process ID; only ${ needs an escape, so write $%[2]s",
	},
}

var verbatimTraps = []trap{
	{
		regexp.MustCompile(`(\$\$\{)()`), (*trapReader).keepsDoubleDollar,
		"%[1]s keeps both dollar signs, since the template is verbatim; write ${",
	},
	{
		regexp.MustCompile(`(\$\{` + anyPath + `\})`), (*trapReader).wasMeant,
		"%[1]s stays as text, since the template is verbatim; for the value remove `verbatim: true`",
	},
}

// systemd, Compose and make read $$ as $.
var (
	unitCommand   = regexp.MustCompile(`^Exec\w+\s*=`)
	composeOrMake = regexp.MustCompile(`compose\.ya?ml|Makefile`)
)

// traps reads the source and not what it renders, so it sees every branch, and can quote no secret.
func (set *Set) traps(t *template, scope map[string]cty.Value) (findings []finding) {
	traps := templateTraps
	if t.parsed == nil {
		traps = verbatimTraps
	}
	r := trapReader{set: set, scope: scope, assigned: assignments(t.source), read: map[string]bool{}}
	everywhere, continued, number := composeOrMake.MatchString(t.source), false, 0
	for line := range strings.Lines(t.source) {
		number++
		line = strings.TrimSpace(line)
		r.escapesDollars = everywhere || continued || unitCommand.MatchString(line)
		continued = r.escapesDollars && strings.HasSuffix(line, `\`)
		if strings.HasPrefix(line, "#") || !strings.ContainsAny(line, "${") {
			continue
		}
		if warning := r.first(traps, line); warning != "" {
			findings = append(findings, finding{Line: number, Message: warning})
		}
		if len(findings) == maxFindings {
			break
		}
	}
	return findings
}

func (r *trapReader) first(traps []trap, line string) string {
	for _, trap := range traps {
		for _, match := range trap.pattern.FindAllStringSubmatch(line, -1) {
			if trap.applies(r, match[2]) {
				return fmt.Sprintf(trap.warning, spec.Shorten(match[1]), spec.Shorten(match[2]))
			}
		}
	}
	return ""
}

var factInValue = regexp.MustCompile(`\$\{\s*muster\.[\w.]+\s*\}`)

// ValueTraps warns of facts in vars and settings, which are not templates.
func ValueTraps(s *spec.Spec) []string {
	return slices.Concat(
		valueTraps("vars", s.Vars, "give it under `bind`"),
		valueTraps("settings", s.Settings, "a setting is the same on every member"),
	)
}

func valueTraps(field string, values map[string]spec.Literal, advice string) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if fact := factInValue.Find(values[name]); fact != nil {
			warnings = append(warnings, fmt.Sprintf("%s.%s: %s stays as text; %s", field, name, spec.Shorten(string(fact)), advice))
		}
	}
	return warnings
}
