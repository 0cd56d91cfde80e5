package tfplan_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func read(t *testing.T, name string) tfplan.Resources {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	testenv.Must(t, err)
	plan, err := tfplan.Parse(data)
	testenv.Must(t, err)
	return plan
}

// cluster has a member for each letter: a voter, a learner or a group's member. A capital is one that is down.
func cluster(letters string) api.Cluster {
	c := api.Cluster{Name: "prod", Spec: []byte(`{"max_unavailable": 2}`)}
	for i, letter := range strings.Split(letters, "") {
		lower := strings.ToLower(letter)
		c.Members = append(c.Members, api.ClusterMember{
			Name: fmt.Sprint("prod-", i), Index: i, InstanceID: fmt.Sprint("i-", i), Address: fmt.Sprint("10.0.0.", i), Healthy: letter == lower,
			Role: map[string]api.Role{"v": api.RoleVoter, "l": api.RoleLearner, "m": api.RoleMember}[lower],
		})
	}
	if voters := strings.Count(strings.ToLower(letters), "v"); voters > 0 {
		c.FailureTolerance = new(max(0, strings.Count(letters, "v")-(voters/2+1)))
	}
	return c
}

func TestSpareIsTheServicesFigure(t *testing.T) {
	for name, test := range map[string]struct {
		letters          string
		tolerance        *int
		leased, retiring []int
		spare            int
		safe             bool // to replace member 0
	}{
		"a voter with no seat is down":    {"vvv", new(0), nil, nil, 0, false},
		"voters with no seat are up":      {"v", new(1), nil, nil, 1, true},
		"absent":                          {"vvv", nil, nil, nil, 0, false},
		"absent, with only learners":      {"lll", nil, nil, nil, 0, true},
		"leased":                          {"vvvvv", new(2), []int{1}, nil, 1, true},
		"retiring":                        {"vvv", new(1), nil, []int{1}, 0, false},
		"leased and retiring count once":  {"vvvvv", new(2), []int{1}, []int{1}, 1, true},
		"a leased voter that is down":     {"vVvvv", new(1), []int{1}, nil, 1, true},
		"a leased learner":                {"vlvv", new(1), []int{1}, nil, 1, true},
		"the retiring one goes":           {"vvv", new(1), nil, []int{0}, 0, true},
		"the retiring one is still vital": {"vvV", new(0), nil, []int{0}, 0, false},
	} {
		c := cluster(test.letters)
		c.FailureTolerance = test.tolerance
		for _, i := range test.leased {
			c.Leases = append(c.Leases, api.Lease{Index: i})
		}
		for _, i := range test.retiring {
			c.Members[i].Retiring = true
		}
		if v := read(t, "replace-one").Check([]api.Cluster{c}, nil, tfplan.DefaultParallelism)[0]; v.Spare != test.spare || v.Safe != test.safe {
			t.Errorf("%s: want spare=%d and safe=%t, got %v", name, test.spare, test.safe, v)
		}
	}
}

func TestCheck(t *testing.T) {
	leased, quorumless := cluster("vvv"), cluster("VVV")
	leased.Leases, quorumless.Phase = []api.Lease{{Index: 2}}, api.PhaseNoQuorum
	unheard := cluster("MMM") // just after a restart of the service
	for i := range unheard.Members {
		unheard.Members[i].State = api.MemberStateUnknown
	}
	for _, test := range []struct {
		plan     string
		cluster  api.Cluster
		harmless tfplan.Harmless
		safe     bool
		says     string
	}{
		{"replace-all", cluster("vvv"), nil, false, "aws_instance.etcd[2], which is prod-2, is destroyed"},
		{"replace-all", cluster("vvvvvvv"), nil, true, "no resource matches prod-3, prod-4"},
		{"replace-all", cluster("mmm"), nil, false, "takes down 3 of its members, and it can spare 2"},
		{"replace-one", cluster("vvv"), nil, true, "aws_instance.etcd[0], which is prod-0, is replaced"},
		{"replace-one", cluster("vvV"), nil, false, "can spare 0"},
		{"replace-one", cluster("Vvv"), nil, true, "already down"},
		{"replace-one", cluster("vvl"), nil, false, "can spare 0"},
		{"replace-one", leased, nil, false, "can spare 0"},
		{"replace-one", quorumless, nil, false, "can spare 0"},
		{"replace-one", cluster("VVv"), nil, false, "can spare 0"}, // two that lag still vote
		{"replace-all", unheard, nil, false, "can spare 0"},
		{"tags", cluster("vvv"), nil, true, "takes down 0"},
		{"resize", cluster("vvv"), nil, false, "aws_instance.etcd[1], which is prod-1, is updated in place (instance_type)"},
		{"resize", cluster("vvv"), tfplan.Harmless{"instance_type"}, true, "takes down 0"},
		{"resize", cluster("mmm"), nil, true, "takes down 2"},
		{"resize", cluster("mmM"), nil, false, "can spare 1"},
		{"metadata", cluster("vvv"), nil, false, "(metadata)"},
		{"deposed", cluster("vvv"), nil, false, "aws_instance.etcd[0] (deposed 00000001)"},
		{"by-address", cluster("vvv"), nil, false, `module.m["a"].vsphere_virtual_machine.etcd[0], which is prod-0`},
		{"resize-attached", cluster("vvv"), nil, false, "hcloud_server.etcd[2], which is prod-2, is updated in place (server_type)"},
		{"ambiguous", cluster("v"), nil, false, "hcloud_server.b"},
	} {
		verdicts := read(t, test.plan).Check([]api.Cluster{test.cluster}, test.harmless, tfplan.DefaultParallelism)
		if len(verdicts) != 1 || verdicts[0].Safe != test.safe || !strings.Contains(verdicts[0].String(), test.says) {
			t.Errorf("%s: want safe=%t and %q, got %v", test.plan, test.safe, test.says, verdicts)
		}
	}
	if verdicts := read(t, "unrelated").Check([]api.Cluster{cluster("vvv")}, nil, tfplan.DefaultParallelism); len(verdicts) > 0 {
		t.Errorf("records, attachments or clients were taken for members: %v", verdicts)
	}
}

func TestFind(t *testing.T) {
	for plan, want := range map[string]string{
		"replace-one":     "aws_instance.etcd[0] <nil>",
		"by-address":      `module.m["a"].vsphere_virtual_machine.etcd[0] <nil>`,
		"resize-attached": "hcloud_server.etcd[0] <nil>",
		"ambiguous":       "prod-0 could be hcloud_server.a or hcloud_server.b",
		"unrelated":       "no resource has the instance id i-0 or the address 10.0.0.0",
	} {
		if got := fmt.Sprint(read(t, plan).Index().Find(cluster("v").Members[0])); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", plan, got, want)
		}
	}
}

func TestCheckStep(t *testing.T) {
	prod := cluster("vvv")
	for _, test := range []struct {
		plan    string
		inPlace bool
		says    string
	}{
		{"replace-one", false, "<nil>"},
		{"tags", true, "<nil>"},
		{"replace-one", true, "--reboot expects the same instance back"},
		{"replace-all", false, "aws_instance.etcd[1], which is prod-1, is replaced"},
		{"resize", true, "aws_instance.etcd[1], which is prod-1, is updated in place"},
		{"replace-attachments", false, "aws_volume_attachment.data[1], which belongs to prod-1, is replaced"},
		{"replace-bystanders", false, "aws_s3_bucket.logs, which does not depend on aws_instance.etcd[0], is destroyed"},
		{"replace-bystanders", false, "aws_instance.app, another machine, is updated in place (user_data)"},
	} {
		step := tfplan.Step{Address: "aws_instance.etcd[0]", Instances: prod.Members[:1], InPlace: test.inPlace}
		if got := fmt.Sprint(read(t, test.plan).CheckStep(step, []api.Cluster{prod}, nil)); !strings.Contains(got, test.says) {
			t.Errorf("%s: got %q, want %q", test.plan, got, test.says)
		}
	}
}

func TestParseRefusesWhatIsNoPlan(t *testing.T) {
	for _, text := range []string{"", "null", "{}", "PK\x03\x04", `{"format_version": "1.0", "values": {}}`, `{"format_version": "2.0", "resource_changes": []}`} {
		if _, err := tfplan.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), "terraform show -json") {
			t.Errorf("%q: the error is %v", text, err)
		}
	}
}
