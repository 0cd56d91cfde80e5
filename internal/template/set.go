// Package template turns a spec's templates, vars, bind and secrets into the user's parts of an instance's config,
// and finds at apply what would go wrong with them at boot. No error or warning of it holds a secret.
package template

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
	"github.com/muster-boot/muster/internal/template/ignition"
)

// Format is what an instance's image reads.
type Format string

// The formats. A script belongs to both.
const (
	CloudConfig Format = "cloud-config"
	Ignition    Format = "ignition"
	script      Format = "script"
)

// Set is a spec's templates, parsed. It is safe for concurrent use, and does not point to its spec.
type Set struct {
	serial          uint64
	templates       []*template
	vars, secrets   map[string]cty.Value
	secretSteps     int // what it costs to mask the secrets
	allBinds        []bind
	binds           []bind // those that a template uses
	peers           bool   // whether anything reads muster.peers
	dependencyPeers bool
	installsPackage bool
	daemon          *driver.Daemon // nil unless a start guard runs before it
	hasDaemon       bool
	ownUnit         bool
	tls             cty.Value
	turns           chan struct{}
	publishes       []string
	references      []roster.Reference
	bare            []*hcltemplate.Template // what may write a published value as it is
	// varies is set where a config holds more than the instance's own facts.
	varies bool
}

type template struct {
	name, source string
	format       Format
	parsed       *hcltemplate.Template // nil if verbatim
	secret       bool                  // it reads a secret
	personal     bool                  // it reads a fact, and so may differ between instances

	// One that is not personal is rendered once, for every instance.
	shared      piece
	sharedBytes int
	err         error
}

type bind struct {
	name string
	hcltemplate.Expression
}

// What making a value of vars or secrets costs.
const (
	valueSteps = 10
	valueBytes = 128
)

var serials atomic.Uint64

// Parse reads a spec's templates, which b then holds. For a spec in force, use Of.
func Parse(b *budget.Budget, s *spec.Spec) (*Set, error) {
	set := &Set{
		serial: serials.Add(1), installsPackage: s.Install.Package != "", hasDaemon: s.Traits().Raft() || kind.Of(s.Kind).Daemon != nil,
		tls: tlsValue(s), turns: make(chan struct{}, runtime.GOMAXPROCS(0)),
		publishes: s.Publishes, varies: len(s.Publishes)+len(s.DependsOn) > 0,
	}
	if s.Guarded() {
		set.daemon, set.ownUnit = kind.Of(s.Kind).Daemon, s.Service == spec.ServiceGuard
	}
	if len(s.Templates)+len(s.Bind) == 0 {
		return set, nil
	}
	varBytes, vars := spec.SizeOf(s.Vars)
	secretBytes, secrets := spec.SizeOf(s.Secrets)
	size, values := varBytes+secretBytes, vars+secrets
	if err := cmp.Or(b.Spend(budget.Steps(valueSteps*values+size/8)), b.Hold(valueBytes*values+size)); err != nil {
		return nil, err
	}
	set.secretSteps = valueSteps*secrets + secretBytes/8
	set.vars, set.secrets = spec.Values(s.Vars), spec.Values(s.Secrets)
	for _, given := range s.Templates {
		t, err := parseTemplate(b, s, given)
		if err != nil {
			return nil, err
		}
		set.templates = append(set.templates, t)
		set.noteUses(t.parsed)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Bind)) {
		expression, err := hcltemplate.ParseExpression(b, name, s.Bind[name])
		if err != nil {
			return nil, bindError(b, name, err)
		}
		set.allBinds = append(set.allBinds, bind{name, expression})
		if slices.ContainsFunc(set.templates, func(t *template) bool { return t.uses(name) }) {
			set.binds = append(set.binds, bind{name, expression})
			set.noteUses(expression.Template)
		}
	}
	if len(s.DependsOn) > 0 {
		set.references = findReferences(s)
	}
	set.findFormats(b, s)
	if err := set.findBareUses(b); err != nil {
		return nil, err
	}
	common := maps.Clone(set.vars)
	maps.Copy(common, set.secrets)
	for _, t := range set.templates {
		if !t.personal {
			before := b.Held()
			t.shared, t.err = t.render(scope{b, common})
			t.sharedBytes = b.Held() - before
		}
		if b.Err() != nil {
			return nil, cmp.Or(t.err, b.Err())
		}
	}
	return set, nil
}

func parseTemplate(b *budget.Budget, s *spec.Spec, given spec.Template) (_ *template, err error) {
	t := &template{name: given.Name, source: given.Content}
	if given.Verbatim {
		return t, b.Hold(len(t.source))
	}
	if t.parsed, err = hcltemplate.Parse(b, t.name, t.source); err != nil {
		return nil, err
	}
	for name := range t.parsed.Variables() {
		t.secret = t.secret || s.Secrets[name] != nil
		t.personal = t.personal || name == "muster" || s.Bind[name] != ""
	}
	// A fact may be a gossip key, or a published value.
	t.secret = t.secret || (t.personal && (s.Traits().Gossip() || len(s.DependsOn)+len(s.Publishes) > 0))
	return t, nil
}

func bindError(b *budget.Budget, name string, err error) error {
	if b.Err() != nil {
		return fmt.Errorf("bind.%s: %w", name, b.Err())
	}
	if fault, is := errors.AsType[*hcltemplate.Error](err); is {
		// What follows is advice for a template's text.
		message, _, _ := strings.Cut(fault.Message, ": add it to the variables")
		return fmt.Errorf("bind.%s: %s; bind takes a fact such as muster.state, or an expression of facts and vars", name, message)
	}
	return err
}

func (t *template) uses(name string) bool { return t.parsed != nil && t.parsed.Uses(name) }

func (set *Set) noteUses(t *hcltemplate.Template) {
	if t == nil {
		return
	}
	set.peers = set.peers || t.Uses("muster", "peers")
	set.dependencyPeers = set.dependencyPeers || t.Uses("muster", "dependencies")
}

var firstMarker = regexp.MustCompile(`#cloud-config|#!|ignition"?\s*[:=]`)

func (set *Set) findFormats(b *budget.Budget, s *spec.Spec) {
	defer b.Release(b.Held())
	founder := sync.OnceValues(func() (scope, error) { return set.scope(b, set.Sample(b, s, 0, roster.New), set.secrets) })
	for _, t := range set.templates {
		t.format = t.formatFor(founder)
	}
}

// formatFor goes by how the text begins. Where it begins with ${ or %{, only rendering can tell.
func (t *template) formatFor(instance func() (scope, error)) Format {
	text := strings.TrimSpace(t.source)
	if t.parsed != nil && (strings.HasPrefix(text, "${") || strings.HasPrefix(text, "%{")) {
		text = ""
		if in, err := instance(); err == nil {
			output, _ := t.parsed.Render(in.budget, in.names) // Check reports the error
			text = output.Text
		}
		if text = strings.TrimSpace(text); text == "" {
			if text = firstMarker.FindString(t.source); strings.HasPrefix(text, "ignition") {
				return Ignition
			}
		}
	}
	switch {
	case strings.HasPrefix(text, "#!"):
		return script
	case ignition.Is(text):
		return Ignition
	default:
		return CloudConfig
	}
}

func (set *Set) named(format Format) (names []string) {
	for _, t := range set.templates {
		if t.format == format {
			names = append(names, t.name)
		}
	}
	return names
}

// Serves says why the config cannot be had in a format without leaving out something that the spec asks for.
func (set *Set) Serves(format Format) error {
	has := func(format Format) bool {
		return slices.ContainsFunc(set.templates, func(t *template) bool { return t.format == format })
	}
	switch {
	case format == CloudConfig && has(Ignition) && !has(CloudConfig):
		return fmt.Errorf("template %s is an Ignition config, which cloud-init cannot read: add a #cloud-config template, or boot from `muster user-data --format ignition`", set.named(Ignition)[0])
	case format == Ignition && has(CloudConfig) && !has(Ignition):
		return fmt.Errorf("template %s is a cloud-config, which Ignition cannot read: add an Ignition template, or boot an image with cloud-init", set.named(CloudConfig)[0])
	case format == Ignition && set.installsPackage:
		return errors.New("install.package needs cloud-init, since Ignition installs no packages: use install.url, or an image that has the program")
	}
	return nil
}

// Formats returns those that the templates are written for. That is cloud-config unless one of them is Ignition's.
func (set *Set) Formats() []Format {
	switch {
	case set.named(Ignition) == nil:
		return []Format{CloudConfig}
	case set.named(CloudConfig) == nil:
		return []Format{Ignition}
	default:
		return []Format{CloudConfig, Ignition}
	}
}
