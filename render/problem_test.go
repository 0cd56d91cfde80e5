package render

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// problem returns what a check-in reports.
func (in *instance) problem() string {
	in.Helper()
	in.service.on("/checkin", reply(200, "ok\n"))
	in.run("checkin")
	return strings.ReplaceAll(in.service.askedOnce(in.T, "/checkin").Get("problem"), in.root, "")
}

// unitIs gives the daemon's unit a state, a count of restarts and a log.
func (in *instance) unitIs(state, restarts, log string) {
	in.write("/systemd/SubState", state+"\n")
	in.write("/systemd/NRestarts", restarts+"\n")
	in.write("/journal", log)
}

func TestCheckinReportsARefusalButNoWait(t *testing.T) {
	in := withCurl(t)
	s := in.configure(etcdSpec)
	in.script("/bin/sleep", "exit 1") // the guard ends at its first pause
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{403, "identity: not signed", "waiting to start: 403 identity: not signed"},
		{503, "1 of 3 founders have arrived", ""},
		{200, "<html>", "waiting to start: the answer is cut short or unfit"},
		{200, string(Start(s, founder())), ""},
	} {
		in.service.on("/start", reply(c.status, c.body))
		_, _ = in.try(nil, "/opt/muster/guard")
		equal(t, "problem", in.problem(), c.want)
	}
}

func TestCheckinReportsWhatKeepsTheGuardFromAsking(t *testing.T) {
	in := withCurl(t)
	archive, fields := release(in, "consul")
	in.configure(fields)
	in.service.on("/latest", reply(200, archive))
	_, _ = in.try(nil, "/opt/muster/guard")
	equal(t, "problem", in.problem(), "cannot install etcd: the archive holds no file named etcd")

	in = withCurl(t)
	in.configure(etcdSpec)
	in.write("/etc/fstab", in.moved("LABEL=kv /var/lib/etcd ext4 nofail 0 2\n"))
	in.guardWaits()
	equal(t, "problem while the volume may only be late", in.problem(), "")
	in.script("/bin/sleep", `[ ! -s "$ROOT/run/muster/obstacle" ]`) // the guard ends once it has complained
	_, _ = in.try(nil, "/opt/muster/guard")
	holds(t, in.problem(), "/var/lib/etcd is not mounted")
}

func TestCheckinReportsASetupThatFailed(t *testing.T) {
	in := withCurl(t)
	in.configure(etcdSpec)
	equal(t, "problem during the first boot", in.problem(), "")
	in.write("/systemd/SystemState", "degraded\n")
	holds(t, in.problem(), "run /opt/muster/setup")

	in.script("/bin/useradd", "echo 'useradd: cannot lock passwd' >&2; exit 1")
	_, _ = in.try(nil, "/opt/muster/setup")
	holds(t, in.problem(), "cannot lock passwd", "run /opt/muster/setup")

	in.script("/bin/useradd", ":")
	in.run("setup")
	equal(t, "problem", in.problem(), "")
}

func TestCheckinReportsADaemonThatFails(t *testing.T) {
	const log = `{"level":"fatal","ts":"2026-01-02T03:04:05Z","caller":"etcdmain/etcd.go:204","msg":"discovery failed","error":"a\tb ü","stacktrace":"main"}
{"level":"warn","msg":"failed to close"}
etcd.service: Main process exited, code=exited, status=1/FAILURE
etcd.service: Failed with result 'exit-code'.
`
	const want = `etcd.service failed (code=exited, status=1/FAILURE): 'discovery failed','error':'a tb '`
	withEachClient(t, func(in *instance) {
		in.service.on("/start", admit(in.configure(etcdSpec), roster.New))
		in.run("guard")
		for _, c := range []struct{ state, restarts, want string }{
			{"start", "0", ""}, {"auto-restart", "0", want}, {"start-pre", "1", want}, {"running", "1", want}, {"failed", "0", want}, {"dead", "1", ""},
		} {
			in.unitIs(c.state, c.restarts, log)
			equal(in.T, "problem in state "+c.state, in.problem(), c.want)
		}
		in.unitIs("running", "1", log)
		in.must(os.Chtimes(in.root+"/run/muster/guarded", time.Time{}, time.Now().Add(-time.Minute)))
		equal(in.T, "problem once it has run for a while", in.problem(), "")
	})
}

func TestProblemIsShortAndHoldsNoSecret(t *testing.T) {
	const aclToken = "the-acl-token-of-the-test"
	in := withCurl(t)
	s := in.configure(consulSpec + "service: guard\nauth: {token: " + aclToken + "}")
	in.write("/etc/muster/consul.json", string(Start(s, server(0))))
	in.write("/var/lib/muster/disk", "the-disk\n")
	words := []string{"error", bootToken, "the-disk", gossipKey, aclToken, "https://me:pw@host:1/path?sig=1", `"Password": "pw"`, strings.Repeat("x", 1000)}
	in.unitIs("failed", "0", strings.Join(words, " "))
	problem := in.problem()
	holds(t, problem, "consul.service failed: error *** *** *** *** https://host:1 'Password': '***' xxx")
	equal(t, "length", len(problem), 400)
}

func TestCheckinReportsAConsulThatWasOffTooLong(t *testing.T) {
	in := withCurl(t)
	in.configure(consulSpec)
	// Consul logs this for a minute before it exits.
	in.unitIs("running", "0", `[ERROR] agent: startup error: error="refusing to rejoin cluster because server has been offline for more than the configured server_rejoin_age_max (168h0m0s) - consider wiping your data dir"`)
	holds(t, in.problem(), "server_rejoin_age_max", "/var/lib/consul/server_metadata.json")
}

func TestCheckinRunsOnAFullDisk(t *testing.T) {
	in := member(withCurl(t), etcdSpec)
	in.script("/bin/sync", "exit 1") // so nothing can be saved
	in.unitIs("failed", "0", "no space left on device")
	holds(t, in.problem(), "no space left on device")
}
