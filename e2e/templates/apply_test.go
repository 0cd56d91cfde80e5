package templates_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// web is the spec of a group with one script.
func web(fields, script string) string {
	return fmt.Sprintf("name: web\nkind: group\nsize: 3\n%s\ntemplates: [{name: setup, content: %q}]\n", fields, "#!/bin/sh\n"+script)
}

const scriptPath = "/var/lib/muster/scripts/01-setup"

func TestApplyRefusesAndWarns(t *testing.T) {
	s := start(t)
	cluster := s.URL + "/v1/clusters/web"
	for _, call := range [][2]string{{http.MethodPut, cluster}, {http.MethodPut, cluster + "?dry_run=true"}, {http.MethodPost, s.URL + "/v1/render"}} {
		testenv.Contains(t, s.call(call[0], call[1], web("", "cd ${HOME}")), "422 ", "invalid_spec", "template setup, line 2: ", "$${HOME}")
		testenv.Contains(t, s.call(call[0], call[1], "{name: web, kind: group, size: 1, templates: [{file: a.yaml}]}"), "422 ", "the server reads no files")
	}
	testenv.Contains(t, s.call(http.MethodGet, cluster, ""), "404 ")
	testenv.Contains(t, s.call(http.MethodPut, cluster, web("", "echo ${0}")), "201 ", `"warnings":["template setup, line 2: `)
}

func TestSecretsReachOnlyInstances(t *testing.T) {
	s := start(t)
	given := web("vars: {a: '<&>'}\nsecrets: {key: hunter2}", "${key} ${base64encode(key)} ${muster.name} ${muster.state}")
	url := s.Apply(given)
	s.files(s.machine(url, 10))

	s.Kill()
	s.Start()
	for _, again := range []string{string(s.Status("web").Spec), given} {
		said, err := s.Try(again, "apply", "-f", "-")
		testenv.Contains(t, fmt.Sprint(said, err), "is unchanged")
	}
	testenv.Contains(t, s.files(s.machine(url, 11))[0][scriptPath], "hunter2 aHVudGVyMg== web-1 existing")

	offline, err := s.Try(given, "render", "-f", "-", "--index", "2", "--url", "http://"+s.Address(2).String())
	testenv.Must(t, err)
	dryRun, err := s.Try(strings.Replace(given, "hunter2", "hunter3", 1), "apply", "-f", "-", "--dry-run")
	testenv.Must(t, err)
	for text, wants := range map[string][]string{
		offline: {"(secret) KHNlY3JldCk= web-2 existing"},
		dryRun:  {"+  key: (changed secret)\n", "+      (changed secret) ", "would change; nothing was applied"},
		s.Run("render", "web", "--member", "web-1"):                       {"(secret) KHNlY3JldCk= web-1 existing"},
		s.call(http.MethodPost, s.URL+"/v1/render?state=existing", given): {"200 ", "(secret) KHNlY3JldCk= web-0 existing"},
	} {
		testenv.Contains(t, text, wants...)
		testenv.Lacks(t, text, "hunter", "aHVudGVy", path.Base(url))
	}
	testenv.Lacks(t, s.Run("status", "-o", "json")+s.Run("events", "web"), "hunter")
	testenv.Contains(t, s.call(http.MethodGet, s.URL+"/v1/clusters/web/members/web-2/cloud-config", ""), "404 ")
	testenv.Contains(t, s.call(http.MethodPost, s.URL+"/v1/render?state=old", given), "400 ")
}

func TestStatusMarksMembersOfAnOlderRevision(t *testing.T) {
	s := start(t)
	url := s.Apply(web("", "one"))
	s.files(s.machine(url, 10))
	s.Apply(web("", "two"))
	testenv.Contains(t, s.files(s.machine(url, 11))[0][scriptPath], "two")
	if members := s.Status("web").Members; !members[0].Outdated || members[1].Outdated {
		t.Errorf("the members are %+v", members)
	}
	testenv.Contains(t, s.Run("status", "web"), "outdated files")
}

func TestRenderThatFailsAtBootCostsNoSeat(t *testing.T) {
	s := start(t)
	const script = "${racks[muster.index]}"
	url := s.Apply(web("vars: {racks: {0: a, 2: c}}", script))
	s.files(s.machine(url, 10))
	second := s.machine(url, 11)
	testenv.Contains(t, s.ask(second, "cloud-config"), "503 the config of web-1 cannot be rendered: template setup, line 2: ")
	testenv.Contains(t, fmt.Sprint(s.Events("web")), "render-failed", "template setup, line 2: ")
	seats(t, s.Status("web"), 1)

	s.Apply(web("vars: {racks: {0: a, 1: b, 2: c}}", script))
	testenv.Contains(t, s.files(second)[0][scriptPath], "\nb")
}

func seats(t *testing.T, status api.Cluster, want int) {
	t.Helper()
	if got := len(status.Members) + len(status.Newcomers) + len(status.VacantSeats); got != want {
		t.Errorf("%s has %d seats, not %d", status.Name, got, want)
	}
}

func TestLargeConfigIsServedWhole(t *testing.T) {
	s := start(t)
	script := strings.Repeat("echo '"+strings.Repeat("x", 57)+"'\n", 1<<14) + "${muster.name}\n"
	got := s.files(s.machine(s.Apply(web("", script)), 10))[0][scriptPath]
	if want := "#!/bin/sh\n" + strings.Replace(script, "${muster.name}", "web-0", 1); got != want || len(got) < 1<<20 {
		t.Errorf("the script has %d bytes, not %d", len(got), len(want))
	}
}
