package web

import (
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// These are the answers that the tests in the browser do not come to.
func TestUsable(t *testing.T) {
	const etcd, group = "/var/lib/etcd", ""
	for _, test := range []struct {
		dataDir string
		phase   api.Phase
		check   string
		counts  api.Counts
		want    string
	}{
		{etcd, api.PhaseForming, "quorum", api.Counts{}, "Not yet"},
		{etcd, api.PhaseNoQuorum, "split", api.Counts{}, "No"},
		{etcd, api.PhaseDegraded, "quorum", api.Counts{Healthy: 2}, "Not just now"},
		{etcd, api.PhaseDegraded, "alarm", api.Counts{Healthy: 3}, "Partly"},
		{group, api.PhaseDegraded, "member", api.Counts{Healthy: 3, Down: 1}, "Yes"},
		{group, api.PhaseDegraded, "silence", api.Counts{Down: 3}, "Not known"},
		{group, api.PhaseDegraded, "", api.Counts{Unknown: 3}, "Not known"},
		{group, api.PhaseDegraded, "size", api.Counts{}, "No"},
	} {
		c := cluster{DataDir: test.dataDir, Size: 3, Cluster: api.Cluster{Phase: test.phase, Counts: test.counts, Findings: []api.Finding{{Check: test.check}}}}
		if got := c.Usable(); got.Answer != test.want {
			t.Errorf("%+v gives %+v", test, got)
		}
	}
}

func TestReleasingSaysWhenMusterHoldsTheLease(t *testing.T) {
	c := cluster{Cluster: api.Cluster{Name: "prod", Operation: &api.Operation{Kind: api.OperationKindUpdate}}}
	testenv.Contains(t, releasingCaution(c, api.Lease{Holder: "muster (update)"}), "muster cancel prod")
	testenv.Contains(t, releasingCaution(c, api.Lease{Holder: "operator"}), "the holder has given up")
}
