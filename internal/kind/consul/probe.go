package consul

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"regexp"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// healthKey is read and never written.
const healthKey = "muster/health"

// What a member says ends up in reasons and in the store, so it is held to patterns as any input is.
var (
	versionPattern = regexp.MustCompile(`^\d{1,4}\.\d{1,4}(\.\d{1,6})?`)
	idPattern      = regexp.MustCompile(`^[A-Za-z0-9.:\[\]-]{1,64}$`)
)

// self is what muster reads of /v1/agent/self, which the api package leaves untyped.
type self struct {
	Config struct{ NodeID, Version string }
	Stats  struct {
		Raft struct {
			Applied uint64 `json:"applied_index,string"`
		}
	}
}

func readSelf(ctx context.Context, client *api.Client) (agent self, err error) {
	_, err = client.Raw().Query("/v1/agent/self", &agent, reading(ctx))
	return agent, err
}

func reading(ctx context.Context) *api.QueryOptions { return new(api.QueryOptions).WithContext(ctx) }

// Probe implements driver.Driver. It gives no ClusterID, as Consul has none.
func (d *Driver) Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	d.follow(round.Spec)
	if d.redial.Due() {
		d.Close()
	}
	probes := driver.ProbeAll(ctx, round.Addresses, d.probe)
	d.redial.Note(probes)
	if round.Seeking {
		d.addPool(ctx, round.Addresses, probes)
	}
	return probes
}

func (d *Driver) probe(ctx context.Context, address netip.Addr) roster.Probe {
	client, err := d.connect(address)
	if err != nil {
		return roster.Probe{}
	}
	probe := roster.Probe{Answers: true}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if secured, is := got.Conn.(*tls.Conn); is {
			probe.Certificate = driver.ValidityOf(secured.ConnectionState())
		}
	}})
	// This call needs neither a token nor a leader.
	leader, err := client.Status().LeaderWithQueryOptions(reading(traced))
	if err != nil {
		return driver.Failed(ctx, err)
	}
	agent, err := readSelf(ctx, client)
	if err == nil {
		probe.MemberID, probe.Version = idPattern.FindString(agent.Config.NodeID), versionPattern.FindString(agent.Config.Version)
		probe.Applied = agent.Stats.Raft.Applied // a follower passes its reads on to the leader, so only this shows that it lags
	}
	// Without a leader a read would hang, and no token can be checked.
	if leader == "" {
		return probe
	}
	if probe.MemberID != "" {
		err = d.readMembers(ctx, client, &probe)
	}
	if isForbidden(err) {
		probe.Complaint = "its ACLs refuse muster; give a management token in the spec's auth.token"
	}
	return probe
}

// readMembers follows a consistent read, since a server names its leader and lists its peers for seconds after quorum is lost.
func (d *Driver) readMembers(ctx context.Context, client *api.Client, probe *roster.Probe) error {
	consistent := reading(ctx)
	consistent.RequireConsistent = true
	if _, _, err := client.KV().Get(healthKey, consistent); err != nil {
		return err
	}
	raft, err := client.Operator().RaftGetConfiguration(reading(ctx))
	if err != nil {
		return err
	}
	var members []roster.Listed
	var leaderID string
	for _, server := range raft.Servers {
		if server == nil || !idPattern.MatchString(server.ID) {
			return errors.New("the raft configuration has a server with no fit ID")
		}
		if server.Leader {
			leaderID = server.ID
		}
		members = append(members, roster.Listed{ID: server.ID, Name: fitName(server.Node), PeerURLs: peerURLs(d.spec, server.Address), Learner: !server.Voter, Started: true})
	}
	probe.Serves, probe.Members, probe.LeaderID = members != nil, members, leaderID
	return nil
}

func fitName(node string) string {
	if spec.IsHostname(node) {
		return node
	}
	return ""
}

// peerURLs spells a raft address as the spec does.
func peerURLs(s *spec.Spec, address string) []string {
	endpoint, err := netip.ParseAddrPort(address)
	if err != nil || endpoint.Addr().Zone() != "" {
		return nil
	}
	scheme, _, _ := strings.Cut(s.PeerURL(endpoint.Addr()), "://")
	return []string{scheme + "://" + endpoint.String()}
}

func isForbidden(err error) bool {
	status, is := errors.AsType[api.StatusError](err)
	return is && status.Code == http.StatusForbidden
}
