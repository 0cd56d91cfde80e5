package preview

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	aScript   = "#!/bin/sh\n"
	trapNames = "vars: {name: a, port: 80, HOME: /a}\nbind: {hostname: muster.name}\nsecrets: {key: hunter2}"
)

func TestTrapsAreWarnedOf(t *testing.T) {
	for line, want := range map[string]string{
		"echo $muster.name":                  "$muster.name stays as text; for the value write ${muster.name}",
		"echo {{ muster.name }}":             "{{ muster.name }} stays as text",
		"echo {{.muster.name}}":              "write ${muster.name}",
		"echo $${muster.name}":               "$${muster.name} stays as text",
		"echo $(muster.name)":                "$(muster.name) stays as text",
		"echo {muster.tls.ca_file}":          "write ${muster.tls.ca_file}",
		"echo $ {muster.name}":               "write ${muster.name}",
		"echo {{ muster.name | upper }}":     "write ${muster.name}",
		"echo {% if muster.index %}":         "write %{ if",
		"echo {{ v1.region }}":               "cloud-init query v1.region",
		"echo $port":                         "$port stays as text; for the value write ${port}",
		"echo {{ port }}":                    "write ${port}",
		"echo $${key}":                       "write ${key}",
		"cd ${HOME}":                         "write $${HOME}",
		"name=$(id -un); echo ${name}":       "write $${name}",
		"for name in a b; do a ${name};done": "write $${name}",
		"read -r a name; echo ${name}":       "write $${name}",
		`echo \${port}`:                      "write $${port}",
		"echo $$PATH":                        "write $PATH",
		"echo $$(date)":                      "write $(",
		"echo $$${port}":                     `write ${"$"}${`,
	} {
		warnings, err := Checker{}.Check(etcd(t, trapNames, aScript+"echo ${muster.size\n}\n"+line))
		if err != nil || len(warnings) != 1 {
			t.Errorf("%s: %v, %q", line, err, warnings)
		}
		holds(t, fmt.Sprint(warnings), "template a, line 4: ", want)
	}
}

func TestOrdinaryTextIsNoTrap(t *testing.T) {
	for _, text := range []string{
		`echo $$ $VAR "$1" $${PATH} /tmp/a.$$ /tmp/$$_a /tmp/a$$b $(hostname) $(muster status) $private_ipv4 pa$$word`,
		"docker inspect -f '{{.Name}} {{ .State.Pid }} {{.port}}' a; date +%%Y; curl -w '%%{http_code}' https://muster.example.com {muster.a,b}",
		"port=${port}; echo $port $${port} ${port}",
		"export name=\"${upper(name)}\"\necho ${name}",
		"port=1; echo $port $${port}",
		"etcd --name=a --data ${name} 'http://a/?name=b'",
		"server_name ${name}; proxy_set_header Host $name",
		"%{ for name in [1] }${name}%{ endfor }",
		`echo \\${port} \$${PATH} ${"$"}${port}`,
		"ExecStart=/bin/sh -c 'echo $$MAINPID'",
		"ExecStart=/bin/sh -c 'a; \\\n  echo $$MAINPID'",
		"cat >compose.yaml <<'E'\ncommand: echo $$HOSTNAME\nE",
		"echo $muster.example.com {{ other }} $HOME",
		"# not $muster.name",
	} {
		if warnings, err := (Checker{}).Check(etcd(t, trapNames, aScript+text)); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v, %q", text, err, warnings)
		}
	}
}

func TestTrapsOutsideATemplatesSyntax(t *testing.T) {
	s := etcd(t, "vars: {url: 'http://${muster.address}'}\nsettings: {listen-metrics-urls: 'http://${muster.address}:2381'}",
		aScript+"echo ${muster.name} ${HOME}\necho $${PATH}")
	s.Templates[0].Verbatim = true
	warnings, err := Checker{}.Check(s)
	testenv.Must(t, err)
	testenv.Equal(t, fmt.Sprint(warnings), len(warnings), 4)
	holds(t, fmt.Sprint(warnings), "vars.url: ${muster.address} stays as text", "settings.listen-metrics-urls: ${muster.address} stays as text",
		"line 2: ${muster.name} stays as text, since the template is verbatim", "line 3: $${ keeps both")
}

func TestExamplesHaveNoTraps(t *testing.T) {
	paths, _ := filepath.Glob("../../../deploy/examples/*/spec.yaml")
	testenv.Equal(t, "whether there are examples", len(paths) > 0, true)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		s, err := spec.ParseWithFiles(text, func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(filepath.Dir(path), name)) })
		testenv.Must(t, err)
		warnings, err := Checker{}.Check(s)
		testenv.Must(t, err)
		testenv.Lacks(t, strings.Join(warnings, "\n"), "template", "vars", "settings")
	}
}

func TestLargeTemplatesAreNotSearchedForTraps(t *testing.T) {
	const trap = "#!/bin/sh\necho $muster.name\n"
	warnings, err := Checker{}.Check(etcd(t, "", trap+strings.Repeat("#", 512<<10), trap))
	if err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "template b") {
		t.Errorf("got %q, %v", warnings, err)
	}
}
