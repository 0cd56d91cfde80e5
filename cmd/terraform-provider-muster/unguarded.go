package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

// checkNewMachine is called for each machine that the plan makes with a muster_member that replaces none.
//
// That is either growth, or the replacement of a machine that has no muster_member and so would be destroyed without a lease.
// An apply that stops halfway leaves such machines, since Terraform creates the guards last. So does a move from the modules.
// A provider cannot see which it is. But if every healthy member has its guard, none can be destroyed unasked;
// and otherwise as many new machines are accounted for as there are seats that need one.
func (r memberResource) checkNewMachine(ctx context.Context, name string) error {
	if r.Client == nil {
		return nil
	}
	cluster, err := r.cluster(ctx, name)
	if api.HasCode(err, codeNoCluster) || unreachable(err) {
		return nil // this apply may be about to make the cluster, or the service
	}
	if err != nil {
		return err
	}
	annotations, err := r.annotations(ctx, name)
	if err != nil {
		return err
	}
	var unguarded []string
	needed := max(0, cluster.Sizes().Size-len(cluster.Members))
	for _, m := range cluster.Members {
		switch {
		case annotations[guardPrefix+m.InstanceID] != "", annotations[guardPrefix+m.Address] != "":
		case m.State == api.MemberStateDown, m.State == api.MemberStateJoining, leaseOn(cluster, &m) != nil:
			needed++
		default:
			unguarded = append(unguarded, fmt.Sprintf("%s (%s)", m.Name, m.InstanceID))
		}
	}
	planned := r.plan.note(name, func(planned *plannedCluster) { planned.newMachines++ })
	if len(unguarded) == 0 || planned.newMachines <= needed {
		return nil
	}
	return fmt.Errorf("nothing would keep Terraform from destroying these members at once: %s.\n\n"+
		"Give them their muster_member first: add `lifecycle { ignore_changes = all }` to the machine's resource and apply. "+
		"Then take that out, and apply again", strings.Join(unguarded, ", "))
}
