package cloudconfig

import (
	"fmt"
	"io/fs"
)

// Builtin is the little of a cloud-config that muster itself writes.
type Builtin struct {
	Hostname          string
	Bootcmd, Packages []string
	Files             []File
	Runcmd            [][]string
}

// File is an entry of write_files. Its content must be UTF-8.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content string
}

var pathKey, permissionsKey, contentKey = str("path"), str("permissions"), str("content")

// Part makes a part with no YAML in between, since parsing would be most of the cost of a boot.
func (b Builtin) Part() *Part {
	config := mapOf()
	add := func(key string, value *node) {
		if value.isScalar() || len(value.items) > 0 {
			config.entries = append(config.entries, entry{str(key), value})
		}
	}
	if b.Hostname != "" {
		add("hostname", str(b.Hostname))
		add("prefer_fqdn_over_hostname", &node{tag: boolTag, text: "false"})
	}
	add("bootcmd", listFrom(b.Bootcmd, str))
	add("packages", listFrom(b.Packages, str))
	add("write_files", listFrom(b.Files, func(f File) *node {
		mode := fmt.Sprintf("%04o", uint32(f.Mode))
		return mapOf(entry{pathKey, str(f.Path)}, entry{permissionsKey, str(mode)}, entry{contentKey, str(f.Content)})
	}))
	add("runcmd", listFrom(b.Runcmd, func(words []string) *node { return listFrom(words, str) }))
	return &Part{name: "the built-in part", config: config}
}

func listFrom[T any](items []T, convert func(T) *node) *node {
	nodes := make([]*node, len(items))
	for i, item := range items {
		nodes[i] = convert(item)
	}
	return listOf(nodes...)
}
