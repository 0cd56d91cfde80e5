package etcd

import (
	"context"
	"fmt"
	"strconv"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const changeTimeout = 5 * time.Second

// refusals prove that a change was not made and never will be. Any other error leaves that open.
var refusals = []error{
	rpctypes.ErrUnhealthy, rpctypes.ErrMemberNotEnoughStarted, rpctypes.ErrTooManyLearners,
	rpctypes.ErrPeerURLExist, rpctypes.ErrMemberExist, rpctypes.ErrMemberNotFound, rpctypes.ErrMemberBadURLs,
	rpctypes.ErrMemberNotLearner, rpctypes.ErrMemberLearnerNotReady,
	rpctypes.ErrNotLeader, rpctypes.ErrBadLeaderTransferee,
}

// Do implements driver.Driver.
func (d *Driver) Do(ctx context.Context, s *spec.Spec, action roster.Action) roster.Outcome {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	err := rpctypes.Error(d.call(d.withToken(ctx), s, action))
	if err == nil {
		return roster.Outcome{}
	}
	return roster.Outcome{Error: driver.OneLine(err), Refused: isOneOf(err, refusals) || isOneOf(err, loginErrors)}
}

func (d *Driver) call(ctx context.Context, s *spec.Spec, action roster.Action) error {
	connection, err := d.connect(s, action.Via)
	if err != nil {
		return err
	}
	cluster := pb.NewClusterClient(connection)
	if action.Kind == roster.Add {
		_, err = cluster.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{action.PeerURL}, IsLearner: true})
		return err
	}
	id, err := strconv.ParseUint(action.MemberID, 16, 64)
	if err != nil {
		return err
	}
	switch action.Kind {
	case roster.Promote:
		_, err = cluster.MemberPromote(ctx, &pb.MemberPromoteRequest{ID: id})
	case roster.Remove:
		_, err = cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: id})
	case roster.MoveLeader:
		_, err = pb.NewMaintenanceClient(connection).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: id})
	default:
		err = fmt.Errorf("etcd has no call for %q", action.Kind)
	}
	return err
}
