package rig

import (
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// Ports is a line for a spec. They are not etcd's own, which an etcd on this machine may be using on every address.
const Ports = "ports: {client: 23790, peer: 23800}\n"

// The ports that Ports sets.
const (
	ClientPort = 23790
	PeerPort   = 23800
)

// Etcd returns the path of the etcd of a minor version, such as "3.7".
func Etcd(t testing.TB, version string) string {
	t.Helper()
	switch version {
	case "3.3":
		return testenv.Cached(t, "conda-etcd-3.3/bin/etcd", "install micromamba, then run `make conda`")
	case "3.4":
		return filepath.Join(testenv.GuestRoot(t), "usr", "bin", "etcd")
	default:
		return testenv.Cached(t, "bin/etcd-"+version, "run `make tools`")
	}
}
