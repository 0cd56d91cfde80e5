//go:build linux

package guest

import (
	"fmt"
	"os"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// dropsTheGuard does so in three ways, each of which would be enough.
const dropsTheGuard = `#cloud-config
write_files:
- path: /etc/systemd/system/etcd.service
  content: |
    [Service]
    EnvironmentFile=/etc/muster/etcd.env
    EnvironmentFile=-/run/muster/etcd.env
    ExecStart=/usr/bin/etcd
    [Install]
    WantedBy=multi-user.target
- {path: /usr/lib/systemd/system/etcd.service.d/zzz.conf, content: "[Service]\nExecStartPre=\n"}
- {path: /opt/muster/guard, content: "#!/bin/sh\n", permissions: "0755", defer: true}
`

func TestTemplatesRunFirstAndCannotKeepTheGuardOrTheDaemonFromStarting(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1", "secrets: {word: the-marker}", `templates:
- content: "#!/bin/sh\necho ${muster.name} ${word} $(systemctl is-active etcd) >>/root/ran\n"
- content: "#cloud-config\nhostname: mine\nruncmd: [set -e, 'false']\n"`, fmt.Sprintf("- content: %q", dropsTheGuard))
	g := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	g.awaitConsole("starting as prod-0, state new")
	testenv.Equal(t, "name", g.identify(g).name, "prod-0")
	testenv.Equal(t, "hostname", g.run("hostname"), "mine")
	g.await("cloud-init status || true", "status: error")

	s.step("a reboot runs no script again")
	g.reboot()
	g.identify(g)
	g.await("systemctl show --value --property SubState cloud-final", "exited")
	testenv.Equal(t, "what the script saw", g.read("/root/ran"), "prod-0 the-marker inactive\n")
}

func TestGuardExampleBoots(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	read := func(name string) []byte {
		text, err := os.ReadFile("../../deploy/examples/etcd-guard/" + name)
		s.must(err)
		return text
	}
	s.applyEtcd("size: 1", "service: guard", "vars: {memory_max: 2G}",
		fmt.Sprintf("templates: [{content: %q}, {content: %q, verbatim: true}]", read("unit.yaml.tftpl"), read("user.sh")))
	g := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	testenv.Equal(t, "name", g.identify(g).name, "prod-0")
	testenv.Equal(t, "the unit", g.run("systemctl show --value --property Description etcd"), "etcd of cluster prod")
	g.await("cloud-init status", "status: done")
	g.checkNoStray()
}

// ownSettings is a unit under another name, which has no guard line and keeps its data outside data_dir.
const ownSettings = `#cloud-config
write_files:
- path: /etc/systemd/system/kv.service
  content: |
    [Service]
    ExecStart=/usr/bin/etcd --name ${muster.name} --data-dir /srv/kv --initial-cluster ${muster.initial_cluster} \
      --listen-peer-urls http://${muster.address}:2380 --initial-advertise-peer-urls http://${muster.address}:2380 \
      --listen-client-urls http://${muster.address}:2379 --advertise-client-urls http://${muster.address}:2379
runcmd:
- systemctl start --no-block kv
`

func TestUnitWithItsOwnSettingsGetsTheGuardAndStillRestarts(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1", "service: guard", fmt.Sprintf("templates: [{content: %q}]", ownSettings))
	g := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	g.awaitConsole("starting as prod-0, state new")
	before := g.identify(g)
	s.awaitHealthy(g)
	g.run("systemctl restart kv")
	testenv.Equal(t, "member ID", g.identify(g).member, before.member)
	g.awaitConsole("set data_dir")
}
