package ignition

import (
	"errors"
	"testing"

	"github.com/muster-boot/muster/internal/template/budget"
)

func FuzzParseAndMerge(f *testing.F) {
	f.Add(config("3.0.0", `"storage": {"files": [{"path": "/a", "contents": {"source": "data:;base64,YQ=="}}], "links": [{"path": "/b", "target": "/a"}]}`))
	f.Add(config("3.5.0", `"systemd": {"units": [{"name": "a.service", "contents": "[Unit]", "dropins": [{"name": "a.conf"}]}]}, "x": [[{}]]`))
	f.Add(`{"ignition": {"version": 3}}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(budget.Offline.Start(), "a", text)
		var merged []byte
		if err == nil {
			for _, read := range p.Files {
				read()
			}
			merged, err = Merge([]File{{Path: "/a", Content: "a"}}, nil, p.Without(func(path string) bool { return path == "/b" }))
		}
		if err != nil {
			if _, typed := errors.AsType[*Error](err); !typed {
				t.Errorf("the error %v has the type %[1]T", err)
			}
		} else if _, err := Parse(budget.Offline.Start(), "merged", string(merged)); err != nil {
			t.Errorf("%s merges into %s: %v", text, merged, err)
		}
	})
}
