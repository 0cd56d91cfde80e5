package tfplan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	stays     = `"no-op"`
	updated   = `"update"`
	replaced  = `"delete","create"`
	destroyed = `"delete"`
)

// guardedPlan has a network, a muster_cluster, and a machine with its guard for each of nodes, which gives the actions of the two.
type guardedPlan struct {
	network, cluster string
	size             int
	nodes            [][2]string
	oneModule        bool
}

func (p guardedPlan) resources(t *testing.T) tfplan.Resources {
	var state, changes []string
	add := func(module, kind, key, actions, before, after, dependsOn string) {
		head := fmt.Sprintf(`"address": "%s%s.this%s", "mode": "managed", "type": %q, "name": "this"`, module, kind, key, kind)
		state = append(state, fmt.Sprintf(`{%s, "values": %s, "depends_on": [%s]}`, head, before, dependsOn))
		changes = append(changes, fmt.Sprintf(`{%s, "change": {"actions": [%s], "before": %s, "after": %s}}`, head, actions, before, after))
	}
	add("", "aws_subnet", "", p.network, `{"id": "s"}`, `{}`, "")
	add("", "muster_cluster", "", p.cluster, `{"name": "prod"}`, fmt.Sprintf(`{"size": %d}`, p.size), "")
	for i, node := range p.nodes {
		module, key := fmt.Sprintf("module.node[%d].", i), ""
		if p.oneModule {
			module, key = "module.node.", fmt.Sprintf("[%d]", i)
		}
		add(module, "aws_instance", key, node[0], fmt.Sprintf(`{"id": "i-%d"}`, i), `{}`, `"aws_subnet.this"`)
		add(module, "muster_member", key, node[1], fmt.Sprintf(`{"cluster": "prod", "instance_id": "i-%d"}`, i), `{}`, `"module.node.aws_instance.this"`)
	}
	plan, err := tfplan.Parse(fmt.Appendf(nil, `{"format_version": "1.2", "prior_state": {"values": {"root_module": {"resources": [%s]}}}, "resource_changes": [%s]}`,
		strings.Join(state, ","), strings.Join(changes, ",")))
	testenv.Must(t, err)
	return plan
}

func TestGuardedPlans(t *testing.T) {
	kept, renewed, gone := [2]string{stays, stays}, [2]string{replaced, replaced}, [2]string{destroyed, destroyed}
	all := [][2]string{renewed, renewed, renewed}
	for name, test := range map[string]struct {
		members     string
		plan        guardedPlan
		parallelism int
		says        string
	}{
		"a new image":                 {"vvv", guardedPlan{stays, updated, 3, all, false}, 3, "prod: ok"},
		"with the down one replaced":  {"Vvv", guardedPlan{stays, stays, 3, all, false}, 10, "prod: ok"},
		"with the down one left":      {"Vvv", guardedPlan{stays, stays, 3, [][2]string{kept, renewed, renewed}, false}, 10, "prod: refused"},
		"a guard that stays":          {"vvv", guardedPlan{stays, stays, 3, [][2]string{{replaced, stays}, renewed, kept}, false}, 10, "prod: refused"},
		"a change in place":           {"vvv", guardedPlan{stays, stays, 3, [][2]string{{updated, replaced}, {updated, replaced}, kept}, false}, 10, "prod: refused"},
		"a change upstream":           {"vvv", guardedPlan{updated, stays, 3, all, false}, 10, "aws_subnet.this changes too"},
		"the same, with one replaced": {"vvv", guardedPlan{updated, stays, 3, [][2]string{renewed, kept, kept}, false}, 10, "prod: ok"},
		"too few slots":               {"vvv", guardedPlan{stays, stays, 3, all, false}, 2, "apply with -parallelism=13"},
		"count on the resources":      {"vvv", guardedPlan{stays, stays, 3, all, true}, 10, "share a module instance"},
		"a shrink":                    {"vvvvv", guardedPlan{stays, updated, 3, [][2]string{kept, kept, kept, gone, gone}, false}, 10, "prod: ok"},
		"a shrink below size":         {"vvvvv", guardedPlan{stays, updated, 4, [][2]string{kept, kept, kept, gone, gone}, false}, 10, "3 members would be left, and its size is 4"},
		"a destroy":                   {"vvv", guardedPlan{destroyed, destroyed, 0, [][2]string{gone, gone, gone}, false}, 10, "the cluster with it"},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := test.plan.resources(t).Check([]api.Cluster{cluster(test.members)}, nil, test.parallelism)[0]
			testenv.Contains(t, verdict.String(), test.says)
			testenv.Equal(t, "whether it is safe", verdict.Safe, test.says == "prod: ok")
		})
	}
}
