//go:build linux

package safety_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const joinTimeout = 15 * time.Second

// behindSlowLink founds a cluster whose snapshot has 2 MiB, and returns a newcomer whose peer port takes 64 KiB a second, up to most bytes a connection.
func behindSlowLink(t *testing.T, most int) (*rig.Cluster, machines, *machine.Machine) {
	c := start(t).NewCluster("prod", "3.7", fmt.Sprintf("size: 1\nmax_size: 2\njoin_timeout: %s\nsettings: {snapshot-count: 5, snapshot-catchup-entries: 1}", joinTimeout))
	members := c.Found(11)
	for i := range 128 {
		put(t, members[0], fmt.Sprint("large/", i), strings.Repeat("x", 15<<10))
	}
	m := c.Machine(12)
	inner, wrapper := fmt.Sprintf("%s:%d", m.Address, rig.PeerPort+1), filepath.Join(t.TempDir(), "etcd")
	testenv.Must(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\nETCD_LISTEN_PEER_URLS=http://%s exec %s \"$@\"\n", inner, m.Etcd), 0o700))
	m.Etcd = wrapper
	listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", m.Address, rig.PeerPort))
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go forwardSlowly(from, inner, most)
		}
	}()
	return c, members, m
}

func forwardSlowly(from net.Conn, address string, most int) {
	defer from.Close()
	to, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer to.Close()
	go func() { _, _ = io.Copy(from, to); from.Close() }()
	piece := make([]byte, 8<<10)
	for pace := time.Tick(time.Second / 8); err == nil && most > 0; <-pace {
		var n int
		n, err = from.Read(piece)
		_, _ = to.Write(piece[:n]) // if it has gone, so will the other end
		most -= n
	}
}

func TestSlowLearnerIsLeftWhileItsDataGrows(t *testing.T) {
	t.Parallel()
	c, members, slow := behindSlowLink(t, 1<<30)
	began := time.Now()
	slow.Boot()
	c.AwaitVoters(append(members, slow)...)
	if took := time.Since(began); took < joinTimeout {
		t.Fatalf("it joined in %s, which shows nothing", took)
	}
	testenv.Equal(t, "the changes", fmt.Sprint(c.Changes()), "[added prod-1 promoted prod-1]")
}

func TestLearnerThatMakesNoProgressIsGivenUpWithTheCause(t *testing.T) {
	t.Parallel()
	c, _, stuck := behindSlowLink(t, 16<<10)
	stuck.Boot()
	_, failed := awaitFinding(c.Service, "join", "given up after join_timeout", "only its peer port answers")
	testenv.Equal(t, "the finding", fmt.Sprint(failed.Verdict, " ", failed.Member), fmt.Sprint(api.VerdictWarning, " prod-1"))
}
