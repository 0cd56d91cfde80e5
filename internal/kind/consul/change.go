package consul

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	changeTimeout = 5 * time.Second
	// leaveTimeout outlasts a server's leave, which drains for 5 s and lets gossip spread for 3 s.
	leaveTimeout = 15 * time.Second
)

// The states of a gossip member that may still be running.
const (
	gossipAlive   = 1
	gossipLeaving = 2
)

// gossiper is what muster reads of an entry of /v1/agent/members.
type gossiper struct {
	Name   string
	Status int
	Tags   struct{ ID string }
}

// Do implements driver.Driver. Removal is the only call: a server joins by itself, and autopilot promotes it.
func (d *Driver) Do(ctx context.Context, s *spec.Spec, action roster.Action) roster.Outcome {
	if action.Kind != roster.Remove {
		return refusal(fmt.Errorf("consul has no call for %q", action.Kind))
	}
	d.follow(s)
	via, err := d.connect(action.Via)
	if err != nil {
		return refusal(err)
	}
	node, err := findNode(ctx, via, action.MemberID)
	if err != nil {
		return refusal(err)
	}
	// The leader adds back any server that gossip takes for alive, so such a one can only leave by itself.
	if node.Status == gossipAlive || node.Status == gossipLeaving {
		leaver, err := d.leaver(ctx, action)
		if err != nil {
			return refusal(fmt.Errorf("gossip still has %s alive, and %w; it is removed once it stops", node.Name, err))
		}
		if err := leave(ctx, leaver); err != nil {
			return roster.Outcome{Error: driver.OneLine(err), Refused: isForbidden(err)}
		}
	}
	if err := erase(ctx, via, node.Name, action.MemberID); err != nil {
		return roster.Outcome{Error: driver.OneLine(err)}
	}
	return roster.Outcome{}
}

// refusal is for a failure before anything was changed.
func refusal(err error) roster.Outcome {
	return roster.Outcome{Error: driver.OneLine(err), Refused: true}
}

// findNode returns the zero value for a server that gossip has forgotten.
func findNode(ctx context.Context, via *api.Client, id string) (gossiper, error) {
	ctx, cancel := context.WithTimeout(ctx, driver.ProbeTimeout)
	defer cancel()
	var nodes []gossiper
	_, err := via.Raw().Query("/v1/agent/members", &nodes, reading(ctx))
	if at := slices.IndexFunc(nodes, func(n gossiper) bool { return n.Tags.ID == id }); err == nil && at >= 0 {
		return nodes[at], nil
	}
	return gossiper{}, err
}

// leaver makes sure that the address is still the member's, because a leave names nobody.
func (d *Driver) leaver(ctx context.Context, action roster.Action) (*api.Client, error) {
	errAbsent := errors.New("it does not answer muster")
	if !action.Leaver.IsValid() {
		return nil, errAbsent
	}
	client, err := d.connect(action.Leaver)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, driver.ProbeTimeout)
	defer cancel()
	if agent, err := readSelf(ctx, client); err != nil || agent.Config.NodeID != action.MemberID {
		return nil, errAbsent
	}
	return client, nil
}

func leave(ctx context.Context, client *api.Client) error {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	_, err := client.Raw().Write("/v1/agent/leave", nil, nil, new(api.WriteOptions).WithContext(ctx))
	return err
}

// erase prunes the node from gossip first: the raft entry is what makes muster try again. A node that lingered there
// would, when it is reaped, make the servers forget the route to a successor at its address.
func erase(ctx context.Context, via *api.Client, name, id string) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	if name != "" {
		err := via.Agent().ForceLeaveOptions(name, api.ForceLeaveOpts{Prune: true}, reading(ctx))
		if err != nil && !strings.Contains(err.Error(), "No node found") {
			return err
		}
	}
	err := via.Operator().RaftRemovePeerByID(id, new(api.WriteOptions).WithContext(ctx))
	if err != nil && strings.Contains(err.Error(), "was not found in the Raft configuration") {
		return nil // the leader has acted on the gossip already
	}
	return err
}
