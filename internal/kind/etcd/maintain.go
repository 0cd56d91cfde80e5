package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/muster-boot/muster/internal/roster"
)

// Maintain implements driver.Maintainer.
func (d *Driver) Maintain(ctx context.Context, chore roster.Chore) error {
	ctx, connection, err := d.reachMember(ctx, chore.Member)
	if err != nil {
		return err
	}
	maintenance := pb.NewMaintenanceClient(connection)
	switch chore.Kind {
	case roster.Compact:
		// Until it is physical, a defragmentation would copy the history too.
		_, err = pb.NewKVClient(connection).Compact(ctx, &pb.CompactionRequest{Revision: chore.Revision, Physical: true})
		if errors.Is(rpctypes.Error(err), rpctypes.ErrCompacted) {
			return nil
		}
	case roster.Defragment:
		_, err = maintenance.Defragment(ctx, &pb.DefragmentRequest{})
	case roster.Disarm:
		err = disarmFull(ctx, maintenance)
	default:
		err = fmt.Errorf("etcd has no call for %q", chore.Kind)
	}
	return rpctypes.Error(err)
}

// disarmFull leaves any other alarm than NOSPACE.
func disarmFull(ctx context.Context, maintenance pb.MaintenanceClient) error {
	raised, err := maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET, Alarm: pb.AlarmType_NOSPACE})
	for _, alarm := range raised.GetAlarms() {
		if err == nil {
			_, err = maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.GetMemberID(), Alarm: pb.AlarmType_NOSPACE})
		}
	}
	return err
}
