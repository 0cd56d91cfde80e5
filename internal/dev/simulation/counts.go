package simulation

import (
	"fmt"
	"strings"
)

// Count is something that a schedule may reach. One that is never reached is a hole in the simulation.
type Count int

var countNames []string

func counted(name string) Count {
	countNames = append(countNames, name)
	return Count(len(countNames) - 1)
}

var (
	founding          = counted("foundings")
	newSaid           = counted("answers of `new`")
	lateFounder       = counted("late founders")
	add               = counted("adds")
	promotion         = counted("promotions")
	removal           = counted("removals")
	leaderMove        = counted("moves of leadership")
	failedJoin        = counted("failed joins")
	rejoin            = counted("rejoins")
	sentAway          = counted("instances sent away")
	groupDeparture    = counted("seats lost in a group")
	selfJoin          = counted("joins by gossip")
	selfPromotion     = counted("promotions by autopilot")
	gracefulLeave     = counted("servers asked to leave")
	formerRejoined    = counted("removed servers that joined again")
	healed            = counted("healed clusters")
	lostMajority      = counted("resets after a lost majority")
	refusedCall       = counted("refused calls")
	settling          = counted("adds refused while settling")
	lostCall          = counted("lost calls")
	lostOutcome       = counted("calls whose answer was lost")
	delayedCall       = counted("delayed calls")
	lateApply         = counted("calls applied late")
	lostRequest       = counted("lost requests")
	lostAnswer        = counted("lost answers")
	repeatedRequest   = counted("repeated requests")
	reboot            = counted("reboots")
	silentHost        = counted("silent hosts")
	destruction       = counted("destroyed instances")
	wipe              = counted("wiped disks")
	partition         = counted("partitions")
	hiddenHost        = counted("hosts that muster cannot reach")
	stuckDaemon       = counted("daemons that will not start")
	laggard           = counted("instances that never catch up")
	slowLoad          = counted("snapshots that take longer than join_timeout to load")
	slowInstall       = counted("slow installs")
	move              = counted("changed addresses")
	reusedAddress     = counted("reused addresses")
	strikeMidPass     = counted("faults in the middle of a pass")
	idleCrash         = counted("crashes between passes")
	crashBeforeCommit = counted("crashes before a commit")
	crashAfterCommit  = counted("crashes after a commit")
	crashAfterCall    = counted("crashes after a call")
	freeze            = counted("freezes of muster")
	slowStep          = counted("slow commits and calls")
	storeOutage       = counted("outages of the store")
	failedCommit      = counted("failed commits")
	ambiguousCommit   = counted("commits whose answer was lost")
	lateCommit        = counted("commits that landed late")
	conflict          = counted("conflicts")
	reload            = counted("reloads")
	secondLeader      = counted("second leaders")
	fenced            = counted("refusals by the fence")
	deposedCall       = counted("calls of a past leader applied late")
	resize            = counted("resizes")
	retirement        = counted("retirements")
	lease             = counted("leases")
	reset             = counted("resets")
	suspension        = counted("suspensions of muster while it listens")
	slowObedience     = counted("orders that were obeyed late")
	overlap           = counted("commands that overlap")
	impostor          = counted("requests in a live member's name")
	firewall          = counted("firewalls in front of every member")
	lockout           = counted("refusals of muster's credentials")
	outage            = counted("outages in which no member of a group is heard")
	roaming           = counted("members that went on at another address")
	memberUpdate      = counted("member updates by hand")
	voterByHand       = counted("voters added by hand")
	removalByHand     = counted("removals by hand")
	forcedCluster     = counted("forced new clusters")
	lostStore         = counted("lost stores")
	restoredBackup    = counted("restored backups")
	drill             = counted("copies served beside the service")
	adoption          = counted("adoptions")
	secondName        = counted("tries to adopt under a second name")
	dependentLease    = counted("leases in a dependent")
	unknownToken      = counted("check-ins with an unknown boot token")
	rotation          = counted("old boot tokens given back")
	gaveWay           = counted("resets that gave way to a newer formation")
	restore           = counted("restores")
	deletion          = counted("deletes")
	refusedEnding     = counted("resets, restores and deletes that had to be refused")
	update            = counted("members updated")
	badUpdate         = counted("updates with which a daemon does not start")
	revert            = counted("members put back")
	rebuild           = counted("members rebuilt")
	defragmentation   = counted("members defragmented")
	lostResult        = counted("orders whose result was lost")
	cancellation      = counted("cancelled operations")
	recovery          = counted("recoveries")
	tidied            = counted("leftovers cleared by hand")
)

func (c Count) String() string { return countNames[c] }

// Counts says how often each was reached. It has room to spare.
type Counts [128]int

// Add adds the counts of another simulator.
func (c *Counts) Add(other *Counts) {
	for what, n := range other {
		c[what] += n
	}
}

func (c *Counts) String() string {
	var text strings.Builder
	for what, name := range countNames {
		fmt.Fprintf(&text, "%12d %s\n", c[what], name)
	}
	return text.String()
}
