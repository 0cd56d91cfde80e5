// Package tfplan reads Terraform's plans and states: which resource is which member, and whom a plan takes down.
package tfplan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/muster-boot/muster/internal/saved"
)

// Resource is one object of a managed resource, with what a plan does to it.
type Resource struct {
	Address string
	// Deposed is set on the old object that create_before_destroy has yet to destroy.
	Deposed string

	kind, name string
	class      class
	dependsOn  []string
	before     values
	after      values // what is known of them at plan time
	actions    tfjson.Actions
	changed    []string // the paths that an update changes
}

// Resources are those of one plan or state.
type Resources []*Resource

// values are the scalars of an object by path, such as network_interface/0/ip.
type values map[string]string

// add is where terraform-json's untyped trees end.
func (v values) add(path string, tree any) values {
	switch tree := tree.(type) {
	case nil:
	case map[string]any:
		for key, child := range tree {
			v.add(path+"/"+strings.ReplaceAll(key, "/", "%2F"), child)
		}
	case []any:
		for i, child := range tree {
			v.add(path+"/"+strconv.Itoa(i), child)
		}
	case float64: // fmt would print a long id with an exponent
		v[strings.TrimPrefix(path, "/")] = strconv.FormatFloat(tree, 'f', -1, 64)
	default:
		v[strings.TrimPrefix(path, "/")] = fmt.Sprint(tree)
	}
	return v
}

// Parse reads the output of `terraform show -json PLAN`.
func Parse(data []byte) (Resources, error) {
	const how = "make one with `terraform plan -out=PLAN`, then `terraform show -json PLAN`"
	plan, err := decode(saved.Text(data))
	if err != nil {
		return nil, fmt.Errorf("not a plan in JSON; %s: %w", how, err)
	}
	// A state has a format_version too, and would pass as a plan that does nothing.
	if plan.PlannedValues == nil && plan.ResourceChanges == nil {
		return nil, errors.New("not a plan, but perhaps a state; " + how)
	}
	all, err := FromPlan(plan)
	if err != nil {
		return nil, fmt.Errorf("the plan is damaged; %s: %w", how, err)
	}
	return all, nil
}

// decode reads only the sections that are needed. tfjson.Plan would read the types of outputs too, and panics on a malformed one.
func decode(data []byte) (*tfjson.Plan, error) {
	var sections struct {
		FormatVersion   string                   `json:"format_version"`
		PlannedValues   *struct{}                `json:"planned_values"`
		ResourceChanges []*tfjson.ResourceChange `json:"resource_changes"`
		PriorState      struct {
			Values struct {
				RootModule *tfjson.StateModule `json:"root_module"`
			} `json:"values"`
		} `json:"prior_state"`
	}
	// A Decoder keeps long numbers whole, but would overlook a second plan after the first.
	if err := json.Unmarshal(data, &struct{}{}); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&sections); err != nil {
		return nil, err
	}
	plan := &tfjson.Plan{
		FormatVersion: sections.FormatVersion, ResourceChanges: sections.ResourceChanges,
		PriorState: &tfjson.State{Values: &tfjson.StateValues{RootModule: sections.PriorState.Values.RootModule}},
	}
	if sections.PlannedValues != nil {
		plan.PlannedValues = &tfjson.StateValues{}
	}
	return plan, plan.Validate()
}

// FromState returns the resources of a state.
func FromState(state *tfjson.State) (Resources, error) {
	if state == nil || state.Values == nil || state.Values.RootModule == nil {
		return nil, nil
	}
	return fromModule(state.Values.RootModule)
}

func fromModule(module *tfjson.StateModule) (all Resources, _ error) {
	if module == nil {
		return nil, errors.New("a module of the state is null")
	}
	for _, r := range module.Resources {
		if r == nil {
			return nil, errors.New("a resource of the state is null")
		}
		if r.Mode == tfjson.ManagedResourceMode {
			all = append(all, &Resource{
				Address: r.Address, Deposed: r.DeposedKey, kind: r.Type, name: r.Name, class: classOf(r.Type),
				dependsOn: r.DependsOn, before: values{}.add("", r.AttributeValues),
			})
		}
	}
	for _, child := range module.ChildModules {
		more, err := fromModule(child)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// FromPlan returns the resources that a plan changes, and those that it leaves alone.
func FromPlan(plan *tfjson.Plan) (Resources, error) {
	all, err := FromState(plan.PriorState)
	if err != nil {
		return nil, err
	}
	known := map[string]*Resource{}
	for _, r := range all {
		known[r.String()] = r
	}
	for i, c := range plan.ResourceChanges {
		if err := validate(c); err != nil {
			return nil, fmt.Errorf("resource_changes[%d]: %w", i, err)
		}
		if c.Mode != tfjson.ManagedResourceMode {
			continue
		}
		r := &Resource{Address: c.Address, Deposed: c.DeposedKey, kind: c.Type, name: c.Name, class: classOf(c.Type)}
		if prior := known[r.String()]; prior != nil {
			r = prior
		} else {
			all = append(all, r)
		}
		r.actions, r.before, r.after = c.Change.Actions, values{}.add("", c.Change.Before), values{}.add("", c.Change.After)
		if r.actions.Update() {
			r.changed = differences(r.before, r.after, values{}.add("", c.Change.AfterUnknown))
		}
	}
	return all, nil
}

// validate refuses a change that cannot be judged. To skip it would pass a plan that may take a member down.
func validate(c *tfjson.ResourceChange) error {
	switch {
	case c == nil:
		return errors.New("it is null")
	case c.Address == "", c.Mode == "", c.Type == "":
		return errors.New("it lacks an address, a mode or a type")
	case c.Change == nil, len(c.Change.Actions) == 0, slices.Contains(c.Change.Actions, ""):
		return fmt.Errorf("%s has no actions", c.Address)
	}
	existed := c.Change.Actions.Update() || slices.Contains(c.Change.Actions, tfjson.ActionDelete)
	if _, isObject := c.Change.Before.(map[string]any); existed && !isObject {
		return fmt.Errorf("%s has no values before its change", c.Address)
	}
	return nil
}

func differences(before, after, unknown values) (paths []string) {
	for path, value := range before {
		if after[path] != value {
			paths = append(paths, path)
		}
	}
	for path, value := range after {
		if before[path] != value {
			paths = append(paths, path)
		}
	}
	for path, value := range unknown {
		if value == "true" {
			paths = append(paths, path)
		}
	}
	return paths
}

// At returns the current object at an address, or nil.
func (all Resources) At(address string) *Resource {
	if at := slices.IndexFunc(all, func(r *Resource) bool { return r.Address == address && r.Deposed == "" }); at >= 0 {
		return all[at]
	}
	return nil
}

// ID is the provider's id of the object. It is empty where there is no object.
func (r *Resource) ID() string {
	if r == nil {
		return ""
	}
	return r.before["id"]
}

func (r *Resource) String() string {
	if r.Deposed != "" {
		return fmt.Sprintf("%s (deposed %s)", r.Address, r.Deposed)
	}
	return r.Address
}

// attributes returns the names along a path that are the provider's: those at the top and in blocks.
// A key of a map, such as tags or metadata, is the user's and says nothing about the resource itself.
func (r *Resource) attributes(path string) (names []string) {
	steps := strings.Split(path, "/")
	for i, step := range steps {
		if i == 0 || (i == 1 && r.isBare()) || strings.Trim(steps[i-1], "0123456789") == "" {
			names = append(names, step)
		}
	}
	return names
}

var instanceKey = regexp.MustCompile(`\[("(?:[^"\\]|\\.)*"|[0-9]+)\]`)

// follows reports whether r depends on the resource at address. A state records that for blocks, not for their instances.
func (r *Resource) follows(address string) bool {
	return slices.Contains(r.dependsOn, instanceKey.ReplaceAllString(address, ""))
}
