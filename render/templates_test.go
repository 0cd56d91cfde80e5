package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func withTemplates(contents ...string) string {
	fields := "\ntemplates:\n"
	for _, content := range contents {
		fields += fmt.Sprintf("- content: %q\n", content)
	}
	return fields
}

// merged is config for a cloud-config with users' parts, whose commands may be text.
type merged struct {
	Hostname, Timezone string
	Packages           []string
	Files              []struct{ Path, Content string } `yaml:"write_files"`
}

func mergedConfig(t *testing.T, fields string) (m merged, files map[string]string) {
	t.Helper()
	testenv.Must(t, yaml.Unmarshal(cloudConfig(t, origin, parse(t, fields)), &m))
	files = map[string]string{}
	for _, f := range m.Files {
		files[f.Path] = f.Content
	}
	return m, files
}

func TestTemplatesJoinTheBuiltInPart(t *testing.T) {
	m, files := mergedConfig(t, etcdSpec+"install: {package: etcd}"+withTemplates(
		"#cloud-config\npackages: jq\ntimezone: UTC\nhostname:", "#!/bin/sh\necho ${muster.name}\n", "#cloud-config\npackages: [vim]\ntimezone: CET"))
	equal(t, "packages", fmt.Sprint(m.Packages), "[etcd jq vim]")
	equal(t, "timezone", m.Timezone, "CET")
	equal(t, "hostname", m.Hostname, "prod-0")
	equal(t, "the script", files["/var/lib/muster/scripts/01-2"], "#!/bin/sh\necho prod-0\n")
	equal(t, "the tail", files[tailPath], "#!/bin/sh\nset -e\n/opt/muster/setup\n")
}

func TestAnEmptyTemplateChangesNothing(t *testing.T) {
	const fields = etcdSpec + "install: {package: 'no'}"
	plain, with := decode(t, cloudConfig(t, origin, parse(t, fields))), decode(t, cloudConfig(t, origin, parse(t, fields+withTemplates("#cloud-config\n"))))
	// Only the tail has moved, from the last command to a file.
	plain.Runcmd = plain.Runcmd[:len(plain.Runcmd)-1]
	with.Files = slices.DeleteFunc(with.Files, func(f struct{ Path, Permissions, Content string }) bool { return f.Path == tailPath })
	equal(t, "the config", fmt.Sprint(with), fmt.Sprint(plain))
}

func TestATemplateMayNameTheHost(t *testing.T) {
	for line, want := range map[string]string{"hostname: mine": "mine", "fqdn: mine.example": "", "preserve_hostname: yes": "", "preserve_hostname: no": "prod-0"} {
		m, files := mergedConfig(t, etcdSpec+withTemplates("#cloud-config\n"+line))
		equal(t, line, m.Hostname, want)
		equal(t, "the guard leaves it alone", strings.Contains(files["/etc/muster/boot.env"], "MUSTER_KEEP_HOSTNAME=1"), want != "prod-0")
	}
}
