// Package simulation runs the real roster and steward against models of a cluster, its instances and the store,
// under faults that a seed chooses, and checks muster's guarantees at every step. The same seed gives the same run.
//
// docs/reliability.md states the guarantees, and what the models leave out.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/store"
)

const (
	// A schedule is a storm of faults, and then a calm in which the cluster must heal.
	stormTicks   = 24
	plottedTicks = 40
	calmTime     = 10 * time.Minute
)

var beginning = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// model is the system that the instances run, as it truly is. Each kind has one.
type model interface {
	// start runs the instance's daemon, from its data or else from the answer. The daemon may exit at once.
	start(m *machine, answer *roster.Facts)
	// tick lets the daemons elect, replicate and notice that they were removed.
	tick()
	// probe answers a round, and keeps in p what was true at that moment.
	probe(p *process, round roster.Round) map[netip.Addr]roster.Probe
	// call checks that p had the right to make the call, and gives it a fate.
	call(p *process, action roster.Action) roster.Outcome
	// spares reports whether the member at address could be given this lease, by what was true at p's last round.
	spares(p *process, address netip.Addr, lease roster.LeaseRequest) bool
	// checkDeparture checks a commit by p in which a member loses its seat, for no reason that an operator gave.
	checkDeparture(p *process, member *storedInstance)
	// needs reports whether the instance's data is that of a member which can run where the instance is.
	needs(m *machine) bool
	// hopeless reports whether so much is lost that only `reset` can help.
	hopeless() bool
	// unhealed says what keeps the cluster from being whole, or returns "".
	unhealed() string
}

// world is one schedule.
type world struct {
	*scheduler
	dice     *rand.Rand
	counts   *Counts
	trace    *strings.Builder // nil unless replaying
	failure  string
	calm     bool
	calmFrom time.Time

	shape    shape
	plot     plot
	spec     *spec.Spec
	model    model
	rafts    []*raft
	pending  []pendingCall
	machines []*machine
	spares   []spare
	version  string // that founders run
	image    string // the version that a new machine gets
	steps    int    // how often the rules have run
	serial   int    // of the last name that was made up

	store                  memory
	backup                 []store.Entry
	ledger                 ledger
	leader, deposed, drill *process
	deposing               bool // the leader is about to lose its place
	operator               operator
	copies                 map[string]int // how many writes each survivor's copy holds

	firewallUntil, lockedUntil time.Time // muster reaches no member; every member refuses its credentials
	outage                     struct {
		until   time.Time
		members int // that had started when it began
	}
	forgot, forked bool // the store has lost what it knew; a member has forced a new cluster

	// What excuses muster, and what it must not be confused with. Each only grows.
	harms             int // faults that took a daemon down, cut one off or changed the membership. muster's own orders are none
	hindrances        int // faults that kept something from muster
	harmsSeen         int // as of harmedAt, the last tick that found more
	harmedAt          time.Time
	releases, endings int // each such command adds one as it begins, and one as it ends
}

type period struct{ from, until time.Time }

// Simulator runs schedules one after another. It is not safe for concurrent use.
type Simulator struct {
	// Counts adds up what all its schedules have reached.
	Counts Counts
	idle   []*task
	specs  specs
}

// Violation is a broken guarantee.
type Violation struct {
	Seed    uint64
	Message string
}

func (v *Violation) Error() string { return fmt.Sprintf("seed %d: %s", v.Seed, v.Message) }

// Run runs one schedule. A panic in muster is a violation too.
func (s *Simulator) Run(seed uint64) *Violation { return s.run(seed, nil) }

// Replay is Run, and also tells all that happened.
func (s *Simulator) Replay(seed uint64) (string, *Violation) {
	var trace strings.Builder
	violation := s.run(seed, &trace)
	return trace.String(), violation
}

// Close ends the coroutines that were kept for the next schedule.
func (s *Simulator) Close() {
	for _, t := range s.idle {
		t.stop()
	}
	s.idle = nil
}

func (s *Simulator) run(seed uint64, trace *strings.Builder) *Violation {
	w := s.newWorld(seed, trace)
	w.play()
	w.drill.crash()
	w.leader.crash()
	w.deposed.crash()
	if w.failure == "" {
		return nil
	}
	return &Violation{seed, w.failure}
}

func (s *Simulator) newWorld(seed uint64, trace *strings.Builder) *world {
	w := &world{dice: rand.New(rand.NewPCG(seed, 0)), counts: &s.Counts, trace: trace, ledger: newLedger(), copies: map[string]int{}}
	w.scheduler = &scheduler{now: beginning, dice: w.dice, simulator: s, fail: w.fail}
	w.store.entries = map[string]entry{}
	w.shape = w.chooseShape()
	w.plot = w.choosePlot()
	w.shape.persistent = w.shape.persistent && !w.plot.mixesClusters()
	if w.shape.adopt, w.image = w.plot.adopted, "3.6.18"; w.plot.versions {
		w.image = pick(w, versions[0], pick(w, versions...), pick(w, versions...))
	}
	w.spec, w.version = s.specOf(w.shape), w.image
	switch w.shape.kind {
	case spec.Etcd:
		w.model = &etcd{world: w}
	case spec.Consul:
		w.model = newConsul(w)
	default:
		w.model = group{w}
	}
	w.note("the spec is %+v, and the plot %+v", w.shape, w.plot)
	w.elect()
	return w
}

// tick moves the clock on by a few seconds. A timer fires at the first tick after it is due, as on a busy machine.
func (w *world) tick() {
	w.now = w.now.Add(time.Duration(1000+w.dice.IntN(4000)) * time.Millisecond)
	if w.harms != w.harmsSeen {
		w.harmsSeen, w.harmedAt = w.harms, w.now
	}
	w.model.tick()
	for _, r := range w.rafts {
		r.takeWrite()
	}
	w.landLateCommit()
	w.keepService()
	if !w.calm && w.chance(45) {
		w.strike()
	}
	if !w.calm {
		w.twist()
	}
	w.operate()
	w.scale()
	for _, m := range slices.Clone(w.machines) {
		m.tick()
	}
	w.settle()
}

// heal ends every fault, and waits for the cluster to be whole.
func (w *world) heal() {
	if w.failure != "" {
		return
	}
	w.calm, w.calmFrom, w.operator.satisfied = true, w.now, false
	w.note("the faults stop")
	w.deposed.crash()
	w.deposed, w.firewallUntil, w.lockedUntil = nil, time.Time{}, time.Time{}
	for _, m := range w.machines {
		m.recover()
	}
	for end := w.now.Add(calmTime); w.failure == "" && !w.operator.satisfied; w.tick() {
		if w.now.After(end) {
			w.fail("the cluster did not heal in %s: %s; muster says: %s", calmTime, w.model.unhealed(), w.operator.heard)
		}
	}
}

func (w *world) chance(percent int) bool { return w.dice.IntN(100) < percent }

// mishap is chance for a fault, which happens only in the storm. Its odds are in a thousand.
func (w *world) mishap(odds int, what Count) bool {
	if w.calm || w.dice.IntN(1000) >= odds {
		return false
	}
	w.reach(what)
	return true
}

func (w *world) reach(what Count) {
	w.counts[what]++
	if w.trace != nil {
		w.note("* %s", what)
	}
}

func (w *world) note(format string, args ...any) {
	if w.trace != nil && w.failure == "" {
		fmt.Fprintf(w.trace, "%7.2f %s\n", w.now.Sub(beginning).Seconds(), fmt.Sprintf(format, args...))
	}
}

// fail keeps the first violation. Whatever follows from it is noise.
func (w *world) fail(format string, args ...any) {
	if w.failure == "" {
		w.note("VIOLATION: "+format, args...)
		w.failure = fmt.Sprintf(format, args...)
	}
}

func pick[T any](w *world, from ...T) T { return from[w.dice.IntN(len(from))] }
