package render

import "testing"

func TestGuardLeavesAnImagesDataAloneAndSaysSo(t *testing.T) {
	for _, c := range []struct{ name, fields, folder, file string }{
		{"etcd", etcdSpec, "/var/lib/etcd", "/member/wal/0.wal"},
		{"etcd's database", etcdSpec, "/var/lib/etcd", "/member/snap/db"},
		{"a Consul server", consulSpec + "service: guard", "/var/lib/consul", "/raft/raft.db"},
		{"a Consul client", consulSpec + "service: guard", "/var/lib/consul", "/serf/local.keyring"},
		{"persistent_data with no volume", etcdSpec + "persistent_data: true", "/var/lib/etcd", "/member/wal/0.wal"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := withCurl(t)
			in.configure(c.fields)
			in.write("/var/lib/muster/mount", "/\n")
			in.write(c.folder+c.file, "the image's")
			holds(t, in.guardWaits(), c.folder+" holds data")
			holds(t, in.problem(), c.folder+" holds data", "move its contents away")

			in.service.on("/checkin", reply(200, "removed: no seat\n"))
			in.run("checkin")
			equal(t, "started", in.service.askedOnce(t, "/checkin").Get("started"), "0")
			equal(t, "the data", in.read(c.folder+c.file), "the image's")
		})
	}
}

func TestGuardStartsOnAKeptVolume(t *testing.T) {
	in := withCurl(t)
	in.configure(etcdSpec + "persistent_data: true")
	in.mount("/var/lib/etcd")
	in.write(raftLog, "a predecessor's")
	in.run("guard")
	equal(t, "requests", len(in.service.asked("/start")), 0)
	equal(t, "problem", in.problem(), "")
}
