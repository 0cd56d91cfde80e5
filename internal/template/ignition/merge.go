package ignition

import (
	"encoding/base64"
	"io/fs"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/ignition/v2/config/validate"
)

// File is a file to write, over any that the image has.
type File struct {
	Path    string
	Mode    fs.FileMode // 0 leaves Ignition's default, 0644
	Content string
}

// Unit is a systemd unit. With no Content it is the image's own, and with Enabled or Mask false that is left as it is.
type Unit struct {
	Name    string
	Content string
	Enabled bool
	Mask    bool
	Dropins []Dropin
}

// Dropin is a file in a unit's .d folder.
type Dropin struct {
	Name    string
	Content string
}

// builtinPart is how errors name the files and units given to Merge.
const builtinPart = "the built-in part"

// Merge makes one config by Ignition's rules: entries with the same path or name merge field by field, and the later
// wins. The files and units come first. The result has the lowest spec version that holds it. Any error is an *Error.
func Merge(files []File, units []Unit, parts ...*Part) ([]byte, error) {
	merged := builtin(files, units)
	if err := check(builtinPart, "", merged); err != nil {
		return nil, err
	}
	for _, p := range parts {
		merged = v3_5.Merge(merged, p.config)
		if err := check(p.name, "merged with the parts before it, ", merged); err != nil {
			return nil, err
		}
	}
	return encode(merged)
}

func check(part, preface string, config types.Config) error {
	if faults, _ := sortFindings(part, validate.ValidateWithContext(config, nil)); len(faults) > 0 {
		return &Error{Part: part, Message: preface + faults[0].Message}
	}
	return nil
}

func builtin(files []File, units []Unit) types.Config {
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	for _, f := range files {
		source := "data:;base64," + base64.StdEncoding.EncodeToString([]byte(f.Content))
		config.Storage.Files = append(config.Storage.Files, types.File{
			Node:          types.Node{Path: f.Path, Overwrite: new(true)},
			FileEmbedded1: types.FileEmbedded1{Mode: unlessZero(int(f.Mode.Perm())), Contents: types.Resource{Source: &source}},
		})
	}
	for _, u := range units {
		unit := types.Unit{Name: u.Name, Contents: unlessZero(u.Content), Enabled: unlessZero(u.Enabled), Mask: unlessZero(u.Mask)}
		for _, d := range u.Dropins {
			unit.Dropins = append(unit.Dropins, types.Dropin{Name: d.Name, Contents: &d.Content})
		}
		config.Systemd.Units = append(config.Systemd.Units, unit)
	}
	return config
}

// unlessZero leaves a field out where it is not set: to Ignition, enabled: false means to disable.
func unlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
