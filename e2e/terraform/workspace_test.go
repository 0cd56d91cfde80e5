package terraform_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const deploy = "../../deploy/terraform"

// workspace is a folder in which Terraform or OpenTofu runs, with no way to a registry.
type workspace struct {
	t            testing.TB
	program, dir string
	env          []string
}

// newWorkspace mirrors the providers under plugins, which is in Terraform's layout.
func newWorkspace(t testing.TB, program string, plugins ...string) *workspace {
	t.Helper()
	home := t.TempDir()
	w := &workspace{t: t, program: testenv.Conda(t, "bin/"+program), dir: t.TempDir()}
	for _, root := range append(plugins, testenv.Conda(t, "plugins")) {
		programs, err := filepath.Glob(filepath.Join(root, "registry.terraform.io", "*", "*", "*", "*", "terraform-provider-*"))
		testenv.Must(t, err)
		for _, path := range programs {
			_, rest, _ := strings.Cut(strings.TrimPrefix(path, root+"/"), "/")
			// OpenTofu looks for a provider under its own registry's name.
			for _, registry := range []string{"registry.terraform.io", "registry.opentofu.org"} {
				link := filepath.Join(home, "mirror", registry, rest)
				testenv.Must(t, os.MkdirAll(filepath.Dir(link), 0o700))
				testenv.Must(t, os.Symlink(path, link))
			}
		}
	}
	settings := filepath.Join(home, "settings.tfrc")
	testenv.Must(t, os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror { path = %q }\n}\n", filepath.Join(home, "mirror")), 0o600))
	w.env = []string{"HOME=" + home, "TF_CLI_CONFIG_FILE=" + settings, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color"}
	return w
}

// openFixture returns an initialised copy of a folder of testdata, which declares the cluster name to the service.
func openFixture(s *rig.Service, program, fixture, name string, plugins ...string) *workspace {
	s.T.Helper()
	w := newWorkspace(s.T, program, plugins...)
	w.copyIn(filepath.Join("testdata", fixture), ".")
	w.copyIn(filepath.Join(deploy, "modules"), "modules")
	w.env = append(w.env, s.Env()...)
	set(w, "url", s.URL)
	set(w, "name", name)
	set(w, "boot_token", rand.Text())
	set(w, "read_token", readToken(s))
	w.run("init")
	return w
}

func readToken(s *rig.Service) string {
	s.T.Helper()
	return strings.TrimSpace(s.Run("token", "create", "terraform-"+strings.ToLower(rand.Text()), "--role", "read-only"))
}

func (w *workspace) copyIn(from, to string) {
	w.t.Helper()
	testenv.Must(w.t, os.CopyFS(filepath.Join(w.dir, to), os.DirFS(from)))
}

func (w *workspace) read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(filepath.Join(w.dir, name))
	testenv.Must(w.t, err)
	return string(data)
}

func (w *workspace) write(name, text string) string {
	w.t.Helper()
	testenv.Must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
	return filepath.Join(w.dir, name)
}

// lifecycle gives the fixture's instances a lifecycle block, which takes no variables.
func (w *workspace) lifecycle(lines string) {
	w.t.Helper()
	w.write("main.tf", strings.Replace(w.read("main.tf"), "# LIFECYCLE", "lifecycle {\n"+lines+"\n}", 1))
}

func set[T any](w *workspace, name string, value T) {
	w.t.Helper()
	data, err := json.Marshal(map[string]T{name: value})
	testenv.Must(w.t, err)
	w.write(name+".auto.tfvars.json", string(data))
}

func (w *workspace) bootToken() string {
	w.t.Helper()
	var variables map[string]string
	testenv.Must(w.t, json.Unmarshal([]byte(w.read("boot_token.auto.tfvars.json")), &variables))
	return variables["boot_token"]
}

func (w *workspace) start(args ...string) *process {
	w.t.Helper()
	return start(w.t, w.env, w.program, append([]string{"-chdir=" + w.dir}, args...)...)
}

func (w *workspace) run(args ...string) string {
	w.t.Helper()
	return w.start(args...).exits(0)
}

func (w *workspace) apply(args ...string) string {
	w.t.Helper()
	return w.run(append([]string{"apply", "-auto-approve"}, args...)...)
}

func (w *workspace) planIsEmpty() {
	w.t.Helper()
	w.run("plan", "-detailed-exitcode")
}

// planFile returns the path of a plan in JSON.
func (w *workspace) planFile(args ...string) string {
	w.t.Helper()
	w.run(append([]string{"plan", "-out=plan"}, args...)...)
	return w.write("plan.json", w.run("show", "-json", "plan"))
}

// output reads a list from the state, which costs no run.
func (w *workspace) output(name string) []string {
	w.t.Helper()
	var state struct {
		Outputs map[string]struct{ Value []string }
	}
	testenv.Must(w.t, json.Unmarshal([]byte(w.read("terraform.tfstate")), &state))
	return state.Outputs[name].Value
}

func (w *workspace) muster(args ...string) *process {
	w.t.Helper()
	return start(w.t, w.env, rig.Program(w.t), args...)
}

func (w *workspace) roll(args ...string) *process {
	w.t.Helper()
	return w.muster(slices.Concat([]string{"roll", "prod", "--terraform", w.dir, "--terraform-bin", w.program}, args)...)
}
