package spec

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

func FuzzLiteral(f *testing.F) {
	for _, seed := range []string{"[1.10, no, 0644, ~, 1e-999999999]", "{a: &a {b: '<'}, <<: *a}", "!!binary YQ==", "2030-01-01", "!!map a", "!!bool yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse([]byte(cleanEtcd + "vars:\n  a: " + text))
		if err != nil {
			return
		}
		for name, value := range Values(s.Vars) {
			if !json.Valid(s.Vars[name]) || !value.IsWhollyKnown() {
				t.Errorf("%q is kept as %s, and read as %#v", text, s.Vars[name], value)
			}
		}
		if again := parsed(t, string(s.JSON())); again != string(s.JSON()) {
			t.Errorf("%s reads again as %s", s.JSON(), again)
		}
	})
}

func FuzzMemberName(f *testing.F) {
	for _, seed := range []string{"a${index}", "${hostname}", "e${(index + 1) % 3}", `n${"1p2000000000" + 0}`, "${hostname * 2}", "%{ if 1e999999999 > index }a%{ endif }"} {
		f.Add(seed, 7, "1e999999999")
	}
	hostname := regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
	f.Fuzz(func(t *testing.T, text string, index int, host string) {
		if IsHostname(host) != hostname.MatchString(host) {
			t.Errorf("IsHostname(%q) is %v", host, IsHostname(host))
		}
		var p NamePattern
		if p.UnmarshalText([]byte(text)) != nil {
			return
		}
		if name, err := p.For(index, host); err == nil && !hostname.MatchString(name) {
			t.Errorf("%q gives %q", text, name)
		}
	})
}

// An earlier release took this, and the cluster must outlive the upgrade.
func TestStoredMemberNamePastALimitStillLoads(t *testing.T) {
	var s Spec
	if err := json.Unmarshal([]byte(`{"member_name": "%{ if index < 1e999 }a%{ endif }${index}"}`), &s); err != nil {
		t.Fatal(err)
	}
	if _, err := s.MemberName.For(0, ""); err == nil || !strings.Contains(err.Error(), "1e308") {
		t.Errorf("its name gives %v", err)
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"10.0.0.1", "[::ffff:10.0.0.1]:2379", "https://etcd.example.:2379", "fe80::1%eth0", "[a]:1", "a:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := EndpointOf(text)
		if err != nil {
			return
		}
		if again, err := ParseEndpoint(e.String()); err != nil || again != e {
			t.Errorf("%q is stored as %q, and loads as %q (%v)", text, e, again, err)
		}
	})
}
