package simulation

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
)

// These hazards are ones that muster must keep the model from, so no passing schedule shows that the model has them.

func founded(t *testing.T) (*etcd, *roster.Facts) {
	t.Helper()
	var s Simulator
	w := s.newWorld(1, nil)
	w.calm = true
	e := &etcd{world: w}
	answer := &roster.Facts{State: roster.New, Token: "token", InitialCluster: "a=http://10.0.0.1:2380,b=http://10.0.0.2:2380,c=http://10.0.0.3:2380"}
	for host := range byte(3) {
		m := &machine{w: w, address: netip.AddrFrom4([4]byte{10, 0, 0, host + 1})}
		w.machines = append(w.machines, m)
		e.start(m, answer)
	}
	if e.electAll(); len(e.rafts) != 1 || e.rafts[0].leader == nil {
		t.Fatal("three founders did not form one cluster")
	}
	return e, answer
}

func wipeWithMark(m *machine) { m.running, m.data, m.marked = false, nil, false }

func TestAReplayedNewFoundsATwin(t *testing.T) {
	e, answer := founded(t)
	wipeWithMark(e.machines[0])
	wipeWithMark(e.machines[1])
	if e.start(e.machines[0], answer); e.machines[0].running {
		t.Error("a wiped founder starts while the survivor is up")
	}
	e.machines[2].running = false
	e.start(e.machines[0], answer)
	e.start(e.machines[1], answer)
	if e.electAll(); !strings.Contains(e.failure, "two live clusters") || e.rafts[0].id != e.rafts[1].id {
		t.Errorf("there are %d clusters, and the violation is %q", len(e.rafts), e.failure)
	}
}

func TestAnEmptyDiskUnderAnOldIDIsNoticed(t *testing.T) {
	e, answer := founded(t)
	wipeWithMark(e.machines[0])
	answer.State = roster.Existing
	if e.start(e.machines[0], answer); !strings.Contains(e.failure, "starts empty") {
		t.Errorf("the violation is %q", e.failure)
	}
}

func TestEtcdsOwnGuardMissesASilentHost(t *testing.T) {
	e, _ := founded(t)
	r := e.rafts[0]
	e.machines[2].running = false
	e.electAll()
	removal := roster.Action{Kind: roster.Remove, MemberID: r.members[1].id}
	if e.guard(r, r.members[0], removal) == "" {
		t.Error("a healthy voter can be removed while another is plainly dead")
	}
	e.machines[2].silent = true
	if refusal := e.guard(r, r.members[0], removal); refusal != "" {
		t.Fatalf("the guard says %q", refusal)
	}
	if e.apply(pendingCall{Action: removal, raft: r}); !strings.Contains(e.failure, "cost quorum") {
		t.Errorf("the violation is %q", e.failure)
	}
}
