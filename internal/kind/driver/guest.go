package driver

import (
	"embed"
	"regexp"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// Daemon is how an instance installs and runs a kind's daemon.
type Daemon struct {
	Name     string // of its program, its user and its unit
	Programs string // what install takes from an archive
	Unit     string
	// Salvage is /opt/muster/salvage, which defines may_salvage and make_snapshot for the order script.
	Salvage string
	// ExecStart matches the line by which a user's own unit starts a member.
	ExecStart    *regexp.Regexp
	SettingsFile string
	// Settings returns what stays on disk, for a start with data.
	Settings func(*spec.Spec, roster.Facts) string
}

// ExecStart returns a pattern for a unit's line that runs command, which is a pattern too, from any folder.
func ExecStart(command string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*ExecStart\s*=\s*[-+!:]*(?:\S*/env\s+)?(?:\S*/)?` + command)
}

var commentPattern = regexp.MustCompile(`(?m)^[ \t]*(#( .*)?)?\n`)

// GuestFile returns an embedded file less its comments and empty lines, which every boot would otherwise carry.
func GuestFile(files embed.FS, name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(commentPattern.ReplaceAll(content, nil))
}

const plainCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./:,=@+-"

// Env is a file of NAME=value lines that sh and systemd read alike.
type Env struct{ strings.Builder }

// Set quotes only where it must, because some readers, such as docker --env-file, take quotes literally.
func (e *Env) Set(name, value string) {
	if strings.Trim(value, plainCharacters) != "" {
		value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	e.WriteString(name + "=" + value + "\n")
}
