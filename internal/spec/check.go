package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/template/budget"
)

const maxSettings = 100

var (
	namePattern      = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$`)
	bootTokenPattern = regexp.MustCompile(`^[A-Za-z0-9._~-]{16,128}$`)
	dataDirPattern   = regexp.MustCompile(`^(/[A-Za-z0-9._-]+)+$`)
	sha256Pattern    = regexp.MustCompile(`^[0-9a-f]{64}$`)
	packagePattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+_-]{0,99}$`)
	urlPattern       = regexp.MustCompile(`^https?://[!#-&(-\[\]-~]+$`)
)

// systemDirs may not be data_dir, which instances hand over to the daemon's user.
var systemDirs = strings.Fields("/bin /boot /dev /etc /home /lib /opt /proc /root /run /sbin /sys /tmp /usr /usr/local /var /var/lib /var/log /var/lib/muster /var/lib/cloud")

// CheckName reports whether name can be a cluster's name.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q must be 1 to 50 lower-case letters, digits and inner hyphens", Shorten(name))
	}
	return nil
}

// CheckBootToken reports whether token can be a boot token. The error never repeats it.
func CheckBootToken(token string) error {
	if !bootTokenPattern.MatchString(token) {
		return errors.New("must be 16 to 128 letters, digits and . _ ~ -")
	}
	return nil
}

// complete fills in the defaults that depend on other fields, and checks the whole.
func (s *Spec) complete(b *budget.Budget, given map[string]int) *Error {
	switch {
	case s.Name == "":
		return Fault("name", "is required")
	case s.Kind == "":
		return Fault("kind", "is required")
	case s.Size == 0:
		return Fault("size", "is required")
	case s.Traits() == nil:
		return Fault("kind", "%s is not supported by this version of muster", s.Kind)
	}
	if err := CheckName(s.Name); err != nil {
		return Fault("name", "%v", err)
	}
	for _, field := range s.Traits().Foreign {
		if _, found := given[field]; found {
			return Fault(field, "does not apply to kind %s", s.Kind)
		}
	}
	if slices.Contains(s.DependsOn, s.Name) {
		return Fault("depends_on", "a cluster cannot depend on itself")
	}
	completeMemberName := func() *Error { return s.completeMemberName(b) }
	for _, step := range []func() *Error{s.completeSizes, completeMemberName, s.completeDaemon, s.completeKind, s.completeTLS, s.checkAdmission, s.checkAdopt, s.checkKeyBlocks, s.checkInstall, s.checkSettings, s.checkUpdate} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) completeSizes() *Error {
	s.MaxSize = cmp.Or(s.MaxSize, s.Size)
	s.Founders = cmp.Or(s.Founders, s.Traits().Founders, s.Size)
	switch limit := s.Traits().MaxSize; {
	case s.Size > limit:
		return Fault("size", "is at most %d for kind %s", limit, s.Kind)
	case s.MaxSize > limit:
		return Fault("max_size", "is at most %d for kind %s", limit, s.Kind)
	case s.MaxSize < s.Size:
		return Fault("max_size", "%d is below size %d", s.MaxSize, s.Size)
	case s.Founders > s.MaxSize:
		return Fault("founders", "%d is above max_size %d", s.Founders, s.MaxSize)
	}
	return nil
}

func (s *Spec) completeDaemon() *Error {
	if !s.Traits().Raft() {
		return s.completeGroup()
	}
	s.Service = cmp.Or(s.Service, ServiceBuiltin)
	kind := s.Traits()
	if s.TLS != TLSNone {
		s.Ports.Client = cmp.Or(s.Ports.Client, kind.TLSClientPort)
	}
	s.Ports.Client, s.Ports.Peer = cmp.Or(s.Ports.Client, kind.Ports.Client), cmp.Or(s.Ports.Peer, kind.Ports.Peer)
	if s.Ports.Client == s.Ports.Peer {
		return Fault("ports", "client and peer must differ, and both are %d", s.Ports.Peer)
	}
	s.DataDir = path.Clean(cmp.Or(s.DataDir, kind.DataDir))
	if !dataDirPattern.MatchString(s.DataDir) || len(s.DataDir) > 255 {
		return Fault("data_dir", "%q must be an absolute path of letters, digits and . _ -", Shorten(s.DataDir))
	}
	if slices.Contains(systemDirs, s.DataDir) {
		return Fault("data_dir", "%s belongs to the system; give the daemon a folder of its own", s.DataDir)
	}
	return nil
}

// completeGroup accepts `service: none` and `tls: none`, which only say what is true of every group.
func (s *Spec) completeGroup() *Error {
	switch {
	case s.Service != "" && s.Service != ServiceNone:
		return Fault("service", "a group has no built-in daemon; its templates bring what it runs")
	case s.TLS != "" && s.TLS != TLSNone:
		return Fault("tls", "%s does not apply to kind %s", s.TLS, s.Kind)
	}
	s.Service, s.TLS, s.MaxUnavailable = ServiceNone, "", cmp.Or(s.MaxUnavailable, 1)
	return nil
}

func (s *Spec) completeKind() *Error {
	if complete := s.Traits().Complete; complete != nil {
		return complete(s)
	}
	return nil
}

func (s *Spec) checkInstall() *Error {
	in := s.Install
	archive, err := url.Parse(in.URL)
	switch {
	case in == Install{}:
	case s.Service == ServiceNone:
		return Fault("install", "has no effect with `service: none`")
	case in.Package != "" && in.URL+in.SHA256 != "":
		return Fault("install", "give url and sha256, or package, not both")
	case in.Package != "":
		if !packagePattern.MatchString(in.Package) {
			return Fault("install.package", "%q is not a package name", Shorten(in.Package))
		}
	case err != nil || archive.Host == "" || !urlPattern.MatchString(in.URL) || len(in.URL) > 4096:
		return Fault("install.url", "must be an http or https URL, with no spaces, quotes or backslashes")
	case !sha256Pattern.MatchString(in.SHA256):
		return Fault("install.sha256", "must be the archive's SHA-256, as 64 hexadecimal digits")
	}
	return nil
}

func (s *Spec) checkSettings() *Error {
	if len(s.Settings) > maxSettings {
		return Fault("settings", "at most %d may be given", maxSettings)
	}
	if len(s.Settings) > 0 && s.Service == ServiceNone {
		return Fault("settings", "have no effect with `service: none`")
	}
	for _, name := range s.UncheckedSettings {
		if s.Settings[name] == nil {
			return Fault("unchecked_settings", "%q is not one of `settings`: give its value there, and only its name here", Shorten(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if err := s.Traits().CheckSetting(s, name); err != nil {
			return err
		}
	}
	return nil
}

// Warnings lists what is allowed but probably unwise.
func (s *Spec) Warnings() []string {
	warnings := slices.Clone(s.notes)
	if s.Traits().Raft() && s.Size%2 == 0 {
		warnings = append(warnings, fmt.Sprintf("size: %d members survive no more failures than %d", s.Size, s.Size-1))
	}
	if s.Traits().Raft() && s.Service == ServiceNone {
		warnings = append(warnings, "service: none has no start guard, so a founder that loses its data can replay `new` and found a second cluster")
	}
	if s.ReplaceAfter < Duration(30*time.Second) {
		warnings = append(warnings, fmt.Sprintf("replace_after: a member that reboots for more than %s can lose its seat", s.ReplaceAfter))
	}
	return append(warnings, s.settingWarnings()...)
}

func (s *Spec) settingWarnings() (warnings []string) {
	warn := s.Traits().SettingWarning
	if warn == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if warning := warn(s, name); warning != "" && !s.Unchecked(name) {
			warnings = append(warnings, "settings."+name+": "+warning)
		}
	}
	return warnings
}
