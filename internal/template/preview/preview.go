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
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
	"github.com/muster-boot/muster/render"
)

// Checker checks specs. The zero value knows nothing of cloud-init's schema.
type Checker struct {
	schema *cloudconfig.Schema
	shared *budget.Budget
}

// Within returns a Checker whose calls all draw on b. Otherwise each call has a budget of its own, with no limit on time.
func (c Checker) Within(b *budget.Budget) Checker { return Checker{c.schema, b} }

func (c Checker) budget() *budget.Budget { return cmp.Or(c.shared, budget.Offline.Start()) }

// NewChecker reads cloud-init's schema from path, or with no path from a cloud-init installed on this machine, if any.
func NewChecker(path string) (Checker, error) {
	if path == "" {
		var schema *cloudconfig.Schema
		if found := cloudconfig.FindSchema(); found != "" {
			schema, _ = cloudconfig.LoadSchema(found) // one that nobody asked for must not stop the program
		}
		return Checker{schema: schema}, nil
	}
	schema, err := cloudconfig.LoadSchema(path)
	if err != nil {
		return Checker{}, fmt.Errorf("--cloud-init-schema: %w", err)
	}
	return Checker{schema: schema}, nil
}

// Check renders for a founder and a joiner, and returns all the spec's warnings. Any error is a *spec.Error.
func (c Checker) Check(s *spec.Spec) ([]string, error) {
	b := c.budget()
	defer b.Release(b.Held())
	_, warnings, err := c.check(b, s)
	return warnings, err
}

// anywhere stands for the service where the result is shown to nobody.
var anywhere = render.Origin{URL: "http://muster.invalid"}

func (c Checker) check(b *budget.Budget, s *spec.Spec) (*template.Set, []string, error) {
	var warnings []string
	set, err := template.Parse(b, s)
	if err == nil {
		warnings, err = set.Check(b, s, c.schema, func(format template.Format, f roster.Facts, parts template.Parts) error {
			_, _, err := render.PreviewParts(anywhere, s, f, format, parts)
			return err
		})
	}
	if err != nil {
		return nil, nil, &spec.Error{Message: err.Error()}
	}
	return set, slices.Concat(s.Warnings(), template.ValueTraps(s), warnings), nil
}

// show returns the config of an instance of s, whose Set is given. before is for the masks, and may be nil.
func show(b *budget.Budget, o render.Origin, set *template.Set, s, before *spec.Spec, f roster.Facts, format template.Format) ([]byte, []string, error) {
	defer b.Release(b.Held())
	parts, err := set.Preview(b, format, f, s.ChangedSecrets(before))
	if err != nil {
		return nil, nil, err
	}
	return render.PreviewParts(o, s, f, format, parts)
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
	b := c.budget()
	set, warnings, err := c.check(b, s)
	if err != nil {
		return Rendered{}, err
	}
	q.Format = cmp.Or(q.Format, set.Formats()[0])
	config, notes, err := show(b, o, set, s, nil, set.Sample(b, s, q.Index, q.State), q.Format)
	if err != nil {
		return Rendered{}, &spec.Error{Message: err.Error()}
	}
	return Rendered{q.Format, string(config), append(warnings, notes...)}, nil
}

// FormatFor is for a spec in force. It returns the format that was asked for, or if none was, the first that the templates are written for.
func FormatFor(s *spec.Spec, asked template.Format) template.Format {
	set, err := template.Of(s)
	if err != nil {
		return cmp.Or(asked, template.CloudConfig)
	}
	return cmp.Or(asked, set.Formats()[0])
}
