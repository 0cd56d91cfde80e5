package roster_test

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/muster-boot/muster/internal/roster"
)

// symptoms are what the model's members show beside their quorum.
type symptoms struct {
	// The log grows by 100 entries a round. A member in pace applies that many a round, and any other all of them.
	log     uint64
	pace    map[netip.Addr]uint64
	applied map[netip.Addr]uint64

	alarms      []roster.Alarm
	certificate roster.Validity
	leaderless  bool
}

func (m *symptoms) write() {
	m.log += 100
	for address, entries := range m.pace {
		m.applied[address] = min(m.applied[address]+entries, m.log)
	}
}

func (m *symptoms) show(address netip.Addr, probe roster.Probe) roster.Probe {
	if probe.MemberID == "" {
		return probe
	}
	probe.Applied, probe.Alarms, probe.Certificate = m.log, m.alarms, m.certificate
	if applied, paced := m.applied[address]; paced {
		probe.Applied = applied
	}
	if m.leaderless {
		probe.Serves, probe.Members = false, nil
	}
	return probe
}

func (s *story) healthCommand(command string) bool {
	m := &s.etcd.symptoms
	switch command {
	case "pace":
		if m.pace == nil {
			m.pace, m.applied = map[netip.Addr]uint64{}, map[netip.Addr]uint64{}
		}
		at := address(s.words[0])
		if _, paced := m.pace[at]; !paced {
			m.applied[at] = m.log
		}
		m.pace[at], _ = strconv.ParseUint(s.words[1], 10, 64)
	case "alarm":
		m.alarms = nil
		if len(s.words) > 0 {
			m.alarms = []roster.Alarm{{MemberID: s.words[1], Detail: "the alarm " + s.words[0], Mend: "the kind's remedy", Damaged: s.words[0] == "CORRUPT"}}
		}
	case "certificates":
		days, _ := strconv.Atoi(s.words[0])
		m.certificate = roster.Validity{From: s.now.AddDate(-1, 0, 0), Until: s.now.AddDate(0, 0, days).Truncate(time.Hour)}
	case "electing", "elected":
		m.leaderless = command == "electing"
	default:
		return false
	}
	s.settle()
	return true
}
