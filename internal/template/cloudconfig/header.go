package cloudconfig

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	jinjaHeader = regexp.MustCompile(`^##\s*template:\s*jinja`)
	mimeHeader  = regexp.MustCompile(`^(content-type|mime-version):`)
)

// otherFormats are the first lines of cloud-init's other kinds of user-data, each with what to use instead.
var otherFormats = map[string]string{
	"#include":              "make what it names a template of its own",
	"#include-once":         "make what it names a template of its own",
	"#cloud-boothook":       "put its commands under bootcmd",
	"#part-handler":         "put it in the instance's own user_data",
	"#upstart-job":          "write a systemd unit with write_files",
	"#cloud-config-archive": "make each entry a template of its own",
	"#cloud-config-jsonp":   "write the result as a #cloud-config",
}

// belowHeader returns text with all up to its #cloud-config line blanked, so that lines keep their numbers.
func belowHeader(text string) (string, *Error) {
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		number, offset = number+1, offset+len(line)
		line = strings.ToLower(strings.TrimSpace(line))
		word := line
		if end := strings.IndexAny(line, " \t\r"); end >= 0 {
			word = line[:end]
		}
		switch {
		case strings.Contains(line, "\r"):
			return "", errorAt(number, loneReturn)
		case word == "#cloud-config":
			return strings.Repeat("\n", number) + text[offset:], nil
		case line == "" || line == "---":
		case jinjaHeader.MatchString(line):
			return "", errorAt(number, "## template: jinja cannot work, because the merged cloud-config does not pass through "+
				"cloud-init's jinja: remove the line and write ${...} for {{ ... }}")
		case otherFormats[word] != "":
			return "", errorAt(number, "%s cannot be merged into a cloud-config: %s", word, otherFormats[word])
		case mimeHeader.MatchString(line):
			return "", errorAt(number, "MIME cannot be merged into a cloud-config: make each of its parts a template of its own")
		case strings.HasPrefix(line, "#!"):
			return "", errorAt(number, "#! must be a script's first line: move it to the top")
		case line[0] == '#':
		case strings.HasPrefix(line, "variant:") || isButane(text):
			return "", errorAt(0, "is a Butane config: give the Ignition JSON that `butane` makes of it")
		default:
			return "", errorAt(number, "the text must start with #cloud-config, or with #! for a script: add that line above this one")
		}
	}
	return "", nil
}

var yamlDirective = regexp.MustCompile(`(?m)^%YAML .*`)

// isButane looks for Butane's one required key. The directive goes first, since go-yaml refuses any version but 1.1.
func isButane(text string) bool {
	// Decoding into a struct would compare each key with every other.
	var document yaml.Node
	if yaml.Unmarshal([]byte(yamlDirective.ReplaceAllString(text, "")), &document) != nil || len(document.Content) == 0 {
		return false
	}
	root := document.Content[0]
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "variant" {
			return root.Content[i+1].Value != ""
		}
	}
	return false
}
