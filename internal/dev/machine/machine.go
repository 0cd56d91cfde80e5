// Package machine plays an instance on a loopback address, for the demo and the tests.
//
// It runs a real etcd or Consul, and the real guard and check-in from the instance's cloud-config, with their paths moved into
// a folder. Go stands in only for cloud-init (cloudinit.go) and systemd (systemd.go). The guests in e2e run those too.
package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Machine is one instance. Set its exported fields before the first call.
type Machine struct {
	ID      string
	Address netip.Addr
	// BootURL is the service's URL up to and including the boot token.
	BootURL string
	// Etcd or Consul is the path of the program.
	Etcd, Consul string
	// Group is set for an instance of a group, which checks in and runs no daemon.
	Group bool
	// Etcdutl is what unpacks a snapshot: etcdutl, or an old etcdctl.
	Etcdutl string
	// Dir is the machine's root disk. Volume, if set, holds the data instead and outlives the machine.
	Dir, Volume string
	// CheckinEvery is 15 s on a real instance.
	CheckinEvery time.Duration
	// Say, if set, gets what the console would show.
	Say func(line string)
	// Inside, if set, runs a function in the machine's network namespace.
	Inside func(func() error) error

	mu       sync.Mutex
	disk     string // until the machine has its config, and with it the file
	refused  bool   // the loader has been turned away for good
	muted    bool
	byHand   Settings
	states   []string
	said     string
	daemon   *os.Process
	starts   int
	checkIns CheckIns
	unit     *unit

	power    context.Context
	powerOff context.CancelFunc
	running  sync.WaitGroup
}

// Boot powers the machine on. The first time, it asks for its cloud-config.
func (m *Machine) Boot() {
	m.power, m.powerOff = context.WithCancel(context.Background())
	m.running.Go(func() {
		if m.Configure(m.power) != nil {
			return
		}
		if err := m.furnish(); err != nil {
			m.say("the machine cannot boot: " + err.Error())
			return
		}
		m.startUnit()
		m.keepCheckingIn()
	})
}

// BootWithout powers on a machine that has never heard of muster, and runs its daemon once with these settings.
func (m *Machine) BootWithout(settings Settings) {
	m.power, m.powerOff = context.WithCancel(context.Background())
	m.byHand = settings
	m.running.Go(func() { _, _ = m.runDaemon(m.power) }) // Seen shows that it does not run
}

// PowerOff kills the daemon as a power cut would, and keeps the disk.
func (m *Machine) PowerOff() {
	if m.powerOff != nil {
		m.powerOff()
	}
	m.running.Wait()
}

func (m *Machine) isMuted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.muted
}

// Mute stops the check-ins and the guard's question whether the member was given up, or lets them go on.
func (m *Machine) Mute(muted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.muted = muted
}

// Signal sends a signal to the daemon.
func (m *Machine) Signal(signal os.Signal) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.daemon == nil {
		return errors.New(m.ID + " runs no daemon")
	}
	return m.daemon.Signal(signal)
}

// PID returns the daemon's process ID, or 0.
func (m *Machine) PID() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.daemon == nil {
		return 0
	}
	return m.daemon.Pid
}

// Wipe kills the daemon and empties its data folder. The machine stays on.
func (m *Machine) Wipe() error {
	if err := m.script(m.power, "guard", "mark"); err != nil {
		return err
	}
	// A rename is one step, which the dying daemon cannot half undo.
	err := os.Rename(m.DataDir(), m.DataDir()+"-wiped-"+rand.Text())
	_ = m.Signal(os.Kill) // it may just have ended
	return err
}

// DataDir is where the daemon's data really is.
func (m *Machine) DataDir() string {
	if m.Volume != "" {
		return filepath.Join(m.Volume, "data")
	}
	return filepath.Join(m.Dir, "data")
}

// LogFile is where the daemon writes.
func (m *Machine) LogFile() string { return filepath.Join(m.Dir, m.daemonName()+".log") }

// Seen is what a machine has been through.
type Seen struct {
	Name      string
	ClientURL string
	// States are those of its answers from /start, in order.
	States []string
	// Starts counts the starts of its daemon.
	Starts  int
	Running bool
	// Ended is set once it has been turned away for good.
	Ended bool
	// Said is its console's last line.
	Said     string
	CheckIns CheckIns
}

// Seen returns what the machine has been through so far.
func (m *Machine) Seen() Seen {
	name, clientURL := m.describe()
	ended := m.recall("ended") != ""
	m.mu.Lock()
	defer m.mu.Unlock()
	return Seen{name, clientURL, m.states, m.starts, m.daemon != nil, ended || m.refused, m.said, m.checkIns}
}

func (m *Machine) say(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if line != m.said && m.Say != nil {
		m.Say(line)
	}
	m.said = line
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
