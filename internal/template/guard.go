package template

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/template/budget"
)

// GuardDropin is the drop-in that runs the start guard for a unit that does not. systemd applies drop-ins
// in order of name, whatever their folder, so no other can reset this one.
const GuardDropin = "~muster-guard.conf"

var (
	unitPath = regexp.MustCompile(`^(.*/systemd/system[^/]*)/([\w:@.-]+\.service)(\.d/[^/]+\.conf)?$`)

	guardLine = regexp.MustCompile(`(?m)^\s*ExecStartPre\s*=.*/opt/muster/guard\b`)
	resetLine = regexp.MustCompile(`(?m)^\s*ExecStartPre\s*=\s*$`)

	ownScripts = strings.Fields("/opt/muster/guard /opt/muster/lib /opt/muster/setup /opt/muster/checkin /opt/muster/install /opt/muster/fetch.py /opt/muster/order /opt/muster/salvage")
)

// isReserved reports whether the guard depends on the file, so that no template may write it.
func isReserved(file string) bool {
	file = path.Join("/", file)
	return slices.Contains(ownScripts, file) || path.Base(file) == GuardDropin
}

// files yields the path of each file that the piece writes, and its text if that can be read here.
func (p piece) files(yield func(string, func() string) bool) {
	if p.cloud != nil {
		p.cloud.Files(yield)
	}
	if p.ignition != nil {
		p.ignition.Files(yield)
	}
}

// withoutReserved drops files and does not refuse them, since a stored spec must keep booting instances.
func (p piece) withoutReserved() piece {
	if p.cloud != nil {
		p.cloud = p.cloud.Without(isReserved)
	}
	if p.ignition != nil {
		p.ignition = p.ignition.Without(isReserved)
	}
	return p
}

// unitFile is a unit of the daemon's, or a drop-in for one.
type unitFile struct {
	folder, name, text string
	dropin             bool
}

// daemonUnits returns the piece's files for the daemon's unit. Under `service: guard` that may have any name.
func (set *Set) daemonUnits(b *budget.Budget, p piece) (units []unitFile) {
	for file, read := range p.files {
		if b.Spend(budget.Steps(len(file))) != nil {
			return nil
		}
		match := unitPath.FindStringSubmatch(path.Join("/", file))
		if match == nil {
			continue
		}
		u := unitFile{match[1], match[2], read(), match[3] != ""}
		if b.Spend(budget.Steps(2*len(u.text))) != nil { // for the patterns that search it
			return nil
		}
		if u.name == set.daemon.Name+".service" || (set.ownUnit && set.daemon.ExecStart.MatchString(u.text)) {
			units = append(units, u)
		}
	}
	return units
}

// GuardedUnits names the units that get GuardDropin. Once one unit has the guard line, the user has said which is the
// member's, and any other that runs the same program is left alone.
func (p Parts) GuardedUnits(daemon string) []string {
	names := []string{daemon + ".service"}
	for _, u := range p.units {
		if guardLine.MatchString(u.text) {
			return names[:1]
		}
		if !slices.Contains(names, u.name) {
			names = append(names, u.name)
		}
	}
	return names
}

// guardFindings tells what a template does that would have kept the guard from running.
func (set *Set) guardFindings(b *budget.Budget, p piece) (findings []finding) {
	if set.daemon == nil {
		return nil
	}
	warn := func(name, format string, args ...any) {
		if len(findings) == maxFindings {
			return
		}
		before, _, found := strings.Cut(p.text, name)
		if !found {
			before = ""
		}
		findings = append(findings, finding{Line: 1 + strings.Count(before, "\n"), Message: name + " " + fmt.Sprintf(format, args...)})
	}
	for file := range p.files {
		if isReserved(file) {
			warn(file, "is left out, because the start guard depends on muster's own: give yours another name")
		}
	}
	for _, u := range set.daemonUnits(b, p) {
		switch {
		case !u.dropin && u.name == set.daemon.Name+".service" && u.folder != "/etc/systemd/system":
			warn(u.name, "is not used in this folder: write it to /etc/systemd/system, and set `service: guard`")
		case u.text == "" || guardLine.MatchString(u.text):
		case !u.dropin || resetLine.MatchString(u.text):
			warn(u.name, "does not run the start guard, so muster adds it: if this is the member's unit, give it the lines in docs/booting.md, under \"Your own unit\"")
		}
	}
	return findings
}
