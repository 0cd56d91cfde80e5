//go:build linux

package safety_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestStoreOfTheLastReleaseOpensWhole leaves the last release's guest scripts to e2e/guest.
func TestStoreOfTheLastReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	s := rig.StartInstalledService(t, testenv.Released(t))
	s.Frugal = true

	const etcdFields = "size: 3\ntls: managed\nkeys: [{prefix: config/, values: {owner: prod}}]\n"
	etcd, group := s.NewCluster("prod", "3.7", etcdFields), s.NewGroup("workers", "size: 2")
	consul := s.NewConsul("catalog", "size: 1\nboot_token: given-by-the-operator\nfound_after: 0s")
	consul.TLS = s.Credentials("catalog")
	servers, workers := consul.Boot(31), group.Boot(41, 42)
	voters := etcd.Found(11, 12, 13)
	replace := func(at, host int) {
		t.Helper()
		seat := voters[at].Seen().Name
		s.Run("lease", "prod", seat, "--reason", "replace", "--timeout", rig.Deadline.String())
		voters[at].PowerOff()
		voters[at] = etcd.Boot(host)[0]
		etcd.AwaitVoters(voters...)
		testenv.Equal(t, "the seat of "+voters[at].ID, voters[at].Seen().Name, seat)
		testenv.Equal(t, "it heard new", slices.Contains(voters[at].Seen().States, "new"), false)
	}
	replaced := voters[0]
	replace(0, 21)
	tellReplaced := func() string {
		t.Helper()
		status, answer, err := replaced.Ask(t.Context(), "checkin", 0)
		testenv.Must(t, err)
		return fmt.Sprint(status, " ", answer)
	}
	toldBefore := tellReplaced()
	consul.Verify(servers...)
	s.Run("boot-token", "rotate", "workers") // the members still carry the first
	s.Run("lease", "prod", voters[1].ID, "--reason", "reboot", "--holder", "night-shift", "--timeout", rig.Deadline.String())
	takeSnapshot(s)
	reader := strings.TrimSpace(s.Run("token", "create", "reader", "--role", "read-only", "--cluster", "prod"))
	revoked := strings.TrimSpace(s.Run("token", "create", "revoked", "--role", "admin"))
	s.Run("token", "revoke", "revoked")
	before, stillRun := readAll(s), noteStarts(t, slices.Concat(voters, servers)...)
	// Two things are meant to read otherwise. Beside a generated boot token, the derived 0s was not safe to apply to an empty store.
	for _, what := range []string{"the status of prod", "the status of workers"} {
		before[what] = strings.Replace(before[what], `"found_after":"0s"`, `"found_after":"30s"`, 1)
	}
	// And a daemon's members have scripts that take no orders.
	for _, what := range []string{"the status of prod", "the status of catalog"} {
		before[what] = strings.ReplaceAll(before[what], `"outdated":false`, `"outdated":true`)
	}

	s.Upgrade()
	awaitOK(t, 3, slices.Concat(voters, servers, workers)...)
	for what, now := range readAll(s) {
		if lost := testenv.Lost(before[what], now); lost != "" {
			t.Errorf("%s has lost %s:\nthen %s\nnow  %s", what, lost, before[what], now)
		}
	}
	s.Run("status", "prod", "--token", reader)
	testenv.Must(t, refusal(s, []string{"status", "prod", "--token", revoked}, exitDenied, "token"))
	testenv.Must(t, refusal(s, append(leaseCommand(voters[2], "reboot"), "0s"), exitNotYet, "night-shift"))
	testenv.Equal(t, "what the replaced member is told", tellReplaced(), toldBefore)
	consul.Verify(servers...)
	stillRun()

	s.Run("lease", "prod", voters[1].ID, "--release")
	replace(2, 22)
	etcd.Verify(voters...)
}

var changesByItself = regexp.MustCompile(`"(reason|leader)":(true|false|"[^"]* [^"]*")`)

// readAll returns what the CLI shows of the store, once every cluster is healthy.
func readAll(s *rig.Service) map[string]string {
	s.T.Helper()
	all := map[string]string{
		"the tokens":    s.Run("token", "list", "-o", "json"),
		"the snapshots": s.Run("snapshot", "list", "prod", "-o", "json"),
	}
	for _, name := range []string{"prod", "catalog", "workers"} {
		awaitPhase(s, name, api.PhaseHealthy)
		// As it was sent: today's type would add fields that the last release did not have.
		all["the status of "+name] = changesByItself.ReplaceAllString(s.Get("/v1/clusters/"+name), `"$1":null`)
		all["the events of "+name] = s.Run("events", name, "-o", "json")
		all["the user_data of "+name] = s.Run("user-data", name)
	}
	return all
}
