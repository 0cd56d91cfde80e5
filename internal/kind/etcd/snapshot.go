package etcd

import (
	"context"
	"errors"
	"io"
	"net/netip"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// reachMember logs in, and makes sure that the address is still this cluster's. Calls go under the context that it returns.
func (d *Driver) reachMember(ctx context.Context, member roster.Source) (context.Context, *grpc.ClientConn, error) {
	d.follow(member.Spec)
	connection, err := d.connect(member.Spec, member.Address)
	if err != nil {
		return ctx, nil, err
	}
	if member.Spec.Auth != (spec.Auth{}) {
		_ = d.login(ctx, roster.Round{Spec: member.Spec, Addresses: []netip.Addr{member.Address}}) // if it was needed, the next call says so
	}
	ctx = d.withToken(ctx)
	status, err := pb.NewMaintenanceClient(connection).Status(ctx, &pb.StatusRequest{})
	if err == nil && hexID(status.GetHeader().GetClusterId()) != member.ClusterID {
		err = errors.New("it belongs to another cluster")
	}
	return ctx, connection, err
}

// Snapshot implements driver.Snapshotter.
func (d *Driver) Snapshot(ctx context.Context, from roster.Source, w io.Writer) error {
	ctx, connection, err := d.reachMember(ctx, from)
	if err != nil {
		return err
	}
	stream, err := pb.NewMaintenanceClient(connection).Snapshot(ctx, &pb.SnapshotRequest{})
	for err == nil {
		var piece *pb.SnapshotResponse
		if piece, err = stream.Recv(); err == nil {
			_, err = w.Write(piece.GetBlob())
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
