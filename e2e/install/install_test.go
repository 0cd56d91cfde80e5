//go:build linux

// Package install_test gets muster in each way that a user can, and runs it. The .deb is in package guest, which has systemd.
package install_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestMain(m *testing.M) { rig.Main(m) }

var checkout, _ = filepath.Abs("../..")

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	return testenv.Run(t, command)
}

// clone holds what is committed, and so lacks any file that the build needs and git ignores.
func clone(t *testing.T, dir string) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		testenv.Missing(t, "a git checkout", "run the tests in a clone")
	}
	run(t, checkout, testenv.Program(t, "git", "git"), "clone", "--quiet", "--no-tags", "--depth", "1", "file://"+checkout, dir)
	return dir
}

// founds runs the program from a folder that holds nothing of the source.
func founds(t *testing.T, program, version string) {
	t.Helper()
	t.Chdir(t.TempDir())
	s := rig.StartInstalledService(t, program)
	if got := s.Run("version"); !strings.HasPrefix(got, "muster "+version+" linux/") {
		t.Errorf("muster version says %q, want %s", got, version)
	}
	s.NewCluster("prod", "3.7", "size: 1").Found(2)
	for path, want := range map[string]string{"/": "API token", "/ui/static/live.js": "morph"} {
		response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(s.URL + path)
		testenv.Must(t, err)
		body, err := io.ReadAll(response.Body)
		testenv.Must(t, response.Body.Close())
		if err != nil || !strings.Contains(string(body), want) {
			t.Errorf("%s gives %.200q (%v)", path, body, err)
		}
	}
}

func TestArchive(t *testing.T) {
	dist, name := t.TempDir(), "muster_1.2.3_linux_"+runtime.GOARCH
	run(t, checkout, "env", "VERSION=v1.2.3", "scripts/dist.sh", dist, "linux/"+runtime.GOARCH)
	if checked := run(t, dist, "sha256sum", "--check", "SHA256SUMS"); !strings.Contains(checked, name+".tar.gz: OK") {
		t.Errorf("the checksums cover:\n%s", checked)
	}
	run(t, dist, "tar", "-xzf", name+".tar.gz")
	founds(t, filepath.Join(dist, name, "muster"), "v1.2.3")
	for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		testenv.Contains(t, run(t, dist, "tar", "-tzf", "terraform-provider-"+name+".tar.gz"),
			registry+"/muster-boot/muster/1.2.3/linux_"+runtime.GOARCH+"/terraform-provider-muster_v1.2.3")
	}
}

func TestGoInstall(t *testing.T) {
	source, bin := clone(t, t.TempDir()), t.TempDir()
	run(t, source, "git", "tag", "v0.9.8")
	run(t, source, "env", "GOBIN="+bin, "GOFLAGS=-buildvcs=auto", "go", "install", "./cmd/muster")
	testenv.Must(t, os.RemoveAll(source))
	founds(t, filepath.Join(bin, "muster"), "v0.9.8")
}

func TestAlertRules(t *testing.T) {
	promtool, dir := testenv.Cached(t, "bin/promtool", "run `make debian-programs` on Debian"), filepath.Join(checkout, "deploy", "prometheus")
	run(t, dir, promtool, "check", "rules", "alerts.yaml")
	run(t, dir, promtool, "test", "rules", "alerts_test.yaml")
}
