package simulation

import (
	"context"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

// process is one run of `muster serve`. To its steward it is the scheduler, the store and the driver.
type process struct {
	*world
	name    string
	steward *steward.Steward
	// life is the context of its requests.
	life        context.Context
	end         context.CancelFunc
	crashed     bool // nothing that it still does has any effect
	closed      bool
	frozenUntil time.Time
	alone       bool // no replica takes over while it is frozen
	// copy is the store of a process that serves a backup beside the real service. No instance calls it.
	copy *memory

	// What the checks know of it.
	began      time.Time
	reloaded   time.Time // when it last threw its roster away, with all that check-ins had told it
	freezes    []period
	lastCommit time.Time
	intent     roster.Action // the last that it made durable, until it makes the call
	view       view
}

// view is what was true at a process's last round, as far as it could be seen from there.
type view struct {
	at                        time.Time
	formation                 int
	harms                     int
	raft                      *raft
	quorum                    bool
	members                   []*peer                  // as the round found them
	learners, listed, healthy []string                 // member IDs
	down                      map[string]time.Duration // by member ID: time between rounds with quorum, since it was last healthy
	signs                     map[netip.Addr]sign      // a group's
	checkIns                  map[sender]checkIn       // the last that was answered
	unknownFormation          unknownCheckIn
}

type sender struct {
	disk    string
	address netip.Addr
}

type checkIn struct {
	at        time.Time
	formation int  // the store's
	refused   bool // for its boot token
}

// unknownCheckIn is the last check-in of a running member of a formation that the store did not know.
type unknownCheckIn struct {
	at        time.Time
	formation int // the store's
}

// elect starts a process and makes it the leader.
func (w *world) elect() {
	w.leader, w.store.late = w.newProcess(), nil
	w.note("%s leads", w.leader.name)
	w.leader.open()
}

func newView() view {
	return view{down: map[string]time.Duration{}, signs: map[netip.Addr]sign{}, checkIns: map[sender]checkIn{}}
}

func (w *world) newProcess() *process {
	p := &process{world: w, name: w.makeName("muster"), began: w.now, view: newView()}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

func (p *process) open() {
	w := p.world
	var err error
	p.steward, err = steward.Open(p.life, steward.Options{
		Store: p, Scheduler: p, Log: zerolog.Nop(), Confirm: p.confirm,
		NewDriver:  func(spec.Kind) driver.Driver { return p },
		AfterRules: w.checkRoster,
		World: roster.World{
			Token:       func() string { return w.makeName("token") },
			Fingerprint: fingerprint,
			Vet:         func(*spec.Spec, roster.Facts) error { return nil },
		},
	})
	if err != nil {
		w.fail("muster cannot start on its own store: %v", err)
		p.crashed, p.closed = true, true
	}
}

// checkRoster runs after every step. A status takes long to word, so only some are checked.
func (w *world) checkRoster(r *roster.Roster) {
	if err := r.CheckInvariants(); err != nil {
		w.fail("an invariant is broken: %v", err)
	}
	if w.steps++; w.steps%64 == 0 && r.Spec() != nil {
		if err := r.Status(w.now).Check(); err != nil {
			w.fail("the status is at odds with itself: %v", err)
		}
	}
}

func (w *world) makeName(prefix string) string {
	w.serial++
	return prefix + strconv.Itoa(w.serial)
}

// die is a crash as a task meets it. The tasks unwind before the next tick.
func (p *process) die() {
	p.crashed = true
	p.end()
}

// crash ends the process, if there is one. No task may call it.
func (p *process) crash() {
	if p != nil && !p.closed {
		p.die()
		p.closed = true
		p.steward.Close()
	}
}

// keepService is the supervisor: it clears away a process that has crashed, and sooner or later starts another.
func (w *world) keepService() {
	if w.deposed != nil && (w.deposed.crashed || w.chance(20)) {
		w.deposed.crash()
		w.deposed = nil
	}
	if p := w.leader; w.calm && w.now.Before(p.frozenUntil) {
		p.frozenUntil, p.freezes[len(p.freezes)-1].until = time.Time{}, w.now
	}
	if w.leader.crashed {
		if w.leader.crash(); w.calm || w.chance(70) {
			w.elect()
		}
	} else if !w.calm && (w.deposing || (w.now.Before(w.leader.frozenUntil) && !w.leader.alone && w.chance(30))) {
		w.depose()
	}
	w.deposing = false
}

// depose gives leadership to a new process, and does not tell the old one.
func (w *world) depose() {
	w.reach(secondLeader)
	w.deposed.crash()
	w.deposed = w.leader
	w.elect()
}

// hazard is a point at which anything may happen before the task goes on.
func (p *process) hazard(crash Count) {
	if p.crashed {
		return
	}
	until := p.now
	switch {
	case p.mishap(3, crash):
		p.die()
		return
	case p.mishap(2, freeze):
		p.freeze(time.Duration(3+p.dice.IntN(40)) * time.Second)
	case p.mishap(15, slowStep):
		until = until.Add(time.Second)
	case p.mishap(15, strikeMidPass):
		p.strikeMachine()
	}
	p.yield(until, nil)
}

func (p *process) freeze(d time.Duration) {
	if !p.now.Before(p.frozenUntil) {
		p.frozenUntil = p.now.Add(d)
		p.freezes = append(p.freezes, period{p.now, p.frozenUntil})
	}
}

// Probe implements driver.Driver.
func (p *process) Probe(_ context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	// Requests that come now are not the ones that this round is fresh for.
	if p.yield(p.now, nil); p.crashed {
		return nil
	}
	if p.copy != nil || round.Spec.Name != clusterName || round.Anonymous {
		return p.model.probe(&process{view: newView()}, round) // the checks go by the cluster's own rounds
	}
	probes := p.model.probe(p, round)
	for _, asked := range p.operator.leasing {
		at := slices.IndexFunc(p.ledger.seats, func(s *storedSeat) bool { return s.Index == asked.index && s.Member != nil })
		if at >= 0 {
			asked.judged = p.ledger.seats[at].Member.Address
		}
		asked.spared = asked.spared || at < 0 || p.model.spares(p, asked.judged, asked.request)
	}
	if p.mishap(30, strikeMidPass) {
		p.strikeMachine()
	}
	p.yield(p.now, nil)
	return probes
}

// Do implements driver.Driver.
func (p *process) Do(_ context.Context, _ *spec.Spec, action roster.Action) roster.Outcome {
	if p.crashed {
		return timedOut
	}
	p.note("%s calls %v", p.name, action)
	outcome := p.model.call(p, action)
	p.intent = roster.Action{}
	p.note("the call ends: %+v", outcome)
	if p.mishap(20, crashAfterCall) {
		p.die()
	}
	p.hazard(crashAfterCall)
	return outcome
}

// Close implements driver.Driver.
func (*process) Close() {}

// send runs a request at whichever process it reaches, with the cluster if that is declared there. If none takes it up, ended is called with no request made.
func (w *world) send(request func(*process, *steward.Cluster), ended func()) {
	p, sent := w.leader, w.now
	if w.deposed != nil && w.chance(40) {
		p = w.deposed
	}
	if p.crashed || w.now.Before(p.frozenUntil) || w.mishap(30, lostRequest) {
		w.hindrances++
		ended()
		return
	}
	if w.deposed != nil {
		w.hindrances++ // the other process does not hear it
	}
	w.spawn(p, func() {
		if !p.crashed && w.now.Sub(sent) < 2*time.Second {
			request(p, p.steward.Cluster(clusterName))
		} else {
			w.hindrances++
		}
		ended()
	})
}
