package etcd

import (
	"cmp"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/kind/setting"
	"github.com/muster-boot/muster/internal/spec"
)

//go:embed flags.txt
var flagsText string

var flags = setting.ReadTable(flagsText)

var (
	settingPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,99}$`)
	// Printable ASCII but for the single quote, which is how both systemd and sh take a value literally.
	settingValuePattern = regexp.MustCompile(`^[ -&(-~]*$`)
	// archivePattern finds the minor version in the name of one of etcd's release archives.
	archivePattern = regexp.MustCompile(`etcd-v(3\.[0-9]+)\.`)
)

// decidedSettings are muster's to decide. A * matches any text.
var decidedSettings = []string{
	"name", "data-dir", "wal-dir", "config-file", "force-new-cluster*", "strict-reconfig-check",
	"initial-cluster*", "initial-advertise-peer-urls", "advertise-client-urls",
	"listen-client-urls", "listen-peer-urls", "discovery*", "proxy*",
	"auto-tls", "cert-file", "key-file", "trusted-ca-file", "client-cert-auth", "client-cert-file", "client-key-file",
	"peer-auto-tls", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file", "peer-client-*", "peer-cert-allowed-*",
}

func isDecided(name string) bool {
	return slices.ContainsFunc(decidedSettings, func(pattern string) bool { match, _ := path.Match(pattern, name); return match })
}

func checkSetting(s *spec.Spec, name string) *spec.Error {
	field, text := "settings."+spec.Shorten(name), s.Setting(name)
	switch {
	case !settingPattern.MatchString(name):
		return spec.Fault(field, "must be named as the daemon's flag without its dashes, such as quota-backend-bytes")
	case isDecided(name):
		return spec.Fault(field, "is decided by muster and cannot be set")
	case !settingValuePattern.MatchString(text) || len(text) > 4096:
		return spec.Fault(field, "must be one line of at most 4096 printable ASCII characters, with no single quote")
	case s.Unchecked(name):
		return nil
	}
	flag, err := flags.Find("", name)
	switch {
	case err != nil:
		return err
	case text != "" && !flag.Type.Takes(text): // etcd takes an empty variable for one that is not set
		return setting.Refuse("", name, flag.Type.Mismatch(strconv.Quote(text)))
	case name == "heartbeat-interval" || name == "election-timeout":
		return checkTiming(s, name)
	}
	return nil
}

// checkTiming holds the two to the ratio without which etcd does not start.
func checkTiming(s *spec.Spec, name string) *spec.Error {
	heartbeat, badHeartbeat := strconv.ParseInt(cmp.Or(s.Setting("heartbeat-interval"), "100"), 0, 32)
	election, badElection := strconv.ParseInt(cmp.Or(s.Setting("election-timeout"), "1000"), 0, 32)
	numeric := badHeartbeat == nil && badElection == nil // one that is not gets a refusal of its own
	if !numeric || election >= 5*heartbeat {
		return nil
	}
	return setting.Refuse("", name, fmt.Sprintf("election-timeout, %d ms, must be at least 5 times heartbeat-interval, %d ms", election, heartbeat))
}

// settingWarning tells of a flag that the instances' etcd may lack. It would start all the same, and ignore the variable.
func settingWarning(s *spec.Spec, name string) string {
	versions := flags[""][name].Versions
	if versions == "" {
		return ""
	}
	only := "only etcd " + strings.ReplaceAll(versions, "-", " to ") + " has this flag"
	archive := archivePattern.FindStringSubmatch(s.Install.URL)
	switch {
	case archive == nil:
		return only + ", and other versions ignore it; if yours has it, list it in unchecked_settings"
	case !includes(versions, archive[1]):
		return only + ", and install.url names " + archive[1] + ", which would ignore it"
	}
	return ""
}

// includes reports whether versions, such as 3.4 or 3.5-3.7, include a minor version.
func includes(versions, minor string) bool {
	first, last, _ := strings.Cut(versions, "-")
	return versions == "" || (first <= minor && minor <= cmp.Or(last, first))
}
