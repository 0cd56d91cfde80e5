package consul

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/kind/setting"
)

// configOf returns a configuration with a value for each key of the table. valueOf leaves a key out by returning "".
func configOf(valueOf func(path string, key setting.Entry) string) object {
	config := object{}
	for section, keys := range configKeys {
		for name, key := range keys {
			value := valueOf(strings.TrimPrefix(section+"."+name, "."), key)
			switch {
			case value == "":
			case section == "":
				config.merge(object{name: []byte(value)})
			default:
				config.merge(object{section: jsonOf(object{name: []byte(value)})})
			}
		}
	}
	return config
}

func validate(t *testing.T, config object) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "consul.json")
	config.merge(object{"data_dir": jsonOf(t.TempDir()), "bind_addr": jsonOf("127.0.0.1"), "disable_update_check": jsonOf(true)})
	testenv.Must(t, os.WriteFile(file, jsonOf(config), 0o600))
	out, _ := exec.Command(testenv.Consul(t), "validate", file).CombinedOutput()
	return string(out)
}

func sample(t setting.Type) string {
	switch {
	case t == setting.Bool:
		return "true"
	case t == setting.List:
		return "[]"
	case t == setting.Mapping:
		return "{}"
	case isText(t):
		return `"1s"`
	}
	return "1"
}

// The Consul of the tests is 1.7. Of a newer key it can show only that it is newer.
func TestTableHoldsTheRealKeys(t *testing.T) {
	var newer []string
	out := validate(t, configOf(func(_ string, key setting.Entry) string {
		if key.Versions != "" {
			return ""
		}
		return sample(key.Type)
	}))
	// So many keys contradict each other, which Consul finds out only after it has read them all.
	if strings.Contains(out, "Error parsing") || strings.Contains(out, "failed to parse") {
		t.Errorf("Consul cannot read a key of the table with the table's type: %s", out)
	}

	out = validate(t, configOf(func(path string, key setting.Entry) string {
		if section, _, nested := strings.Cut(path, "."); key.Versions == "" || (nested && configKeys[""][section].Versions != "") {
			return ""
		}
		newer = append(newer, path)
		return sample(key.Type)
	}))
	for _, path := range newer {
		if !strings.Contains(out, "invalid config key "+path+"\n") {
			t.Errorf("%s is marked as newer, and Consul says: %s", path, out)
		}
	}
}

func TestTableAndConsulAgreeOnValues(t *testing.T) {
	for _, c := range [][2]string{
		{"performance", `{"raft_multiplier":0}`},
		{"performance", `[{"raft_multiplier":10}]`},
		{"performance", `{"raft_multiplier":11}`},
		{"performance", `{"raft_multiplier":"1"}`},
		{"performance", `{"Raft_Multiplier":2.0}`},
		{"performance", `{"raft_multiplier":null}`},
		{"performance", `{"raft_multipler":1}`},
		{"performance", `[]`},
		{"retry_interval", `"30"`},
		{"retry_interval", `"1m30s"`},
		{"recursors", `"127.0.0.1"`},
		{"ui", `"true"`},
		{"ui", `1`},
		{"services", `{"name":"a"}`},
		{"watches", `{"type":"nodes"}`},
	} {
		name, value := c[0], []byte(c[1])
		out, err := validate(t, object{name: value}), checkKnown("", name, value)
		if strings.Contains(out, "is valid") != (err == nil) {
			t.Errorf("of %s: %s, muster says %v, and Consul: %s", name, value, err, out)
		}
	}
}
