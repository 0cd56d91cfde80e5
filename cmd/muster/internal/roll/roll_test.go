package roll

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

func threeMembers() api.Cluster {
	cluster := api.Cluster{Name: "prod", Formation: 1}
	for i, name := range []string{"a", "b", "c"} {
		cluster.Members = append(cluster.Members, api.ClusterMember{Name: name, Index: i, InstanceID: "i-" + name, Healthy: true, Since: time.Unix(int64(i), 0)})
	}
	return cluster
}

func TestOrder(t *testing.T) {
	for name, test := range map[string]struct {
		change func(cluster *api.Cluster, seats []*Seat)
		want   string
	}{
		"the leader is last":    {func(c *api.Cluster, _ []*Seat) { c.Members[0].Leader = true }, "bca"},
		"one that is down":      {func(c *api.Cluster, _ []*Seat) { c.Members[0].Leader, c.Members[2].Healthy = true, false }, "cba"},
		"one that is under way": {func(c *api.Cluster, s []*Seat) { c.Members[0].Healthy, s[1].Stage = false, waiting }, "bac"},
	} {
		cluster, r := threeMembers(), &Roll{}
		r.record = r.newRecord(cluster, nil)
		test.change(&cluster, r.record.Seats)
		got := ""
		for seat := r.next(cluster); seat != nil; seat = r.next(cluster) {
			got, seat.Stage = got+seat.Old.Name, done
		}
		if got != test.want {
			t.Errorf("%s: the order is %s, want %s", name, got, test.want)
		}
	}
}

func TestAJournalIsNotThatOfALaterCluster(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*api.Cluster)
		want   bool
	}{
		"a replaced member": {func(c *api.Cluster) { c.Members[0].Since = time.Unix(9, 0) }, true},
		"a reset":           {func(c *api.Cluster) { c.Formation++ }, false},
		"another etcd":      {func(c *api.Cluster) { c.ClusterID = "other" }, false},
		"a group made anew": {func(c *api.Cluster) { c.Members = []api.ClusterMember{{Since: time.Unix(9, 0)}} }, false},
	} {
		cluster := threeMembers()
		earlier := new(Roll).newRecord(cluster, nil)
		if test.change(&cluster); earlier.describes(cluster) != test.want {
			t.Errorf("after %s, describes is not %t", name, test.want)
		}
	}
}

func TestArgumentsCannotWidenAStep(t *testing.T) {
	if _, err := ParseArguments(strings.Fields("-var a=b -var=c=d --var-file x.tfvars -parallelism=2 -lock-timeout=1m -auto-approve")); err != nil {
		t.Error(err)
	}
	for _, words := range [][]string{{"-destroy"}, {"-target=a.b"}, {"-replace=a.b"}, {"-var", "password=half", "of-it"}, {"-var"}} {
		_, err := ParseArguments(words)
		if err == nil || slices.ContainsFunc([]string{"half", "of-it"}, func(word string) bool { return strings.Contains(err.Error(), word) }) {
			t.Errorf("%q: the error is %v", words, err)
		}
	}
}

func TestOldProgramsGetNoVariablesAtApply(t *testing.T) {
	for program, least := range map[string]int{"/bin/terraform": 10, "/bin/tofu": 9} {
		if takesVariablesAtApply(program, []int{1, least - 1, 8}) || !takesVariablesAtApply(program, []int{1, least, 0}) {
			t.Errorf("%s should get them from 1.%d on", program, least)
		}
	}
}
