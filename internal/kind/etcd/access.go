package etcd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

// grant makes one user and one role for each prefix and access. The user has no password, so only a certificate can name it.
func grant(ctx context.Context, s *spec.Spec, address netip.Addr, access driver.Access) (driver.Login, error) {
	client, err := newClient(ctx, s, address)
	if err != nil {
		return driver.Login{}, err
	}
	defer client.Close()
	// etcd 3.4 has no call that only asks.
	_, err = client.Authenticate(ctx, "muster-asks-whether-auth-is-on", "")
	isOff := errors.Is(err, rpctypes.ErrAuthNotEnabled)
	switch {
	case !isOff && !errors.Is(err, rpctypes.ErrAuthFailed):
		return driver.Login{}, fmt.Errorf("asking whether user auth is on: %w", err)
	case isOff && !access.EnableAuth:
		return driver.Login{}, fmt.Errorf("%w, since etcd's user auth is off; --enable-auth turns it on, after which a certificate for any user but root needs a role in etcd", driver.ErrUnenforced)
	}
	permission, word := clientv3.PermissionType(clientv3.PermRead), "read"
	if access.Write {
		permission, word = clientv3.PermissionType(clientv3.PermReadWrite), "write"
	}
	user := fmt.Sprintf("muster-%s-%.8x", word, sha256.Sum256([]byte(access.Prefix)))
	from, end := access.Prefix, clientv3.GetPrefixRangeEnd(access.Prefix)
	if from == "" {
		from = "\x00"
	}
	if err = addUser(ctx, client, user); err == nil {
		_, err = client.RoleGrantPermission(ctx, user, from, end, permission)
	}
	if err == nil && isOff {
		if err = addUser(ctx, client, "root"); err == nil {
			_, err = client.AuthEnable(ctx)
		}
	}
	return driver.Login{User: user}, err
}

// addUser gives a user the role of its own name, and makes either if it is missing.
func addUser(ctx context.Context, client *clientv3.Client, name string) error {
	if _, err := client.RoleAdd(ctx, name); err != nil && !errors.Is(err, rpctypes.ErrRoleAlreadyExist) {
		return err
	}
	if _, err := client.UserAddWithOptions(ctx, name, "", &clientv3.UserAddOptions{NoPassword: true}); err != nil && !errors.Is(err, rpctypes.ErrUserAlreadyExist) {
		return err
	}
	_, err := client.UserGrantRole(ctx, name, name)
	return err
}
