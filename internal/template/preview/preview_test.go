package preview

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/render"
)

const (
	header    = "#cloud-config\n"
	bootToken = "the-boot-token-of-this-test"
	values    = `vars: {log_level: info, cert: "-----BEGIN\nMIIB\n-----END\n", conf: "a: 1\nb: 2", state: new, zones: [a, b]}
secrets: {key: hunter2, lines: "x\nhunter2: 1", json: '{"a": "hunter2"}', b64: aHVudGVyMg==, users: {root: hunter2}, pin: 90210, none: ""}
`
	aFile = header + "write_files:\n- path: /a\n  content: |\n    "
)

var origin = render.Origin{URL: "http://muster.example"}

// etcd returns a spec with these templates, named a, b and so on.
func etcd(t *testing.T, fields string, contents ...string) *spec.Spec {
	t.Helper()
	text := "name: prod\nkind: etcd\nsize: 3\ntls: none\nboot_token: " + bootToken + "\n" + fields + "\ntemplates:\n"
	for i, content := range contents {
		text += fmt.Sprintf("- {name: %c, content: %q}\n", 'a'+i, content)
	}
	s, err := spec.Parse([]byte(text))
	testenv.Must(t, err)
	return s
}

func holds(t *testing.T, text string, wants ...string) {
	t.Helper()
	testenv.Contains(t, text, wants...)
	testenv.Lacks(t, text, "hunter", "HUNTER", "90210", "aHVudGVy", bootToken)
}

func mustRender(t *testing.T, s *spec.Spec, q Request) Rendered {
	t.Helper()
	rendered, err := Checker{}.Render(origin, s, q)
	testenv.Must(t, err)
	return rendered
}

func TestRefusalsNameTemplateLineAndMend(t *testing.T) {
	for _, c := range [][]string{
		{header + "a: ${log_levl}", "line 2: ", `the nearest is "log_level"`},
		{header + "a: ${muster.adress}", "line 2: ", `the nearest is "address"`},
		{header + "%{ if muster.index == 1 }\na: ${nope}\n%{ endif }", "line 3: ", `unknown name "nope"`},
		{"#!/bin/sh\n\ncd ${HOME}", "line 3: ", "write $${HOME}"},
		{"#!/bin/sh\ncurl -w '%{http_code}'", "line 2: ", "write %%{http_code}"},
		{aFile + "${cert}\nruncmd: []", "line 5: ", "${cert} has several lines", "${indent(4, cert)}"},
		{aFile + "${conf}", "line 5: ", "${indent(4, conf)}"},
		{aFile + "${lines}", "line 5: ", "${indent(4, lines)}"},
		{aFile + "${indent(4, cert)}\nruncmd:\n- echo a: b", "line 7: ", "quote the whole command"},
		{header + "write_files:\n- content: a", "line 3: ", "has no path"},
		{header + "hostname: 7", "line 2: ", "quote it"},
		{header + "packages: {a: b}", "line 2: ", "must be a list"},
		{"## template: jinja\n" + header, "line 1: ", "jinja cannot work"},
		{header + "a: ${zones[muster.index]}", "line 2: ", "joiner prod-2"},
		{header + `a: ${muster.state == "new" ? zones[2] : ""}`, "line 2: ", "founder prod-0"},
		{header + "a: ${tonumber(key)}", "line 2: "},
		{header + "%{ for a in range(1000) }%{ for b in range(1000) }%{ for c in range(1000) }%{ endfor }%{ endfor }%{ endfor }", "5000000 steps"},
		{"{\"ignition\": {\"version\": \"3.0.0\"},\n\"storage\": {\"files\": [{\"path\": \"${log_level}\"}]}}", "line 2: ", "path not absolute"},
		{"\n#!/bin/sh\recho\r", "line 2: ", "lone carriage return"},
		{"variant: fcos\nversion: 1.5.0", "Butane"},
	} {
		_, err := Checker{}.Check(etcd(t, values, header, c[0]))
		holds(t, fmt.Sprint(err), append(c[1:], "template b")...)
		if strings.Contains(fmt.Sprint(err), "\n") {
			t.Errorf("%q is not one line", err)
		}
	}
}

func TestWarnings(t *testing.T) {
	for content, want := range map[string]string{
		"\n":                     "template a: is empty",
		"#!/bin/sh\necho\u00a0a": "template a, line 2: a no-break space",
		"#!/bin/sh\necho ${0}":   "template a, line 2: ${0} renders as a plain number",
		aFile + "${indent(4, cert)}\nruncmds: []":                     `template a, line 6: cloud-init ignores the unknown top-level key "runcmds" (the nearest is "runcmd")`,
		header + "runcmd: []\nruncmd: []":                             `template a, line 3: the key "runcmd" is given again`,
		header + "${key}: 1":                                          "unknown top-level key (hidden)",
		aFile + "ETCD_INITIAL_CLUSTER_STATE=new":                      "template a, line 5: a joiner is given the cluster state `new`",
		"#!/bin/sh\netcd --initial-cluster-state '${state}'":          "template a, line 2: a joiner",
		"#!/bin/sh\netcd --initial-cluster-state ${muster.state}":     "",
		"#!/bin/sh\n# initial-cluster-state: new\necho $${HOME} $VAR": "",
	} {
		warnings, err := Checker{}.Check(etcd(t, values, content))
		if err != nil || len(warnings) != min(len(want), 1) {
			t.Errorf("%q: %v, %q", content, err, warnings)
		}
		holds(t, fmt.Sprint(warnings), want)
	}
}

func TestSchemaFindingsAreWarnings(t *testing.T) {
	found, _ := filepath.Glob(testenv.GuestRoot(t) + "/usr/lib/python3/*/cloudinit/config/schemas/schema-cloud-config-v1.json")
	checker, err := NewChecker(found[0])
	testenv.Must(t, err)
	warnings, err := checker.Check(etcd(t, values, header+"\npackage_update: often", header+"ntp: {${key}: 1}"))
	holds(t, fmt.Sprint(warnings, err), "template a, line 3: cloud-init's schema says that package_update must be of type boolean", "template b, line 2", "<nil>")
	_, err = NewChecker(filepath.Join(t.TempDir(), "none.json"))
	holds(t, fmt.Sprint(err), "--cloud-init-schema")
}

func TestFactsAndBind(t *testing.T) {
	s := etcd(t, `depends_on: [dns]
networks: [172.16.0.0/24]
vars: {port: 80}
bind: {a: muster.index, b: "${muster.peers[*].name}", c: "http://${muster.address}:${port}", d: '[for p in muster.peers : "${p.index}"]'}`,
		"#!/bin/sh\n${jsonencode([a, b, c, d])}\n${jsonencode(muster)}\n$private_ipv4 {{ v1.x }}")
	holds(t, mustRender(t, s, Request{Index: 1, State: roster.Existing}).Config,
		`[1,["prod-0","prod-1","prod-2"],"http://172.16.0.2:80",[`,
		`{"address":"172.16.0.2","cluster":"prod","dependencies":{"dns":{"ca":"(the CA of dns)\n","datacenter":"dc1","endpoints":["https://172.16.0.4:2379",`,
		`"gossip_key":"(secret)","peers":[{"address":"172.16.0.4","index":0,"name":"dns-0"}`,
		`"hostname":"host-1","index":1,"initial_cluster":"prod-0=http://172.16.0.1:2380,`,
		`"instance_id":"i-1","name":"prod-1","peers":[{"address":"172.16.0.1","index":0,"name":"prod-0"}`,
		`"size":3,"state":"existing","tls":{"ca":"","ca_file":"","cert_file":"","enabled":false,`,
		`"token":"sample-formation-token","zone":"zone-a"}`,
		"$private_ipv4 {{ v1.x }}")

	for bind, want := range map[string]string{"muster.stat": `the nearest is "state"`, "key": `unknown name "key"`, "a b": "bind takes a fact"} {
		_, err := Checker{}.Check(etcd(t, values+"bind: {x: "+bind+"}"))
		holds(t, fmt.Sprint(err), "bind.x: ", want)
	}
}

func TestPreviewsHoldNoSecret(t *testing.T) {
	rendered := mustRender(t, etcd(t, values,
		"#!/bin/sh\n${key} ${upper(key)} ${base64encode(key)} ${jsonencode(users)} ${pin}%{ if none == \"\" } empty%{ endif } "+bootToken,
		"#!/bin/sh\ndecoded ${base64decode(b64)} ${pin + 1}",
		"#!/bin/sh\n${jsondecode(json).a}",
	), Request{})
	holds(t, rendered.Config, `(secret) (SECRET) `+base64.StdEncoding.EncodeToString([]byte(spec.Mask))+` {"root":"(secret)"} (secret) empty`,
		"decoded (secret) 1", "\n# template c is left out", "/boot/prod/BOOT_TOKEN")
	holds(t, fmt.Sprint(rendered.Warnings), "template c is left out")
}

func TestFormats(t *testing.T) {
	const (
		ignition = `${jsonencode({ignition = {version = "3.0.0"}, passwd = {users = [{name = "core"}]}})}`
		rare     = `%{ if muster.index == 1 }{"ignition": {"version": "3.0.0"}}%{ endif }`
		script   = "#!/bin/sh\n"
	)
	for _, c := range []struct {
		s    *spec.Spec
		ask  template.Format
		want []string
	}{
		{etcd(t, "", script, ignition), "", []string{`"name":"core"`, `ExecStart=-/usr/bin/env /var/lib/muster/scripts/01-a\nExecStart=/usr/bin/env /opt/muster/setup`}},
		{etcd(t, "", rare), "", []string{`{"ignition":`}},
		{etcd(t, "", script), template.Ignition, []string{"/scripts/01-a"}},
		{etcd(t, "", ignition), template.CloudConfig, []string{"template a is an Ignition config, which cloud-init cannot read"}},
		{etcd(t, "", header), template.Ignition, []string{"template a is a cloud-config, which Ignition cannot read"}},
		{etcd(t, "install: {package: etcd}", ignition), "", []string{"install.package needs cloud-init"}},
		{etcd(t, "", header, ignition), template.Ignition, []string{`"name":"core"`, "cloud-init do not get b, and those with Ignition do not get a"}},
	} {
		rendered, err := Checker{}.Render(origin, c.s, Request{Format: c.ask})
		holds(t, fmt.Sprint(rendered, err), c.want...)
	}
}

func TestRequestsOutsideTheSpec(t *testing.T) {
	for q, want := range map[Request]string{{Index: 5}: "from 0 to 4", {Index: -1}: "from 0 to 4", {Index: 3, State: roster.New}: "only founders"} {
		_, err := Checker{}.Render(origin, etcd(t, "max_size: 5"), q)
		holds(t, fmt.Sprint(err), want)
	}
}

func TestDiffs(t *testing.T) {
	const content = "#!/bin/sh\nlevel ${level}\nkey ${key}\nsame ${same}\n%{ if muster.state == \"existing\" }join ${level}%{ endif }\n"
	before := etcd(t, "vars: {level: info}\nsecrets: {key: hunter2, same: hunter4}", content)
	after := etcd(t, "vars: {level: warn}\nsecrets: {key: hunter3, same: hunter4}", content)
	var c Checker
	holds(t, c.SpecDiff(before, after), "\n-  level: info\n+  level: warn\n", "\n-  key: (secret)\n+  key: (changed secret)\n   same: (secret)\n")
	holds(t, c.RenderedDiff(origin, before, after), "+++ cloud-config of founder prod-0, after apply\n", "+++ cloud-config of joiner prod-2, after apply\n",
		"\n+      level warn\n+      key (changed secret)\n       same (secret)\n", "\n+      join warn\n")
	holds(t, c.SpecDiff(nil, after)+c.RenderedDiff(origin, nil, after), "\n+size: 3\n", "\n+#cloud-config\n")
	if text := c.SpecDiff(after, after) + c.RenderedDiff(origin, after, after); text != "" {
		t.Errorf("a spec differs from itself:\n%s", text)
	}
}

func TestButaneIsNamedHoweverItBegins(t *testing.T) {
	const butane = "variant: fcos\nversion: 1.5.0\n"
	for _, content := range []string{
		butane, "---\n" + butane, "# mine\n\n--- # here\n" + butane, "\uFEFF---\r\nvariant: fcos\r\n", "%YAML 1.2\n---\n" + butane,
		"version: 1.5.0\nvariant: flatcar\n", "  version: 1.5.0\n  'variant' : fcos\n", "--- {variant: fcos}",
	} {
		_, err := Checker{}.Check(etcd(t, "", content))
		testenv.Equal(t, content, fmt.Sprint(err), "template a: is a Butane config: give the Ignition JSON that `butane` makes of it")
	}
	_, err := Checker{}.Check(etcd(t, "", "write_files:\n- content: |\n    "+butane[:14]))
	holds(t, fmt.Sprint(err), "must start with #cloud-config")
}
