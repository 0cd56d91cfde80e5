//go:build linux

package install_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

type imageConfig struct {
	User            string
	Env             []string
	Entrypoint, Cmd []string
	Volumes         map[string]struct{}
	Healthcheck     struct{ Test []string }
}

// TestDockerfile pulls no image: this machine's Go stands in for the first stage, and buildah builds the last from what that leaves.
func TestDockerfile(t *testing.T) {
	testenv.Program(t, "buildah", "buildah")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root", "run `make test` as root")
	}
	text, err := os.ReadFile(filepath.Join(checkout, "Dockerfile"))
	testenv.Must(t, err)
	dockerfile, stage, work := strings.ReplaceAll(string(text), "\\\n", ""), t.TempDir(), t.TempDir()
	source := clone(t, filepath.Join(stage, "src"))
	run(t, source, "env", "VERSION=v1.2.3", "sh", "-c", regexp.MustCompile(`(?m)^RUN (.*go build.*)`).FindStringSubmatch(dockerfile)[1])
	run(t, stage, "install", "-D", "-m", "644", "/dev/null", "etc/ssl/certs/ca-certificates.crt")

	testenv.Must(t, os.WriteFile(filepath.Join(work, "Dockerfile"), []byte(dockerfile[strings.LastIndex(dockerfile, "\nFROM "):]), 0o644))
	storage := t.TempDir()
	buildah := func(args ...string) string {
		return run(t, work, "buildah", append([]string{"--root", storage + "/root", "--runroot", storage + "/run", "--storage-driver", "vfs"}, args...)...)
	}
	buildah("build", "--isolation", "chroot", "--pull-never", "--format", "docker", "--build-context", "build="+stage, "--tag", "muster", ".")
	var image struct{ Docker struct{ Config imageConfig } }
	testenv.Must(t, json.Unmarshal([]byte(buildah("inspect", "--type", "image", "muster")), &image))
	config := image.Docker.Config
	if _, kept := config.Volumes["/data"]; !kept || config.User != "65532:65532" || len(config.Healthcheck.Test) < 2 {
		t.Fatalf("the image's config is %+v", config)
	}

	// The image has no C library, so only a static program runs in it.
	root := buildah("mount", buildah("from", "--pull-never", "muster"))
	testenv.Must(t, os.Chmod(root, 0o755)) // as a container's root is
	inImage := func(words ...string) *exec.Cmd {
		return &exec.Cmd{
			Path: "/usr/bin/" + words[0], Args: words, Dir: "/", Env: append(slices.Clone(config.Env), "MUSTER_LISTEN=127.255.74.80:7480"),
			SysProcAttr: &syscall.SysProcAttr{Chroot: root, Credential: &syscall.Credential{Uid: 65532, Gid: 65532}, Pdeathsig: syscall.SIGKILL},
		}
	}
	health := config.Healthcheck.Test[1:]
	if down := inImage(health...); down.Run() == nil || down.ProcessState.ExitCode() != 1 {
		t.Errorf("with no server the health check ends with %v", down.ProcessState)
	}
	server := inImage(slices.Concat(config.Entrypoint, config.Cmd)...)
	server.Stderr = t.Output()
	testenv.Must(t, server.Start())
	defer func() {
		testenv.Must(t, server.Process.Signal(syscall.SIGTERM))
		testenv.Must(t, server.Wait())
	}()
	testenv.Eventually(t, rig.Deadline, func() error { return inImage(health...).Run() })
	if out, err := inImage("muster", "status", "--url", "https://127.255.74.80:7480").CombinedOutput(); err != nil || !strings.Contains(string(out), "No cluster") {
		t.Errorf("the CLI in the image says: %v\n%s", err, out)
	}
}
