package render

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestCheckinNamesFormationAndData(t *testing.T) {
	withEachClient(t, func(in *instance) {
		in.configure(etcdSpec + "service: none")
		in.write("/var/lib/muster/disk", "d1\n")
		in.service.on("/checkin", reply(200, "ok\n"))
		for _, started := range []string{"0", "1"} {
			equal(in.T, "output", in.run("checkin"), "")
			form := in.service.askedOnce(in.T, "/checkin")
			kib, _ := strconv.Atoi(form.Get("stored"))
			equal(in.T, "it reports the size of its data", kib >= 100, started == "1")
			form.Del("stored")
			equal(in.T, "form", form.Encode(),
				"address=10.0.0.5&config=&disk=d1&expires=&files=&formation=formation1&hostname=own&id=i-0a%3Ab%40c&identity=&index=0&seat=prod-0&started="+started+"&version=3.5.1%2Bdfsg&wait=0&zone=eu%2F1")
			in.write(raftLog, strings.Repeat("x", 100<<10))
		}
	})
}

func TestCheckinSendsTheCurrentAddress(t *testing.T) {
	const networks = "networks: [10.1.0.0/24, 10.0.0.0/24]"
	for _, c := range []struct{ name, fields, addresses, want string }{
		{"a new route is no move", "", "10.9.0.1 vpn\n10.0.0.5 10.0.0.0/24\n", "10.0.0.5"},
		{"a new interface is no move", networks, "10.1.0.1 10.1.0.0/24\n10.0.0.5 10.0.0.0/24\n", "10.0.0.5"},
		{"the route's source", "", "10.9.0.1 vpn\n10.0.0.7 10.0.0.0/24\n", "10.9.0.1"},
		{"the first network", networks, "10.0.0.7 10.0.0.0/24\n10.1.0.1 10.1.0.0/24\n", "10.1.0.1"},
		{"no address, no check-in", networks, "10.9.0.1 vpn\n", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := withCurl(t)
			in.configure(etcdSpec + c.fields)
			in.write("/addresses", c.addresses)
			in.run("checkin")
			if c.want == "" {
				equal(t, "requests", len(in.service.asked("/checkin")), 0)
				return
			}
			equal(t, "address", in.service.askedOnce(t, "/checkin").Get("address"), c.want)
		})
	}
}

func member(in *instance, fields string) *instance {
	in.configure(fields)
	in.write("/var/lib/muster/disk", "d1\n")
	in.write("/var/lib/muster/answered", "1\n")
	in.write(raftLog, "data")
	return in
}

func untouched(in *instance) {
	in.Helper()
	equal(in.T, "calls", in.calls(), "")
	equal(in.T, "disk", in.read("/var/lib/muster/disk"), "d1\n")
	equal(in.T, "raft log", in.read(raftLog), "data")
	equal(in.T, "ended", in.has("/var/lib/muster/ended"), false)
}

func TestRemovedMemberStartsAgainAsANewcomer(t *testing.T) {
	for _, verdict := range []string{"removed: prod-0 was dead", "moved: prod-0 is at 10.0.0.4"} {
		in := member(withCurl(t), etcdSpec)
		// Stopping runs ExecStopPost.
		in.script("/bin/systemctl", standIns["systemctl"]+"\n$ROOT/opt/muster/guard mark")
		in.service.on("/checkin", reply(200, verdict+"\n"))
		holds(t, in.run("checkin"), verdict)
		equal(t, "calls", in.calls(), "systemctl stop etcd.service\nsystemctl start --no-block etcd.service\n")
		equal(t, "length of the new disk", len(strings.TrimSpace(in.read("/var/lib/muster/disk"))), 32)
		equal(t, "the data is kept", in.has("/var/lib/etcd/member.*/wal/0.wal"), true)
		for _, path := range []string{"/var/lib/etcd/member", "/var/lib/muster/started", "/var/lib/muster/formation"} {
			equal(t, path, in.has(path), false)
		}
	}
}

func TestRemovedChangesNothingForDataNewerThanTheQuestion(t *testing.T) {
	in := member(withCurl(t), etcdSpec)
	in.must(os.Rename(in.root+"/var/lib/etcd", in.root+"/later"))
	in.service.on("/checkin", func(w http.ResponseWriter, r *http.Request) {
		_ = os.Rename(in.root+"/later", in.root+"/var/lib/etcd")
		reply(200, "removed: no seat\n")(w, r)
	})
	in.run("checkin")
	untouched(in)
}

func TestSurvivorThatHasLostItsDataStillJoinsAgain(t *testing.T) {
	in := member(withCurl(t), etcdSpec)
	in.must(os.WriteFile(in.root+"/var/lib/muster/held", []byte("1\n"), 0o600))
	in.must(os.RemoveAll(in.root + "/var/lib/etcd/member"))
	in.service.on("/checkin", reply(200, "removed: the cluster has been recovered\n"))
	in.run("checkin")
	equal(t, "length of the new disk", len(strings.TrimSpace(in.read("/var/lib/muster/disk"))), 32)
	for _, path := range []string{"/var/lib/muster/held", "/var/lib/muster/formation"} {
		equal(t, path, in.has(path), false)
	}
}

func TestRemovedChangesNothingWithoutAGuard(t *testing.T) {
	in := member(withCurl(t), etcdSpec+"service: none")
	in.service.on("/checkin", reply(200, "removed: no seat\n"))
	holds(t, in.run("checkin"), "removed: no seat")
	untouched(in)
}

func TestDataStaysWhenTheDaemonWillNotStop(t *testing.T) {
	in := member(withCurl(t), etcdSpec)
	in.script("/bin/systemctl", "exit 1")
	in.service.on("/checkin", reply(200, "removed: no seat\n"))
	_, err := in.try(nil, "/opt/muster/checkin")
	equal(t, "the check-in failed", err != nil, true)
	untouched(in)
}

func TestOtherRepliesChangeNothing(t *testing.T) {
	withEachClient(t, func(in *instance) {
		member(in, etcdSpec)
		for _, answer := range []http.HandlerFunc{
			hangUp, echoURL, http.NotFound, reply(200, ""), reply(200, "<html>removed: x"), reply(503, "removed: x"),
			reply(410, "Gone"), reply(200, "retired: x"), cutShort([]byte("removed: x\n")),
			http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP,
		} {
			in.service.on("/checkin", answer)
			in.service.on("/elsewhere", reply(200, "removed: x"))
			holds(in.T, in.run("checkin"), "muster: check-in: ")
			untouched(in)
		}
	})
}

func TestEndedMemberStopsAndAsksNoMore(t *testing.T) {
	for _, verdict := range []string{"retired: by an operator", "superseded: by i-2", "past: the cluster was reset"} {
		in := member(withCurl(t), etcdSpec)
		in.service.on("/checkin", reply(410, verdict+"\n"))
		for range 2 {
			in.run("checkin")
			equal(t, "calls", in.calls(), "systemctl stop etcd.service\n")
		}
		in.service.askedOnce(t, "/checkin")
		equal(t, "ended", in.read("/var/lib/muster/ended"), verdict+"\n")
		equal(t, "raft log", in.read(raftLog), "data")
	}
}

func TestRemovedGroupMemberTakesANewSeat(t *testing.T) {
	withEachClient(t, func(in *instance) {
		s := in.configure(groupSpec)
		f := founder()
		f.Name, f.Token = "prod-7", "formation2"
		in.service.on("/checkin", reply(200, "removed: prod-0 was dead\n"))
		in.service.on("/start", reply(503, "no seat is free\n"), reply(200, "MUSTER_NAME=prod-"), reply(200, Start(s, f)))
		holds(in.T, in.run("checkin"), "no seat is free")
		equal(in.T, "calls", in.calls(), "hostname prod-7\n")
		equal(in.T, "formation", in.read("/var/lib/muster/formation"), "formation2\n")
		old := in.service.askedOnce(in.T, "/checkin").Get("disk")
		for _, form := range in.service.asked("/start") {
			equal(in.T, "disk", form.Get("disk")+"\n", in.read("/var/lib/muster/disk"))
			lacks(in.T, form.Get("disk"), old)
		}
	})
}
