// Package etcd is the kind etcd: what its spec may say, what its instances run, and how a real cluster is probed and changed.
package etcd

import (
	"embed"
	"net/netip"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

//go:embed *.sh *.service
var guest embed.FS

// Kind is etcd.
var Kind = &driver.Kind{
	Name: spec.Etcd,
	Traits: spec.Traits{
		Membership:    spec.AddedByMuster,
		MaxSize:       100,
		Foreign:       []string{"check", "max_unavailable", "datacenter", "ports.gossip", "auth.token", "publishes", "max_joining"},
		RemoveCommand: "etcdctl member remove",
		LearnersSince: "3.4.0",
		// The floors are those of etcd's upgrade guides. 3.7.0 and 3.7.1 panic on a log that 3.5 wrote, which a 3.6 cluster may still have.
		Upgrades:       []spec.Upgrade{{From: "3.5.32", To: "3.6.0"}, {From: "3.6.11", To: "3.7.2"}},
		DataDir:        "/var/lib/etcd",
		Ports:          spec.Ports{Client: 2379, Peer: 2380},
		Defragments:    true,
		FlatKeys:       true,
		CheckSetting:   checkSetting,
		SettingWarning: settingWarning,
	},
	NewDriver: func() driver.Driver { return &Driver{clients: map[netip.Addr]*clientv3.Client{}} },
	Script:    driver.GuestFile(guest, "etcd.sh") + driver.GuestFile(guest, "etcd-restore.sh"),
	Start:     start,
	Daemon: &driver.Daemon{
		Name:         "etcd",
		Programs:     "etcd etcdctl etcdutl",
		Unit:         driver.GuestFile(guest, "etcd.service"),
		Salvage:      driver.GuestFile(guest, "etcd-salvage.sh"),
		ExecStart:    driver.ExecStart(`etcd(?:\s+[-$\\]|\s*$)`),
		SettingsFile: "/etc/muster/etcd.env",
		Settings:     settings,
	},
	OpenKeys: openKeys,
	ClientEnv: func(endpoints, ca, cert, key, _ string) [][2]string {
		return [][2]string{{"ETCDCTL_ENDPOINTS", endpoints}, {"ETCDCTL_CACERT", ca}, {"ETCDCTL_CERT", cert}, {"ETCDCTL_KEY", key}}
	},
	Grant:           grant,
	VerifySnapshot:  verifySnapshot,
	PrepareSnapshot: prepareSnapshot,
}
