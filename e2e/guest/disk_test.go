//go:build linux

package guest

import (
	"fmt"
	"os"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// A bind mount stands for the volume. Its mount point is the parent of data_dir.
const (
	mountVolume  = "mkdir -p /volume /srv/kv-data; mount --bind /volume /srv/kv-data"
	awaitsVolume = "waiting to start: /srv/kv-data is not mounted"
)

// setID changes the instance id of a guest that is switched off.
func (g *guest) setID(id string) {
	g.id = id
	g.write("/var/lib/cloud/seed/nocloud/meta-data", fmt.Sprintf("instance-id: %s\nlocal-hostname: host-%d\n", id, g.number))
}

// clone copies what a guest that is switched off has written, its volume included.
func (g *guest) clone(id string, number int) *guest {
	clone := g.newGuest(id, number, "")
	for _, dir := range []string{"/etc", "/opt", "/var/lib/cloud", "/var/lib/muster", "/volume"} {
		g.host("cp", "--archive", "--no-target-directory", g.root+dir, clone.root+dir)
	}
	clone.setID(id)
	return clone
}

func TestMemberOutlastsALateVolumeAndANewIDButItsCloneIsANewcomer(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	declare := func(dataDir string) {
		s.applyEtcd("size: 1", "max_size: 2", "persistent_data: true", "data_dir: "+dataDir, `templates: [{content: "#!/bin/sh\necho once >>/root/ran"}]`)
	}
	declare("/srv/kv-data/etcd")

	s.step("the first boot waits for a volume that systemd knows nothing of")
	g := s.newGuest("i-10", 10, s.userData("stub")).powerOn()
	g.awaitConsole("waiting to start: the spec has persistent_data")
	g.run(mountVolume)
	before := g.identify(g)
	g.await("cat /var/lib/muster/started", "1")
	g.await("cloud-init status", "status: done")

	s.step("under a new instance id and a changed spec, it waits for the volume and comes back as itself")
	g.powerOff()
	clone := g.clone("i-clone", 11)
	declare("/srv/elsewhere")
	g.setID("i-new")
	// cloud-init runs this after multi-user.target, which in turn waits for the daemon's unit.
	const perBoot = "/var/lib/cloud/scripts/per-boot/mount"
	g.write(perBoot, "#!/bin/sh\n"+mountVolume)
	g.must(os.Chmod(g.root+perBoot, 0o755))
	g.powerOn()
	g.awaitConsole(awaitsVolume)
	testenv.Equal(t, "who it is", g.identify(g), before)
	s.awaitHealthy(g)
	testenv.Equal(t, "members", fmt.Sprint(s.status().Members), fmt.Sprint([]member{{"prod-0", "i-new", g.ip()}}))
	g.await("cloud-init status", "status: done")
	testenv.Equal(t, "what a check-in prints", g.run("systemctl stop muster-checkin.timer muster-checkin; /opt/muster/checkin"), "")
	testenv.Equal(t, "hostname", g.run("hostname"), "prod-0")
	testenv.Equal(t, "runs of the template's script", g.read("/root/ran"), "once\n")

	s.step("its clone, whose nofail mount fails at first, joins as another member")
	declare("/srv/kv-data/etcd")
	pid := g.run(mainPID)
	clone.write("/etc/fstab", "/volume /srv/kv-data none bind,nofail,x-systemd.requires=attach.service 0 0\n")
	clone.write("/etc/systemd/system/attach.service", "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nExecStart=/bin/false\n")
	clone.powerOn()
	clone.awaitConsole(awaitsVolume)
	clone.run(mountVolume)
	testenv.Equal(t, "the clone's name", clone.identify(g, clone).name, "prod-1")
	testenv.Equal(t, "the copied data is kept", clone.has("/volume/etcd/member.*/wal/*.wal"), true)
	testenv.Equal(t, "the original's member ID", g.identify(g, clone).member, before.member)
	testenv.Equal(t, "the original's process", g.run(mainPID), pid)
}
