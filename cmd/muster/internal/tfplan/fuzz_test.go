package tfplan_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/cmd/muster/internal/tfplan"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const everySection = `{"format_version": "1.2", "variables": {"a": {"value": 1}},
	"planned_values": {"outputs": {"a": {"type": ["list", "string"], "value": ["a"]}}, "root_module": {}},
	"configuration": {"root_module": {"resources": [{"expressions": {"a": [{"b": {"references": ["c"]}}]}}]}},
	"resource_changes": [
		{"address": "a_vm.a", "mode": "managed", "type": "a_vm", "name": "a", "deposed": "1",
			"change": {"actions": ["update"], "before": {"id": "a", "disk": [{"size": 1}]}, "after": {"id": "a"}, "after_unknown": {"disk": true}}}],
	"prior_state": {"format_version": "1.0", "values": {"root_module": {"child_modules": [{"resources": [
		{"address": "a_nic.a", "mode": "managed", "type": "a_nic", "values": {"id": "n", "nic_id": "n", "vm_id": "a", "ips": ["10.0.0.1"]}, "depends_on": ["a_vm.a"]}]}]}}}}`

// withNulls returns a copy of the document for each value in it, with null in that value's place.
func withNulls(f *testing.F, document []byte) (copies [][]byte) {
	tokens := json.NewDecoder(bytes.NewReader(document))
	for start := 0; ; start = int(tokens.InputOffset()) {
		rest := bytes.TrimLeft(document[start:], ",: \t\n")
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(rest)).Decode(&value) == nil {
			// Where the token was a key, the copy is not JSON.
			if edited := slices.Concat(document[:len(document)-len(rest)], []byte("null"), rest[len(value):]); json.Valid(edited) {
				copies = append(copies, edited)
			}
		}
		if _, err := tokens.Token(); err != nil {
			break
		}
	}
	if len(copies) == 0 {
		f.Fatal("the document is not JSON")
	}
	return copies
}

func FuzzPlan(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.json") // the pattern is well formed
	for _, file := range files {
		data, err := os.ReadFile(file)
		testenv.Must(f, err)
		f.Add(data)
	}
	for _, data := range withNulls(f, []byte(everySection)) {
		f.Add(data)
	}
	// cty panics as it decodes a type with an optional attribute that is not declared.
	f.Add([]byte(strings.Replace(everySection, `["list", "string"]`, `["object", {}, ["a"]]`, 1)))
	clusters := []api.Cluster{cluster("vvv"), cluster("mm")}
	f.Fuzz(func(t *testing.T, data []byte) {
		plan, err := tfplan.Parse(data)
		if err != nil {
			if !strings.Contains(err.Error(), "terraform show -json") {
				t.Errorf("the error does not say how to mend it: %v", err)
			}
			return
		}
		for _, verdict := range plan.Check(clusters, nil, tfplan.DefaultParallelism) {
			_ = verdict.String()
		}
		_, _ = plan.Index().Find(clusters[0].Members[1])
		_ = plan.CheckStep(tfplan.Step{Address: "a_vm.a", Instances: clusters[0].Members[:1]}, clusters, nil)
		_ = plan.Changes()
	})
}

// To skip what cannot be read would pass a plan that was never checked.
func TestParseSaysWhatIsMissing(t *testing.T) {
	for _, test := range []struct{ old, broken, says string }{
		{`"resource_changes": [`, `"resource_changes": [null,`, "resource_changes[0]: it is null"},
		{`"a_vm.a", "mode": "managed"`, `"a_vm.a", "mode": null`, "resource_changes[0]: it lacks an address, a mode or a type"},
		{`"change": {`, `"change": null, "x": {`, "a_vm.a has no actions"},
		{`["update"]`, `[null]`, "a_vm.a has no actions"},
		{`"before": {`, `"before": null, "x": {`, "a_vm.a has no values before"},
		{`"child_modules": [`, `"child_modules": [null,`, "a module of the state is null"},
		{`"child_modules": [{"resources": [`, `"child_modules": [{"resources": [null,`, "a resource of the state is null"},
		{`]}]}}}}`, `]}]}}}} {}`, "after top-level value"},
	} {
		if _, err := tfplan.Parse([]byte(strings.Replace(everySection, test.old, test.broken, 1))); err == nil || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: got %v, want %q", test.broken, err, test.says)
		}
	}
}
