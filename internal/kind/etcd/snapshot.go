package etcd

import (
	"context"
	"errors"
	"io"
	"net/netip"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// Snapshot implements driver.Snapshotter.
func (d *Driver) Snapshot(ctx context.Context, from roster.Source, w io.Writer) error {
	d.follow(from.Spec)
	connection, err := d.connect(from.Spec, from.Address)
	if err != nil {
		return err
	}
	if from.Spec.Auth != (spec.Auth{}) {
		_ = d.login(ctx, roster.Round{Spec: from.Spec, Addresses: []netip.Addr{from.Address}}) // if it was needed, the next call says so
	}
	ctx, maintenance := d.withToken(ctx), pb.NewMaintenanceClient(connection)
	status, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return err
	}
	if hexID(status.GetHeader().GetClusterId()) != from.ClusterID {
		return errors.New("it belongs to another cluster")
	}
	stream, err := maintenance.Snapshot(ctx, &pb.SnapshotRequest{})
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
