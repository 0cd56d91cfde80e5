package roll

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

// lookEvery is how often the service is made to probe during a reboot's step.
const lookEvery = 200 * time.Millisecond

// checkCluster refuses a roll that could never be seen to end.
func (r *Roll) checkCluster(cluster api.Cluster) error {
	var spec struct {
		Check json.RawMessage `json:"check"`
	}
	if err := json.Unmarshal(cluster.Spec, &spec); err != nil {
		return err
	}
	switch {
	case len(cluster.Members) == 0:
		return fmt.Errorf("cluster %s has no member to roll: %s", cluster.Name, cluster.Reason)
	case r.rebooting() && !r.StepWaits && cluster.Members[0].Role == api.RoleMember && spec.Check == nil:
		return fmt.Errorf("group %s has no `check`, and check-ins are too rare to show a reboot; "+
			"add one to its spec, or use --step-waits with a step that returns once the member is back", cluster.Name)
	}
	return nil
}

// watch begins a reboot. Until stop, it keeps the service probing, so that even a short absence leaves an event.
func (r *Roll) watch(ctx context.Context, seat *Seat) (stop func(), err error) {
	var events []api.Event
	err = r.Service.Persist(func(int) (err error) {
		events, err = r.Service.Events(0)
		return err
	})
	if err != nil {
		return nil, err
	}
	if seat.WentDown = false; len(events) > 0 {
		seat.After = events[len(events)-1].Sequence
	}
	if err := r.noteDown(seat); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	probing.Go(func() {
		for pace := time.Tick(lookEvery); ctx.Err() == nil; <-pace {
			_, _ = r.Service.Ready(seat.Old.Address, 0) // only the fresh probe matters
		}
	})
	return func() { cancel(); probing.Wait() }, nil
}

// noteDown looks for proof that the member has been down since its step began. Events hold it while no roll was running too.
func (r *Roll) noteDown(seat *Seat) error {
	if seat.WentDown {
		return nil
	}
	cluster, err := r.Service.Cluster()
	if err != nil {
		return err
	}
	events, err := r.Service.Events(seat.After)
	if err != nil {
		return err
	}
	// Without quorum every member seems down. That is this one's doing only if the cluster could not do without it.
	vital := seat.Old.Leader || (seat.Old.Role == api.RoleVoter && len(cluster.Members) < 3)
	now, _ := memberAt(cluster, seat.Old.Index)
	seat.WentDown = (!now.Healthy && (vital || cluster.Phase != api.PhaseNoQuorum)) || slices.ContainsFunc(events, func(e api.Event) bool {
		return (e.Type == "down" && e.Member == seat.Old.Name) || (e.Type == "no-quorum" && vital)
	})
	if seat.WentDown {
		return r.journal.write(r.record)
	}
	return nil
}

// comeback passes once the member has been down, and a probe that began after that has found it healthy.
func (r *Roll) comeback(seat *Seat, hold int) (api.ClusterMember, error) {
	if err := r.noteDown(seat); err != nil {
		return seat.Old, err
	}
	gone := seat.WentDown || r.StepWaits
	cluster, err := r.Service.Ready(seat.Old.Address, hold)
	if isNotYet(err) {
		if status, unread := r.Service.Cluster(); unread == nil {
			cluster = status
		}
	}
	switch successor, succeeded := seat.successor(cluster); {
	case succeeded:
		return successor, fmt.Errorf("--reboot expects the same instance back, but %s has come for the seat with an empty disk", successor.InstanceID)
	case err != nil:
		return seat.Old, err
	case !gone:
		return seat.Old, notYet("%s has not gone down yet; if the step needs no restart, or one too short to be seen, use --step-waits", seat.Old.Name)
	}
	return seat.Old, nil
}
