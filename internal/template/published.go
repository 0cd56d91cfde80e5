package template

// Published values come from an instance, and not from whoever wrote the template. So one may stand bare in a template only
// if it is a plain word, which means nothing to YAML, JSON or the shell. Any other must be encoded where it is written.

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

const (
	step      = `(?:\.[\w-]+|\["[\w-]+"\])`
	reference = `\(\s*muster(?:\.dependencies` + step + `)?\.published` + step + `\s*\)`
)

var (
	plainWord           = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._/+=:@-]*[A-Za-z0-9/=_-])?$`)
	dependencyReference = regexp.MustCompile(`\bmuster\.dependencies(?:\.|\[")([a-z0-9-]+)(?:"\])?\.published(?:\.|\[")(\w+)`)
	// base64 is safe anywhere. JSON is safe as the whole value of a key, and not inside a command.
	asBase64 = regexp.MustCompile(`\$\{\s*base64encode` + reference + `\s*\}`)
	asJSON   = regexp.MustCompile(`(?m)^([ \t]*(?:- )?"?[\w.-]+"?:[ \t]+)\$\{\s*jsonencode` + reference + `\s*\}(,?[ \t]*)$`)
)

// References returns the published values of dependencies that a spec's templates name.
func References(s *spec.Spec) []roster.Reference {
	set, err := Of(s)
	if err != nil {
		return nil
	}
	return set.references
}

func findReferences(s *spec.Spec) (all []roster.Reference) {
	var sources []string
	for _, t := range s.Templates {
		if !t.Verbatim {
			sources = append(sources, t.Content)
		}
	}
	for _, source := range append(sources, fmt.Sprint(s.Bind)) {
		for _, match := range dependencyReference.FindAllStringSubmatch(source, maxReferences) {
			one := roster.Reference{Cluster: match[1], Name: match[2]}
			if slices.Contains(s.DependsOn, one.Cluster) && !slices.Contains(all, one) && len(all) < maxReferences {
				all = append(all, one)
			}
		}
	}
	return all
}

// maxReferences is as many as every dependency could publish.
const maxReferences = 512

// findBareUses parses each template less its encoded values, so that whatever it still reads, it reads bare.
func (set *Set) findBareUses(b *budget.Budget) error {
	if len(set.publishes)+len(set.references) == 0 {
		return nil
	}
	for _, one := range set.binds {
		set.bare = append(set.bare, one.Template)
	}
	for _, t := range set.templates {
		if t.parsed == nil {
			continue
		}
		source := asBase64.ReplaceAllString(t.source, "$${0}")
		if t.format != script {
			source = asJSON.ReplaceAllString(source, "${1}0${2}")
		}
		rest, err := hcltemplate.Parse(b, t.name, source)
		if err != nil {
			return err
		}
		set.bare = append(set.bare, rest)
	}
	return nil
}

// checkPublished never repeats a value.
func (set *Set) checkPublished(f roster.Facts) error {
	check := func(value string, path ...string) error {
		isBare := slices.ContainsFunc(set.bare, func(t *hcltemplate.Template) bool { return t.Uses("muster", path...) })
		if isBare && value != "" && !plainWord.MatchString(value) {
			return fmt.Errorf("the published value %s is not a plain word, so a template may write it only as ${base64encode(...)}, or as `key: ${jsonencode(...)}`", path[len(path)-1])
		}
		return nil
	}
	for _, name := range set.publishes {
		if err := check(f.Published[name], "published", name); err != nil {
			return err
		}
	}
	for _, one := range set.references {
		if err := check(f.Dependencies[one.Cluster].Published[one.Name], "dependencies", one.Cluster, "published", one.Name); err != nil {
			return err
		}
	}
	return nil
}

// referenced names the values of a dependency that the templates read.
func (set *Set) referenced(cluster string) (names []string) {
	for _, one := range set.references {
		if one.Cluster == cluster {
			names = append(names, one.Name)
		}
	}
	return names
}

// publishedValue has "" for what is not there, as for a founder.
func publishedValue(names []string, values map[string]string) cty.Value {
	attributes := map[string]cty.Value{}
	for _, name := range names {
		attributes[name] = cty.StringVal(values[name])
	}
	return cty.ObjectVal(attributes)
}

func samplePublished(names []string) map[string]string {
	values := map[string]string{}
	for _, name := range names {
		values[name] = "published-" + name + "-sample"
	}
	return values
}
