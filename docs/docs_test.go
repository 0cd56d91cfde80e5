// Package docs_test holds the manual to the product.
package docs_test

import (
	"context"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/dev/testenv"
	_ "github.com/muster-boot/muster/internal/kind" // registers the kinds
	"github.com/muster-boot/muster/internal/spec"
)

var (
	blockPattern   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	linkPattern    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	headingPattern = regexp.MustCompile(`(?m)^#+ (.*)$`)
	commandPattern = regexp.MustCompile("(?m)(?:^|`|\\$\\(|bin/)muster ([a-z][^`\n|#;)]*)")
	flagPattern    = regexp.MustCompile(`(?:^|[ \[])(--[a-z][a-z-]*)`)

	checkout string // holds bin/muster
)

func TestMain(m *testing.M) {
	var err error
	if checkout, err = os.MkdirTemp("", "muster-docs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(checkout)
	if output, err := exec.Command("go", "build", "-o", checkout+"/bin/muster", "../cmd/muster").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

var pages = sync.OnceValue(func() map[string]string {
	paths, _ := filepath.Glob("*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		data, err := os.ReadFile(path)
		if err != nil {
			panic(err)
		}
		texts[path] = string(data)
	}
	return texts
})

// TestWalkThrough runs the sh blocks in one shell. Each line of a text block must appear, in order, in the output of the block before.
func TestWalkThrough(t *testing.T) {
	testenv.Program(t, "curl", "curl")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	listener.Close()
	const divider = "=== next block"
	script, expected := "set -e\n", []string{""}
	for _, block := range blockPattern.FindAllStringSubmatch(strings.ReplaceAll(pages()["walkthrough.md"], "127.0.0.1:7480", listener.Addr().String()), -1) {
		if block[1] == "sh" {
			script, expected = script+"echo '"+divider+"'\n"+block[2], append(expected, "")
		} else {
			expected[len(expected)-1] = block[2]
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", "trap 'kill $service 2>/dev/null || true' EXIT\n"+script)
	shell.Dir, shell.Env = checkout, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + checkout, "TMPDIR=" + checkout}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	output, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i, printed := range strings.Split(string(output), divider) {
		for line := range strings.Lines(expected[i]) {
			_, rest, found := strings.Cut(printed, strings.TrimSpace(line))
			if !found {
				t.Fatalf("block %d did not go on to print %s%s", i, line, printed)
			}
			printed = rest
		}
	}
}

func TestExamplesAreWellFormed(t *testing.T) {
	files := func(string) ([]byte, error) { return []byte("#cloud-config\n"), nil }
	for path, text := range pages() {
		for _, block := range blockPattern.FindAllStringSubmatch(text, -1) {
			var err error
			switch language, code := block[1], []byte(block[2]); {
			case language == "yaml" && strings.HasPrefix(block[2], "name:") && !strings.Contains(block[2], ".pem"):
				_, err = spec.ParseWithFiles(code, files)
			case language == "yaml":
				err = yaml.Unmarshal(code, new(yaml.Node))
			case language == "hcl":
				if _, faults := hclsyntax.ParseConfig(code, path, hcl.InitialPos); faults.HasErrors() {
					err = faults
				}
			case language == "sh":
				err = exec.Command("sh", "-n", "-c", block[2]).Run()
			}
			if err != nil {
				t.Errorf("%s: %v in\n%s", path, err, block[2])
			}
		}
	}
}

// help returns the help of the command that these words begin with.
func help(words ...string) string {
	output, _ := exec.Command(checkout+"/bin/muster", append([]string{"help"}, words...)...).CombinedOutput()
	return string(output)
}

func subcommands(help string) (names []string) {
	_, list, _ := strings.Cut(help, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

// helps has the help of every command, by its words.
var helps = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for _, name := range subcommands(help()) {
		all[name] = help(name)
		for _, inner := range subcommands(all[name]) {
			all[name+" "+inner] = help(name, inner)
		}
	}
	return all
})

func TestCommandsAndFlagsExist(t *testing.T) {
	for path, text := range pages() {
		// Prose, too, has lines that begin with the word muster.
		code := strings.Join(regexp.MustCompile("(?s)```sh\n.*?```|`muster [^`]*`").FindAllString(text, -1), "\n")
		for _, match := range commandPattern.FindAllStringSubmatch(code, -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			words := append(strings.Fields(line), "")
			usage, known := helps()[words[0]+" "+words[1]]
			if !known {
				usage, known = helps()[words[0]]
			}
			if !known {
				t.Errorf("%s: there is no command `muster %s`", path, line)
			}
			for _, flag := range flagPattern.FindAllStringSubmatch(strings.Split(line, "'")[0], -1) {
				if known && !strings.Contains(usage, flag[1]+" ") {
					t.Errorf("%s: `muster %s` has no flag %s", path, words[0], flag[1])
				}
			}
		}
	}
}

func TestReferenceIsWhole(t *testing.T) {
	for command := range helps() {
		if !strings.Contains(pages()["cli.md"], "`muster "+strings.Fields(command)[0]) && command != "help" {
			t.Errorf("cli.md lacks muster %s", command)
		}
	}
	for _, flag := range flagPattern.FindAllStringSubmatch(helps()["serve"], -1) {
		if !strings.Contains(pages()["cli.md"], "`"+flag[1]) && flag[1] != "--help" {
			t.Errorf("cli.md lacks muster serve %s", flag[1])
		}
	}
	for field := range reflect.TypeFor[spec.Spec]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if _, err := spec.Parse([]byte(name + ":")); field.IsExported() && !strings.Contains(err.Error(), "unknown field") && !strings.Contains(pages()["spec.md"], "`"+name+"`") {
			t.Errorf("spec.md lacks the field %s", name)
		}
	}
	for path := range pages() {
		if path != "../README.md" && !strings.Contains(pages()["../README.md"], "(docs/"+path+")") {
			t.Errorf("the README does not lead to %s", path)
		}
	}
}

func TestLimitsNameRealTests(t *testing.T) {
	var tests strings.Builder
	testenv.Must(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			tests.Write(text)
		}
		return err
	}))
	for _, name := range regexp.MustCompile(`\bTest\w+`).FindAllString(pages()["limits.md"], -1) {
		if !strings.Contains(tests.String(), "func "+name+"(") {
			t.Errorf("limits.md names %s, and there is no such test", name)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages() {
		for _, link := range linkPattern.FindAllStringSubmatch(blockPattern.ReplaceAllString(text, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			content, _ := os.ReadFile(target)
			anchored := link[2] == ""
			for _, heading := range headingPattern.FindAllStringSubmatch(string(content), -1) {
				anchored = anchored || link[2] == strings.NewReplacer(" ", "-", "`", "", ",", "", ":", "").Replace(strings.ToLower(heading[1]))
			}
			if err != nil || !anchored {
				t.Errorf("%s: the link %s leads nowhere", path, link[0])
			}
		}
	}
}
