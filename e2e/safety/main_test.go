//go:build linux

// Package safety_test shows, on real etcd and Consul, that muster stops, splits and replaces nothing on too thin a picture:
// after changes by hand, behind a firewall, with a store that is lost or out of date, and across versions.
// It also shows that muster calls healthy only what a client can use, and says why it does not.
//
// The tests mostly wait, so eight run at once: more would keep the members of a small machine from electing a leader. Their machines check in once a second.
package safety_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.MainIsolatedAtOnce(m, 8) }

const (
	// checkinLife is how long muster takes a check-in as a sign of life.
	checkinLife = 45 * time.Second
	// slack is what a busy machine may add to a wait that muster promises to end.
	slack = 15 * time.Second
)

type machines = []*machine.Machine

func start(t *testing.T) *rig.Service {
	t.Helper()
	s := rig.StartPlainService(t) // those with a firewall run under the race detector
	s.Frugal = true
	return s
}

func startFirewalled(t *testing.T) (*rig.Service, *rig.Firewall) {
	t.Helper()
	s, firewall := rig.StartFirewalledService(t)
	s.Frugal = true
	return s, firewall
}

func loseStore(s *rig.Service) {
	s.T.Helper()
	s.Kill()
	testenv.Must(s.T, os.RemoveAll(s.DataDir))
	s.Start()
}

func mute(muted bool, all ...*machine.Machine) {
	for _, m := range all {
		m.Mute(muted)
	}
}

// awaitOK waits until each machine has had count more check-ins answered `ok`. It fails as soon as one has been told to stop.
func awaitOK(t testing.TB, count int, all ...*machine.Machine) {
	t.Helper()
	awaitCheckIns(t, count, all, func(c machine.CheckIns) int { return c.OK })
}

// awaitRefused is awaitOK for machines whose boot token the service does not know.
func awaitRefused(t testing.TB, count int, all ...*machine.Machine) {
	t.Helper()
	awaitCheckIns(t, count, all, func(c machine.CheckIns) int { return c.Refused })
}

func awaitCheckIns(t testing.TB, count int, all machines, counted func(machine.CheckIns) int) {
	t.Helper()
	goals := map[*machine.Machine]int{}
	for _, m := range all {
		goals[m] = counted(m.Seen().CheckIns) + count
	}
	testenv.Eventually(t, rig.Deadline, func() (err error) {
		t.Helper()
		for _, m := range all {
			checkIns := m.Seen().CheckIns
			if checkIns.Stop != "" {
				t.Fatalf("%s was told %q", m.ID, checkIns.Stop)
			}
			if missing := goals[m] - counted(checkIns); missing > 0 {
				err = fmt.Errorf("%s lacks %d of %d answers: %+v", m.ID, missing, count, checkIns)
			}
		}
		return err
	})
}

// noteStarts returns a check that these daemons still run, and have not been started again since.
func noteStarts(t testing.TB, all ...*machine.Machine) (stillRun func()) {
	starts := map[*machine.Machine]int{}
	for _, m := range all {
		starts[m] = m.Seen().Starts
	}
	return func() {
		t.Helper()
		for _, m := range all {
			if seen := m.Seen(); !seen.Running || seen.Starts != starts[m] || seen.CheckIns.Stop != "" {
				t.Fatalf("%s has not kept running since its start number %d: %+v", m.ID, starts[m], seen)
			}
		}
	}
}

// keptOut fails the test if any of these machines has been told to start its daemon.
func keptOut(t testing.TB, all ...*machine.Machine) {
	t.Helper()
	for _, m := range all {
		if states := m.Seen().States; len(states) > 0 {
			t.Fatalf("%s was told to start, with the state %q", m.ID, states)
		}
	}
}

// awaitKeptOut waits until the machine's console gives a reason that holds every text. It fails as soon as the machine is let in.
func awaitKeptOut(t testing.TB, m *machine.Machine, texts ...string) {
	t.Helper()
	testenv.Eventually(t, rig.Deadline, func() error {
		t.Helper()
		keptOut(t, m)
		return holds(m.Seen().Said, texts...)
	})
}

func awaitRunning(t testing.TB, m *machine.Machine) {
	t.Helper()
	rig.AwaitMachine(t, m, func(seen machine.Seen) bool { return seen.Running })
}

func awaitPhase(s *rig.Service, name string, phase api.Phase) api.Cluster {
	s.T.Helper()
	return s.AwaitThat(name, string(phase), func(status api.Cluster) bool { return status.Phase == phase })
}

// finding returns the cluster's finding of this check, if its detail holds every text.
func finding(status api.Cluster, check string, texts ...string) (api.Finding, error) {
	at := slices.IndexFunc(status.Findings, func(f api.Finding) bool { return f.Check == check && holds(f.Detail, texts...) == nil })
	if at < 0 {
		return api.Finding{}, fmt.Errorf("no finding %s names %q: %+v", check, texts, status.Findings)
	}
	return status.Findings[at], nil
}

func awaitFinding(s *rig.Service, check string, texts ...string) (status api.Cluster, found api.Finding) {
	s.T.Helper()
	status = s.AwaitCluster("prod", func(status api.Cluster) (err error) {
		found, err = finding(status, check, texts...)
		return err
	})
	return status, found
}

// The CLI's exit codes.
const (
	exitRefused  = 1
	exitNotFound = 3
	exitNotYet   = 4
	exitDenied   = 6
)

func exitCode(err error) int {
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	}
	return 0
}

// refusal runs the CLI, and returns an error unless the command fails with this exit code and every text.
func refusal(s *rig.Service, args []string, code int, texts ...string) error {
	output, err := s.Try("", args...)
	if err == nil {
		return fmt.Errorf("muster %q was not refused: %s", args, output)
	}
	if exitCode(err) != code {
		return fmt.Errorf("the exit code should be %d: %w", code, err)
	}
	// The first line repeats the command, in which a text must not be found.
	_, complaint, _ := strings.Cut(err.Error(), "\n")
	return holds(complaint, texts...)
}

func leaseCommand(m *machine.Machine, reason string) []string {
	return []string{"lease", "prod", m.ID, "--reason", reason, "--timeout"}
}

// checkLeaseGranted takes a lease and gives it back, which shows that a later refusal has a cause.
func checkLeaseGranted(s *rig.Service, m *machine.Machine) {
	s.T.Helper()
	s.Run(append(leaseCommand(m, "reboot"), rig.Deadline.String())...)
	s.Run("lease", "prod", m.ID, "--release")
}

// checkLeaseRefused asks for some seconds, so that a refusal which only waits for the next probe does not pass.
func checkLeaseRefused(s *rig.Service, m *machine.Machine, reason string) {
	s.T.Helper()
	_, err := s.Try("", append(leaseCommand(m, reason), "3s")...)
	if code := exitCode(err); code != exitRefused && code != exitNotYet {
		s.T.Fatalf("a %s lease on %s should be refused, and gave: %v", reason, m.ID, err)
	}
	s.T.Log(err)
	testenv.Equal(s.T, "the number of leases", len(s.Status("prod").Leases), 0)
}

func put(t testing.TB, m *machine.Machine, key, value string) {
	t.Helper()
	rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, key, value)
	})
}

// keys returns what is below a prefix, as "key=value key=value".
func keys(t testing.TB, m *machine.Machine, prefix string) string {
	t.Helper()
	var pairs []string
	for _, pair := range rig.AwaitCall(t, m, func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
		return client.Get(ctx, prefix, clientv3.WithPrefix())
	}).Kvs {
		pairs = append(pairs, fmt.Sprintf("%s=%s", pair.Key, pair.Value))
	}
	return strings.Join(pairs, " ")
}

func peerURL(address netip.Addr) string { return fmt.Sprintf("http://%s:%d", address, rig.PeerPort) }

func holds(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("there is no %q in %q", part, text)
		}
	}
	return nil
}
