package consul

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

// grant makes one policy for each prefix and access, and a token that Consul itself ends.
func grant(ctx context.Context, s *spec.Spec, address netip.Addr, access driver.Access) (driver.Login, error) {
	if s.Auth.Token == "" {
		return driver.Login{}, fmt.Errorf("%w, since Consul's ACLs are off; they are on in a cluster whose spec has auth.token", driver.ErrUnenforced)
	}
	client, err := Client(s, address)
	if err != nil {
		return driver.Login{}, err
	}
	word, writing := "read", new(api.WriteOptions).WithContext(ctx)
	if access.Write {
		word = "write"
	}
	policy := &api.ACLPolicy{
		Name:  fmt.Sprintf("muster-%s-%.8x", word, sha256.Sum256([]byte(access.Prefix))),
		Rules: fmt.Sprintf("key_prefix %s { policy = %q }", jsonOf(access.Prefix), word),
	}
	if _, _, err := client.ACL().PolicyCreate(policy, writing); err != nil && !strings.Contains(err.Error(), "already exists") {
		return driver.Login{}, err
	}
	token, _, err := client.ACL().TokenCreate(&api.ACLToken{
		Description: "muster credentials", Policies: []*api.ACLTokenPolicyLink{{Name: policy.Name}}, ExpirationTTL: access.Lifetime,
	}, writing)
	if err != nil {
		return driver.Login{}, err
	}
	return driver.Login{User: policy.Name, Token: token.SecretID}, nil
}
