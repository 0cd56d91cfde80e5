package render

import (
	"context"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

// config is a cloud-config as cloud-init reads it.
type config struct {
	MergeHow string `yaml:"merge_how"`
	Hostname string
	Bootcmd  []string
	Packages []string
	Files    []struct{ Path, Permissions, Content string } `yaml:"write_files"`
	Runcmd   [][]string
}

func decode(t *testing.T, text []byte) config {
	t.Helper()
	var c config
	if err := yaml.Unmarshal(text, &c); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return c
}

func cloudConfig(t *testing.T, o Origin, s *spec.Spec) []byte {
	t.Helper()
	text, err := CloudConfig(o, s, founder())
	testenv.Must(t, err)
	return text
}

var systemPath = regexp.MustCompile(`/(etc|var|run|opt|usr/local|dev/console|proc)\b`)

// standIns replace the programs that would read or change this machine. The guests in e2e run the real ones.
var standIns = map[string]string{
	// The folder systemd has a file for each property that a test has set.
	"systemctl": `case "$1 $2" in
"show --value") cat "$ROOT/systemd/$4" 2>/dev/null || true ;;
*) echo "systemctl $*" >>"$ROOT/calls" ;;
esac`,
	"journalctl": `cat "$ROOT/journal" 2>/dev/null`,
	"hostname":   `echo "hostname $*" >>"$ROOT/calls"`,
	"useradd":    `echo "useradd $*" >>"$ROOT/calls"`,
	"id":         `exit 1`,
	"chown":      `:`,
	"sleep":      `:`,
	"sync":       `:`,
	"etcd":       `echo 'etcd Version: 3.5.1+dfsg'; echo 'Git SHA: none'`,
	"getent":     `echo "$2 STREAM"`,
	// A line of the file addresses is an address and its network. The first is the source of every route.
	"ip": `for last; do :; done
case $2 in
route) awk -v to="$last" 'NR == 1 { print to " dev eth0 src " $1 " uid 0" }' ;;
addr) awk -v to="$last" '$1 == to || $2 == to { print "2: eth0 inet " $1 "/24 scope global" }' ;;
esac <"$ROOT/addresses"`,
}

// instance is a folder that stands for a machine's root: every system path in what it runs is moved into it.
type instance struct {
	*testing.T
	service *mock
	root    string
}

func newInstance(t *testing.T, service *mock, client string) *instance {
	in := &instance{t, service, t.TempDir()}
	in.write("/dev/console", "")
	in.write("/addresses", "10.0.0.5 10.0.0.0/24\n")
	in.write("/usr/local/bin/.keep", "")
	in.mount()
	for name, script := range standIns {
		in.script("/bin/"+name, script)
	}
	for _, name := range strings.Fields("awk cat chmod cut date du find grep gzip install ln mkdir mv od readlink rm sed sh sha256sum tail tar tr uname") {
		in.link(testenv.Program(t, name, "coreutils"), name)
	}
	if client == "curl" {
		in.link(testenv.Program(t, "curl", "curl"), "curl")
		return in
	}
	// What PATH has may be a version manager's wrapper, which would not work on this PATH.
	python, err := exec.Command(testenv.Program(t, "python3", "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	in.must(err)
	in.link(string(python), "python3")
	return in
}

// withEachClient runs test on an image with curl and on one with only Python.
// These tests are not parallel: a file that one writes while another forks cannot be run.
func withEachClient(t *testing.T, test func(*instance)) {
	for _, client := range []string{"curl", "python"} {
		t.Run(client, func(t *testing.T) { test(newInstance(t, newMock(t, (*httptest.Server).Start), client)) })
	}
}

func withCurl(t *testing.T) *instance {
	return newInstance(t, newMock(t, (*httptest.Server).Start), "curl")
}

// configure writes the files of the founder's cloud-config.
func (in *instance) configure(fields string) *spec.Spec {
	s := parse(in.T, fields)
	for _, f := range decode(in.T, cloudConfig(in.T, in.service.Origin, s)).Files {
		mode, err := strconv.ParseUint(f.Permissions, 8, 32)
		in.must(err)
		in.put(f.Path, in.moved(f.Content), fs.FileMode(mode))
	}
	return s
}

func (in *instance) moved(text string) string { return systemPath.ReplaceAllString(text, in.root+"$0") }

func (in *instance) must(err error) {
	in.Helper()
	if err != nil {
		in.Fatal(err)
	}
}

func (in *instance) link(target, name string) { in.must(os.Symlink(target, in.root+"/bin/"+name)) }

func (in *instance) put(path, content string, mode fs.FileMode) {
	in.must(os.MkdirAll(filepath.Dir(in.root+path), 0o755))
	in.must(os.WriteFile(in.root+path, []byte(content), mode))
}

func (in *instance) write(path, content string) { in.put(path, content, 0o644) }

func (in *instance) script(path, body string) { in.put(path, "#!/bin/sh\n"+body+"\n", 0o755) }

func (in *instance) remove(path string) { in.must(os.RemoveAll(in.root + path)) }

// read returns a file as the instance would see it, or nothing if it is absent.
func (in *instance) read(path string) string {
	content, _ := os.ReadFile(in.root + path)
	return strings.ReplaceAll(string(content), in.root, "")
}

func (in *instance) has(pattern string) bool {
	found, _ := filepath.Glob(in.root + pattern)
	return len(found) > 0
}

func (in *instance) mode(path string) fs.FileMode {
	info, err := os.Stat(in.root + path)
	in.must(err)
	return info.Mode()
}

// calls returns what the stand-ins were told since the last call.
func (in *instance) calls() string {
	defer in.remove("/calls")
	return in.read("/calls")
}

func (in *instance) try(env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(in.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, in.root+program, args...)
	cmd.Env = append([]string{"ROOT=" + in.root, "PATH=" + in.root + "/usr/local/bin:" + in.root + "/bin"}, env...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	lacks(in.T, string(out)+in.read("/dev/console"), bootToken)
	return string(out), err
}

func (in *instance) run(script string, args ...string) string {
	in.Helper()
	out, err := in.try(nil, "/opt/muster/"+script, args...)
	if err != nil {
		in.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}
