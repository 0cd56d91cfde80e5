//go:build linux

package guest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// TestGuestsOfTheLastReleaseOutliveAnUpgrade leaves what the store holds to e2e/safety.
func TestGuestsOfTheLastReleaseOutliveAnUpgrade(t *testing.T) {
	t.Parallel()
	released := testenv.Released(t)
	l := &life{service: newNetwork(t).startService(true), who: map[*guest]identity{}}

	l.step("the last release founds a cluster, on a data folder of its own making")
	l.stop()
	l.program, l.dataDir = released, t.TempDir()
	l.start()
	l.resize(3, "1h")
	l.stub = l.userData("stub")
	l.members = []*guest{l.boot(10), l.boot(11), l.boot(12)}
	l.settle()
	seats, pids := fmt.Sprint(l.status().Members), map[*guest]string{}
	for _, g := range l.members {
		pids[g] = g.run(mainPID)
	}
	checkUndisturbed := func(guests []*guest) {
		t.Helper()
		for _, g := range guests {
			g.checkInIsOK()
			testenv.Equal(t, "etcd's process on "+g.id, g.run(mainPID), pids[g])
		}
	}

	l.step("this checkout's program takes over, and answers the old scripts before and after it has probed")
	l.stop()
	l.program = ""
	l.start()
	checkUndisturbed(l.members)
	l.awaitHealthy(l.members...)
	checkUndisturbed(l.members)
	testenv.Equal(t, "the seats", fmt.Sprint(l.status().Members), seats)

	l.step("the status names the members with the old scripts, and they get no order")
	testenv.Contains(t, l.call(http.MethodGet, cluster, ""), "run the scripts of an earlier muster", "muster roll prod --outdated")
	_, err := l.try(http.MethodPost, cluster+"/update", "")
	testenv.Contains(t, fmt.Sprint(err), "no member can be updated in place", "had no orders")

	l.step("a member is replaced from the old user_data")
	survivors := slices.Clone(l.members[:2])
	l.resize(3, "2s")
	l.replace(l.members[2], l.newGuest("i-20", 20, l.stub))
	checkUndisturbed(survivors)

	l.step("an update passes over the old members")
	l.resize(3, "1h", "settings: {snapshot-count: 12345}")
	testenv.Contains(t, l.operate("/update", "").Reason, "1 members were updated", "can only be replaced")
	testenv.Equal(t, "the new member's setting", l.members[2].setting("SNAPSHOT_COUNT"), "12345")
	checkUndisturbed(survivors)
}

// checkInIsOK runs the guest's own check-in script. That prints nothing on `ok`, so the answer is read from its variables.
func (g *guest) checkInIsOK() {
	g.t.Helper()
	// The timer's run would share a file with this one.
	answer := g.runBetweenCheckIns(`. /opt/muster/checkin; printf '%s\n' "$status $reply" | sed -n 1p`)
	testenv.Equal(g.t, "the answer to the check-in of "+g.id, strings.TrimSpace(answer), "200 ok")
}
