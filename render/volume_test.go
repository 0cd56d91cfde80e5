package render

import (
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
)

// mount makes these the mount points beside the root. A word after one is its file system's type.
func (in *instance) mount(points ...string) {
	table := "/dev/a / ext4 rw 0 0\n"
	for _, point := range points {
		table += "/dev/b " + in.moved(point) + " ext4 rw 0 0\n"
	}
	in.write("/proc/1/mounts", table)
}

// guardWaits runs the guard until its first pause, checks that it has asked nothing, and returns what it said.
func (in *instance) guardWaits() string {
	in.Helper()
	in.script("/bin/sleep", "exit 1")
	defer in.script("/bin/sleep", standIns["sleep"])
	out, err := in.try(nil, "/opt/muster/guard")
	equal(in.T, "the guard paused", err != nil, true)
	equal(in.T, "requests", len(in.service.asked("/start")), 0)
	return strings.ReplaceAll(out, in.root, "")
}

func TestGuardWaitsForTheMountThatHeldTheData(t *testing.T) {
	for _, c := range []struct{ name, fields, point, log, notedBy string }{
		{"etcd", etcdSpec, "/var/lib/etcd", raftLog, "guard"},
		{"a parent", etcdSpec + "data_dir: /var/kv/etcd", "/var/kv", "/var/kv/etcd/member/wal/0.wal", "guard"},
		{"a unit with no mark lines", etcdSpec + "service: guard", "/var/lib/etcd", raftLog, "checkin"},
		{"consul", "kind: consul\ntls: none\nservice: guard", "/var/lib/consul", "/var/lib/consul/raft/raft.db", "guard"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := withCurl(t)
			s := in.configure(c.fields)
			in.service.on("/start", admit(s, roster.Existing))
			in.mount("/var", c.point)
			in.write("/var/lib/muster/answered", "1\n")
			in.write(c.log, "")
			in.run(c.notedBy)

			in.mount("/var", c.point+" autofs")
			in.remove(c.point)
			holds(t, in.guardWaits(), c.point+" is not mounted", "echo / >/var/lib/muster/mount")

			// What lies under the mount point is not the member's data.
			in.write(c.log, "stale")
			in.service.on("/checkin", reply(200, "removed: no seat\n"))
			in.run("checkin")
			equal(t, "calls", in.calls(), "")
			holds(t, in.guardWaits(), c.point+" is not mounted")

			in.mount("/var", c.point)
			in.run("guard")
			equal(t, "requests with the data back", len(in.service.asked("/start")), 0)

			in.remove(c.point)
			in.run("guard")
			equal(t, "started, on an empty volume", in.service.askedOnce(t, "/start").Get("started"), "1")
		})
	}
}

func TestFirstStartWaitsForAMountThatIsDeclared(t *testing.T) {
	for _, c := range []struct{ name, fields, path, content, want string }{
		{"fstab", "", "/etc/fstab", "LABEL=kv /var/kv/ ext4 nofail 0 2\n", "/var/kv is not mounted"},
		{"a mount unit", "service: guard", "/etc/systemd/system/var-kv.mount", "[Mount]\nWhere=/var/kv\n", "/var/kv is not mounted"},
		{"persistent_data", "persistent_data: true", "/etc/fstab", "", "persistent_data"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := withCurl(t)
			in.service.on("/start", admit(in.configure(etcdSpec+c.fields), roster.New))
			in.write(c.path, in.moved(c.content))
			in.link(in.root+"/var/kv/etcd", "../var/lib/etcd")
			in.mount("/var")
			holds(t, in.guardWaits(), c.want)
			in.mount("/var", "/var/kv")
			in.write("/var/kv/etcd/lost+found", "")
			in.run("guard")
			in.service.askedOnce(t, "/start")
		})
	}
}

func TestMountUnitsAreNamedAsSystemdDoes(t *testing.T) {
	equal(t, "units", mountUnits("/.a/kv-1/b.c"), `\x2ea-kv\x2d1-b.c.mount \x2ea-kv\x2d1.mount \x2ea.mount`)
}

func TestGuardWaitsForNoOtherMount(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", admit(in.configure(etcdSpec+"persistent_data: true"), roster.New))
	in.write("/etc/fstab", in.moved("/dev/a / ext4\n#/dev/b /var/lib/etcd ext4\n/dev/c /var/lib/etc ext4\n/dev/d none swap\n\n"))
	in.write("/var/lib/muster/mount", "/\n") // as the guard's message advises
	in.run("guard")
	in.service.askedOnce(t, "/start")
}

func TestPersistentDataWithNoVolumeStartsInTheEnd(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", admit(in.configure(etcdSpec+"persistent_data: true"), roster.New))
	in.mount()
	holds(t, in.run("guard"), "within 5 minutes")
	in.service.askedOnce(t, "/start")
}
