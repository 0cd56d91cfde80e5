package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// serviceGroup is the group ID that a firewalled service runs under. On loopback every caller has the same source
// address, so only the owner of a socket tells muster's calls from those of the members and of the test.
const serviceGroup = 7480

// The ways in which a firewall can stop a packet.
const (
	Drop   = "drop"
	Reject = "reject with tcp reset"
)

// Firewall is an nftables table for one service's subnet, in the namespace of MainIsolated.
type Firewall struct {
	t          testing.TB
	nft, table string
}

// StartFirewalledService is StartService with a firewall, which at first lets everything pass.
func StartFirewalledService(t testing.TB) (*Service, *Firewall) {
	t.Helper()
	NeedIsolation(t)
	s := NewService(t)
	f := &Firewall{t, testenv.Program(t, "nft", "nftables"), fmt.Sprint("subnet", s.subnet[2])}
	f.run("add table ip %s ; add chain ip %[1]s out { type filter hook output priority 0 ; }", f.table)
	s.prepare = func(serve *exec.Cmd) {
		serve.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(os.Getuid()), Gid: serviceGroup, NoSetGroups: true}
	}
	s.Start()
	return s, f
}

// BlockService keeps muster from these machines' etcd, by Drop or Reject. They still reach muster, and each other.
func (f *Firewall) BlockService(how string, machines ...*machine.Machine) {
	f.t.Helper()
	var addresses []string
	for _, m := range machines {
		addresses = append(addresses, m.Address.String())
	}
	f.run("add rule ip %s out meta skgid %d ip daddr { %s } tcp dport { %d, %d } %s", f.table, serviceGroup, strings.Join(addresses, ", "), ClientPort, PeerPort, how)
}

// BlockPeers keeps the other members from calling this machine's etcd. muster and clients still reach it.
func (f *Firewall) BlockPeers(m *machine.Machine) {
	f.t.Helper()
	f.run("add rule ip %s out meta skgid != %d ip daddr %s tcp dport %d drop", f.table, serviceGroup, m.Address, PeerPort)
}

// Open lets everything pass again.
func (f *Firewall) Open() {
	f.t.Helper()
	f.run("flush chain ip %s out", f.table)
}

func (f *Firewall) run(format string, args ...any) {
	f.t.Helper()
	testenv.Run(f.t, exec.Command(f.nft, fmt.Sprintf(format, args...)))
}
