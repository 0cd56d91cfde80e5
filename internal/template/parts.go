package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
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
func (set *Set) Render(format Format, f roster.Facts) (Parts, error) {
	scope, err := set.scope(f, set.secrets)
	if err != nil {
		return Parts{}, err
	}
	return set.gather(format, func(t *template) (piece, error) { return t.piece(scope) })
}

func (set *Set) gather(format Format, render func(*template) (piece, error)) (parts Parts, _ error) {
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
		aliases = aliases || strings.Contains(p.text, "&")
		if set.daemon != nil {
			p = p.withoutReserved()
			parts.units = append(parts.units, set.daemonUnits(p)...)
		}
		if p.cloud != nil {
			parts.CloudConfig = append(parts.CloudConfig, p.cloud)
		}
		if p.ignition != nil {
			parts.Ignition = append(parts.Ignition, p.ignition)
		}
	}
	parts.Small = size < smallBytes && !aliases
	return parts, nil
}

// smallBytes stays far below the limit even if each value is indented as deeply as it can be.
const smallBytes = 32 << 10

// piece is render, done only once for a template that is the same on every instance. scope must hold the real secrets.
func (t *template) piece(scope map[string]cty.Value) (piece, error) {
	if t.personal {
		return t.render(scope)
	}
	t.once.Do(func() { t.shared, t.err = t.render(scope) })
	return t.shared, t.err
}

func (t *template) render(scope map[string]cty.Value) (p piece, err error) {
	if p.text = t.source; t.parsed != nil {
		if p.text, err = t.parsed.Render(scope); err != nil {
			return p, err
		}
	}
	text := strings.TrimSpace(p.text)
	switch {
	case text == "":
	case t.format == Ignition:
		p.ignition, err = ignition.Parse(t.label(), p.text)
	case t.format == script && !strings.HasPrefix(text, "#!"):
		return p, fmt.Errorf("%s: is a script for some instances and not for others: make it two templates", t.label())
	default:
		p.cloud, err = cloudconfig.Parse(t.name, p.text)
	}
	if err != nil {
		return p, t.explain(scope, p.text, err)
	}
	return p, nil
}

func (t *template) label() string { return "template " + t.name }
