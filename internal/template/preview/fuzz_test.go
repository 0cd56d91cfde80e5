package preview

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
)

// This reaches what reads a template beside its parsers: the traps, the search for units, and the placing of faults.
func FuzzPreview(f *testing.F) {
	for _, seed := range []string{
		aFile + "${lines}", "#!/bin/sh\nread -r log_level; echo $log_level {{ muster.name }} \\${key} $$PATH", header + "${key}: 1\nruncmd: [[a, 0644]]",
		header + "write_files: [{path: /etc/systemd/system/etcd.service, content: 'initial-cluster-state=new'}]", `${jsonencode({ignition = {version = "3.0.0"}})}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		quoted, _ := json.Marshal(content)
		s, err := spec.Parse(fmt.Appendf(nil, "name: prod\nkind: etcd\nsize: 1\n%stemplates: [{content: %s}]", values, quoted))
		if err == nil {
			_, err = Checker{}.Within(budget.Limits{Steps: 1_000_000, Bytes: 16 << 20}.Start()).Render(origin, s, Request{})
		}
		if _, typed := errors.AsType[*spec.Error](err); err != nil && !typed {
			t.Errorf("the error %v has the type %[1]T", err)
		}
	})
}

func TestADiffPastTheBudgetSaysSo(t *testing.T) {
	s := etcd(t, "", "#!/bin/sh\n%{ for i in range(1000) }${muster.name}\n%{ endfor }")
	c := Checker{}.Within(budget.Limits{Steps: 5000, Bytes: 1 << 20}.Start())
	testenv.Contains(t, c.RenderedDiff(origin, nil, s), "# too large to compare", "5000 steps")
	testenv.Contains(t, c.SpecDiff(nil, s), "# too large to compare")
}
