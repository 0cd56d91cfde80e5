package tfplan

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// harmless are the attributes that providers change on a running machine. Any other may restart it.
var harmless = []string{
	"tags", "tags_all", "volume_tags", "labels", "effective_labels", "terraform_labels",
	"description", "annotation", "custom_attributes", "timeouts",
	"deletion_protection", "disable_api_stop", "disable_api_termination",
}

// harmlessOnAttachment are further ones for an interface or an address: its names, and its firewall.
var harmlessOnAttachment = []string{
	"name", "display_name", "all_tags", "freeform_tags", "defined_tags", "delete_protection", "auto_delete",
	"security_groups", "security_group_ids", "all_security_group_ids", "nsg_ids", "allowed_address_pairs",
}

// Harmless names further attributes whose change takes no machine down.
type Harmless []string

func (h Harmless) covers(r *Resource, path string) bool {
	if top, _, _ := strings.Cut(path, "/"); r.kind == "terraform_data" && top == "output" {
		return true // it only repeats input
	}
	return slices.ContainsFunc(r.attributes(path), func(name string) bool {
		return slices.Contains(harmless, name) || slices.Contains(h, name) || (r.isAttachment() && slices.Contains(harmlessOnAttachment, name))
	})
}

func (r *Resource) destroyed() bool { return slices.Contains(r.actions, tfjson.ActionDelete) }

// Harm says how the plan takes the resource down, or returns "". It names attributes, and never their values.
func (r *Resource) Harm(h Harmless) string {
	switch {
	case r == nil:
		return ""
	case r.actions.Replace():
		return "is replaced"
	case r.destroyed():
		return "is destroyed"
	}
	var names []string
	for _, path := range r.changed {
		if !h.covers(r, path) {
			name, _, _ := strings.Cut(path, "/")
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return "is updated in place (" + strings.Join(slices.Compact(names), ", ") + ")"
}

// Changes lists all that the plan does, one line for each resource.
func (all Resources) Changes() (lines []string) {
	for _, r := range all {
		if len(r.actions) > 0 && !r.actions.NoOp() {
			verbs := make([]string, len(r.actions))
			for i, action := range r.actions {
				verbs[i] = string(action)
			}
			lines = append(lines, r.String()+": "+strings.Join(verbs, ", then "))
		}
	}
	return lines
}
