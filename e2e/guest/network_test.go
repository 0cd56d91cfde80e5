//go:build linux

package guest

import (
	"fmt"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// patience is the deadline of every wait. It is long because a busy machine runs several guests on each core.
const patience = 2 * time.Minute

// serial numbers networks, disks and cables, so that tests can run side by side.
var serial atomic.Int32

// network is a bridge with a /24 and no way out. The test and the service are at host 1.
type network struct {
	t          *testing.T
	image      string
	number     int32
	began      time.Time
	etcdScheme string
	ipv6       bool // a /64 in place of the /24
	patience   time.Duration
}

func newNetwork(t *testing.T) *network { return (&network{t: t, patience: patience}).lay() }

func (n *network) lay() *network {
	n.image, n.number, n.began, n.etcdScheme = guestRoot(n.t), serial.Add(1), time.Now(), "http://"
	n.host("ip", "link", "set", "lo", "up")
	// Left alone, a bridge takes the MAC address of one of its ports, and changes it when that guest goes.
	n.host("ip", "link", "add", n.bridge(), "address", n.mac(1), "up", "type", "bridge")
	n.host("ip", "addr", "add", n.prefix(1), "dev", n.bridge(), "nodad")
	n.t.Cleanup(func() { n.host("ip", "link", "delete", n.bridge()) })
	return n
}

func (n *network) bridge() string { return fmt.Sprint("bridge", n.number) }

func (n *network) address(host int) string {
	if n.ipv6 {
		return fmt.Sprintf("fd00:%x::%x", n.number, host)
	}
	return fmt.Sprintf("10.%d.%d.%d", n.number>>8, n.number&0xff, host)
}

func (n *network) prefix(host int) string {
	return n.address(host) + map[bool]string{false: "/24", true: "/64"}[n.ipv6]
}

func (n *network) endpoint(host int, port string) string {
	return net.JoinHostPort(n.address(host), port)
}

// mac goes with the address, so that no ARP cache hides a replacement.
func (n *network) mac(host int) string { return fmt.Sprintf("02:00:00:00:00:%02x", host) }

// host runs a program beside the test, and returns its output.
func (n *network) host(program string, args ...string) string {
	n.t.Helper()
	return testenv.Run(n.t, exec.Command(program, args...))
}

func (n *network) must(err error) {
	n.t.Helper()
	testenv.Must(n.t, err)
}

func (n *network) eventually(check func() error) {
	n.t.Helper()
	testenv.Eventually(n.t, n.patience, check)
}

// step names what the test shows next. Each step builds on the last, so a failure ends the test.
func (n *network) step(name string) {
	n.t.Helper()
	if n.t.Failed() {
		n.t.FailNow()
	}
	n.t.Logf("%3.0fs %s", time.Since(n.began).Seconds(), name)
}
