package cloudconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/template/budget"
)

func TestCloudInitsSchema(t *testing.T) {
	schema, err := LoadSchema(findSchema(testenv.GuestRoot(t)))
	testenv.Must(t, err)
	for text, want := range map[string]string{
		"hostname: a\npackage_update: hunter2":              "package_update must be of type boolean",
		"power_state:\n  mode: hunter2":                     `must be one of ["poweroff"`,
		"power_state:\n  mode: halt\n  delay: hunter2":      "power_state.delay must match",
		"ntp:\n  enabled: yes\n  server: [hunter2]":         `ntp has no key "server"`,
		"phone_home: {tries: 0x3}":                          "phone_home needs url",
		"packages:\n- a\n- 1.10":                            "packages.1 must be of type array or string",
		"write_files:\n- path: /a\n  permissions: 0644":     "write_files.0.permissions must be of type string",
		"package_update: yes\nruncmd: [[a, b], c]":          "",
		"write_files: [{path: /a, content: !!binary YQ==}]": "",
	} {
		switch faults := schema.Check(budget.Offline.Start(), mustParse(t, "base", header+text)); {
		case len(faults) == 1 && want != "":
			wantError(t, text, &faults[0], 2+strings.Count(text, "\n"), want)
		case len(faults) != 0 || want != "":
			t.Errorf("%q: got %v, want %q", text, faults, want)
		}
	}
	large := mustParse(t, "base", header+"package_update: ["+strings.Repeat("a,", maxSchemaValues)+"]")
	if faults := schema.Check(budget.Offline.Start(), large); faults != nil {
		t.Errorf("a part past the limit was checked: %v", faults)
	}
	if faults := schema.Check(budget.Offline.Start(), mustParse(t, "base", "#!/bin/sh\n")); faults != nil {
		t.Errorf("a script: got %v", faults)
	}
}

func TestSchemaThatIsMissingOrBroken(t *testing.T) {
	dir := t.TempDir()
	if path := findSchema(dir); path != "" {
		t.Errorf("found %s", path)
	}
	broken := filepath.Join(dir, "broken.json")
	testenv.Must(t, os.WriteFile(broken, []byte("{"), 0o600))
	for _, path := range []string{broken, filepath.Join(dir, "missing.json")} {
		if _, err := LoadSchema(path); err == nil || !strings.Contains(err.Error(), filepath.Base(path)) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
