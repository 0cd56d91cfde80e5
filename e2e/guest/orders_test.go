//go:build linux

package guest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// operate begins an operation, and returns it once it is over.
func (s *service) operate(route, body string) api.Operation {
	s.t.Helper()
	s.eventually(func() error { _, err := s.try(http.MethodPost, cluster+route, body); return err })
	var now api.Cluster
	s.eventually(func() error {
		s.must(json.Unmarshal([]byte(s.call(http.MethodGet, cluster, "")), &now))
		if now.Operation.State == api.OperationStateRunning {
			return fmt.Errorf("the operation is at %+v", *now.Operation)
		}
		return nil
	})
	return *now.Operation
}

// setting reads the environment of the etcd that runs.
func (g *guest) setting(name string) string {
	return g.run(fmt.Sprintf(`tr '\0' '\n' </proc/$(%s)/environ | sed -n 's/^ETCD_%s=//p'`, mainPID, name))
}

func TestOrdersUnderSystemd(t *testing.T) {
	if testing.Short() {
		t.Skip("run by `make operations`")
	}
	t.Parallel()
	l := &life{service: newNetwork(t).startService(true), who: map[*guest]identity{}}
	l.patience *= 2
	l.resize(3, "1m")
	l.stub = l.userData("stub")
	l.members = []*guest{l.boot(10), l.boot(11), l.boot(12)}
	l.settle()

	l.step("a setting with which etcd does not start is put back")
	l.resize(3, "1m", "settings: {heartbeat-interval: 5000}", "unchecked_settings: [heartbeat-interval]")
	testenv.Contains(t, l.operate("/update", "").Reason, "did not come back", "put back as it was, and is healthy")

	l.step("a good one reaches every member")
	l.resize(3, "1m", "settings: {snapshot-count: 12345}")
	testenv.Equal(t, "the update", l.operate("/update", "").State, api.OperationStateDone)
	l.settle()
	for _, g := range l.members {
		testenv.Equal(t, "the setting on "+g.id, g.setting("SNAPSHOT_COUNT"), "12345")
	}

	l.step("every member boots at another address, and one recovery brings them back")
	for _, g := range l.members {
		g.run("systemctl stop etcd")
		g.powerOff()
	}
	for _, g := range l.members {
		g.number += 20
		g.host("install", testenv.Etcdutl(t, "3.4"), g.root+"/usr/bin/etcdctl") // the image lacks what etcd-server only suggests
		g.powerOn()
	}
	l.eventually(func() error {
		if status := l.call(http.MethodGet, cluster, ""); !strings.Contains(status, "muster recover prod") {
			return fmt.Errorf("no finding names the command: %s", status)
		}
		return nil
	})
	if recovery := l.operate("/recover", `{"confirm": "prod"}`); recovery.State != api.OperationStateDone {
		t.Fatalf("the recovery ended with %+v", recovery)
	}
	l.clusterID = 0
	l.settle()
}
