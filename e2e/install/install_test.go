//go:build linux

// Package install_test gets muster in each way that a user can, and runs it. The .deb is in package guest, which has systemd.
package install_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/machine"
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

const configuration = `terraform {
  required_providers {
    muster = { source = "muster-boot/muster" }
  }
}
variable "url" {}
resource "muster_cluster" "prod" {
  name        = "prod"
  kind        = "etcd"
  size        = 1
  tls         = "none"
  ports       = { client = 23790, peer = 23800 }
  boot_token  = "a-boot-token-for-the-install-tests"
  found_after = "0s"
}
resource "muster_member" "this" {
  cluster     = muster_cluster.prod.name
  instance_id = "i-2"
}
data "muster_cluster" "prod" {
  name       = "prod"
  depends_on = [muster_member.this]
}
output "endpoint" { value = data.muster_cluster.prod.endpoints[0] }
output "user_data" { value = provider::muster::user_data(var.url, "prod", "a-boot-token-for-the-install-tests") }
`

// founds has the installed muster and provider found a cluster, from a folder that holds nothing of the source.
// tool is terraform or tofu, and finds the provider in home.
func founds(t *testing.T, program, version, tool, home string) {
	t.Helper()
	t.Chdir(t.TempDir())
	s := rig.StartInstalledService(t, program)
	if got := s.Run("version"); !strings.HasPrefix(got, "muster "+version+" linux/") {
		t.Errorf("muster version says %q, want %s", got, version)
	}
	terraform := func(args ...string) string {
		command := exec.Command(testenv.Conda(t, "bin/"+tool), args...)
		command.Env = append(s.Env(), "HOME="+home, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_VAR_url="+s.URL, "MUSTER_TIMEOUT=2m")
		return testenv.Run(t, command)
	}
	testenv.Must(t, os.WriteFile("main.tf", []byte(configuration), 0o600))
	testenv.Contains(t, terraform("init"), "muster-boot/muster "+version)
	m := &machine.Machine{ID: "i-2", Address: s.Address(2), BootURL: s.URL + "/boot/prod/a-boot-token-for-the-install-tests", Dir: t.TempDir(), Etcd: rig.Etcd(t, "3.7"), CheckinEvery: 15 * time.Second}
	m.Boot()
	defer m.PowerOff()
	terraform("apply", "-auto-approve")
	testenv.Contains(t, terraform("output", "-raw", "user_data"), m.BootURL)
	rig.AwaitCallAt(t, terraform("output", "-raw", "endpoint"), func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, "key", "value")
	})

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
	home := t.TempDir()
	testenv.Must(t, os.MkdirAll(home+"/.terraform.d/plugins", 0o700))
	run(t, dist, "tar", "-C", home+"/.terraform.d/plugins", "-xzf", "terraform-provider-"+name+".tar.gz")
	founds(t, filepath.Join(dist, name, "muster"), "v1.2.3", "tofu", home)
}

func TestGoInstall(t *testing.T) {
	source, bin, home := clone(t, t.TempDir()), t.TempDir(), t.TempDir()
	run(t, source, "git", "tag", "v0.9.8")
	run(t, source, "env", "GOBIN="+bin, "GOFLAGS=-buildvcs=auto", "go", "install", "./cmd/muster")
	run(t, source, "scripts/provider.sh", home+"/.terraform.d/plugins") // `make install-provider`, but Go keeps its own HOME
	testenv.Must(t, os.RemoveAll(source))
	founds(t, filepath.Join(bin, "muster"), "v0.9.8", "terraform", home)
}

func TestAlertRules(t *testing.T) {
	promtool, dir := testenv.Cached(t, "bin/promtool", "run `make debian-programs` on Debian"), filepath.Join(checkout, "deploy", "prometheus")
	run(t, dir, promtool, "check", "rules", "alerts.yaml")
	run(t, dir, promtool, "test", "rules", "alerts_test.yaml")
}
