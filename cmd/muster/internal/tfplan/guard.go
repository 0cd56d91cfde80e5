package tfplan

// Plans in which machines have a muster_member of the Terraform provider. That takes them down one at a time, however many
// the plan replaces. What is left to check is whether Terraform can get through them: an apply that stalls is safe, but leaves a member down.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

const (
	guardType   = "muster_member"
	clusterType = "muster_cluster"
)

// DefaultParallelism is Terraform's.
const DefaultParallelism = 10

// guarded is a member that is destroyed only after its muster_member.
type guarded struct {
	guard  *Resource
	harmed Resources
}

// guardOf returns the member's muster_member if Terraform destroys that before any of the harmed parts.
// A change in place is not guarded: the same instance comes back, and no newcomer ends the lease.
func (x Index) guardOf(cluster string, member api.ClusterMember, harmed Resources) *Resource {
	for _, r := range x.naming(member) {
		isGuard := r.kind == guardType && r.before["cluster"] == cluster && r.destroyed()
		if isGuard && !slices.ContainsFunc(harmed, func(part *Resource) bool { return !part.destroyed() || !r.follows(part.Address) }) {
			return r
		}
	}
	return nil
}

// module returns the address of the resource's module instance, with a dot at its end. It is empty for the root module.
func (r *Resource) module() string {
	return r.Address[:max(0, strings.LastIndex(r.Address, r.kind+"."+r.name))]
}

func (r *Resource) isBesideOrBelow(other *Resource) bool {
	return strings.HasPrefix(instanceKey.ReplaceAllString(r.module(), ""), instanceKey.ReplaceAllString(other.module(), ""))
}

// stalls says why the guards would not let the apply through.
func (all Resources) stalls(cluster api.Cluster, members []guarded, parallelism int) (stalls []string) {
	replaced := slices.DeleteFunc(slices.Clone(members), func(m guarded) bool { return !m.guard.actions.Replace() })
	if stall := all.shrinkStall(cluster, len(members)-len(replaced)); stall != "" {
		stalls = append(stalls, stall)
	}
	if len(replaced) < 2 {
		return stalls
	}
	if parallelism < len(replaced) {
		stalls = append(stalls, fmt.Sprintf("%d machines wait for their turn, and each takes up one of Terraform's %d slots; apply with -parallelism=%d, and give this command --parallelism",
			len(replaced), parallelism, len(replaced)+DefaultParallelism))
	}
	modules := map[string]*Resource{}
	for _, m := range replaced {
		if other := modules[m.guard.module()]; other != nil && other.name == m.guard.name {
			return append(stalls, fmt.Sprintf("%s and %s share a module instance, so each machine waits for both; "+
				"put a machine and its muster_member in a module, with count or for_each on the module", other, m.guard))
		}
		modules[m.guard.module()] = m.guard
	}
	for _, r := range all {
		if (r.actions.Update() || r.actions.Replace()) && slices.ContainsFunc(replaced, func(m guarded) bool { return m.waitsFor(r) }) {
			stalls = append(stalls, fmt.Sprintf("%s changes too, and the machines depend on it, so Terraform would make no new one until all the old are gone; "+
				"make that change in an apply that replaces no machine", r))
		}
	}
	return stalls
}

// waitsFor reports whether the member's successor is made only after r, which it shares with the other members.
func (m guarded) waitsFor(r *Resource) bool {
	return !r.isBesideOrBelow(m.guard) && slices.ContainsFunc(m.harmed, func(part *Resource) bool { return part.follows(r.Address) })
}

// shrinkStall is for the members that get no successor in their own module instance.
func (all Resources) shrinkStall(cluster api.Cluster, removed int) string {
	if removed == 0 {
		return ""
	}
	size, left := cluster.Sizes().Size, len(cluster.Members)-removed
	for _, r := range all {
		switch {
		case r.kind == guardType && r.actions.Create() && r.after["cluster"] == cluster.Name:
			left++
		case r.kind != clusterType || r.before["name"] != cluster.Name:
		case r.destroyed():
			return fmt.Sprintf("%s is destroyed, and the cluster with it", r)
		default:
			if planned, err := strconv.Atoi(r.after["size"]); err == nil {
				size = planned
			}
		}
	}
	if left < size {
		return fmt.Sprintf("%d members would be left, and its size is %d; lower `size` in the same apply", left, size)
	}
	return ""
}
