package render

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/kind/etcd"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const raftLog = "/var/lib/etcd/member/wal/0.wal"

func admit(s *spec.Spec, state roster.State) http.HandlerFunc {
	f := founder()
	f.State = state
	return reply(200, Start(s, f))
}

func TestGuardAsksUntilAnsweredWhole(t *testing.T) {
	withEachClient(t, func(in *instance) {
		s := in.configure(etcdSpec)
		whole := Start(s, founder())
		in.service.on("/start", hangUp, echoURL, reply(503, "2 of 3 founders have arrived\n"), reply(200, "<html>"),
			reply(200, whole[:len(whole)-2]), cutShort(whole), reply(410, "Gone"), reply(200, whole))
		out := in.run("guard")

		holds(in.T, out, "2 of 3 founders have arrived")
		holds(in.T, in.read("/dev/console"), "2 of 3 founders have arrived")
		equal(in.T, "the answer", in.read("/run/muster/etcd.env"), string(whole))
		equal(in.T, "the settings on disk", in.read("/etc/muster/etcd.env"), etcd.Kind.Daemon.Settings(s, founder()))
		equal(in.T, "their mode", in.mode("/etc/muster/etcd.env"), 0o600)
		forms := in.service.asked("/start")
		equal(in.T, "requests", len(forms), 8)
		disk := strings.TrimSpace(in.read("/var/lib/muster/disk"))
		equal(in.T, "length of the disk", len(disk), 32)
		for _, form := range forms {
			equal(in.T, "form", form.Encode(),
				"address=10.0.0.5&config=&disk="+disk+"&hostname=own&id=i-0a%3Ab%40c&identity=&started=0&version=3.5.1%2Bdfsg&wait=10&zone=eu%2F1")
		}
	})
}

func TestGuardNeverReusesAnAnswer(t *testing.T) {
	in := withCurl(t)
	s := in.configure(etcdSpec)
	in.service.on("/start", admit(s, roster.New), admit(s, roster.Existing))
	in.run("guard")
	in.write("/var/lib/etcd/member/snap/db", "what a failed join leaves")
	in.run("guard", "mark")
	in.service.asked("/start")
	in.run("guard")
	equal(t, "started", in.service.askedOnce(t, "/start").Get("started"), "0")
	holds(t, in.read("/run/muster/etcd.env"), "STATE=existing")

	in.write(raftLog, "")
	in.run("guard")
	equal(t, "requests with data", len(in.service.asked("/start")), 0)
	equal(t, "an old answer is left", in.has("/run/muster/etcd.env"), false)
}

func TestGuardRefusesNewOnceStarted(t *testing.T) {
	in := withCurl(t)
	s := in.configure(etcdSpec)
	in.write("/var/lib/muster/answered", "1\n")
	in.write(raftLog, "")
	in.write("/var/lib/etcd/member/snap/db", "old")
	in.run("guard", "mark")
	in.remove(raftLog)
	in.service.on("/start", admit(s, roster.New), admit(s, roster.Existing))
	in.run("guard")
	equal(t, "started", in.service.asked("/start")[0].Get("started"), "1")
	holds(t, in.read("/run/muster/etcd.env"), "STATE=existing")
	equal(t, "the old database is in place", in.has("/var/lib/etcd/member"), false)
	equal(t, "the old database is kept", in.has("/var/lib/etcd/member.*/snap/db"), true)
}

func TestGuardLooksAtTheFolderOnEachTry(t *testing.T) {
	in := withCurl(t)
	in.configure(etcdSpec)
	in.write("/var/lib/muster/answered", "1\n")
	in.write("/volume/member/wal/0.wal", "")
	in.service.on("/start", func(w http.ResponseWriter, _ *http.Request) {
		_ = os.Rename(in.root+"/volume", in.root+"/var/lib/etcd")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	in.run("guard")
	in.service.askedOnce(t, "/start")
	equal(t, "started", in.has("/var/lib/muster/started"), true)
}

func TestGuardTakesTheAnswersNameButNotItsFolder(t *testing.T) {
	for pattern, want := range map[string]string{"prod-${index}": "hostname prod-2\n", "m-${hostname}": ""} {
		in := withCurl(t)
		s := in.configure(etcdSpec + "member_name: " + pattern)
		f := founder()
		f.Name, f.Token, f.Address, s.DataDir = "prod-2", "formation2", netip.MustParseAddr("fd00::9"), "/elsewhere"
		in.service.on("/start", reply(200, Start(s, f)))
		in.run("guard")
		holds(t, in.read("/etc/muster/etcd.env"), "ETCD_NAME=prod-2\n", "ETCD_DATA_DIR=/var/lib/etcd\n", "PEER_URLS='http://[fd00::9]:2380'\n")
		holds(t, in.read("/run/muster/etcd.env"), "ETCD_DATA_DIR=/var/lib/etcd\n")
		equal(t, "formation", in.read("/var/lib/muster/formation"), "formation2\n")
		equal(t, "calls", in.calls(), want)
		equal(t, "/etc/hostname", in.read("/etc/hostname"), strings.TrimPrefix(want, "hostname "))
	}
}

func TestGuardStopsForGood(t *testing.T) {
	in := withCurl(t)
	in.configure(etcdSpec + "service: guard")
	in.write("/proc/self/cgroup", "0::/system.slice/my-etcd.service/.control\n")
	in.service.on("/start", reply(410, "superseded: prod-0 has a successor\n"))
	for range 2 {
		out, err := in.try([]string{"INVOCATION_ID=1"}, "/opt/muster/guard")
		equal(t, "the guard failed", err != nil, true)
		holds(t, out, "superseded: prod-0 has a successor")
		equal(t, "calls", in.calls(), "systemctl stop --no-block my-etcd.service\n")
		in.write(raftLog, "")
	}
	in.service.askedOnce(t, "/start")
}

func TestGuardDoesNotAskWithoutTheDaemon(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", admit(in.configure(etcdSpec), roster.New))
	in.remove("/bin/etcd")
	in.script("/etcd", "echo 'etcd Version: not a version'")
	in.script("/bin/sleep", `mv "$ROOT/etcd" "$ROOT/bin/"`)
	holds(t, in.run("guard"), "etcd is not installed")
	equal(t, "version", in.service.askedOnce(t, "/start").Get("version"), "")
}

func TestScriptsTrustOnlyThePinnedCA(t *testing.T) {
	for _, client := range []string{"curl", "python"} {
		in := newInstance(t, newMock(t, (*httptest.Server).StartTLS), client)
		in.configure(etcdSpec)
		in.service.on("/checkin", reply(200, "ok\n"))
		equal(t, "output", in.run("checkin"), "")
		in.service.askedOnce(t, "/checkin")

		in.write("/etc/muster/ca.pem", otherCA(t))
		holds(t, in.run("checkin"), "certificate")
		equal(t, "requests", len(in.service.asked("/checkin")), 0)
	}
}

func TestSetupStartsOnlyAUnitInEtc(t *testing.T) {
	in := withCurl(t)
	in.configure(etcdSpec + "service: guard")
	in.run("setup")
	equal(t, "calls with no unit", in.calls(), "systemctl --quiet mask etcd.service\n")

	in.configure(etcdSpec)
	in.run("setup")
	holds(t, in.calls(), "useradd ", "\nsystemctl --quiet reenable etcd.service\nsystemctl start --no-block etcd.service\n")
	equal(t, "released", in.has("/var/lib/muster/released"), true)
}
