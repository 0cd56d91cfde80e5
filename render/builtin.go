package render

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	stateDir = "/var/lib/muster"
	caPath   = "/etc/muster/ca.pem"
)

//go:embed guest/*.sh guest/fetch.py guest/*.service guest/*.timer guest/*.conf
var guestFiles embed.FS

var (
	commentPattern = regexp.MustCompile(`(?m)^[ \t]*(#( .*)?)?\n`)

	checkinScript  = file{"/opt/muster/checkin", 0o755, guestFile("checkin.sh")}
	fetchScript    = file{"/opt/muster/fetch.py", 0o644, guestFile("fetch.py")}
	guardScript    = file{"/opt/muster/guard", 0o755, guestFile("guard.sh")}
	installScript  = file{"/opt/muster/install", 0o755, guestFile("install.sh")}
	setupScript    = file{"/opt/muster/setup", 0o755, guestFile("setup.sh")}
	guardDropin    = guestFile("muster-guard.conf")
	checkinService = unit{name: "muster-checkin.service", content: guestFile("muster-checkin.service")}
	checkinTimer   = unit{name: "muster-checkin.timer", content: guestFile("muster-checkin.timer"), enabled: true}
)

// guestFile returns an embedded file less its comments and empty lines, which every boot would otherwise carry.
func guestFile(name string) string {
	content, err := guestFiles.ReadFile("guest/" + name)
	if err != nil {
		panic(err) // the names are constants
	}
	return string(commentPattern.ReplaceAll(content, nil))
}

// part is a piece of an instance's configuration, in no particular output format.
type part struct {
	hostname string
	held     []string // units that may not start until setup has run
	packages []string
	files    []file
	units    []unit
	commands [][]string // run once, in order, when all else is in place
}

type file struct {
	path    string
	mode    fs.FileMode
	content string
}

type unit struct {
	name    string
	content string
	enabled bool
}

// builtin returns muster's own configuration in two parts: what users add belongs between them, as tail starts the daemon.
// With hostNamed, a user's template decides the host name.
func builtin(o Origin, s *spec.Spec, f roster.Facts, hostNamed bool) (head, tail part) {
	hostNamed = hostNamed || s.MemberName.UsesHostname()
	k := kinds[s.Kind]
	service := s.Service
	if k.daemon == "" {
		service = spec.ServiceNone
	}
	head.units = []unit{checkinService, checkinTimer}
	if !hostNamed {
		head.hostname = f.Name
	}
	if k.daemon != "" {
		head.files = append(head.files, file{"/etc/muster/facts.env", 0o644, factsEnv(f)})
	}
	if service != spec.ServiceNone {
		head.files = append(head.files, file{k.settingsFile, 0o600, k.settings(s, f)})
	}
	if o.CA != "" {
		head.files = append(head.files, file{caPath, 0o644, o.certificates() + "\n"})
	}
	head.files = append(head.files,
		file{"/etc/muster/boot.env", 0o600, bootEnv(o, s, f, service, hostNamed)},
		file{stateDir + "/address", 0o600, f.Address.String() + "\n"},
		file{stateDir + "/formation", 0o600, f.Token + "\n"},
		file{stateDir + "/seat", 0o600, f.Name + "\n"},
		file{stateDir + "/index", 0o600, strconv.Itoa(f.Index) + "\n"},
		file{"/opt/muster/lib", 0o644, k.lib},
		fetchScript,
		checkinScript,
	)
	if service == spec.ServiceNone {
		return head, tail
	}

	head.held = []string{k.daemon + ".service"}
	head.files = append(head.files, guardScript, setupScript)
	if s.Install.URL != "" {
		head.files = append(head.files, installScript)
	}
	if s.Install.Package != "" {
		head.packages = []string{s.Install.Package}
	}
	if service == spec.ServiceBuiltin {
		head.units = append(head.units, unit{name: k.daemon + ".service", content: strings.ReplaceAll(k.unit, "${mounts}", mountUnits(s.DataDir))})
	}
	tail.commands = [][]string{{setupScript.path}}
	return head, tail
}

// mountUnits names the units that would mount dir or a folder above it. Of a data_dir's characters,
// systemd escapes only the dash and a leading dot.
func mountUnits(dir string) string {
	var names []string
	for ; len(dir) > 1; dir = path.Dir(dir) {
		name := strings.NewReplacer("-", `\x2d`, "/", "-").Replace(dir[1:])
		if name[0] == '.' {
			name = `\x2e` + name[1:]
		}
		names = append(names, name+".mount")
	}
	return strings.Join(names, " ")
}

// bootEnv is all that the scripts know, so that they are the same on every instance.
func bootEnv(o Origin, s *spec.Spec, f roster.Facts, service spec.Service, hostNamed bool) string {
	var ca, keepHostname string
	if o.CA != "" {
		ca = caPath
	}
	if hostNamed {
		keepHostname = "1"
	}
	var e env
	e.set("MUSTER_BOOT_URL", o.bootURL(s.Name, s.BootToken))
	e.set("MUSTER_HOST", o.host())
	e.set("MUSTER_CA", ca)
	e.set("MUSTER_NETWORKS", networks(s))
	e.set("MUSTER_INSTANCE_ID", f.InstanceID)
	e.set("MUSTER_HOSTNAME", f.Hostname)
	e.set("MUSTER_ZONE", f.Zone)
	e.set("MUSTER_KEEP_HOSTNAME", keepHostname)
	e.set("MUSTER_SERVICE", string(service))
	if k := kinds[s.Kind]; k.daemon != "" {
		e.set("MUSTER_DAEMON", k.daemon)
		e.set("MUSTER_DATA_DIR", s.DataDir)
		if s.PersistentData {
			e.set("MUSTER_PERSISTENT_DATA", "1")
		}
		if s.TLS == spec.TLSManaged {
			e.set("MUSTER_CERTIFICATE", s.TLSPaths().Cert)
		}
		if s.Install.URL != "" {
			e.set("MUSTER_PROGRAMS", k.programs)
			e.set("MUSTER_INSTALL_URL", s.Install.URL)
			e.set("MUSTER_INSTALL_SHA256", s.Install.SHA256)
		}
	}
	return e.String()
}

// factsEnv is for users' scripts. It avoids the names MUSTER_URL and MUSTER_TOKEN, which the CLI reads.
func factsEnv(f roster.Facts) string {
	peers := make([]string, len(f.Peers))
	for i, peer := range f.Peers {
		peers[i] = peer.Address.String()
	}
	var e env
	e.set("MUSTER_CLUSTER", f.Cluster)
	e.set("MUSTER_NAME", f.Name)
	e.set("MUSTER_INDEX", strconv.Itoa(f.Index))
	e.set("MUSTER_ADDRESS", f.Address.String())
	e.set("MUSTER_STATE", string(f.State))
	e.set("MUSTER_PEERS", strings.Join(peers, ","))
	e.set("MUSTER_INITIAL_CLUSTER", f.InitialCluster)
	e.set("MUSTER_CLUSTER_TOKEN", f.Token)
	return e.String()
}
