package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

// maxFindings bounds the warnings about one template's text, each of which takes a render to place.
const maxFindings = 10

// Samples returns the instances that apply renders for: the first founder, and the last joiner that max_size allows.
func Samples(s *spec.Spec) []roster.Facts {
	return []roster.Facts{Sample(s, 0, roster.New), Sample(s, s.MaxSize-1, roster.Existing)}
}

// Role names a sample in messages.
func Role(f roster.Facts) string {
	if f.State == roster.New {
		return "founder " + f.Name
	}
	return "joiner " + f.Name
}

// Check returns the first thing that would fail for one of the samples, or else the warnings. schema may be nil.
func Check(s *spec.Spec, samples []roster.Facts, schema *cloudconfig.Schema) ([]string, error) {
	set, err := Of(s)
	if err != nil {
		return nil, err
	}
	if err := set.checkBinds(s, samples[0]); err != nil {
		return nil, err
	}
	c := checker{Set: set, schema: schema}
	for i, f := range samples {
		scope, err := set.scope(f, set.secrets)
		if err != nil {
			return nil, err
		}
		for _, t := range set.templates {
			if i == 0 && t.parsed != nil {
				if err := t.parsed.Check(scope); err != nil {
					return nil, err
				}
			}
			if err := c.check(t, scope, f.State); err != nil && t.personal {
				return nil, fmt.Errorf("%w (with the sample facts of %s)", err, Role(f))
			} else if err != nil {
				return nil, err
			}
			if i == 0 {
				c.warnOfTraps(t, scope)
			}
		}
	}
	if len(set.Formats()) > 1 {
		c.warn(fmt.Sprintf("templates: instances with cloud-init do not get %s, and those with Ignition do not get %s",
			strings.Join(set.named(Ignition), ", "), strings.Join(set.named(CloudConfig), ", ")))
	}
	return c.warnings, nil
}

// checkBinds looks at those that no template uses too.
func (set *Set) checkBinds(s *spec.Spec, f roster.Facts) error {
	binds, err := parseBinds(s)
	if err != nil {
		return err
	}
	scope, _ := (&Set{vars: set.vars}).scope(f, nil) // only a bind can fail
	for _, b := range binds {
		if err := b.Check(scope); err != nil {
			return bindError(b.name, err)
		}
	}
	return nil
}

type checker struct {
	*Set
	schema   *cloudconfig.Schema
	warnings []string
}

func (c *checker) warn(warning string) {
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

func (c *checker) warnOfTraps(t *template, scope map[string]cty.Value) {
	for _, f := range c.traps(t, scope) {
		c.warn(t.fault(f.Line, f.Message).Error())
	}
}

// finding is a warning about a line of text.
type finding = cloudconfig.Error

func (c *checker) check(t *template, scope map[string]cty.Value, state roster.State) error {
	p, err := t.piece(scope)
	if err != nil {
		return err
	}
	if strings.TrimSpace(t.source) == "" {
		c.warn(t.label() + ": is empty")
	}
	if t.parsed != nil {
		for _, warning := range t.parsed.Warnings() {
			c.warn(warning.Error())
		}
	}
	findings := slices.Concat(c.guardFindings(p), p.findings(), c.schemaFindings(t, p, scope))
	if state == roster.Existing {
		findings = slices.Insert(findings, 0, hardCodedNew(p.text)...)
	}
	for _, f := range findings[:min(len(findings), maxFindings)] {
		origin := t.origin(scope, f.Line)
		// The YAML is valid, but a line of the value has left its block and become a key.
		if strings.Contains(f.Message, "unknown top-level key") && t.spills(origin) {
			return t.spilled(origin)
		}
		c.warn(t.fault(origin.Line, t.withoutSecrets(f.Message, p.text)).Error())
	}
	return nil
}

func (p piece) findings() []finding {
	switch {
	case p.cloud != nil:
		return p.cloud.Warnings()
	case p.ignition != nil:
		return p.ignition.Warnings()
	}
	return nil
}

// schemaFindings name paths of keys. Where secrets are read, only what is also true with masks is told.
func (c *checker) schemaFindings(t *template, p piece, scope map[string]cty.Value) []finding {
	if c.schema == nil || p.cloud == nil {
		return nil
	}
	faults := c.schema.Check(p.cloud)
	if t.secret && len(faults) > 0 {
		var public []cloudconfig.Error
		if masked, _ := c.masked(t, scope, nil); masked.cloud != nil {
			public = c.schema.Check(masked.cloud)
		}
		for i, fault := range faults {
			if !slices.ContainsFunc(public, func(other cloudconfig.Error) bool { return other.Message == fault.Message }) {
				faults[i].Message = "cloud-init's schema does not allow what a secret puts here"
			}
		}
	}
	return faults
}

var newState = regexp.MustCompile(`(?im)^[^#\n]*initial[-_]cluster[-_]state[\\"']*[ \t]*[:=, ][ \t]*[\\"']*new\b`)

// hardCodedNew looks at what a joiner gets, so it finds a `new` from vars too, and not one in a founders' branch.
func hardCodedNew(text string) []finding {
	at := newState.FindStringIndex(text)
	if at == nil {
		return nil
	}
	return []finding{{
		Line:    1 + strings.Count(text[:at[0]], "\n"),
		Message: "a joiner is given the cluster state `new` too, so it cannot join: write ${muster.state}, or bind the variable to muster.state",
	}}
}
