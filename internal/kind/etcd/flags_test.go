package etcd

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/kind/setting"
	"github.com/muster-boot/muster/internal/spec"
)

func init() { spec.Register(Kind.Name, &Kind.Traits) }

func parse(fields string) (*spec.Spec, error) {
	return spec.Parse([]byte("name: prod\nkind: etcd\nsize: 1\n" + fields))
}

func TestBadSettingsAreRefused(t *testing.T) {
	for fields, want := range map[string]string{
		"settings: {quota-backend-byte: 1}": `settings.quota-backend-byte: unknown setting; the nearest is "quota-backend-bytes". ` +
			"If your version takes it as it is, add `unchecked_settings: [quota-backend-byte]` (line 4)",
		"settings: {quota-backend-bytes: 8GB}":                      `must be a whole number with no unit, not "8GB"`,
		"settings: {snapshot-count: -1}":                            "with no sign",
		"settings: {enable-pprof: yes}":                             "must be true or false",
		"settings: {grpc-keepalive-timeout: 20}":                    "a number with a unit",
		"settings: {heartbeat-interval: 100ms}":                     "from 1 to 10000",
		"settings: {heartbeat-interval: 500}":                       "election-timeout, 1000 ms, must be at least 5 times",
		"settings: {log-level: verbose}":                            "one of debug, info",
		"settings: {auto-compaction-mode: Periodic}":                "one of periodic, revision",
		"settings: {auto-compaction-retention: 1d}":                 "a unit of s, m or h",
		"settings: {data-dir: /a}\nunchecked_settings: [data-dir]":  "is decided by muster",
		"settings: {log-level: info}\nunchecked_settings: [a-flag]": `"a-flag" is not one of`,
	} {
		if _, err := parse(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, not %q", fields, err, want)
		}
	}
}

func TestGoodSettingsPass(t *testing.T) {
	install := "\ninstall: {sha256: " + strings.Repeat("a", 64) + ", url: 'https://example.com/etcd-v%s-linux-amd64.tar.gz'}"
	for fields, warning := range map[string]string{
		"settings: {log-level: WARN, enable-pprof: 1, pre-vote: True, max-wals: 0x10, snapshot-count: '', auto-compaction-retention: 1}": "",
		"settings: {heartbeat-interval: 500, election-timeout: 2500, quota-backend-bytes: -1, auto-compaction-retention: 30m}":           "",
		"settings: {a-new-flag: 1, log-level: trace, enable-v2: true}\nunchecked_settings: [a-new-flag, log-level, enable-v2]":           "",

		"settings: {enable-v2: true}":                                  "settings.enable-v2: only etcd 3.4 to 3.5 has this flag",
		"settings: {enable-v2: true}" + fmt.Sprintf(install, "3.5.21"): "",
		"settings: {enable-v2: true}" + fmt.Sprintf(install, "3.6.4"):  "install.url names 3.6",
	} {
		s, err := parse(fields)
		if err == nil {
			s, err = spec.Parse(s.JSON())
		}
		if err != nil {
			t.Errorf("%q: %v", fields, err)
		} else if got := strings.Join(s.Warnings(), "\n"); !strings.Contains(got, warning) || (warning == "" && got != "") {
			t.Errorf("%q warns %q, not %q", fields, got, warning)
		}
	}
}

// samples has, for the types that etcd checks as it reads a flag, a value that no narrower type takes and one that the next wider does.
var samples = map[setting.Type]struct{ good, bad string }{
	setting.Bool:     {"true", "2"},
	setting.Integer:  {"-1", "1.5"},
	setting.Unsigned: {"2", "-1"},
	setting.Duration: {"1s", "2"},
}

func realEtcd(t *testing.T, version string) string {
	if version == "3.4" {
		return testenv.Cached(t, "guest-root/usr/bin/etcd", "install debootstrap, then run `make guest-root`")
	}
	return testenv.Cached(t, "bin/etcd-"+version, "run `make tools`")
}

func TestTableHoldsTheRealFlags(t *testing.T) {
	for _, version := range []string{"3.4", "3.5", "3.6", "3.7"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			program := realEtcd(t, version)
			// With --version etcd reads its flags, and exits before it opens anything.
			complaint := func(arguments ...string) string {
				out, err := exec.Command(program, append(arguments, "--version")...).CombinedOutput()
				if err == nil {
					return ""
				}
				line, _, _ := strings.Cut(string(out), "\n")
				return line
			}
			var good []string
			for name, flag := range flags[""] {
				if !includes(flag.Versions, version) {
					if got := complaint("--" + name + "="); !strings.Contains(got, "not defined") {
						t.Errorf("it has --%s, which the table gives to %s only", name, flag.Versions)
					}
					continue
				}
				good = append(good, "--"+name+"="+goodValue(name, flag.Type))
				// No flag has changed its type, so its last version is enough, and each try costs a process.
				isLast := strings.HasSuffix(cmp.Or(flag.Versions, "3.7"), version)
				if bad := samples[flag.Type].bad; isLast && bad != "" && complaint("--"+name+"="+bad) == "" {
					t.Errorf("it takes --%s=%s, and the table says %s", name, bad, flag.Type)
				}
			}
			if got := complaint(good...); got != "" {
				t.Errorf("it refuses what the table allows: %s", got)
			}
			help, _ := exec.Command(program, "--help").CombinedOutput()
			for _, match := range regexp.MustCompile(`(?m)^ +--([a-z0-9-]+)`).FindAllStringSubmatch(string(help), -1) {
				_, known := flags[""][match[1]]
				if !known && !isDecided(match[1]) && !strings.Contains(complaint("--"+match[1]+"="), "not defined") {
					t.Errorf("the table lacks --%s", match[1])
				}
			}
		})
	}
}

func goodValue(name string, t setting.Type) string {
	least, _, isRange := t.Range()
	switch {
	case isRange:
		return fmt.Sprint(least)
	case name == "v2-deprecation": // its choices differ by version
		return "write-only"
	case t.Choices() != nil:
		return t.Choices()[0]
	case name == "feature-gates":
		return "InitialCorruptCheck=true"
	case t == setting.Text:
		return "http://127.0.0.1:1"
	case t == setting.Retention:
		return "1h"
	}
	return samples[t].good
}
