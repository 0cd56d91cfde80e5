package simulation

import (
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// plot is what a schedule has beside the common faults. Left to chance, these would seldom meet the state that makes them dangerous.
type plot struct {
	byHand     bool // members are moved, added and removed behind muster's back
	fork       bool // a member is restarted with --force-new-cluster
	versions   bool // new machines come with other versions
	lost       bool // the store is lost
	backups    bool // the store comes back from a backup, or a copy of it is served beside it
	adopted    bool // the cluster was started by hand
	others     bool // the service has a dependent cluster, and one that tries to adopt this one
	endings    bool // reset, restore and delete are common, and so is a firewall in front of every member
	outage     bool // a group's members cannot be heard, all at once
	orders     bool // members are updated, defragmented and rebuilt
	recoveries bool // most members are lost, and the operator recovers the cluster, or tries to when it works
}

func (w *world) choosePlot() (p plot) {
	raft, etcd := w.shape.kind != spec.Group, w.shape.kind == spec.Etcd
	p.orders, p.recoveries = raft && w.chance(12), etcd && w.chance(6) // Consul's founder is given a real file
	if w.chance(65) {
		return p
	}
	// One in four has a second, so that they also meet each other.
	for range pick(w, 1, 1, 1, 2) {
		switch roll := w.dice.IntN(100); {
		case roll < 18:
			p.lost, p.endings = true, w.chance(40)
		case roll < 40:
			p.backups, p.endings = true, w.chance(40)
		case roll < 50:
			p.endings = true
		case !raft:
			p.outage = true
		case roll < 65:
			p.byHand = true
		case roll < 72 || !etcd:
			p.others = true
		case roll < 84:
			p.fork = true
		case roll < 92:
			p.versions = true
		default:
			p.adopted, p.endings = true, w.chance(50)
		}
	}
	// Once the service has forgotten this cluster, another may rightly adopt it.
	p.others = p.others && !p.lost && !p.backups && !p.endings && !p.adopted && !p.recoveries
	return p
}

// mixesClusters reports whether the volumes of two clusters may be about. A machine that finds data starts without
// asking, so which volume it gets is the operator's doing, and no rule of muster's can be held to it.
func (p plot) mixesClusters() bool { return p.lost || p.fork || p.adopted || p.endings || p.recoveries }

// play runs the schedule: what the plot needs to have happened before, a storm of faults, and a calm.
func (w *world) play() {
	ticks := stormTicks
	if w.plot != (plot{}) {
		ticks = plottedTicks
	}
	switch {
	case w.plot.adopted:
		if w.startByHand(); w.chance(50) {
			w.heal()
			w.operator.quietUntil = w.now.Add(time.Minute)
		}
	case w.plot.backups && w.chance(40):
		w.outdateBackup()
	case w.plot != plot{} && w.chance(70):
		w.heal()
	}
	w.calm = false
	for tick := 0; tick < ticks && w.failure == ""; tick++ {
		if w.tick(); tick%4 == 3 && w.plot == (plot{}) && w.model.hopeless() && w.chance(50) {
			break // there is little left to decide
		}
	}
	w.settleVersions()
	w.heal()
}

// outdateBackup takes a backup, has the cluster change beyond recognition, and puts the backup back.
func (w *world) outdateBackup() {
	w.settleVersions()
	if w.chance(25) {
		w.tick() // declared, and not founded
		w.settleVersions()
		w.takeBackup()
	}
	if w.heal(); w.backup == nil {
		w.takeBackup()
		if w.chance(50) {
			w.startOver()
			w.heal()
		} else if w.shape.size > 2 {
			for _, m := range slices.Clone(w.machines) {
				m.ended = true
				w.destroy(m)
				w.heal()
			}
		}
	}
	w.restoreBackup()
	if w.plot.endings && w.chance(60) {
		w.raiseFirewall(2 * time.Minute)
	}
	if w.plot.endings && w.ledger.head.Formation.Token == "" && w.chance(50) {
		w.end(restoring, false) // the operator takes the cluster for lost, before any member has checked in
	}
	if w.chance(60) {
		w.operator.quietUntil = w.now.Add(50 * time.Second) // until the members that the backup knows are taken for gone
	}
}

// twist is one of the plot's faults, if any is due.
func (w *world) twist() {
	switch p := w.plot; {
	case p.orders && w.chance(25):
		w.beginOperation()
	case p.recoveries && w.chance(6):
		w.loseMajority()
	case p.recoveries && w.chance(4):
		w.raiseFirewall(time.Duration(20+w.dice.IntN(80)) * time.Second)
	case p.recoveries && w.operator.commands == 0 && w.chance(20):
		w.recoverCluster(func() {})
	case p.byHand && w.chance(8):
		w.changeByHand()
	case p.fork && !w.forked && w.chance(12):
		w.forceNewCluster()
	case p.versions && w.chance(10):
		w.image = pick(w, versions...)
	case p.lost && w.chance(5):
		w.loseStore()
	case p.lost && w.forgot && w.ledger.head.Revision > 0 && w.ledger.head.Formation.Token == "" && w.chance(10):
		w.reach(suspension)
		w.leader.freeze(time.Duration(20+w.dice.IntN(30)) * time.Second)
		w.leader.alone = true
	case p.backups && w.chance(12):
		w.useBackup()
	case p.others && w.chance(25):
		w.meddleWithOthers()
	case p.endings && w.chance(7):
		w.raiseFirewall(time.Duration(20+w.dice.IntN(80)) * time.Second)
	case p.endings && w.spec.Guarded() && w.chance(3):
		w.reach(lockout)
		w.lockedUntil, w.hindrances = w.now.Add(time.Duration(10+w.dice.IntN(40))*time.Second), w.hindrances+1
	case p.endings && w.chance(4):
		w.shatter()
	case p.outage && w.outage.until.IsZero() && w.chance(15):
		w.beginOutage()
	}
}

func (w *world) raiseFirewall(d time.Duration) {
	w.reach(firewall)
	w.firewallUntil, w.hindrances = w.now.Add(d), w.hindrances+1
}

// shatter takes the quorum from a cluster whose members mostly go on running.
func (w *world) shatter() {
	if _, working := w.followers(); len(working) > 2 {
		w.reach(partition)
		w.harms++
		working[0].host.powerOff(time.Minute)
		for _, p := range working[1 : (len(working)+1)/2] {
			p.host.cut = true
		}
	}
}
