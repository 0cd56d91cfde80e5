package render

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// kind is what differs on an instance between the kinds of cluster.
type kind struct {
	lib   string // the text of /opt/muster/lib
	start func(*spec.Spec, roster.Facts) string

	// The rest is empty for a kind with no daemon.
	daemon       string // names its program, its user and its unit
	programs     string // what install takes from an archive
	unit         string
	settingsFile string
	settings     func(*spec.Spec, roster.Facts) string // what stays on disk, for a start with data
}

var kinds = map[spec.Kind]kind{
	spec.Etcd: {
		lib:          guestFile("lib.sh") + guestFile("daemon.sh") + guestFile("mount.sh") + guestFile("etcd.sh") + guestFile("etcd-restore.sh"),
		start:        etcdStart,
		daemon:       "etcd",
		programs:     "etcd etcdctl etcdutl",
		unit:         guestFile("etcd.service"),
		settings:     etcdSettings,
		settingsFile: "/etc/muster/etcd.env",
	},
	spec.Consul: {
		lib:          guestFile("lib.sh") + guestFile("daemon.sh") + guestFile("mount.sh") + guestFile("consul.sh"),
		start:        consulStart,
		daemon:       "consul",
		programs:     "consul",
		unit:         guestFile("consul.service"),
		settings:     consulSettings,
		settingsFile: "/etc/muster/consul.json",
	},
	spec.Group: {
		lib:   guestFile("lib.sh") + guestFile("group.sh"),
		start: groupStart,
	},
}

// Start returns the answer to /start. By its last line, the state or the end of the JSON, an instance knows that it is whole.
func Start(s *spec.Spec, f roster.Facts) []byte { return []byte(kinds[s.Kind].start(s, f)) }

func groupStart(_ *spec.Spec, f roster.Facts) string {
	var e env
	e.set("MUSTER_NAME", f.Name)
	e.set("MUSTER_INDEX", strconv.Itoa(f.Index))
	e.set("MUSTER_STATE", string(f.State))
	return e.String()
}

func etcdStart(s *spec.Spec, f roster.Facts) string {
	e := etcdMember(s, f)
	if f.Restore != "" {
		e.set("MUSTER_RESTORE", f.Restore)
	}
	e.set("ETCD_INITIAL_CLUSTER", f.InitialCluster)
	e.set("ETCD_INITIAL_CLUSTER_TOKEN", f.Token)
	e.set("ETCD_INITIAL_CLUSTER_STATE", string(f.State))
	return e.String()
}

// etcdSettings says `existing` and names no peer: started on these with no data, etcd exits.
func etcdSettings(s *spec.Spec, f roster.Facts) string {
	e := etcdMember(s, f)
	e.set("ETCD_INITIAL_CLUSTER_STATE", string(roster.Existing))
	return e.String()
}

func etcdMember(s *spec.Spec, f roster.Facts) *env {
	clients := s.ClientURL(f.Address)
	// Members on loopback addresses share one machine, and so one 127.0.0.1.
	if !f.Address.IsLoopback() {
		clients += "," + s.ClientURL(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	e := &env{}
	e.set("ETCD_NAME", f.Name)
	e.set("ETCD_DATA_DIR", s.DataDir)
	e.set("ETCD_LISTEN_CLIENT_URLS", clients)
	e.set("ETCD_ADVERTISE_CLIENT_URLS", s.ClientURL(f.Address))
	e.set("ETCD_LISTEN_PEER_URLS", s.PeerURL(f.Address))
	e.set("ETCD_INITIAL_ADVERTISE_PEER_URLS", s.PeerURL(f.Address))
	etcdTLS(e, s)
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		e.set("ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), s.Setting(name))
	}
	return e
}
