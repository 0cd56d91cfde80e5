package tfplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

// Step is what one step of a roll may take down.
type Step struct {
	// Address is the resource's.
	Address string
	// Instances may go down with it: the seat's old instance, and a replacement that never became healthy.
	Instances []api.ClusterMember
	// InPlace is set where the same instance must come back.
	InPlace bool
}

func (s Step) owns(member api.ClusterMember) bool {
	return slices.ContainsFunc(s.Instances, func(own api.ClusterMember) bool {
		return own.InstanceID == member.InstanceID && own.Since.Equal(member.Since)
	})
}

// CheckStep refuses a plan that takes down anything but the step's resource and what depends on it.
func (all Resources) CheckStep(step Step, clusters []api.Cluster, h Harmless) error {
	index := all.Index()
	is, serves := map[*Resource]string{}, map[*Resource]string{}
	for _, cluster := range clusters {
		for _, member := range slices.DeleteFunc(slices.Clone(cluster.Members), step.owns) {
			found := index.match(member)
			for _, r := range found.attachments {
				is[r] = attachmentOf + member.Name
			}
			for _, r := range found.machines {
				is[r] = member.Name
			}
			for _, r := range index.naming(member) {
				serves[r] = member.Name
			}
		}
	}
	// One that names this member as well, such as a DNS record of them all, has to change with it.
	for _, member := range step.Instances {
		for _, r := range index.naming(member) {
			delete(serves, r)
		}
	}
	var faults []string
	for _, r := range all {
		harm := r.Harm(h)
		switch own := r.Address == step.Address; {
		case harm == "":
		case is[r] != "":
			faults = append(faults, fmt.Sprintf("%s, which is %s, %s", r, is[r], harm))
		case own && step.InPlace && r.destroyed():
			faults = append(faults, fmt.Sprintf("%s %s, but --reboot expects the same instance back", r, harm))
		case own, r.isDeclaration():
		case r.class == machine:
			faults = append(faults, fmt.Sprintf("%s, another machine, %s", r, harm))
		case !r.destroyed():
		case !r.follows(step.Address):
			faults = append(faults, fmt.Sprintf("%s, which does not depend on %s, %s", r, step.Address, harm))
		case serves[r] != "":
			faults = append(faults, fmt.Sprintf("%s, which belongs to %s, %s", r, serves[r], harm))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("the plan takes down more than it may:\n  %s\n"+
			"put what a roll changes, such as the image, in the instances' ignore_changes, and apply other changes first", strings.Join(faults, "\n  "))
	}
	return nil
}

// isDeclaration knows the resource that the cluster module replaces to apply an edited spec.
func (r *Resource) isDeclaration() bool {
	return r.kind == "terraform_data" && r.name == "muster_spec" && r.actions.Replace()
}
