package render

// What of a config can be changed on a running member, and how to tell that it has changed.

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

const fingerprintPath = stateDir + "/config"

// Update returns the answer to /order: every file of the member's config that an update replaces.
func Update(o Origin, s *spec.Spec, f roster.Facts) ([]byte, error) {
	set, err := template.Of(s)
	if err != nil {
		return nil, err
	}
	var user template.Parts
	if !hasIgnition(set) {
		if user, err = set.Render(budget.Boot.Start(), template.CloudConfig, f); err != nil {
			return nil, err
		}
	}
	config, err := assemble(o, s, f, template.CloudConfig, user)
	if err != nil {
		return nil, err
	}
	files, _, err := splitConfig(config)
	return fileList(slices.DeleteFunc(files, func(f ownedFile) bool { return !isUpdated(f.path) }), ""), err
}

// hasIgnition is true of a spec whose templates an update leaves alone: muster does not know which format a member booted from.
func hasIgnition(set *template.Set) bool { return slices.Contains(set.Formats(), template.Ignition) }

// isUpdated is false for the instance's own state, for what check-ins keep current, and for what only the first boot reads.
func isUpdated(file string) bool {
	kept := []string{stateDir + "/", "/etc/muster/tls/", dependenciesDir, caPath, factsPath, tailPath}
	return file == fingerprintPath || !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

// splitConfig takes a cloud-config apart into the files that an order can write, and the text of all the rest.
func splitConfig(config []byte) (files []ownedFile, rest string, _ error) {
	var parsed struct {
		Files []yaml.Node          `yaml:"write_files"`
		Rest  map[string]yaml.Node `yaml:",inline"`
	}
	if err := yaml.Unmarshal(config, &parsed); err != nil {
		return nil, "", err
	}
	var others []yaml.Node
	for _, entry := range parsed.Files {
		f, appends, plain := readFile(&entry)
		earlier := slices.IndexFunc(files, func(other ownedFile) bool { return other.path == f.path })
		switch {
		case plain && earlier >= 0 && appends:
			files[earlier].content += f.content
		case plain && earlier >= 0:
			files[earlier] = f
		case plain && !appends:
			files = append(files, f)
		default:
			files, others = slices.DeleteFunc(files, func(other ownedFile) bool { return other.path == f.path }), append(others, entry)
		}
	}
	delete(parsed.Rest, "merge_how")
	for _, name := range slices.Sorted(maps.Keys(parsed.Rest)) {
		others = append(others, yaml.Node{Kind: yaml.ScalarNode, Value: name}, parsed.Rest[name])
	}
	text, err := yaml.Marshal(others)
	return files, string(text), err
}

// plainName is what the shell's read takes as it is.
var plainName = regexp.MustCompile(`^[^\s]+( [^\s]+)*$`)

// readFile reads an entry of write_files. It is not plain if it is packed or downloaded, which only cloud-init can undo.
func readFile(node *yaml.Node) (f ownedFile, appends, plain bool) {
	var entry struct {
		Path, Content, Encoding, Owner string
		Permissions, Source            yaml.Node
		Append                         bool
	}
	err := node.Decode(&entry)
	// cloud-init reads text as octal, and takes a number as it is.
	base := 8
	if entry.Permissions.ShortTag() == "!!int" {
		base = 0
	}
	mode, badMode := strconv.ParseUint(strings.TrimPrefix(cmp.Or(entry.Permissions.Value, "0644"), "0o"), base, 12)
	switch strings.ToLower(entry.Encoding) {
	case "", "text/plain":
		plain = true
	case "b64", "base64":
		content, bad := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(entry.Content), ""))
		entry.Content, plain = string(content), bad == nil
	}
	plain = plain && cmp.Or(err, badMode) == nil && entry.Source.IsZero()
	fitsList := plainName.MatchString(entry.Path) && len(strings.Fields(entry.Owner)) <= 1
	return ownedFile{file{path.Join("/", entry.Path), fs.FileMode(mode), entry.Content}, strings.TrimSpace(entry.Owner)}, entry.Append, plain && fitsList
}

// Fingerprint renders the spec for a made-up instance of a cluster of three, so that no member's own facts go into it, and no change of size.
func Fingerprint(s *spec.Spec) roster.Fingerprint {
	sampled := *s
	sampled.Size, sampled.Founders, sampled.Networks = 3, 3, nil
	settings, scripts := networks(s), ""
	machine := fmt.Sprintln(s.Kind, s.Service, s.DataDir, s.PersistentData, s.Install.Package)
	if k := kind.Of(s.Kind); s.Guarded() {
		settings += k.Daemon.Settings(s, roster.Facts{})
		scripts = fmt.Sprint(daemonLib, k.Script, k.Daemon.Salvage, k.Daemon.Unit, guardDropin, checkinService, checkinTimer,
			checkinScript, fetchScript, guardScript, installScript, orderScript, setupScript)
	}
	files, rest, err := userFingerprint(s, &sampled)
	if err != nil {
		rest = fmt.Sprint(s.Templates, s.Vars, s.Bind, s.Secrets)
	}
	return roster.NewFingerprint(settings, s.Install.SHA256, files, scripts, machine+rest)
}

func userFingerprint(s, sampled *spec.Spec) (files, rest string, _ error) {
	if len(s.Templates) == 0 {
		return "", "", nil
	}
	set, err := template.Of(s)
	if err != nil {
		return "", "", err
	}
	if hasIgnition(set) {
		return "", fmt.Sprint(s.Templates, s.Vars, s.Bind, s.Secrets), nil
	}
	b := budget.Stored.Start() // no clock may decide it
	user, err := set.Render(b, template.CloudConfig, set.Sample(b, sampled, 0, roster.Existing))
	if err != nil {
		return "", "", err
	}
	config, err := cloudconfig.Merge(user.CloudConfig...)
	if err != nil {
		return "", "", err
	}
	plain, rest, err := splitConfig(config)
	if rest == "[]\n" {
		rest = "" // as with no template at all
	}
	if len(plain) > 0 {
		files = string(fileList(plain, ""))
	}
	return files, rest, err
}
