// Package template turns a spec's templates, vars, bind and secrets into the user's parts of an instance's config,
// and finds at apply what would go wrong with them at boot. No error or warning of it holds a secret.
package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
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

// Set is a spec's templates, parsed. It is safe for concurrent use.
type Set struct {
	templates       []*template
	vars, secrets   map[string]cty.Value
	binds           []bind // those that a template uses
	peers           bool   // whether anything reads muster.peers
	dependencyPeers bool
	installsPackage bool
	daemon          *driver.Daemon // nil unless a start guard runs before it
	ownUnit         bool
	tls             cty.Value
}

type template struct {
	name, source string
	format       Format
	parsed       *hcltemplate.Template // nil if verbatim
	secret       bool                  // it reads a secret
	personal     bool                  // it reads a fact, and so may differ between instances

	once   sync.Once // for one that is not personal
	shared piece
	err    error
}

type bind struct {
	name string
	hcltemplate.Expression
}

// parsed holds each spec's Set for as long as the spec lives, so a Set must not point to its spec.
var parsed sync.Map // of weak.Pointer[spec.Spec] to func() (*Set, error)

// Of returns a spec's templates, which it parses only once.
func Of(s *spec.Spec) (*Set, error) {
	key := weak.Make(s)
	once, known := parsed.LoadOrStore(key, sync.OnceValues(func() (*Set, error) { return parse(s) }))
	if !known {
		runtime.AddCleanup(s, func(key weak.Pointer[spec.Spec]) { parsed.Delete(key) }, key)
	}
	return once.(func() (*Set, error))()
}

func parse(s *spec.Spec) (*Set, error) {
	set := &Set{vars: spec.Values(s.Vars), secrets: spec.Values(s.Secrets), installsPackage: s.Install.Package != "", tls: tlsValue(s)}
	if s.Guarded() {
		set.daemon, set.ownUnit = kind.Of(s.Kind).Daemon, s.Service == spec.ServiceGuard
	}
	binds, err := parseBinds(s)
	if err != nil {
		return nil, err
	}
	for _, given := range s.Templates {
		t := &template{name: given.Name, source: given.Content}
		if !given.Verbatim {
			if t.parsed, err = hcltemplate.Parse(t.name, t.source); err != nil {
				return nil, err
			}
			set.noteUses(t.parsed)
		}
		t.secret = slices.ContainsFunc(slices.Collect(maps.Keys(s.Secrets)), t.uses)
		t.personal = t.uses("muster") || slices.ContainsFunc(binds, func(b bind) bool { return t.uses(b.name) })
		// A fact may be a gossip key.
		t.secret = t.secret || (t.personal && (s.Traits().Gossip() || len(s.DependsOn) > 0))
		set.templates = append(set.templates, t)
	}
	for _, b := range binds {
		if slices.ContainsFunc(set.templates, func(t *template) bool { return t.uses(b.name) }) {
			set.binds = append(set.binds, b)
			set.noteUses(b.Template)
		}
	}
	for _, t := range set.templates {
		t.format = set.formatOf(s, t)
	}
	return set, nil
}

func parseBinds(s *spec.Spec) (binds []bind, _ error) {
	for _, name := range slices.Sorted(maps.Keys(s.Bind)) {
		expression, err := hcltemplate.ParseExpression(name, s.Bind[name])
		if err != nil {
			return nil, bindError(name, err)
		}
		binds = append(binds, bind{name, expression})
	}
	return binds, nil
}

func bindError(name string, err error) error {
	if fault, is := errors.AsType[*hcltemplate.Error](err); is {
		// What follows is advice for a template's text.
		message, _, _ := strings.Cut(fault.Message, ": add it to the variables")
		return fmt.Errorf("bind.%s: %s; bind takes a fact such as muster.state, or an expression of facts and vars", name, message)
	}
	return err
}

func (t *template) uses(name string) bool { return t.parsed != nil && t.parsed.Uses(name) }

func (set *Set) noteUses(t *hcltemplate.Template) {
	set.peers = set.peers || t.Uses("muster", "peers")
	set.dependencyPeers = set.dependencyPeers || t.Uses("muster", "dependencies")
}

var firstMarker = regexp.MustCompile(`#cloud-config|#!|ignition"?\s*[:=]`)

// formatOf goes by how the text begins. Where it begins with ${ or %{, only rendering can tell.
func (set *Set) formatOf(s *spec.Spec, t *template) Format {
	text := strings.TrimSpace(t.source)
	if t.parsed != nil && (strings.HasPrefix(text, "${") || strings.HasPrefix(text, "%{")) {
		text = ""
		if scope, err := set.scope(Sample(s, 0, roster.New), set.secrets); err == nil {
			text, _ = t.parsed.Render(scope) // Check reports the error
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
