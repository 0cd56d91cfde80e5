// Package docs_test holds the manual to the product.
package docs_test

import (
	"context"
	"encoding/pem"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"net/http/httptest"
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
	blockPattern    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	indentedPattern = regexp.MustCompile("(?s)\n   ```.*?\n   ```")
	linkPattern     = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	headingPattern  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	commandPattern  = regexp.MustCompile("(?m)(?:^|[` (]|bin/)muster ([a-z][^`\n|#;)&]*)")
	flagPattern     = regexp.MustCompile(`(?:^|[ \[])(--[a-z][a-z-]*)`)
	filePattern     = regexp.MustCompile(`\bfile: ([\w.-]+)`)
	// These are comments, and muster as the name of a user, a container or a folder.
	notCommandPattern = regexp.MustCompile(` # .*|(?:-u|--name|exec) muster `)

	whole = flag.Bool("whole", false, "run the quick start to its end")

	programs string // the folder of muster and instance
)

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "muster-docs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	if output, err := exec.Command("go", "build", "-o", programs+"/", "../cmd/muster", "../internal/dev/instance").CombinedOutput(); err != nil {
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
		// A block in a list is indented, and is read as any other.
		texts[path] = indentedPattern.ReplaceAllStringFunc(string(data), func(block string) string {
			return strings.ReplaceAll(block, "\n   ", "\n")
		})
	}
	return texts
})

// TestQuickStart runs the page's sh blocks in one shell, but for the build. Each line of a text block must appear, in order,
// in the output of the block before. Without -whole it leaves out the update and the recovery, which wait for over a minute.
func TestQuickStart(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	cache := filepath.Dir(filepath.Dir(testenv.Etcdutl(t, "3.7")))
	testenv.Cached(t, "bin/etcd-3.7", "run `make tools`")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	listener.Close()
	// The machines get addresses of their own, since a demo may be running on the page's.
	port := listener.Addr().(*net.TCPAddr).Port
	page := strings.NewReplacer("127.0.0.1:7480", listener.Addr().String(), "127.0.0.1", fmt.Sprintf("127.%d.%d.1", port>>8, port&255)).Replace(pages()["quickstart.md"])
	page = from(t, page, "## Start the service")
	if !*whole {
		page = strings.TrimSuffix(page, from(t, page, "```sh\nmuster update prod\n")) + from(t, page, "## Stop")
	}

	const divider = "=== next block"
	script, expected := "set -e\n", []string{""}
	for _, block := range blockPattern.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			script, expected = script+"echo '"+divider+"'\n"+block[2], append(expected, "")
		} else {
			expected[len(expected)-1] = block[2]
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", "trap 'kill $(cat i-*.pid) $service 2>/dev/null || true; wait' EXIT\n"+script)
	home := t.TempDir()
	shell.Dir, shell.Env = home, []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "MUSTER_CACHE=" + cache}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGTERM) }
	output, err := shell.CombinedOutput()
	t.Logf("%s", output)
	testenv.Must(t, err)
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

// from returns the page from this text on.
func from(t *testing.T, page, text string) string {
	_, rest, found := strings.Cut(page, text)
	if !found {
		t.Fatalf("the page lacks %q", text)
	}
	return text + rest
}

// TestSpecsAreAccepted has the real muster check and render each spec. Every yaml block is one, but for Prometheus's configuration.
func TestSpecsAreAccepted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for path, text := range pages() {
		for _, block := range blockPattern.FindAllStringSubmatch(text, -1) {
			code := block[2]
			if block[1] != "yaml" || strings.HasPrefix(code, "scrape_configs:") {
				continue
			}
			if !strings.HasPrefix(code, "name:") {
				code = "name: prod\nkind: etcd\nsize: 3\n" + code
			}
			for _, file := range filePattern.FindAllStringSubmatch(code, -1) {
				testenv.Must(t, os.WriteFile(filepath.Join(dir, file[1]), []byte(standIn(file[1])), 0o600))
			}
			testenv.Must(t, os.WriteFile(filepath.Join(dir, "spec.yaml"), []byte(code), 0o600))
			if output, err := exec.Command(programs+"/muster", "render", "-f", filepath.Join(dir, "spec.yaml")).CombinedOutput(); err != nil {
				t.Errorf("%s: %s in\n%s", path, output, block[2])
			}
		}
	}
}

// standIn is the content of a file that a spec names.
func standIn(name string) string {
	switch filepath.Ext(name) {
	case ".sh":
		return "#!/bin/sh\ntrue\n"
	case ".pem":
		return rsaCertificate()
	default:
		return "#cloud-config\nruncmd: [date]\n"
	}
}

// rsaCertificate is the one that httptest serves with.
func rsaCertificate() string {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestExamplesAreWellFormed(t *testing.T) {
	t.Parallel()
	for path, text := range pages() {
		for _, block := range blockPattern.FindAllStringSubmatch(text, -1) {
			var err error
			switch code := []byte(block[2]); block[1] {
			case "yaml":
				err = yaml.Unmarshal(code, new(yaml.Node))
			case "hcl":
				if _, faults := hclsyntax.ParseConfig(code, path, hcl.InitialPos); faults.HasErrors() {
					err = faults
				}
			case "sh":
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
	output, _ := exec.Command(programs+"/muster", append([]string{"help"}, words...)...).CombinedOutput()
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
	t.Parallel()
	for path, text := range pages() {
		// Prose, too, has lines that begin with the word muster.
		code := strings.Join(regexp.MustCompile("(?s)```sh\n.*?```|`(?:sudo )?muster [^`]*`|\n\\$ muster [^\n]*").FindAllString(text, -1), "\n")
		code = notCommandPattern.ReplaceAllString(strings.ReplaceAll(code, "\\\n", ""), " ")
		for _, match := range commandPattern.FindAllStringSubmatch(code, -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			words := append(strings.Fields(line), "")
			usage, known := helps()[words[0]+" "+words[1]]
			if !known {
				usage, known = helps()[words[0]]
			}
			if isSubcommand := regexp.MustCompile(`^[a-z]+$`).MatchString(words[1]); isSubcommand && subcommands(usage) != nil {
				known = false
			}
			if !known {
				t.Errorf("%s: there is no command `muster %s`", path, line)
			}
			for _, option := range flagPattern.FindAllStringSubmatch(strings.Split(line, "'")[0], -1) {
				if known && !strings.Contains(usage, option[1]+" ") {
					t.Errorf("%s: `muster %s` has no flag %s", path, words[0], option[1])
				}
			}
		}
	}
}

func TestReferenceIsWhole(t *testing.T) {
	t.Parallel()
	for command := range helps() {
		if !strings.Contains(pages()["cli.md"], "`muster "+strings.Fields(command)[0]) && command != "help" {
			t.Errorf("cli.md lacks muster %s", command)
		}
	}
	for _, option := range flagPattern.FindAllStringSubmatch(helps()["serve"], -1) {
		if !strings.Contains(pages()["cli.md"], "`"+option[1]) && option[1] != "--help" {
			t.Errorf("cli.md lacks muster serve %s", option[1])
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
				anchored = anchored || link[2] == strings.NewReplacer(" ", "-", "'", "", "`", "", ",", "", ":", "").Replace(strings.ToLower(heading[1]))
			}
			if err != nil || !anchored {
				t.Errorf("%s: the link %s leads nowhere", path, link[0])
			}
		}
	}
}
