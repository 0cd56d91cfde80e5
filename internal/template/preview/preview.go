// Package preview shows what a spec would do before any machine exists: its faults, its configs, and how they
// differ from those of the spec in force. The server and the CLI share it, so both say the same.
package preview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
	"github.com/muster-boot/muster/render"
)

// Checker checks specs. The zero value knows nothing of cloud-init's schema.
type Checker struct{ schema *cloudconfig.Schema }

// NewChecker reads cloud-init's schema from path, or with no path from a cloud-init installed on this machine, if any.
func NewChecker(path string) (Checker, error) {
	if path == "" {
		var schema *cloudconfig.Schema
		if found := cloudconfig.FindSchema(); found != "" {
			schema, _ = cloudconfig.LoadSchema(found) // one that nobody asked for must not stop the program
		}
		return Checker{schema}, nil
	}
	schema, err := cloudconfig.LoadSchema(path)
	if err != nil {
		return Checker{}, fmt.Errorf("--cloud-init-schema: %w", err)
	}
	return Checker{schema}, nil
}

// Check renders for a founder and a joiner, and returns all the spec's warnings. Any error is a *spec.Error.
func (c Checker) Check(s *spec.Spec) ([]string, error) {
	ofSpec := slices.Concat(s.Warnings(), template.ValueTraps(s))
	if len(s.Templates)+len(s.Bind) == 0 {
		return ofSpec, nil
	}
	samples := template.Samples(s)
	warnings, err := template.Check(s, samples, c.schema)
	for _, f := range samples {
		if err == nil {
			err = render.Vet(s, f)
		}
	}
	if err != nil {
		return nil, &spec.Error{Message: err.Error()}
	}
	return append(ofSpec, warnings...), nil
}

// Request says which instance to render for. An empty State goes by Index, and an empty Format by the templates.
type Request struct {
	Index  int
	State  roster.State
	Format template.Format
}

// Rendered is a config with its secrets masked.
type Rendered struct {
	Format   template.Format
	Config   string
	Warnings []string
}

// Render checks the spec and renders it for a made-up instance. Any error is a *spec.Error.
func (c Checker) Render(o render.Origin, s *spec.Spec, q Request) (Rendered, error) {
	if q.State == "" {
		if q.State = roster.Existing; q.Index < s.Founders {
			q.State = roster.New
		}
	}
	switch {
	case q.Index < 0 || q.Index >= s.MaxSize:
		return Rendered{}, &spec.Error{Field: "index", Message: fmt.Sprintf("must be from 0 to %d, since max_size is %d", s.MaxSize-1, s.MaxSize)}
	case q.State == roster.New && q.Index >= s.Founders:
		return Rendered{}, &spec.Error{Field: "state", Message: fmt.Sprintf("only founders hear `new`, and their last index is %d", s.Founders-1)}
	}
	warnings, err := c.Check(s)
	if err != nil {
		return Rendered{}, err
	}
	q.Format = FormatFor(s, q.Format)
	config, notes, err := render.Preview(o, s, nil, template.Sample(s, q.Index, q.State), q.Format)
	if err != nil {
		return Rendered{}, &spec.Error{Message: err.Error()}
	}
	return Rendered{q.Format, string(config), append(warnings, notes...)}, nil
}

// FormatFor returns the format that was asked for, or if none was, the first that the templates are written for.
func FormatFor(s *spec.Spec, asked template.Format) template.Format {
	return cmp.Or(asked, formats(s)[0])
}

func formats(s *spec.Spec) []template.Format {
	set, err := template.Of(s)
	if err != nil {
		return []template.Format{template.CloudConfig}
	}
	return set.Formats()
}
