package ignition

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_3"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/template/budget"
)

// config puts body on line 3 of a config.
func config(version, body string) string {
	return fmt.Sprintf("{\n\"ignition\": {\"version\": %q},\n%s\n}", version, body)
}

func mustParse(t *testing.T, name, text string) *Part {
	t.Helper()
	p, err := Parse(budget.Offline.Start(), name, text)
	testenv.Must(t, err)
	return p
}

// wantError also holds that no message repeats the value hunter2.
func wantError(t *testing.T, err error, part string, line int, message string) {
	t.Helper()
	var fault *Error
	if !errors.As(err, &fault) || fault.Part != part || fault.Line != line ||
		!strings.Contains(fault.Message, message) || strings.Contains(fault.Message, "hunter2") {
		t.Errorf("got %v\nwant %s, line %d and %q", err, part, line, message)
	}
}

func TestIs(t *testing.T) {
	for text, want := range map[string]bool{
		"\uFEFF\r\n" + config("3.0.0", `"storage": ${storage}`): true,
		"#cloud-config\n" + config("3.0.0", ""):                 false,
		`{"runcmd": ["ignition"]}`:                              false,
		"":                                                      false,
	} {
		if Is(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestErrorsNamePartAndLine(t *testing.T) {
	for body, want := range map[string]string{
		`"storage": hunter2`: "not valid JSON",
		`"storage": {"files": [{"path": "/a", "mode": "hunter2"}]}`:                              "storage.files.mode must be a whole decimal number",
		`"storage": {"files": [{"path": "hunter2"}]}`:                                            "storage.files.0.path: path not absolute",
		`"storage": {"files": [{"path": "/a"}, {"path": "/a"}]}`:                                 "duplicate",
		`"storage": {"files": [{"path": "/a", "contents": {"source": "data:hunter2"}}]}`:         "not a valid source",
		`"storage": {"files": [{"path": "/a", "contents": {"source": "hunter2://a"}}]}`:          "invalid url scheme",
		`"systemd": {"units": [{"name": "a.service", "contents": "[Unit] hunter2\nhunter2\n"}]}`: "not a valid systemd unit",
		`"ignition": {"config": {"replace": {"source": "data:,hunter2"}}}`:                       "use ignition.config.merge",
	} {
		_, err := Parse(budget.Offline.Start(), "base", config("3.2.0", body))
		wantError(t, err, "base", 3, want)
	}
	for _, version := range []string{"2.2.0", "3.9.0", "hunter2"} {
		_, err := Parse(budget.Offline.Start(), "base", config(version, `"storage": {}`))
		wantError(t, err, "base", 2, "must be one of 3.0.0 to 3.5.0")
	}
	_, err := Parse(budget.Offline.Start(), "base", "")
	wantError(t, err, "base", 1, "not valid JSON")
}

func TestWarnsOfAnUnknownKey(t *testing.T) {
	warnings := mustParse(t, "base", "\uFEFF"+strings.ReplaceAll(config("3.0.0", `"storge": {}`), "\n", "\r\n")).Warnings()
	if len(warnings) != 1 {
		t.Fatalf("got %v", warnings)
	}
	wantError(t, &warnings[0], "base", 3, "unused key storge")
}

func TestMerge(t *testing.T) {
	files := []File{{Path: "/a", Mode: 0o600, Content: "a\n"}}
	units := []Unit{
		{Name: "a.service", Content: "[Install]\nWantedBy=b.target\n", Enabled: true, Dropins: []Dropin{{"1.conf", "[Unit]\n"}}},
		{Name: "b.service", Mask: true},
	}
	first := mustParse(t, "first", config("3.1.0", `"systemd": {"units": [{"name": "a.service", "dropins": [{"name": "2.conf"}]}]}`))
	second := mustParse(t, "second", config("3.5.0", `"storage": {"files": [{"path": "/a", "mode": 420}]}`))
	const want = `{"ignition":{"version":"3.0.0"},` +
		`"storage":{"files":[{"contents":{"source":"data:;base64,YQo="},"mode":420,"overwrite":true,"path":"/a"}]},` +
		`"systemd":{"units":[{"contents":"[Install]\nWantedBy=b.target\n","dropins":[{"contents":"[Unit]\n","name":"1.conf"},` +
		`{"name":"2.conf"}],"enabled":true,"name":"a.service"},{"mask":true,"name":"b.service"}]}}` + "\n"
	// The second round shows that merging changed no part.
	for range 2 {
		got, err := Merge(files, units, first, second)
		if string(got) != want {
			t.Fatalf("got %s, %v", got, err)
		}
		if _, findings, err := v3_3.ParseCompatibleVersion(got); err != nil || len(findings.Entries) > 0 {
			t.Errorf("spec 3.3 says %v, %v", findings, err)
		}
	}
}

func TestLowestVersionThatHoldsTheConfig(t *testing.T) {
	const file = `"storage": {"files": [{"path": "/a", "contents": %s}]}`
	for body, want := range map[string]string{
		`"systemd": {"units": [{"name": "a.service", "enabled": true, "contents": "[Unit]"}]}`:    "3.0.0",
		fmt.Sprintf(file, `{"source": "http://a", "httpHeaders": [{"name": "a", "value": "b"}]}`): "3.1.0",
		fmt.Sprintf(file, `{"source": "gs://a/b"}`):                                               "3.2.0",
		`"kernelArguments": {"shouldExist": ["a"]}`:                                               "3.3.0",
		`"storage": {"luks": [{"name": "a", "device": "/dev/a", "discard": true}]}`:               "3.4.0",
		`"storage": {"luks": [{"name": "a", "device": "/dev/a", "cex": {"enabled": true}}]}`:      "3.5.0",
	} {
		got, err := Merge(nil, nil, mustParse(t, "base", config("3.5.0", body)))
		if !strings.Contains(string(got), `"version":"`+want) {
			t.Errorf("%s: got %s, %v; want version %s", body, got, err, want)
		}
	}
}

func TestMergeNamesThePartAtFault(t *testing.T) {
	_, err := Merge([]File{{Path: "relative"}}, nil)
	wantError(t, err, builtinPart, 0, "path not absolute")

	link := mustParse(t, "link", config("3.0.0", `"storage": {"links": [{"path": "/a", "target": "/b"}]}`))
	_, err = Merge([]File{{Path: "/a/file"}}, nil, link)
	wantError(t, err, "link", 0, "merged with the parts before it")
}
