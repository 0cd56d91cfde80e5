package etcd

import (
	"context"
	"errors"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/metadata"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// The etcd client can log in by itself, but not to a learner, and not without quorum. So the driver keeps one token for all members.
var loginErrors = []error{rpctypes.ErrUserEmpty, rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrPermissionDenied}

func wantsLogin(err error) bool { return isOneOf(rpctypes.Error(err), loginErrors) }

func isOneOf(err error, list []error) bool {
	return slices.ContainsFunc(list, func(one error) bool { return errors.Is(err, one) })
}

func (d *Driver) withToken(ctx context.Context) context.Context {
	if d.token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, d.token)
}

// login takes a token from whichever member gives one first.
func (d *Driver) login(ctx context.Context, round roster.Round) (err error) {
	ctx, cancel := context.WithTimeout(ctx, driver.ProbeTimeout)
	defer cancel()
	type result struct {
		token string
		err   error
	}
	results := make(chan result, len(round.Addresses))
	for _, address := range round.Addresses {
		connection, err := d.connect(round.SpecFor(address), address)
		if err != nil {
			return err
		}
		go func() {
			response, err := pb.NewAuthClient(connection).Authenticate(ctx, &pb.AuthenticateRequest{Name: round.Spec.Auth.User, Password: round.Spec.Auth.Password})
			results <- result{response.GetToken(), rpctypes.Error(err)}
		}()
	}
	for range round.Addresses {
		one := <-results
		if d.token, err = one.token, one.err; err == nil || errors.Is(err, rpctypes.ErrAuthFailed) {
			break
		}
	}
	return err
}
