package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/muster-boot/muster/internal/api"
)

// explain adds to a timeout what may be holding the apply up, and what to do. The provider does not see Terraform's graph,
// so it goes by the state of the member whose turn it is.
func (r memberResource) explain(ctx context.Context, g guard, err error) error {
	if !errors.Is(err, errTimedOut) {
		return err
	}
	cluster, _ := r.cluster(ctx, g.Cluster) // without it there is less to say
	at := slices.IndexFunc(cluster.Leases, func(l api.Lease) bool { return l.Holder == holder })
	if at < 0 {
		return fmt.Errorf("%w\n\n`muster status %s` shows more. Apply again once that is mended", err, g.Cluster)
	}
	lease := cluster.Leases[at]
	advice := fmt.Sprintf(notReplaced, lease.Member, lease.InstanceID, g.Cluster)
	if old := (guard{InstanceID: lease.InstanceID}).member(cluster); old != nil && old.Healthy {
		advice = fmt.Sprintf(notDestroyed, lease.Member, lease.InstanceID)
	}
	return fmt.Errorf("%w\n\n%s", err, advice)
}

const notDestroyed = `It is the turn of %s, but its instance %s still runs. Either Terraform could not get to it:
  - Give -parallelism more than the number of machines that are replaced.
  - Put each machine with its muster_member in a module instance of its own, with count or for_each on the module.
Or, under create_before_destroy, its successor has not joined. Mend that, and apply again.`

const notReplaced = `%s has no healthy successor to its instance %s, so no other member is replaced. See ` + "`muster status %s`." + `
  - If the new machine exists, it does not boot or join. Mend its image or its network, and apply again.
  - If it does not, Terraform is waiting to change something that every machine depends on. Take that change back and apply again;
    then make it in an apply that replaces no machine.`
