package cloudconfig

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Files yields the path of each entry of write_files, and a function that gives its text, or "" if that is compressed or remote.
func (p *Part) Files(yield func(path string, read func() string) bool) {
	for _, file := range p.files() {
		if !yield(file.get("path").text, func() string { return fileText(file) }) {
			return
		}
	}
}

// Without returns the part less the entries of write_files whose path matches.
func (p *Part) Without(matches func(path string) bool) *Part {
	unwanted := func(file *node) bool { return matches(file.get("path").text) }
	if !slices.ContainsFunc(p.files(), unwanted) {
		return p
	}
	less := *p
	less.config = mapOf(slices.Clone(p.config.entries)...)
	for i, e := range less.config.entries {
		if e.key.text == "write_files" {
			less.config.entries[i].value = listOf(slices.DeleteFunc(slices.Clone(e.value.items), unwanted)...)
		}
	}
	return &less
}

func (p *Part) files() []*node {
	if list := p.config.get("write_files"); list != nil {
		return list.items
	}
	return nil
}

func fileText(file *node) string {
	content, encoding := file.get("content"), ""
	if given := file.get("encoding"); given != nil {
		encoding = strings.ToLower(strings.TrimSpace(given.text))
	}
	switch {
	case content == nil || strings.HasPrefix(encoding, "gz"):
		return ""
	case content.tag == binaryTag || strings.HasSuffix(encoding, "64"):
		text, _ := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(content.text), "")) // Parse has checked it
		return string(text)
	default:
		return content.text
	}
}
