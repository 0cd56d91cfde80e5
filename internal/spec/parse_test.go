package spec

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
)

const cleanEtcd = "name: prod\nkind: etcd\nsize: 3\ntls: none\n"

func parsed(t *testing.T, text string) string {
	t.Helper()
	s, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return string(s.JSON())
}

func TestDefaults(t *testing.T) {
	const want = `{"name":"prod","kind":"etcd","size":3,"max_size":3,"founders":3,"member_name":"prod-${index}","replace_after":"2m","join_timeout":"15m",` +
		`"service":"builtin","data_dir":"/var/lib/etcd","ports":{"client":2379,"peer":2380},"tls":"none","admission":"token"}`
	if got := parsed(t, cleanEtcd); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := parsed(t, "{name: g, kind: group, size: 5}"); !strings.Contains(got, `"founders":1,`) || !strings.Contains(got, `"max_unavailable":1`) {
		t.Errorf("a group reads as %s", got)
	}
}

func TestSavedFilesReadAsCleanOnes(t *testing.T) {
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(cleanEtcd, "\n", "\r\n"),
		"# the main cluster\n\n---\n" + cleanEtcd + "...\n",
		cleanEtcd + "---\n",
		"name: 'prod'\nkind: Etcd\nsize: \"3\"\ntls: None\nnetworks:\nsettings:\n",
		"{\n\t\"name\": \"prod\",\n\t\"kind\": \"etcd\",\n\t\"size\": 3.0,\n\t\"tls\": \"none\",\n\t\"boot_token\": null\n}",
		"<<: &common {kind: etcd, tls: none, size: 5}\nname: prod\nsize: 3\n",
	} {
		if got, want := parsed(t, text), parsed(t, cleanEtcd); got != want {
			t.Errorf("%q reads as\n%s, not\n%s", text, got, want)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "the spec is empty",
		"- a":                               "must be a map",
		"a: [":                              "neither YAML nor JSON",
		"a:\n\tb: 1":                        "spaces, not tabs",
		"kind: etcd\nsize: 1":               "name: is required",
		"name: Prod_1\nkind: etcd\nsize: 1": "name: \"Prod_1\" must be",
		"name: a\nkind: zookeeper\nsize: 1": "kind: \"zookeeper\" is not one of",
		"name: a\nkind: etcd\nsize: 0":      "size: must be a whole number",
		"name: a\nkind: etcd\nsize: 101\ntls: none":       "size: is at most 100",
		"name: a\nkind: group\nsize: 1\ndata_dir: /srv":   "data_dir: does not apply to kind group (line 4)",
		"name: a\nkind: group\nsize: 1\ncheck: {http: x}": "check.http: must be a port and a path",
		"+size: 5":                                  "size: is given twice (line 5)",
		"+---\nname: b":                             "a second document",
		"+replace_afer: 1m":                         `replace_afer: unknown field; the nearest is "replace_after" (line 5)`,
		"+replace_after: 120":                       "replace_after: must be a number with a unit",
		"+max_size: 2":                              "max_size: 2 is below size 3",
		"+founders: 4":                              "founders: 4 is above max_size 3",
		"+boot_token: short":                        "boot_token: must be 16",
		"+boot_token: ''":                           "boot_token: must be 16",
		"+networks: [10.0.0.1]":                     "networks[0]:",
		"+member_name: etcd":                        "member_name: gives \"etcd\" to more than one",
		"+member_name: 'a b${index}'":               "not a host name",
		"+member_name: '${file(index)}'":            "member_name: may hold only",
		"+data_dir: /srv/a b":                       "data_dir:",
		"+data_dir: /etc/":                          "belongs to the system",
		"+ports: {client: 2380}":                    "ports: client and peer must differ",
		"+ports: {peer: 65536}":                     "ports.peer:",
		"+install: {url: 'https://a/b'}":            "install.sha256:",
		"+install: {package: 'a; b'}":               "install.package:",
		"+settings: {initial-cluster-state: new}":   "settings.initial-cluster-state: is decided by muster",
		"+settings: {ETCD_LOG_LEVEL: debug}":        "must be named as the daemon's flag",
		"+settings: {log-level: \"a\\nb\"}":         "settings.log-level: must be one line",
		"+keys: [{values: {a: b}}]":                 "keys[0].prefix: must not be empty",
		"+keys: [{prefix: a}, {prefix: a/b}]":       `keys[1].prefix: overlaps "a/"`,
		"+keys: [{prefix: a, values: {b: {c: d}}}]": "keys[0].values.b: must be a single value",
		"name: a\nkind: consul\nsize: 1\nkeys: [{prefix: a, values: {b//c: d}}]": "keys[0].values.b//c: the key must not",
		"+certificates: {lifetime: 1h}":                                          "certificates: have no effect without TLS",
		"name: a\nkind: etcd\nsize: 1\ntls: provided":                            "needs ca, client_cert and client_key",
		"name: a\nkind: etcd\nsize: 1\ncertificates: {ca: text}":                 "certificates.ca: holds no certificate",
		"+auth: {token: 0123456789abcdef}":                                       "auth.token: does not apply to kind etcd",
		"+ports: {gossip: 1}":                                                    "ports.gossip: does not apply to kind etcd",
		"+admission: aws":                                                        "needs aws.accounts",
		"+check: {tcp: 22}":                                                      "check: does not apply to kind etcd",
		"+depends_on: [prod]":                                                    "cannot depend on itself",
	} {
		if more, found := strings.CutPrefix(text, "+"); found {
			text = cleanEtcd + more
		}
		_, err := Parse([]byte(text))
		if _, typed := errors.AsType[*Error](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(cleanEtcd + "networks: [10.0.0.0/8]\nsettings: {a: 1.10}\ninstall: {package: etcd}\nmember_name: e${index + 1}\nfound_after: 1m30s")
	f.Add(`{"name": "g", "kind": "group", "size": 2, "check": {"http": ":80/x"}, "depends_on": ["a"]}`)
	f.Add("a: &a [*a]")
	f.Add("<<: &m {<<: *m}")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse([]byte(text))
		if err != nil {
			if _, typed := errors.AsType[*Error](err); !typed {
				t.Errorf("the error %v has the type %[1]T", err)
			}
			return
		}
		// What is stored must load as it was, and what is served must be fit to apply again.
		var stored Spec
		if err := json.Unmarshal(s.JSON(), &stored); err != nil || string(stored.JSON()) != string(s.JSON()) {
			t.Errorf("%s is stored as %s (%v)", s.JSON(), stored.JSON(), err)
		}
		if again := parsed(t, string(s.JSON())); again != string(s.JSON()) {
			t.Errorf("%s reads again as %s", s.JSON(), again)
		}
	})
}

// The Terraform module sends a spec to be checked at plan time, and Terraform keeps what it sends.
func TestTerraformMasksEveryCredential(t *testing.T) {
	checks, err := os.ReadFile("../../deploy/terraform/modules/cluster/checks.tf")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range new(Spec).credentials() {
		block, name, _ := strings.Cut(c.field, ".")
		if !regexp.MustCompile(`credentials = .*` + block + ` = \[[^\]]*"` + name + `"`).Match(checks) {
			t.Errorf("checks.tf does not mask %s", c.field)
		}
	}
}
