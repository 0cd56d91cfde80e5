//go:build linux

package guest

import (
	"context"
	"fmt"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
)

func (g *guest) clientURL() string { return g.etcdScheme + g.endpoint(g.number, "2379") }

// identity is who a guest's etcd says that it is.
type identity struct {
	cluster, member uint64
	name            string
	leader          bool
}

// identify waits until the guest's etcd serves and lists exactly the voters.
func (g *guest) identify(voters ...*guest) identity {
	g.t.Helper()
	var want []string
	for _, voter := range voters {
		want = append(want, g.etcdScheme+voter.endpoint(voter.number, "2380"))
	}
	slices.Sort(want)
	return rig.AwaitCallAt(g.t, g.clientURL(), func(ctx context.Context, client *clientv3.Client) (who identity, _ error) {
		if _, err := client.Get(ctx, "quorum"); err != nil {
			return who, err
		}
		status, err := client.Status(ctx, client.Endpoints()[0])
		if err != nil {
			return who, err
		}
		list, err := client.MemberList(ctx)
		if err != nil {
			return who, err
		}
		who = identity{cluster: status.Header.ClusterId, member: status.Header.MemberId, leader: status.Leader == status.Header.MemberId}
		var got []string
		for _, m := range list.Members {
			if m.IsLearner {
				return who, fmt.Errorf("%v is a learner", m.PeerURLs)
			}
			if m.ID == who.member {
				who.name = m.Name
			}
			got = append(got, m.PeerURLs...)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return who, fmt.Errorf("it lists %v, not %v", got, want)
		}
		return who, nil
	})
}
