package doctor

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	_ "github.com/muster-boot/muster/internal/kind" // registers the kinds
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const day = 24 * time.Hour

var loopback = netip.MustParseAddr("127.0.0.1")

// stage is a healthy cluster of one, and its service, on real sockets. Only what the daemon says is made up.
type stage struct {
	driver.Driver
	t       *testing.T
	ca      pki.Pair
	status  roster.Status
	probe   roster.Probe
	public  Public
	arrival Arrival
}

func (s *stage) Probe(context.Context, roster.Round) map[netip.Addr]roster.Probe {
	return map[netip.Addr]roster.Probe{loopback: s.probe}
}

func newStage(t *testing.T) *stage {
	s := &stage{t: t, ca: pki.NewAuthority("cluster", time.Now().Add(-100*day)), arrival: Arrival{Source: loopback}}
	s.probe = roster.Probe{Answers: true, Serves: true, ClusterID: "c1", Version: "3.7.0"}
	port := s.serve(s.issue(s.ca, loopback, 0))
	s.status = roster.Status{ClusterID: "c1", Members: []roster.MemberStatus{member("prod-0", loopback)}, Spec: &spec.Spec{
		Name: "prod", Kind: spec.Etcd, TLS: spec.TLSManaged, Ports: spec.Ports{Client: port, Peer: port},
		Certificates: spec.Certificates{CA: s.ca.Certificate, CAKey: s.ca.Key},
	}}
	s.public = Public{CA: s.ca.Certificate, Expect: func() (string, func() Arrival) { return "word", func() Arrival { return s.arrival } }}
	s.publicAt(port)
	return s
}

func member(name string, address netip.Addr) (m roster.MemberStatus) {
	m.Name, m.Address, m.Role = name, address, roster.Voter
	return m
}

func (s *stage) publicAt(port uint16) { s.public.URL = fmt.Sprint("https://127.0.0.1:", port) }

// issue makes a certificate for 30 days, some time ago.
func (s *stage) issue(ca pki.Pair, address netip.Addr, ago time.Duration) *tls.Config {
	authority, err := pki.ParseAuthority(ca)
	s.must(err)
	pair, _, err := authority.Issue(pki.Subject{CommonName: "member", Addresses: []netip.Addr{address}}, time.Now().Add(-ago), 30*day)
	s.must(err)
	certificate, err := pair.TLS()
	s.must(err)
	return &tls.Config{Certificates: []tls.Certificate{certificate}}
}

func (s *stage) foreign() *tls.Config {
	return s.issue(pki.NewAuthority("other", time.Now()), loopback, 0)
}

func (s *stage) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

// serve speaks plain HTTP where config is nil.
func (s *stage) serve(config *tls.Config) uint16 {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if server.TLS = config; config == nil {
		server.Start()
	} else {
		server.StartTLS()
	}
	s.t.Cleanup(server.Close)
	return uint16(server.Listener.Addr().(*net.TCPAddr).Port)
}

// closed is the near end of an open connection, so nothing listens on it, and nothing else can take it.
func (s *stage) closed() uint16 {
	connection, err := net.Dial("tcp", netip.AddrPortFrom(loopback, s.serve(nil)).String())
	s.must(err)
	s.t.Cleanup(func() { connection.Close() })
	return uint16(connection.LocalAddr().(*net.TCPAddr).Port)
}

func (s *stage) group(check spec.Check) {
	s.status.Spec = &spec.Spec{Name: "prod", Kind: spec.Group, Check: check}
}

func lines(findings []api.Finding) (list []string) {
	for _, f := range findings {
		list = append(list, fmt.Sprintf("%s %s: %s | %s", f.Verdict, f.Check, f.Detail, f.Mend))
	}
	return list
}

func expect(t *testing.T, findings []api.Finding, start, detail, mend string) {
	t.Helper()
	bad := slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return f.Verdict == api.VerdictOk })
	if len(bad) != 1 || !strings.HasPrefix(lines(bad)[0], start) || !strings.Contains(bad[0].Detail, detail) || !strings.Contains(bad[0].Mend, mend) {
		t.Errorf("want only %q with %q and %q, got:\n%s", start, detail, mend, strings.Join(lines(findings), "\n"))
	}
}

func TestHealthyClusterPassesEveryCheck(t *testing.T) {
	s := newStage(t)
	var got []string
	for _, f := range Examine(t.Context(), s.status, s, s.public) {
		got = append(got, string(f.Verdict)+" "+f.Check)
	}
	if want := []string{"ok reach", "ok tls", "ok daemon", "ok version", "ok url"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachFaultIsFoundWithItsMend(t *testing.T) {
	other := netip.MustParseAddr("127.0.0.9")
	client := func(s *stage, port uint16) { s.status.Spec.Ports.Client = port }
	for _, c := range []struct {
		start, detail, mend string
		stage               func(*stage)
	}{
		{"fault reach", "refuses connections", "start etcd", func(s *stage) { client(s, s.closed()) }},
		{"warning reach", "refuses connections", "start etcd", func(s *stage) { s.status.Spec.Ports.Peer = s.closed() }},
		{"warning reach", "refuses connections", "on the port", func(s *stage) { s.status.Spec.Ports.Gossip = s.closed() }},
		{"fault tls", "does not speak TLS", "serve TLS", func(s *stage) { client(s, s.serve(nil)) }},
		{"fault tls", "speaks TLS", "TLS settings", func(s *stage) { s.status.Spec.TLS, s.probe = "none", roster.Probe{} }},
		{"fault tls", "not from the cluster's CA", "replace", func(s *stage) { client(s, s.serve(s.foreign())) }},
		{"fault tls", "another address", "replace", func(s *stage) { client(s, s.serve(s.issue(s.ca, other, 0))) }},
		{"fault tls", "out of date", "renews at check-in", func(s *stage) { client(s, s.serve(s.issue(s.ca, loopback, 31*day))) }},
		{"warning tls", "ends at", "renews at check-in", func(s *stage) { client(s, s.serve(s.issue(s.ca, loopback, 25*day))) }},
		{"fault daemon", "wrong password", "`auth`", func(s *stage) { s.probe.Complaint = "wrong password" }},
		{"fault daemon", "does not answer as etcd", "stop the program", func(s *stage) { s.probe = roster.Probe{} }},
		{"fault daemon", "belongs to cluster c2", "replace", func(s *stage) { s.probe.ClusterID = "c2" }},
		{"fault daemon", "no quorum", "majority", func(s *stage) { s.probe.Serves = false }},
		{"fault reach", "does not check in", "muster-checkin", func(s *stage) { s.group(spec.Check{}) }},
		{"fault reach", "refuses connections", "start the service", func(s *stage) { s.group(spec.Check{TCP: s.closed()}) }},
		{"fault daemon", "failed its last check", "`check`", func(s *stage) { s.group(spec.Check{HTTP: fmt.Sprintf(":%d/health", s.serve(nil))}) }},
		{"warning url", "no public URL", "--url", func(s *stage) { s.public.URL = "" }},
		{"fault url", "connection refused", "firewall", func(s *stage) { s.publicAt(s.closed()) }},
		{"fault url", "cannot be reached", "plain HTTP", func(s *stage) { s.publicAt(s.serve(nil)) }},
		{"fault url", "unknown authority", "--tls-ca", func(s *stage) { s.publicAt(s.serve(s.foreign())) }},
		{"fault url", "valid for 127.0.0.9", "for the host", func(s *stage) { s.publicAt(s.serve(s.issue(s.ca, other, 0))) }},
		{"fault url", "expired", "renew", func(s *stage) { s.publicAt(s.serve(s.issue(s.ca, loopback, 31*day))) }},
		{"warning url", "ends at", "renew", func(s *stage) { s.publicAt(s.serve(s.issue(s.ca, loopback, 25*day))) }},
		{"fault url", "does not lead to", "--listen", func(s *stage) { s.arrival = Arrival{} }},
		{"warning url", "not trusted", "--trusted-proxies 127.0.0.1", func(s *stage) { s.arrival.Proxied = true }},
		{"fault url", "loopback", "--url", func(s *stage) { s.status.Spec.Networks = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")} }},
	} {
		t.Run(c.start+" "+c.detail, func(t *testing.T) {
			s := newStage(t)
			c.stage(s)
			expect(t, Examine(t.Context(), s.status, s, s.public), c.start, c.detail, c.mend)
		})
	}
}

func TestFaultsThatNeedNoSocket(t *testing.T) {
	s, other := newStage(t), netip.MustParseAddr("127.0.0.9")
	s.status.Members = append(s.status.Members, member("prod-1", other))
	expect(t, checkVersions(s.status, map[netip.Addr]roster.Probe{loopback: {Version: "3.6.4"}, other: {Version: "3.7.0"}}), "warning version", "3.6 on prod-0; 3.7 on prod-1", "muster roll")

	expect(t, []api.Finding{unreachable("https://muster.example", &net.DNSError{Err: "no such host"})}, "fault url", "no such host", "DNS record")

	// A firewall's silence ends as this dial does.
	silent, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	expect(t, reach(silent, loopback, s.closed(), "etcd"), "fault reach", "does not answer", "firewall")

	s.group(spec.Check{})
	s.status.Members = slices.Repeat(s.status.Members, 5000)
	if found := checkGroup(t.Context(), s.status); len(found) != mostDown+1 || found[mostDown].Detail != "9980 more members are down" {
		t.Errorf("a large group gives %d findings", len(found))
	}
}
