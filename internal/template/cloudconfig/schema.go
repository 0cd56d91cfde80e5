package cloudconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/muster-boot/muster/internal/template/budget"
)

// Schema is cloud-init's JSON schema. It is safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
}

// The validator cannot be stopped, and keeps a tree of causes for each value that fails.
const (
	maxSchemaValues = 10_000
	schemaSteps     = 100
)

// FindSchema returns the path of the schema of a cloud-init installed on this machine, or "".
func FindSchema() string {
	return findSchema("/")
}

func findSchema(root string) string {
	for _, prefix := range []string{"usr/lib", "usr/local/lib"} {
		found, _ := filepath.Glob(filepath.Join(root, prefix, "python3*/*-packages/cloudinit/config/schemas/schema-cloud-config-v1.json"))
		if len(found) > 0 {
			return found[0]
		}
	}
	return ""
}

// LoadSchema reads the schema in a file. It never uses the network.
func LoadSchema(path string) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft4)
	compiled, err := compiler.Compile(path)
	if err != nil {
		return nil, fmt.Errorf("reading cloud-init's schema (name its schema-cloud-config-v1.json): %w", err)
	}
	return &Schema{compiled}, nil
}

// Check returns where a part breaks the schema, in order of line. cloud-init only warns of these,
// and some are harmless, such as unquoted permissions. It passes over a part that is too large to check.
func (s *Schema) Check(b *budget.Budget, p *Part) []Error {
	if p.size.values > maxSchemaValues || p.script != "" || b.Spend(budget.Steps(schemaSteps*p.size.values+p.size.bytes/8)) != nil {
		return nil
	}
	var invalid *jsonschema.ValidationError
	if !errors.As(s.compiled.Validate(jsonValue(p.config)), &invalid) {
		return nil
	}
	var faults []Error
	for _, cause := range causes(invalid) {
		at, path := locate(p.config, cause.InstanceLocation)
		if extra, ok := cause.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(extra.Properties)
			at, _ = locate(at, extra.Properties[:1])
		}
		faults = append(faults, Error{p.name, at.line, "cloud-init's schema says that " + path + " " + demand(cause.ErrorKind)})
	}
	slices.SortFunc(faults, func(a, b Error) int {
		if a.Line != b.Line {
			return a.Line - b.Line
		}
		return strings.Compare(a.Message, b.Message)
	})
	faults = slices.Compact(faults)
	return faults[:min(len(faults), maxWarnings)]
}

// jsonValue returns a node in the untyped form that the validator takes.
func jsonValue(n *node) any {
	switch {
	case n.isMap():
		object := make(map[string]any, len(n.entries))
		for _, e := range n.entries {
			object[e.key.text] = jsonValue(e.value)
		}
		return object
	case n.isList():
		array := make([]any, len(n.items))
		for i, item := range n.items {
			array[i] = jsonValue(item)
		}
		return array
	case n.tag == nullTag:
		return nil
	case n.tag == boolTag:
		return booleans[strings.ToLower(n.text)]
	case n.tag == intTag:
		return json.Number(integer(n.text).String())
	case n.tag == floatTag && !math.IsNaN(float(n.text)) && !math.IsInf(float(n.text), 0):
		return float(n.text)
	default:
		return n.text
	}
}

// causes returns the faults at the leaves. Of alternatives it follows the one that was most nearly met.
func causes(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	var all, best []*jsonschema.ValidationError
	var types []string
	for _, cause := range err.Causes {
		leaves := causes(cause)
		all = append(all, leaves...)
		if wrong, ok := leaves[0].ErrorKind.(*kind.Type); ok && len(leaves[0].InstanceLocation) == len(err.InstanceLocation) {
			types = append(types, wrong.Want...)
		} else if best == nil || len(leaves) < len(best) {
			best = leaves
		}
	}
	switch err.ErrorKind.(type) {
	case *kind.OneOf, *kind.AnyOf:
		if best != nil {
			return best
		}
		slices.Sort(types)
		return []*jsonschema.ValidationError{{InstanceLocation: err.InstanceLocation, ErrorKind: &kind.Type{Want: slices.Compact(types)}}}
	default:
		return all
	}
}

// locate returns the node at a location, and how messages name it.
func locate(n *node, location []string) (*node, string) {
	if len(location) == 0 {
		return n, "the cloud-config"
	}
	for _, step := range location {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items) {
			n = n.items[i]
		} else if next := n.get(step); next != nil {
			n = next
		}
	}
	path := strings.Join(location, ".")
	return n, strings.ToValidUTF8(path[:min(len(path), 120)], "")
}

// demand words what the schema wants. The library's own messages quote the value, which may be a secret.
func demand(fault jsonschema.ErrorKind) string {
	switch k := fault.(type) {
	case *kind.Type:
		return "must be of type " + strings.Join(k.Want, " or ")
	case *kind.Enum:
		allowed, _ := json.Marshal(k.Want)
		return "must be one of " + string(allowed)
	case *kind.Required:
		return "needs " + strings.Join(k.Missing, " and ")
	case *kind.AdditionalProperties:
		return "has no key " + quoteKey(k.Properties[0])
	case *kind.MinItems:
		return fmt.Sprintf("needs %d or more entries", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("takes at most %d entries", k.Want)
	case *kind.UniqueItems:
		return "must not repeat an entry"
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Format:
		return "must have the format " + k.Want
	default:
		return fmt.Sprintf("breaks its rule %q", strings.Join(fault.KeywordPath(), "/"))
	}
}
