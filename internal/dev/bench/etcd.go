package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/dev/machine"
)

const etcdTurns = 9

// changer founds, repairs and grows a cluster. Each call returns once its members are voters that serve.
type changer interface {
	found(hosts ...int)
	replace(host int)
	grow(hosts ...int)
	stop()
}

func etcdAddress(host int) netip.Addr { return netip.AddrFrom4([4]byte{127, 3, 0, byte(host)}) }

func clientURL(host int) string { return fmt.Sprintf("http://%s:23790", etcdAddress(host)) }

func peerURL(host int) string { return fmt.Sprintf("http://%s:23800", etcdAddress(host)) }

// onEtcd dials afresh, so that no call sits out the back-off of one that failed.
func onEtcd[T any](host int, call func(context.Context, *clientv3.Client) (T, error)) (T, error) {
	until(func() bool { return accepts(host) })
	client := must(clientv3.New(clientv3.Config{Endpoints: []string{clientURL(host)}, Logger: zap.NewNop(), MaxUnaryRetries: 1}))
	defer client.Close()
	ctx, cancel := context.WithTimeout(life, 5*time.Second)
	defer cancel()
	return call(ctx, client)
}

func accepts(host int) bool {
	connection, err := net.Dial("tcp", strings.TrimPrefix(clientURL(host), "http://"))
	return err == nil && connection.Close() == nil
}

// insist repeats a call until etcd takes it.
func insist[T any](host int, call func(context.Context, *clientv3.Client) (T, error)) (result T) {
	until(func() bool {
		var err error
		if result, err = onEtcd(host, call); err != nil {
			time.Sleep(20 * time.Millisecond)
		}
		return err == nil
	})
	return result
}

func status(host int) *clientv3.StatusResponse {
	return insist(host, func(ctx context.Context, c *clientv3.Client) (*clientv3.StatusResponse, error) {
		return c.Status(ctx, clientURL(host))
	})
}

func awaitServing(hosts ...int) {
	for _, host := range hosts {
		insist(host, func(ctx context.Context, c *clientv3.Client) (*clientv3.GetResponse, error) {
			return c.Get(ctx, "health")
		})
	}
}

// follower picks the member to kill, since an election would add a random second to either side.
func follower() int {
	if s := status(1); s.Leader == s.Header.MemberId {
		return 2
	}
	return 1
}

func etcdChanges() {
	whole := func(begin func() changer) func() float64 {
		return func() float64 {
			c := begin()
			defer c.stop()
			return seconds(func() {
				c.found(1, 2, 3)
				c.replace(follower())
				c.grow(4, 5)
			})
		}
	}
	took := inTurns(etcdTurns, whole(newServed), whole(func() changer { return &scripted{daemons: map[int]*exec.Cmd{}} }))
	report("Found 3, replace one, grow to 5, on etcd 3.7, beside a script", "%.2f s", took[0], took[1], took[0]-took[1], "at most 1 s more", took[0]-took[1] <= 1)
}

// served lets muster do it.
type served struct {
	muster   *server
	machines map[int]*machine.Machine
	serial   int
}

func newServed() changer {
	s := &served{muster: startMuster(tempDir()), machines: map[int]*machine.Machine{}}
	s.muster.declare("etcd", "kind: etcd\nsize: 3\nmax_size: 5\ntls: none\nports: {client: 23790, peer: 23800}")
	return s
}

func (s *served) found(hosts ...int) {
	var ids []string
	for _, host := range hosts {
		s.serial++
		m := &machine.Machine{
			ID: fmt.Sprint("i-", s.serial), Address: etcdAddress(host), Etcd: *etcdProgram, Dir: tempDir(), CheckinEvery: 15 * time.Second,
			BootURL: fmt.Sprintf("http://%s/boot/etcd/%s", s.muster.address, bootToken),
		}
		s.machines[host], ids = m, append(ids, m.ID)
		m.Boot()
	}
	s.muster.must(http.MethodGet, "/v1/clusters/etcd/ready?wait=55&instances="+strings.Join(ids, ","), "")
}

func (s *served) replace(host int) {
	s.machines[host].PowerOff()
	s.found(host)
}

func (s *served) grow(hosts ...int) { s.found(hosts...) }

func (s *served) stop() {
	for _, m := range s.machines {
		m.PowerOff()
	}
	s.muster.stop()
}

// scripted makes the same calls with no service, and knows beforehand what to do.
type scripted struct {
	daemons map[int]*exec.Cmd
	members []int
}

func (s *scripted) start(host int, state string) {
	var peers []string
	for _, member := range s.members {
		peers = append(peers, fmt.Sprintf("m%d=%s", member, peerURL(member)))
	}
	s.daemons[host] = exec.CommandContext(life, *etcdProgram, "--name", fmt.Sprint("m", host), "--data-dir", tempDir(),
		"--listen-client-urls", clientURL(host), "--advertise-client-urls", clientURL(host),
		"--listen-peer-urls", peerURL(host), "--initial-advertise-peer-urls", peerURL(host),
		"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-state", state)
	machine.DieWithParent(s.daemons[host])
	check(s.daemons[host].Start())
}

func (s *scripted) kill(host int) {
	check(s.daemons[host].Process.Kill())
	_ = s.daemons[host].Wait() // it reports the kill
}

func (s *scripted) found(hosts ...int) {
	s.members = hosts
	for _, host := range hosts {
		s.start(host, "new")
	}
	awaitServing(hosts...)
}

func (s *scripted) leader() int {
	return s.members[slices.IndexFunc(s.members, func(host int) bool { s := status(host); return s.Leader == s.Header.MemberId })]
}

func (s *scripted) replace(host int) {
	id := status(host).Header.MemberId
	s.kill(host)
	s.members = slices.DeleteFunc(s.members, func(member int) bool { return member == host })
	insist(s.leader(), func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberRemoveResponse, error) {
		return c.MemberRemove(ctx, id)
	})
	s.grow(host)
}

func (s *scripted) grow(hosts ...int) {
	leader := s.leader()
	for _, host := range hosts {
		added := insist(leader, func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberAddResponse, error) {
			return c.MemberAddAsLearner(ctx, []string{peerURL(host)})
		})
		s.members = append(s.members, host)
		s.start(host, "existing")
		status(host)
		insist(leader, func(ctx context.Context, c *clientv3.Client) (*clientv3.MemberPromoteResponse, error) {
			return c.MemberPromote(ctx, added.Member.ID)
		})
		awaitServing(host)
	}
}

func (s *scripted) stop() {
	for _, host := range s.members {
		s.kill(host)
	}
}
