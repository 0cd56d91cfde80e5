// Package testenv is what the tests of every package share: the real programs that they run, waiting, and assertions.
// It skips a test whose program is missing.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Missing skips the test and says what to install. Under CI=true it fails the test instead.
func Missing(t testing.TB, what, mend string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s: %s", what, mend)
	}
	t.Skipf("needs %s: %s", what, mend)
}

// Cached returns the path of something that `make test` builds outside the checkout.
func Cached(t testing.TB, name, mend string) string {
	t.Helper()
	dir := os.Getenv("MUSTER_CACHE")
	if dir == "" {
		dir = filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "muster")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, path, mend)
	}
	return path
}

// Program returns the path of a program on PATH, which the Debian package pkg provides.
func Program(t testing.TB, name, pkg string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name, "install the package "+pkg)
	}
	return path
}

// GuestRoot returns the Debian root that holds cloud-init, systemd and etcd 3.4.
func GuestRoot(t testing.TB) string {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "root", "install debootstrap and iproute2, then run `make test` as root on Linux")
	}
	return filepath.Dir(Cached(t, "guest-root/.packages", "install debootstrap, then run `make guest-root`"))
}

// Conda returns the path of a file, such as bin/terraform, that `make conda` installs from conda-forge.
func Conda(t testing.TB, name string) string {
	t.Helper()
	return Cached(t, filepath.Join("conda", name), "install micromamba, then run `make conda`")
}

// Consul returns the path of conda-forge's Consul, or of the version that `make versions` names.
func Consul(t testing.TB) string {
	t.Helper()
	if version := os.Getenv("MUSTER_TEST_CONSUL"); version != "" {
		return Cached(t, "bin/consul-"+version, "run `make versions`")
	}
	return Cached(t, "conda-consul/bin/consul", "install micromamba, then run `make conda`")
}

// Released returns the path of muster as it was last released.
func Released(t testing.TB) string {
	t.Helper()
	return Cached(t, "bin/muster-daf3a82", "run `make released` in a clone that has the project's history")
}

// Ignition returns the path of Debian's ignition program.
func Ignition(t testing.TB) string {
	t.Helper()
	return Cached(t, "bin/ignition", "run `make debian-programs` on Debian")
}

// Etcdutl returns the path of the program that restores snapshots in a minor version of etcd. In 3.4 that is etcdctl.
func Etcdutl(t testing.TB, version string) string {
	t.Helper()
	if version == "3.4" {
		return Cached(t, "bin/etcdctl-3.4", "run `make debian-programs` on Debian 12")
	}
	return Cached(t, "bin/etcdutl-"+version, "run `make tools`")
}

// Eventually polls check until it returns nil, and fails the test with its last error at the deadline.
func Eventually(t testing.TB, deadline time.Duration, check func() error) {
	t.Helper()
	end := time.Now().Add(deadline)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(end) {
			t.Fatalf("after %s: %v", deadline, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}
