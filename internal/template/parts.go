package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
	"github.com/muster-boot/muster/internal/template/ignition"
)

// Parts are the rendered templates of one instance, in the spec's order.
type Parts struct {
	// CloudConfig holds the scripts too. For Ignition it holds nothing else.
	CloudConfig []*cloudconfig.Part
	Ignition    []*ignition.Part
	// Hidden names the templates that a preview leaves out, because they render only with the real secrets.
	Hidden []string
	// Small is set if the parts cannot come near the limit on a merged config.
	Small bool
	// SharedBytes is the size of those parts that all instances share. The budget of the render holds the others.
	SharedBytes int

	units []unitFile
}

// NamesHost reports whether a part decides the machine's host name.
func (p Parts) NamesHost() bool {
	return slices.ContainsFunc(p.CloudConfig, (*cloudconfig.Part).NamesHost) ||
		slices.ContainsFunc(p.Ignition, func(part *ignition.Part) bool { return part.Writes("/etc/hostname") })
}

// piece is one template, rendered and read. With neither part, it came out empty.
type piece struct {
	text     string
	cloud    *cloudconfig.Part
	ignition *ignition.Part
}

// Render returns the parts of the instance with these facts.
func (set *Set) Render(b *budget.Budget, format Format, f roster.Facts) (Parts, error) {
	if err := set.checkPublished(f); err != nil {
		return Parts{}, err
	}
	in, err := set.scope(b, f, set.secrets)
	if err != nil {
		return Parts{}, err
	}
	return set.gather(b, format, func(t *template) (piece, error) { return t.piece(in) })
}

// gather also charges for merging the parts, which is its caller's next step.
func (set *Set) gather(b *budget.Budget, format Format, render func(*template) (piece, error)) (parts Parts, _ error) {
	if err := set.Serves(format); err != nil {
		return parts, err
	}
	size, aliases := 0, false
	for _, t := range set.templates {
		if t.format != format && t.format != script {
			continue
		}
		p, err := render(t)
		if err != nil {
			return Parts{}, err
		}
		if size += len(p.text); size > cloudconfig.MaxMergedBytes {
			return Parts{}, fmt.Errorf("template %s: with it the config is larger than %d MiB: have the instance download large files", t.name, cloudconfig.MaxMergedBytes>>20)
		}
		parts.SharedBytes += t.sharedBytes
		aliases = aliases || strings.Contains(p.text, "&")
		if set.daemon != nil {
			p = p.withoutReserved()
			parts.units = append(parts.units, set.daemonUnits(b, p)...)
		}
		if p.cloud != nil {
			parts.CloudConfig = append(parts.CloudConfig, p.cloud)
		}
		if p.ignition != nil {
			parts.Ignition = append(parts.Ignition, p.ignition)
		}
	}
	parts.Small = size < smallBytes && !aliases
	// Each unit is compared with every other.
	err := cmp.Or(b.Spend(budget.Steps(len(parts.units)*len(parts.units)/10)), cloudconfig.ChargeMerge(b, parts.CloudConfig))
	if format == Ignition {
		err = ignition.ChargeMerge(b, parts.Ignition, parts.CloudConfig)
	}
	return parts, err
}

// smallBytes stays far below the limit even if each value is indented as deeply as it can be.
const smallBytes = 32 << 10

// piece is render, unless the template is the same on every instance. in must hold the real secrets.
func (t *template) piece(in scope) (piece, error) {
	if t.personal {
		return t.render(in)
	}
	return t.shared, t.err
}

func (t *template) render(in scope) (p piece, err error) {
	output := hcltemplate.Output{Text: t.source}
	if t.parsed != nil {
		if output, err = t.parsed.Render(in.budget, in.names); err != nil {
			return p, err
		}
	}
	p.text = output.Text
	if err := cmp.Or(in.budget.Spend(budget.Steps(len(p.text)/8)), in.budget.Hold(len(p.text))); err != nil {
		return p, t.fault(0, err.Error())
	}
	text := strings.TrimSpace(p.text)
	switch {
	case text == "":
	case t.format == Ignition:
		p.ignition, err = ignition.Parse(in.budget, t.label(), p.text)
	case t.format == script && !strings.HasPrefix(text, "#!"):
		return p, fmt.Errorf("%s: is a script for some instances and not for others: make it two templates", t.label())
	default:
		p.cloud, err = cloudconfig.Parse(in.budget, t.name, p.text, output.Values)
	}
	if err != nil {
		return p, t.explain(in, p.text, err)
	}
	return p, nil
}

func (t *template) label() string { return "template " + t.name }
