//go:build linux

package guest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// awaitProblem waits until the service has a finding from the guest with every text in it. With no text, it waits for there to be none.
func (s *service) awaitProblem(g *guest, texts ...string) {
	s.t.Helper()
	s.eventually(func() error {
		// The timer would take 15 s.
		_, _ = g.try("systemctl start muster-checkin.service")
		problem := s.problem()
		if len(texts) == 0 && problem != "" {
			return fmt.Errorf("a guest still reports %q", problem)
		}
		for _, text := range texts {
			if !strings.Contains(problem, text) {
				return fmt.Errorf("%s reports %q, without %q", g.id, problem, text)
			}
		}
		return nil
	})
}

func (s *service) problem() string {
	for _, finding := range s.status().Findings {
		if finding.Check == "guest" {
			return finding.Detail
		}
	}
	return ""
}

func TestServiceHearsWhyAGuestDoesNotRun(t *testing.T) {
	t.Parallel()
	s := newNetwork(t).newService()
	s.applyEtcd("size: 1")

	s.step("the image was made on a machine where etcd had run")
	g := s.newGuest("i-10", 10, s.userData("stub"))
	g.write("/etc/systemd/system/image.service", `[Unit]
DefaultDependencies=no
Before=cloud-init.service
[Service]
Type=notify
ExecStart=/usr/bin/etcd --data-dir /var/lib/etcd --heartbeat-interval 10 --election-timeout 100
ExecStartPost=/bin/sh -c 'kill $MAINPID'
`)
	g.must(os.MkdirAll(g.root+"/etc/systemd/system/cloud-init.service.wants", 0o755))
	g.must(os.Symlink("../image.service", g.root+"/etc/systemd/system/cloud-init.service.wants/image.service"))
	g.powerOn()
	g.await("systemctl show --value --property SubState etcd | grep -cEx 'start-pre|running'", "1")
	const sum = "cat /var/lib/etcd/member/wal/*.wal | cksum"
	before := g.run(sum)
	s.awaitProblem(g, "/var/lib/etcd holds data", "move its contents away")
	testenv.Equal(t, "etcd's process", g.run(mainPID), "0")
	testenv.Equal(t, "the image's raft log", g.run(sum), before)

	s.step("it founds the cluster once the folder is empty")
	g.run("mv /var/lib/etcd/member /root/")
	s.awaitHealthy(g)
	s.awaitProblem(g)

	s.step("its daemon fails on a setting")
	g.run("echo ETCD_SNAPSHOT_COUNT=many >>/etc/muster/etcd.env; systemctl restart --no-block etcd")
	s.awaitProblem(g, "etcd.service failed", "ETCD_SNAPSHOT_COUNT")
	t.Log(s.problem())
	g.run("sed -i /=many/d /etc/muster/etcd.env")
	s.awaitHealthy(g)
	s.awaitProblem(g)
}
