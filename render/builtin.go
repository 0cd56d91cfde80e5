package render

import (
	"embed"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	stateDir  = "/var/lib/muster"
	caPath    = "/etc/muster/ca.pem"
	factsPath = "/etc/muster/facts.env"
)

//go:embed guest/*.sh guest/fetch.py guest/*.service guest/*.timer guest/*.conf
var guestFiles embed.FS

var (
	// /opt/muster/lib is one of these, and then the kind's script.
	plainLib  = guestFile("lib.sh")
	daemonLib = plainLib + guestFile("daemon.sh") + guestFile("mount.sh") + guestFile("problem.sh")

	checkinScript  = file{"/opt/muster/checkin", 0o755, guestFile("checkin.sh")}
	fetchScript    = file{"/opt/muster/fetch.py", 0o644, guestFile("fetch.py")}
	guardScript    = file{"/opt/muster/guard", 0o755, guestFile("guard.sh")}
	installScript  = file{"/opt/muster/install", 0o755, guestFile("install.sh")}
	orderScript    = file{"/opt/muster/order", 0o755, guestFile("order.sh")}
	publishScript  = file{"/opt/muster/publish", 0o755, guestFile("publish.sh")}
	setupScript    = file{"/opt/muster/setup", 0o755, guestFile("setup.sh")}
	guardDropin    = guestFile("muster-guard.conf")
	checkinService = unit{name: "muster-checkin.service", content: guestFile("muster-checkin.service")}
	checkinTimer   = unit{name: "muster-checkin.timer", content: guestFile("muster-checkin.timer"), enabled: true}
)

func guestFile(name string) string { return driver.GuestFile(guestFiles, "guest/"+name) }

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
	k, lib := kind.Of(s.Kind), plainLib
	head.units = []unit{checkinService, checkinTimer}
	if !hostNamed {
		head.hostname = f.Name
	}
	if k.Daemon != nil {
		lib = daemonLib
		head.files = append(head.files, file{factsPath, 0o644, factsEnv(f)})
	}
	if s.Service != spec.ServiceNone {
		head.files = append(head.files, file{k.Daemon.SettingsFile, 0o600, k.Daemon.Settings(s, f)})
	}
	if o.CA != "" {
		head.files = append(head.files, file{caPath, 0o644, o.certificates() + "\n"})
	}
	head.files = append(head.files,
		file{"/etc/muster/boot.env", 0o600, bootEnv(o, s, f, hostNamed)},
		file{stateDir + "/address", 0o600, f.Address.String() + "\n"},
		file{stateDir + "/formation", 0o600, f.Token + "\n"},
		file{stateDir + "/seat", 0o600, f.Name + "\n"},
		file{stateDir + "/index", 0o600, strconv.Itoa(f.Index) + "\n"},
		file{fingerprintPath, 0o600, string(f.Config) + "\n"},
		file{"/opt/muster/lib", 0o644, lib + k.Script},
		fetchScript,
		checkinScript,
	)
	if len(s.Publishes) > 0 {
		head.files = append(head.files, publishScript)
	}
	if s.Service == spec.ServiceNone {
		return head, tail
	}

	head.held = []string{k.Daemon.Name + ".service"}
	head.files = append(head.files, guardScript, setupScript, installScript, orderScript, file{"/opt/muster/salvage", 0o644, k.Daemon.Salvage})
	if s.Install.Package != "" {
		head.packages = []string{s.Install.Package}
	}
	if s.Service == spec.ServiceBuiltin {
		head.units = append(head.units, daemonUnit(k.Daemon, s))
	}
	tail.commands = [][]string{{setupScript.path}}
	return head, tail
}

// installPath is systemd's own PATH, with both folders that install may choose in front.
const installPath = "Environment=PATH=/usr/local/bin:/opt/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin\n"

// daemonUnit is the unit of `service: builtin`. Like each of muster's units it runs the scripts through env: under SELinux,
// systemd may not itself run a file in /var/opt, which is where Fedora CoreOS keeps /opt.
func daemonUnit(daemon *driver.Daemon, s *spec.Spec) unit {
	content := strings.ReplaceAll(daemon.Unit, "${mounts}", mountUnits(s.DataDir))
	if s.Install.URL != "" {
		content = strings.Replace(content, "[Service]\n", "[Service]\n"+installPath, 1)
	}
	return unit{name: daemon.Name + ".service", content: content}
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
func bootEnv(o Origin, s *spec.Spec, f roster.Facts, hostNamed bool) string {
	var ca, keepHostname string
	if o.CA != "" {
		ca = caPath
	}
	if hostNamed {
		keepHostname = "1"
	}
	var e driver.Env
	e.Set("MUSTER_BOOT_URL", o.bootURL(s.Name, s.BootToken))
	e.Set("MUSTER_HOST", o.host())
	e.Set("MUSTER_CA", ca)
	e.Set("MUSTER_NETWORKS", networks(s))
	e.Set("MUSTER_INSTANCE_ID", f.InstanceID)
	e.Set("MUSTER_HOSTNAME", f.Hostname)
	e.Set("MUSTER_ZONE", f.Zone)
	e.Set("MUSTER_KEEP_HOSTNAME", keepHostname)
	e.Set("MUSTER_SERVICE", string(s.Service))
	if daemon := kind.Of(s.Kind).Daemon; daemon != nil {
		e.Set("MUSTER_DAEMON", daemon.Name)
		e.Set("MUSTER_DATA_DIR", s.DataDir)
		if s.PersistentData {
			e.Set("MUSTER_PERSISTENT_DATA", "1")
		}
		if s.TLS == spec.TLSManaged {
			e.Set("MUSTER_CERTIFICATE", s.TLSPaths().Cert)
		}
		if s.Install.URL != "" {
			e.Set("MUSTER_PROGRAMS", daemon.Programs)
			e.Set("MUSTER_INSTALL_URL", s.Install.URL)
			e.Set("MUSTER_INSTALL_SHA256", s.Install.SHA256)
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
	var e driver.Env
	e.Set("MUSTER_CLUSTER", f.Cluster)
	e.Set("MUSTER_NAME", f.Name)
	e.Set("MUSTER_INDEX", strconv.Itoa(f.Index))
	e.Set("MUSTER_ADDRESS", f.Address.String())
	e.Set("MUSTER_STATE", string(f.State))
	e.Set("MUSTER_PEERS", strings.Join(peers, ","))
	e.Set("MUSTER_INITIAL_CLUSTER", f.InitialCluster)
	e.Set("MUSTER_CLUSTER_TOKEN", f.Token)
	return e.String()
}
