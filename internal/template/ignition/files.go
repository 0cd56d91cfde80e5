package ignition

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_5/types"
)

const unitDir = "/etc/systemd/system/"

// Files yields the path of each file, link, unit and drop-in that the part writes, and a function that gives
// its text, or "" if that is compressed or remote.
func (p *Part) Files(yield func(path string, read func() string) bool) {
	more := true
	add := func(path string, read func() string) { more = more && yield(path, read) }
	for _, f := range p.config.Storage.Files {
		add(f.Path, func() string { return inlineText(f.Contents) })
	}
	for _, l := range p.config.Storage.Links {
		add(l.Path, func() string { return "" })
	}
	for _, u := range p.config.Systemd.Units {
		if u.Contents != nil {
			add(unitDir+u.Name, func() string { return *u.Contents })
		}
		for _, d := range u.Dropins {
			if d.Contents != nil {
				add(unitDir+u.Name+".d/"+d.Name, func() string { return *d.Contents })
			}
		}
	}
}

// Without returns the part less the files, links and drop-ins whose path matches.
func (p *Part) Without(matches func(path string) bool) *Part {
	less := *p
	storage, systemd := &less.config.Storage, &less.config.Systemd
	storage.Files = slices.DeleteFunc(slices.Clone(storage.Files), func(f types.File) bool { return matches(f.Path) })
	storage.Links = slices.DeleteFunc(slices.Clone(storage.Links), func(l types.Link) bool { return matches(l.Path) })
	systemd.Units = slices.Clone(systemd.Units)
	for i, u := range systemd.Units {
		systemd.Units[i].Dropins = slices.DeleteFunc(slices.Clone(u.Dropins), func(d types.Dropin) bool { return matches(unitDir + u.Name + ".d/" + d.Name) })
	}
	return &less
}

func inlineText(r types.Resource) string {
	compressed := r.Compression != nil && *r.Compression != ""
	if compressed || r.Source == nil || !strings.HasPrefix(*r.Source, "data:") {
		return ""
	}
	// Parse has checked the URL.
	kind, data, _ := strings.Cut(*r.Source, ",")
	text, _ := url.PathUnescape(data)
	if strings.HasSuffix(kind, ";base64") {
		decoded, _ := base64.StdEncoding.DecodeString(text)
		return string(decoded)
	}
	return text
}
