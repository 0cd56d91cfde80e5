package render

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

// holdCommand keeps a unit from starting until setup has run. An image's enabled unit is already queued when
// cloud-init runs bootcmd, and only a condition, which systemd tests at the last moment, stops it without failing it.
const holdCommand = `[ -e %[1]s ] || { mkdir -p %[2]s && printf '[Unit]\nConditionPathExists=%[1]s\n' >%[2]s/muster-hold.conf && systemctl daemon-reload; }`

// noexecCommand runs muster's own commands where cloud-init cannot, because it keeps its scripts on a mount that allows no programs.
// It hands bootcmd to sh, so that still runs.
const noexecCommand = `[ -e %[1]s ] || ! findmnt -no OPTIONS -T /var/lib/cloud/ | grep -qw noexec || { ` +
	`echo "muster: /var/lib/cloud is mounted noexec, so cloud-init runs none of your commands; muster starts the member without them"; ` +
	`systemd-run --quiet --no-block --unit muster-setup -p Type=oneshot -p After=cloud-final.service sh -ec '%[2]s; touch %[1]s'; }`

// tailPath is where cloud-init finds scripts, which it runs in order of name, each whatever became of the one before.
// runcmd is one of them, so a user's exit, set -e or syntax error there cannot keep this one from starting the daemon.
const tailPath = "/var/lib/cloud/instance/scripts/zz-muster"

// mergeCloudConfig puts the user's parts between the built-in ones.
func mergeCloudConfig(head, tail part, user []*cloudconfig.Part) ([]byte, error) {
	if len(user) == 0 {
		return encodeCloudConfig(head, tail), nil
	}
	c := flatten(head, tail)
	if len(tail.commands) > 0 {
		c.Files = append(c.Files, cloudconfig.File{Path: tailPath, Mode: 0o700, Content: "#!/bin/sh\nset -e\n" + script(tail.commands, "\n") + "\n"})
		c.Runcmd = c.Runcmd[:len(c.Runcmd)-len(tail.commands)]
	}
	return cloudconfig.Merge(append([]*cloudconfig.Part{c.Part()}, user...)...)
}

// script takes the words as they are: those of the built-in commands mean nothing to the shell.
func script(commands [][]string, separator string) string {
	lines := make([]string, len(commands))
	for i, command := range commands {
		lines[i] = strings.Join(command, " ")
	}
	return strings.Join(lines, separator)
}

// flatten puts parts into cloud-init's terms.
func flatten(parts ...part) (c cloudconfig.Builtin) {
	for _, p := range parts {
		c.Hostname = cmp.Or(p.hostname, c.Hostname)
		for _, name := range p.held {
			c.Bootcmd = append(c.Bootcmd, fmt.Sprintf(holdCommand, stateDir+"/released", "/run/systemd/system/"+name+".d"))
		}
		c.Packages = append(c.Packages, p.packages...)
		for _, f := range p.files {
			c.Files = append(c.Files, cloudconfig.File{Path: f.path, Mode: f.mode, Content: f.content})
		}
		for _, u := range p.units {
			c.Files = append(c.Files, cloudconfig.File{Path: "/etc/systemd/system/" + u.name, Mode: 0o644, Content: u.content})
			if u.enabled {
				c.Runcmd = append(c.Runcmd, []string{"systemctl", "--quiet", "enable", "--now", "--no-block", u.name})
			}
		}
		c.Runcmd = append(c.Runcmd, p.commands...)
	}
	c.Bootcmd = append(c.Bootcmd, fmt.Sprintf(noexecCommand, stateDir+"/configured", script(c.Runcmd, "; ")))
	return c
}

// encodeCloudConfig writes the YAML itself: cloud-init reads YAML 1.1, where a bare word such as `no` or `1:30`
// is not text, so every value is quoted or in a block.
func encodeCloudConfig(parts ...part) []byte {
	c := flatten(parts...)
	out := bytes.NewBuffer(make([]byte, 0, 16<<10))
	fmt.Fprintf(out, "#cloud-config\nmerge_how: %s\n", quote(cloudconfig.MergeHow))
	if c.Hostname != "" {
		fmt.Fprintf(out, "hostname: %s\nprefer_fqdn_over_hostname: false\n", quote(c.Hostname))
	}
	writeList(out, "bootcmd", c.Bootcmd, quote)
	writeList(out, "packages", c.Packages, quote)
	out.WriteString("write_files:\n")
	for _, f := range c.Files {
		fmt.Fprintf(out, "- path: %s\n  permissions: \"%04o\"\n  content: ", quote(f.Path), uint32(f.Mode))
		writeContent(out, f.Content)
	}
	writeList(out, "runcmd", c.Runcmd, quoteWords)
	out.WriteString("#end\n")
	return out.Bytes()
}

func writeList[T any](out *bytes.Buffer, key string, items []T, spell func(T) string) {
	if len(items) > 0 {
		out.WriteString(key + ":\n")
	}
	for _, item := range items {
		out.WriteString("- " + spell(item) + "\n")
	}
}

// writeContent prefers a block, which people can read, where a block keeps every byte.
func writeContent(out *bytes.Buffer, text string) {
	if body, ended := strings.CutSuffix(text, "\n"); !ended || body == "" || strings.TrimSpace(body) != body || !cloudconfig.IsASCIIText(text) {
		out.WriteString(quote(text) + "\n")
		return
	}
	out.WriteString("|\n")
	for line := range strings.Lines(text) {
		out.WriteString("    ")
		out.WriteString(line)
	}
}

// quote relies on every escape that Go writes for UTF-8 text meaning the same in YAML.
func quote(text string) string { return strconv.QuoteToASCII(text) }

func quoteWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
