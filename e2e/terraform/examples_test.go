package terraform_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const kubernetesExample = "../../deploy/examples/kubernetes"

func TestEverythingIsFormatted(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		w := newWorkspace(t, program)
		w.copyIn(deploy, "deploy")
		w.copyIn(kubernetesExample, "kubernetes")
		w.copyIn("testdata", "testdata")
		w.run("fmt", "-check", "-diff", "-recursive")
	})
}

// `make kubernetes` also boots it.
func TestKubernetesExampleApplies(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		s := rig.StartService(t)
		w := newWorkspace(t, program, rig.Plugins(t))
		w.copyIn(kubernetesExample, ".")
		w.env = append(w.env, s.Env()...)
		set(w, "url", s.URL)
		set(w, "endpoint", "api.example.test:6443")
		set(w, "boot_tokens", map[string]string{"etcd": rand.Text(), "control-plane": rand.Text(), "workers": rand.Text()})
		w.run("init")
		testenv.Lacks(t, w.apply(), "Warning")
		w.planIsEmpty()
		var userData map[string]string
		testenv.Must(t, json.Unmarshal([]byte(w.run("output", "-json", "user_data")), &userData))
		for _, name := range []string{"etcd", "control-plane", "workers"} {
			testenv.Equal(t, "the user_data of "+name, userData[name], s.Run("user-data", name, "--format", "stub-v2"))
			testenv.Lacks(t, fmt.Sprint(s.Status(name).Warnings), "template", "vars")
		}
	})
}

func TestLaunchHookIsCompletedOnceTheInstanceIsReady(t *testing.T) {
	t.Parallel()
	example := os.DirFS(filepath.Join(deploy, "examples/aws-autoscaling"))
	w := &workspace{t: t, dir: t.TempDir()}
	testenv.Must(t, os.CopyFS(w.dir, example))
	template, err := json.Marshal(w.read("launch-hook.yaml.tftpl"))
	testenv.Must(t, err)
	s := rig.StartService(t)
	bootURL := s.Apply(fmt.Sprintf("{name: web, kind: group, size: 1, vars: {script: %s, group: web, hook: launch, region: r}, templates: [{name: hook, content: %s}]}",
		base64.StdEncoding.EncodeToString([]byte(w.read("complete-launch.sh"))), template))
	ask := func(route string) string {
		response, err := http.Get(bootURL + route)
		testenv.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		testenv.Must(t, err)
		return string(body)
	}
	contains(t, ask("/cloud-config?id=i-1"), "Environment=GROUP=web HOOK=launch", "/etc/muster/boot.env", "MUSTER_BOOT_URL="+bootURL, "MUSTER_INSTANCE_ID=i-1")

	testenv.Must(t, os.Chmod(w.write("aws", "#!/bin/sh\necho aws \"$@\"\n"), 0o700))
	script := func(bootURL string) *process {
		env := []string{"PATH=" + w.dir + ":" + os.Getenv("PATH"), "MUSTER_BOOT_URL=" + bootURL, "MUSTER_INSTANCE_ID=i-1", "GROUP=web", "HOOK=launch"}
		return start(t, env, "sh", filepath.Join(w.dir, "complete-launch.sh"))
	}
	testenv.Lacks(t, script(bootURL+"x").exits(22), "aws")
	waiting := script(bootURL)
	contains(t, ask("/ready?wait=0"), "not a healthy member yet")
	testenv.Lacks(t, waiting.text(), "aws")
	ask("/checkin")
	contains(t, waiting.exits(0), "aws autoscaling complete-lifecycle-action --lifecycle-action-result CONTINUE --auto-scaling-group-name web --lifecycle-hook-name launch --instance-id i-1")
}
