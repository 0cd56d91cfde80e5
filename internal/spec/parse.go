package spec

import (
	"cmp"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/template/budget"
)

const maxNetworks = 64

// Parse reads a spec in YAML or JSON, fills in its defaults and checks it. Its errors are of type *Error.
func Parse(data []byte) (*Spec, error) { return parse(budget.Offline.Start(), data, noFiles) }

// ParseWithin is Parse as a part of a request's work.
func ParseWithin(b *budget.Budget, data []byte) (*Spec, error) { return parse(b, data, noFiles) }

// ParseWithFiles is Parse for a spec whose templates may name files. The result holds their text.
func ParseWithFiles(data []byte, files Files) (*Spec, error) {
	return parse(budget.Offline.Start(), data, files)
}

func parse(b *budget.Budget, data []byte, files Files) (*Spec, error) {
	root, err := readDocument(b, data)
	if err != nil {
		return nil, err
	}
	s := &Spec{
		ReplaceAfter: Duration(2 * time.Minute),
		JoinTimeout:  Duration(15 * time.Minute),
		Admission:    AdmitByToken,
	}
	pass := &reading{lines: map[string]int{}, files: files, variables: map[string]string{}}
	// How settings are read depends on the kind, which may come after them.
	readers, readSettings := s.readers(), func() {}
	readers["settings"] = func(v value) { readSettings = func() { s.readSettings(v) } }
	readers["unchecked_settings"] = func(v value) { v.items(s.readUnchecked) }
	value{reading: pass, node: root}.fields(readers)
	readSettings()
	if pass.err != nil {
		return nil, pass.err
	}
	if err := cmp.Or(b.Spend(budget.Steps(valueSteps*pass.values+pass.bytes/8)), b.Hold(pass.bytes)); err != nil {
		return nil, Fault("", "%v", err)
	}
	if err := s.complete(b, pass.lines); err != nil {
		err.Line = pass.lines[err.Field]
		return nil, err
	}
	s.notes = pass.notes
	return s, nil
}

func (s *Spec) readers() map[string]func(value) {
	return map[string]func(value){
		"name":            func(v value) { s.Name = v.word() },
		"kind":            func(v value) { s.Kind = Kind(v.choice(kinds...)) },
		"size":            func(v value) { s.Size = v.number(100_000) },
		"max_size":        func(v value) { s.MaxSize = v.number(100_000) },
		"founders":        func(v value) { s.Founders = v.number(100_000) },
		"member_name":     s.readMemberName,
		"boot_token":      s.readBootToken,
		"networks":        func(v value) { v.items(s.readNetwork) },
		"found_after":     func(v value) { s.FoundAfter = new(v.duration(0)) },
		"replace_after":   func(v value) { s.ReplaceAfter = v.duration(0) },
		"join_timeout":    func(v value) { s.JoinTimeout = v.duration(time.Second) },
		"service":         func(v value) { s.Service = Service(v.choice("builtin", "guard", "none")) },
		"install":         s.readInstall,
		"data_dir":        func(v value) { s.DataDir = v.word() },
		"persistent_data": func(v value) { s.PersistentData = v.boolean() },
		"datacenter":      func(v value) { s.Datacenter = v.word() },
		"ports":           s.readPorts,
		"tls":             func(v value) { s.TLS = v.choice(TLSManaged, TLSProvided, TLSNone) },
		"certificates":    s.readCertificates,
		"auth":            s.readAuth,
		"aws":             s.readAWS,
		"admission":       func(v value) { s.Admission = v.choice(AdmitByToken, AdmitManually, AdmitByAWS) },
		"depends_on":      func(v value) { s.DependsOn = v.clusterNames(maxDependencies) },
		"clients":         func(v value) { s.Clients = v.clusterNames(maxClients) },
		"publishes":       s.readPublishes,
		"max_joining":     func(v value) { s.MaxJoining = v.number(100_000) },
		"update":          func(v value) { s.Update = v.choice(UpdateManually, UpdateOnApply) },
		"maintenance":     s.readMaintenance,
		"adopt":           func(v value) { v.items(s.readAdopt) },
		"snapshots":       s.readSnapshots,
		"check":           s.readCheck,
		"max_unavailable": func(v value) { s.MaxUnavailable = v.number(100_000) },
		"vars":            func(v value) { s.Vars = v.literals() },
		"bind":            s.readBind,
		"secrets":         func(v value) { s.Secrets = v.literals() },
		"templates":       func(v value) { v.items(s.readTemplate) },
		"keys":            func(v value) { v.items(s.readKeyBlock) },
	}
}

func (s *Spec) readMemberName(v value) {
	if err := s.MemberName.UnmarshalText([]byte(v.word())); err != nil {
		v.fail("%v", err)
	}
}

// readBootToken refuses an empty token: it is usually an unset variable, and a generated one would not match user_data.
func (s *Spec) readBootToken(v value) {
	s.BootToken = v.word()
	if err := CheckBootToken(s.BootToken); err != nil {
		v.fail("%v", err)
	}
}

func (s *Spec) readNetwork(v value) {
	prefix, err := netip.ParsePrefix(v.word())
	if err != nil || prefix.Addr().Is4In6() {
		v.fail("%q is not a network such as 10.0.0.0/16", Shorten(v.word()))
	}
	if s.Networks = append(s.Networks, prefix.Masked()); len(s.Networks) > maxNetworks {
		v.fail("at most %d networks may be given", maxNetworks)
	}
}

func (s *Spec) readInstall(v value) {
	v.fields(map[string]func(value){
		"url":     func(v value) { s.Install.URL = v.word() },
		"sha256":  func(v value) { s.Install.SHA256 = strings.ToLower(v.word()) },
		"package": func(v value) { s.Install.Package = v.word() },
	})
}

func (s *Spec) readPorts(v value) {
	v.fields(map[string]func(value){
		"client": func(v value) { s.Ports.Client = uint16(v.number(math.MaxUint16)) },
		"gossip": func(v value) { s.Ports.Gossip = uint16(v.number(math.MaxUint16)) },
		"peer":   func(v value) { s.Ports.Peer = uint16(v.number(math.MaxUint16)) },
	})
}

func (s *Spec) readSettings(v value) {
	s.Settings = map[string]Literal{}
	if kind := s.Traits(); kind != nil {
		v.settingTag = kind.SettingTag
	}
	v.entries(func(key string, entry value) {
		if isNull(entry.node) {
			entry.fail("has no value")
		}
		if v.settingTag != nil {
			s.Settings[key] = entry.literal()
		} else {
			s.Settings[key] = encode(entry.text())
		}
	})
}

func (s *Spec) readUnchecked(v value) {
	if s.UncheckedSettings = append(s.UncheckedSettings, v.word()); len(s.UncheckedSettings) > maxSettings {
		v.fail("at most %d may be given", maxSettings)
	}
}

func (s *Spec) readCheck(v value) {
	v.fields(map[string]func(value){
		"tcp": func(v value) { s.Check.TCP = uint16(v.number(math.MaxUint16)) },
		"http": func(v value) {
			s.Check.HTTP = v.word()
			if (Check{HTTP: s.Check.HTTP}).Port() == 0 {
				v.fail("must be a port and a path on the member, such as \":8080/health\", not %q", Shorten(s.Check.HTTP))
			}
		},
	})
	if s.Check.TCP != 0 && s.Check.HTTP != "" {
		v.fail("give tcp or http, not both")
	}
}
