package etcd

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	grpcpeer "google.golang.org/grpc/peer"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// peerProbeDelay is how long the client port may be silent before the peer port is tried too.
const peerProbeDelay = 500 * time.Millisecond

// What a member says ends up in other instances' settings, so it is held to patterns as any input is.
var (
	versionPattern = regexp.MustCompile(`^\d{1,4}\.\d{1,4}(\.\d{1,6})?([-+][\w.+-]{0,40})?$`)
	peerURLPattern = regexp.MustCompile(`^https?://[A-Za-z0-9.:\[\]_-]{1,260}$`)
)

// Probe implements driver.Driver.
func (d *Driver) Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	d.follow(round.Spec)
	d.keepOnly(round.Addresses)
	if d.redial.Due() {
		d.Close()
	}
	probes, loggedOut := d.probeAll(ctx, round)
	d.redial.Note(probes)
	if !loggedOut || round.Spec.Auth == (spec.Auth{}) {
		return probes
	}
	err := d.login(ctx, round)
	if err == nil {
		probes, _ = d.probeAll(ctx, round)
	} else if errors.Is(err, rpctypes.ErrAuthFailed) {
		for address, probe := range probes {
			probe.Complaint = "it refuses the spec's auth.user or auth.password"
			probes[address] = probe
		}
	}
	return probes
}

func (d *Driver) probeAll(ctx context.Context, round roster.Round) (map[netip.Addr]roster.Probe, bool) {
	var loggedOut atomic.Bool
	probes := driver.ProbeAll(ctx, round.Addresses, func(ctx context.Context, address netip.Addr) roster.Probe {
		// A member that waits for its peers hangs on its client port, and shows itself only on its peer port.
		peer := make(chan roster.Probe, 1)
		probePeer := func() { peer <- d.probePeerPort(ctx, round.SpecFor(address), address) }
		late := time.AfterFunc(peerProbeDelay, probePeer)
		probe, err := d.probeClientPort(d.withToken(ctx), round.SpecFor(address), address)
		early := late.Stop()
		if !probe.Answers {
			if early {
				probePeer()
			}
			probe = <-peer
		}
		if wantsLogin(err) {
			loggedOut.Store(true)
			probe.Complaint = "it has user auth on; give root's password in the spec's auth"
		} else if err != nil {
			d.disconnect(func(other netip.Addr) bool { return other == address })
			probe.Complaint = driver.CertificateComplaint(err)
		}
		return probe
	})
	return probes, loggedOut.Load()
}

func (d *Driver) probeClientPort(ctx context.Context, s *spec.Spec, address netip.Addr) (roster.Probe, error) {
	connection, err := d.connect(s, address)
	if err != nil {
		return roster.Probe{}, err
	}
	var other grpcpeer.Peer
	status, err := pb.NewMaintenanceClient(connection).Status(ctx, &pb.StatusRequest{}, grpc.Peer(&other))
	if err != nil {
		return roster.Probe{}, err
	}
	probe := roster.Probe{
		Answers:   true,
		ClusterID: hexID(status.GetHeader().GetClusterId()),
		MemberID:  hexID(status.GetHeader().GetMemberId()),
		LeaderID:  hexID(status.GetLeader()),
		Version:   versionPattern.FindString(status.GetVersion()),
		Applied:   status.GetRaftAppliedIndex(),
		Alarms:    alarms(status),
		Space:     roster.Space{Size: status.GetDbSize(), InUse: status.GetDbSizeInUse(), Quota: status.GetDbSizeQuota(), Revision: status.GetHeader().GetRevision()},
	}
	if secured, is := other.AuthInfo.(credentials.TLSInfo); is {
		probe.Certificate = driver.ValidityOf(secured.State)
	}
	if status.GetIsLearner() {
		return probe, nil
	}
	// etcd 3.4 lists members from local state even without quorum. After a linearizable read, that state is current.
	if _, err := pb.NewKVClient(connection).Range(ctx, &pb.RangeRequest{Key: []byte("health"), CountOnly: true}); err != nil {
		return probe, err
	}
	list, err := pb.NewClusterClient(connection).MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return probe, err
	}
	probe.Serves, probe.Members = true, listed(list.GetMembers())
	return probe, nil
}

func listed(members []*pb.Member) []roster.Listed {
	var list []roster.Listed
	for _, m := range members {
		// A founder is listed with its name before it has started, but with no client URL.
		entry := roster.Listed{ID: hexID(m.GetID()), Learner: m.GetIsLearner(), Started: len(m.GetClientURLs()) > 0}
		entry.PeerURLs, entry.ClientURLs = fitURLs(m.GetPeerURLs()), fitURLs(m.GetClientURLs())
		if spec.IsHostname(m.GetName()) {
			entry.Name = m.GetName()
		}
		list = append(list, entry)
	}
	return list
}

func fitURLs(urls []string) (fit []string) {
	for _, url := range urls {
		if peerURLPattern.MatchString(url) {
			fit = append(fit, url)
		}
	}
	return fit
}

func (d *Driver) probePeerPort(ctx context.Context, s *spec.Spec, address netip.Addr) roster.Probe {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.PeerURL(address)+"/members", nil)
	if err != nil {
		return roster.Probe{}
	}
	response, err := d.peers.Do(request)
	if err != nil {
		return driver.Failed(ctx, err)
	}
	defer response.Body.Close()
	id, err := strconv.ParseUint(response.Header.Get("X-Etcd-Cluster-ID"), 16, 64)
	if err != nil {
		return roster.Probe{Failure: "a program that is not etcd answers on its peer port"}
	}
	return roster.Probe{Answers: true, ClusterID: hexID(id)}
}

// hexID spells an ID as etcdctl does.
func hexID(id uint64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(id, 16)
}
