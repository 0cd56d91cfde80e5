package render

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
)

// booted returns a member with data that booted as i-1, and its user_data.
func booted(t *testing.T, fields string) (*instance, []byte) {
	in, s := booting(t, (*httptest.Server).Start, fields)
	stub := Stub(in.service.Origin, "prod", bootToken)
	in.boot(stub, "i-1")
	in.service.asked("/cloud-config")
	in.service.on("/start", admit(s, roster.Existing))
	member(in, fields).write("/var/lib/muster/started", "1\n")
	return in, stub
}

func TestMemberWithANewIDBootsAsItself(t *testing.T) {
	for _, c := range []struct {
		name   string
		answer http.HandlerFunc
		id     string
	}{
		{"seated", reply(200, "ok\n"), "i-2"},
		{"the store is lost", reply(200, "ok: this instance has no seat\n"), "i-0a:b@c"},
		{"retired", reply(410, "retired: destroy it\n"), "i-0a:b@c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in, stub := booted(t, etcdSpec+withTemplates("#cloud-config\nmounts: [[b, /kv]]\nfs_setup: [{device: b, overwrite: true}]"))
			in.write("/var/lib/muster/seat", "prod-7\n")
			in.service.on("/checkin", hangUp, reply(503, "prod-7 still answers\n"), reply(200, "<html>"), c.answer)
			in.boot(stub, "i-2", "OTHER_PARTS={}")
			forms := in.service.asked("/checkin")
			if len(forms) != 4 {
				t.Fatalf("%d check-ins", len(forms))
			}
			equal(t, "form", forms[3].Encode(), "address=10.0.0.5&disk=d1&id=i-2&previous_id=i-0a%3Ab%40c")
			config := in.read("/var/lib/cloud/instances/i-2/cloud-config.txt")
			holds(t, config, "hostname: prod-7", "mounts:", "bootcmd:")
			for _, key := range []string{"write_files", "runcmd", "fs_setup"} {
				lacks(t, config, key)
			}

			in.boot(stub, "i-2")
			in.run("guard")
			untouched(in)
			equal(t, "further requests", fmt.Sprint(in.service.asked("/checkin"), in.service.asked("/cloud-config"), in.service.asked("/start")), "[] [] []")
			in.run("checkin")
			equal(t, "the scripts' id", in.service.askedOnce(t, "/checkin").Get("id"), c.id)
		})
	}
}

func TestCloneSetsTheDataAside(t *testing.T) {
	const persistent = etcdSpec + "persistent_data: true"
	for _, c := range []struct {
		name, fields, address, cluster string
		facts                          int // whether its address has a seat
		keeps                          bool
	}{
		{"another address", etcdSpec, "10.0.0.9", "prod", 409, false},
		{"a dead member's address", etcdSpec, "10.0.0.6", "prod", 200, false},
		{"the same address in another network", persistent, "10.0.0.5", "prod", 200, false},
		{"a member of another cluster", etcdSpec, "10.0.0.5", "test", 409, false},
		{"a copied volume", persistent, "10.0.0.9", "prod", 409, false},
		{"a dead member's address and volume", persistent, "10.0.0.6", "prod", 200, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			in, stub := booted(t, c.fields)
			in.mount("/var/lib/etcd")
			in.write("/addresses", c.address+" 10.0.0.0/24\n")
			in.write("/etc/muster/boot.env", strings.Replace(in.read("/etc/muster/boot.env"), "/prod/", "/"+c.cluster+"/", 1))
			in.service.on("/facts", reply(c.facts, "{}"))
			in.service.on("/checkin", reply(409, "this is a copy\n"), reply(200, "removed: no seat\n"))
			in.boot(stub, "i-2")
			disk := in.service.askedOnce(t, "/cloud-config").Get("disk")
			equal(t, "length of the new disk", len(disk), 32)
			equal(t, "it claimed to be the member", len(in.service.asked("/checkin")) > 0, c.address == "10.0.0.5" && c.cluster == "prod")

			in.configure(c.fields)
			in.service.on("/checkin", reply(200, "ok\n"))
			in.run("checkin")
			equal(t, "it reports data", in.service.askedOnce(t, "/checkin").Get("started") == "1", c.keeps)
			in.run("guard")
			equal(t, "it starts on the data", in.has(raftLog), c.keeps)
			equal(t, "the data is set aside", in.has("/var/lib/etcd/member.*/wal/0.wal"), !c.keeps)

			in.write(raftLog, "its own")
			in.run("guard")
			equal(t, "its own data", in.read(raftLog), "its own")
		})
	}
}
