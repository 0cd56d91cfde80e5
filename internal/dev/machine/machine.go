// Package machine plays an instance on a loopback address, for the demo and the tests.
//
// It runs a real etcd or Consul, and does in Go what the loader, the start guard and the check-in timer do on a real instance.
// The daemon gets no setting but those that the service answers; only its paths are moved under the machine's own.
package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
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

	mu        sync.Mutex
	disk      string
	started   bool
	ended     bool
	formation string
	index     string
	muted     bool
	settings  Settings // as on disk: for a start with data
	states    []string
	said      string
	version   string
	daemon    *os.Process
	starts    int
	checkIns  CheckIns
	rejoin    bool
	left      bool // Consul has left its cluster, and its unit does not start it again
	powerOff  context.CancelFunc
	running   sync.WaitGroup
}

// Boot powers the machine on. The first time, it asks for its cloud-config.
func (m *Machine) Boot() {
	var ctx context.Context
	ctx, m.powerOff = context.WithCancel(context.Background())
	m.left = false
	m.running.Go(func() {
		if m.Configure(ctx) != nil {
			return
		}
		m.running.Go(func() { m.keepCheckingIn(ctx) })
		if !m.Group {
			m.supervise(ctx)
		}
	})
}

// BootWithout powers on a machine that has never heard of muster, and runs its daemon once with these settings.
func (m *Machine) BootWithout(settings Settings) {
	var ctx context.Context
	ctx, m.powerOff = context.WithCancel(context.Background())
	m.settings = settings
	m.running.Go(func() { _ = m.run(ctx, settings) }) // Seen shows that it does not run
}

// PowerOff kills the daemon as a power cut would, and keeps the disk.
func (m *Machine) PowerOff() {
	if m.powerOff != nil {
		m.powerOff()
	}
	m.running.Wait()
}

// Mute stops the check-ins, or lets them go on.
func (m *Machine) Mute(muted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.muted = muted
}

// EditSettings changes the daemon's settings on disk, as an operator would. They take effect at its next start.
func (m *Machine) EditSettings(edit func(Settings)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings = maps.Clone(m.settings)
	edit(m.settings)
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
	m.mu.Lock()
	defer m.mu.Unlock()
	m.markStarted()
	if m.daemon != nil {
		_ = m.daemon.Kill() // it may just have ended
	}
	// A rename is one step, which the dying daemon cannot half undo.
	return os.Rename(m.DataDir(), m.DataDir()+"-wiped-"+rand.Text())
}

// DataDir is where the daemon's data really is.
func (m *Machine) DataDir() string {
	if m.Volume != "" {
		return filepath.Join(m.Volume, "data")
	}
	return filepath.Join(m.Dir, "data")
}

// LogFile is where the daemon writes.
func (m *Machine) LogFile() string { return filepath.Join(m.Dir, m.program().name()+".log") }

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

// CheckIns is how the service has answered a machine's check-ins.
type CheckIns struct {
	// OK counts the answers `ok`, and Refused those that turned the request down and ordered nothing.
	OK, Refused int
	// Stop is the first answer that told the machine to stop or to leave.
	Stop string
}

func (c *CheckIns) note(status int, body string) {
	switch {
	case status == http.StatusGone || toldToRejoin(status, body):
		c.Stop = cmp.Or(c.Stop, strings.TrimSpace(body))
	case status == http.StatusOK && strings.HasPrefix(body, "ok"):
		c.OK++
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		c.Refused++
	}
}

// Seen returns what the machine has been through so far.
func (m *Machine) Seen() Seen {
	m.mu.Lock()
	defer m.mu.Unlock()
	name, clientURL := m.program().describe(m.settings)
	return Seen{name, clientURL, m.states, m.starts, m.daemon != nil, m.ended, m.said, m.checkIns}
}

func (m *Machine) hasData() bool {
	logs, _ := filepath.Glob(filepath.Join(m.DataDir(), m.program().raftLog()))
	return len(logs) > 0
}

func (m *Machine) storedKiB() (size int64) {
	_ = filepath.Walk(m.DataDir(), func(_ string, file os.FileInfo, err error) error {
		if err == nil { // the daemon may have removed it meanwhile
			size += file.Size()
		}
		return nil
	})
	return size >> 10
}

func (m *Machine) markStarted() { m.started = m.started || m.hasData() }

func (m *Machine) say(line string) {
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
