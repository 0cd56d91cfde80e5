package render

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
)

func TestTemplatesCannotDropTheGuard(t *testing.T) {
	const (
		consul  = "kind: consul\ntls: none\n"
		own     = "service: guard\n"
		etc     = "/etc/systemd/system/"
		bare    = "[Service]\nExecStart=/usr/bin/env etcd --name a\n"
		guarded = bare + "ExecStartPre=+/opt/muster/guard\n"
		reset   = "[Service]\nExecStartPre=\n"
	)
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	cloud := func(path, text string) string {
		return fmt.Sprintf("#cloud-config\nwrite_files: [{path: %q, encoding: b64, content: %s}]", path, encoded(text))
	}
	ignition := func(body string) string { return `{"ignition": {"version": "3.0.0"}, ` + body + "}" }
	file := func(path, text string) string {
		return ignition(fmt.Sprintf(`"storage": {"files": [{"path": %q, "contents": {"source": "data:;base64,%s"}}]}`, path, encoded(text)))
	}
	unit := func(name, text string) string {
		return ignition(fmt.Sprintf(`"systemd": {"units": [{"name": %q, "contents": %q}]}`, name, text))
	}
	dropin := ignition(fmt.Sprintf(`"systemd": {"units": [{"name": "etcd.service", "dropins": [{"name": "a.conf", "contents": %q}]}]}`, reset))
	for _, c := range []struct{ name, fields, template, units, warning string }{
		{"etcd", etcdSpec, cloud(etc+"etcd.service", bare), "etcd", "does not run the start guard"},
		{"consul", consul, cloud(etc+"consul.service", "[Service]\n#ExecStartPre=+/opt/muster/guard\n"), "consul", "does not run the start guard"},
		{"Ignition", etcdSpec, unit("etcd.service", bare), "etcd", "does not run the start guard"},
		{"with the line", etcdSpec + own, cloud(etc+"etcd.service", guarded), "etcd", ""},
		{"a reset", etcdSpec, cloud("/run/systemd/system/etcd.service.d/z.conf", reset), "etcd", "does not run the start guard"},
		{"a reset by Ignition", etcdSpec, dropin, "etcd", "does not run the start guard"},
		{"another drop-in", etcdSpec, cloud(etc+"etcd.service.d/z.conf", "[Service]\nNice=1\n"), "etcd", ""},
		{"another folder", etcdSpec, file("/usr/lib/systemd/system/etcd.service", guarded), "etcd", "is not used"},
		{"another name", etcdSpec + own, cloud("/lib/systemd/system/kv.service", bare), "etcd kv", "does not run the start guard"},
		{"another name by Ignition", consul + own, unit("kv.service", "[Service]\nExecStart=/bin/consul agent\n"), "consul kv", "does not run the start guard"},
		{"a second etcd", etcdSpec, cloud(etc+"events.service", bare), "etcd", ""},
		{"a proxy", etcdSpec + own, cloud(etc+"proxy.service", "[Service]\nExecStart=/bin/etcd grpc-proxy start\n"), "etcd", ""},
		{"a script", etcdSpec, cloud("/opt//muster/guard", "overwritten"), "etcd", "is left out"},
		{"a script by Ignition", etcdSpec, file("/opt/muster/lib", "overwritten"), "etcd", "is left out"},
		{"a link", etcdSpec, ignition(`"storage": {"links": [{"path": "/opt/muster/guard", "target": "/overwritten"}]}`), "etcd", "is left out"},
		{"no guard", etcdSpec + "service: none", cloud(etc+"etcd.service", bare), "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, build := parse(t, c.fields+withTemplates(c.template)), CloudConfig
			if strings.HasPrefix(c.template, "{") {
				build = Ignition
			}
			config, err := build(origin, s, founder())
			equal(t, "error", err, nil)
			lacks(t, string(config), "overwritten")
			lacks(t, string(config), encoded("overwritten"))
			equal(t, "units with the guard's drop-in", strings.Count(string(config), "~muster-guard.conf"), len(strings.Fields(c.units)))
			for name := range strings.FieldsSeq(c.units) {
				holds(t, string(config), etc+name+".service.d/~muster-guard.conf")
			}
			set, err := template.Of(s)
			equal(t, "error", err, nil)
			warnings, err := set.Check(budget.Offline.Start(), s, nil, func(template.Format, roster.Facts, template.Parts) error { return nil })
			equal(t, "error", err, nil)
			equal(t, fmt.Sprint("it warns ", warnings), len(warnings) > 0, c.warning != "")
			holds(t, fmt.Sprint(warnings), c.warning)
		})
	}
}

func TestGuardAsksOncePerStartOfTheUnit(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", admit(in.configure(etcdSpec), roster.New))
	in.script("/bin/systemctl", "echo EnvironmentFiles=$ROOT/etc/muster/etcd.env")
	for _, c := range []struct {
		invocation, argument string
		requests             int
	}{{"1", "", 1}, {"1", "fallback", 0}, {"2", "fallback", 1}, {"3", "fallback", 1}} {
		_, err := in.try([]string{"INVOCATION_ID=" + c.invocation}, "/opt/muster/guard", c.argument)
		in.must(err)
		equal(t, fmt.Sprint("requests of ", c), len(in.service.asked("/start")), c.requests)
		equal(t, "the answer is there", in.has("/run/muster/etcd.env"), true)
	}
}

func TestGuardReportsNoLossOfDataThatItNeverSaw(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", admit(in.configure(etcdSpec), roster.Existing))
	in.remove("/bin/etcd") // a unit with its own settings may have its own program too
	in.run("guard", "fallback")
	in.service.askedOnce(t, "/start")
	holds(t, in.run("guard", "fallback"), "set data_dir")
	equal(t, "requests", len(in.service.asked("/start")), 0)

	in.write(raftLog, "")
	in.run("guard", "mark")
	in.remove(raftLog)
	in.run("guard", "fallback")
	equal(t, "started", in.service.askedOnce(t, "/start").Get("started"), "1")
}
