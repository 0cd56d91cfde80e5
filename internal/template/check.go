package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

// maxFindings bounds the warnings about one template's text.
const maxFindings = 10

// Role names a sample in messages.
func Role(f roster.Facts) string {
	if f.State == roster.New {
		return "founder " + f.Name
	}
	return "joiner " + f.Name
}

// Merger reports whether an instance's parts make a config.
type Merger func(Format, roster.Facts, Parts) error

// Check returns the first thing that would fail for the first founder or for the last joiner that max_size allows,
// or else the warnings. The Set must be that of s. schema may be nil.
func (set *Set) Check(b *budget.Budget, s *spec.Spec, schema *cloudconfig.Schema, merge Merger) ([]string, error) {
	c := checker{Set: set, schema: schema, merge: merge, unscanned: maxTrapBytes}
	founder := set.Sample(b, s, 0, roster.New)
	if err := set.checkBinds(b, founder); err != nil {
		return nil, err
	}
	if err := c.checkInstance(b, founder); err != nil {
		return nil, err
	}
	if err := c.checkInstance(b, set.Sample(b, s, s.MaxSize-1, roster.Existing)); err != nil {
		return nil, err
	}
	if len(set.Formats()) > 1 {
		c.warn(fmt.Sprintf("templates: instances with cloud-init do not get %s, and those with Ignition do not get %s",
			strings.Join(set.named(Ignition), ", "), strings.Join(set.named(CloudConfig), ", ")))
	}
	return c.warnings, b.Err()
}

// checkBinds looks at those that no template uses too.
func (set *Set) checkBinds(b *budget.Budget, f roster.Facts) error {
	in, err := (&Set{vars: set.vars}).scope(b, f, nil)
	if err != nil {
		return err
	}
	for _, one := range set.allBinds {
		if err := one.Check(in.names); err != nil {
			return bindError(b, one.name, err)
		}
	}
	return nil
}

type checker struct {
	*Set
	schema   *cloudconfig.Schema
	merge    Merger
	warnings []string
	// unscanned is how many more bytes may be searched for traps.
	unscanned int
}

// checkInstance renders each template once. What does not depend on the instance is checked for the founder.
func (c *checker) checkInstance(b *budget.Budget, f roster.Facts) error {
	defer b.Release(b.Held())
	in, err := c.scope(b, f, c.secrets)
	if err != nil {
		return err
	}
	pieces := map[*template]piece{}
	for _, t := range c.templates {
		if f.State == roster.New && t.parsed != nil {
			if err := t.parsed.Check(in.names); err != nil {
				return err
			}
		}
		if pieces[t], err = t.piece(in); err == nil {
			err = c.check(t, pieces[t], in, f.State)
		}
		if err != nil && t.personal {
			return fmt.Errorf("%w (with the sample facts of %s)", err, Role(f))
		} else if err != nil {
			return err
		}
		if f.State == roster.New {
			c.warnOfTraps(t, in)
		}
	}
	if len(c.templates) == 0 {
		return nil
	}
	for _, format := range c.Formats() {
		parts, err := c.gather(b, format, func(t *template) (piece, error) { return pieces[t], nil })
		if err == nil {
			err = c.merge(format, f, parts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) warn(warning string) {
	if !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

func (c *checker) warnOfTraps(t *template, in scope) {
	// A template is searched whole or not at all, since a later line can show that an earlier one is meant as it stands.
	if len(t.source) > c.unscanned || in.budget.Spend(budget.Steps(trapSteps*len(t.source))) != nil {
		return
	}
	c.unscanned -= len(t.source)
	for _, f := range c.traps(t, in.names) {
		c.warn(t.fault(f.Line, f.Message).Error())
	}
}

// finding is a warning about a line of text.
type finding = cloudconfig.Error

func (c *checker) check(t *template, p piece, in scope, state roster.State) error {
	if strings.TrimSpace(t.source) == "" {
		c.warn(t.label() + ": is empty")
	}
	if t.parsed != nil {
		for _, warning := range t.parsed.Warnings() {
			c.warn(warning.Error())
		}
	}
	findings := slices.Concat(c.guardFindings(in.budget, p), p.findings(), c.schemaFindings(t, p, in))
	if state == roster.Existing {
		findings = slices.Insert(findings, 0, hardCodedNew(in.budget, p.text)...)
	}
	lines := make([]int, min(len(findings), maxFindings))
	for i := range lines {
		lines[i] = findings[i].Line
	}
	for i, origin := range t.origins(in, lines...) {
		f := findings[i]
		// The YAML is valid, but a line of the value has left its block and become a key.
		if strings.Contains(f.Message, "unknown top-level key") && t.spills(origin) {
			return t.spilled(origin)
		}
		c.warn(t.fault(origin.Line, t.withoutSecrets(f.Message, p.text)).Error())
	}
	return in.budget.Err()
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
func (c *checker) schemaFindings(t *template, p piece, in scope) []finding {
	if c.schema == nil || p.cloud == nil {
		return nil
	}
	faults := c.schema.Check(in.budget, p.cloud)
	if t.secret && len(faults) > 0 {
		var public []cloudconfig.Error
		if masked, _ := c.masked(t, in, nil); masked.cloud != nil {
			public = c.schema.Check(in.budget, masked.cloud)
		}
		for i, fault := range faults {
			if !slices.ContainsFunc(public, func(other cloudconfig.Error) bool { return other.Message == fault.Message }) {
				faults[i].Message = "cloud-init's schema does not allow what a secret puts here"
			}
		}
	}
	return faults
}

var newState = regexp.MustCompile(`^[^#\n]*initial[-_]cluster[-_]state[\\"']*[ \t]*[:=, ][ \t]*[\\"']*new\b`)

// hardCodedNew looks at what a joiner gets, so it finds a `new` from vars too, and not one in a founders' branch.
func hardCodedNew(b *budget.Budget, text string) []finding {
	if b.Spend(budget.Steps(len(text)/8)) != nil {
		return nil
	}
	number := 0
	for line := range strings.Lines(strings.ToLower(text)) {
		// The pattern takes a step or two for each byte, so it gets only the lines that could match.
		if number++; strings.Contains(line, "initial") && b.Spend(budget.Steps(2*len(line))) == nil && newState.MatchString(line) {
			return []finding{{
				Line:    number,
				Message: "a joiner is given the cluster state `new` too, so it cannot join: write ${muster.state}, or bind the variable to muster.state",
			}}
		}
	}
	return nil
}
