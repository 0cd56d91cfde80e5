package simulation

import (
	"fmt"
	"strings"
)

// Count is something that a schedule may reach. One that is never reached is a hole in the simulation.
type Count int

const (
	founding Count = iota
	newSaid
	lateFounder
	add
	promotion
	removal
	leaderMove
	failedJoin
	rejoin
	sentAway
	groupDeparture
	selfJoin
	selfPromotion
	gracefulLeave
	formerRejoined
	healed
	lostMajority
	refusedCall
	settling
	lostCall
	lostOutcome
	delayedCall
	lateApply
	lostRequest
	lostAnswer
	repeatedRequest
	reboot
	silentHost
	destruction
	wipe
	partition
	hiddenHost
	stuckDaemon
	laggard
	slowLoad
	slowInstall
	move
	reusedAddress
	strikeMidPass
	idleCrash
	crashBeforeCommit
	crashAfterCommit
	crashAfterCall
	freeze
	slowStep
	storeOutage
	failedCommit
	ambiguousCommit
	lateCommit
	conflict
	reload
	secondLeader
	fenced
	deposedCall
	resize
	retirement
	lease
	reset
	slowObedience
	overlap
	impostor
	firewall
	lockout
	outage
	roaming
	memberUpdate
	voterByHand
	removalByHand
	forcedCluster
	lostStore
	restoredBackup
	drill
	adoption
	secondName
	dependentLease
	unknownToken
	rotation
	gaveWay
	restore
	deletion
	refusedEnding
	tidied
	suspension
	kindsOfCount
)

var countNames = [kindsOfCount]string{
	founding:          "foundings",
	newSaid:           "answers of `new`",
	lateFounder:       "late founders",
	add:               "adds",
	promotion:         "promotions",
	removal:           "removals",
	leaderMove:        "moves of leadership",
	failedJoin:        "failed joins",
	rejoin:            "rejoins",
	sentAway:          "instances sent away",
	groupDeparture:    "seats lost in a group",
	selfJoin:          "joins by gossip",
	selfPromotion:     "promotions by autopilot",
	gracefulLeave:     "servers asked to leave",
	formerRejoined:    "removed servers that joined again",
	healed:            "healed clusters",
	lostMajority:      "resets after a lost majority",
	refusedCall:       "refused calls",
	settling:          "adds refused while settling",
	lostCall:          "lost calls",
	lostOutcome:       "calls whose answer was lost",
	delayedCall:       "delayed calls",
	lateApply:         "calls applied late",
	lostRequest:       "lost requests",
	lostAnswer:        "lost answers",
	repeatedRequest:   "repeated requests",
	reboot:            "reboots",
	silentHost:        "silent hosts",
	destruction:       "destroyed instances",
	wipe:              "wiped disks",
	partition:         "partitions",
	hiddenHost:        "hosts that muster cannot reach",
	stuckDaemon:       "daemons that will not start",
	laggard:           "instances that never catch up",
	slowLoad:          "snapshots that take longer than join_timeout to load",
	slowInstall:       "slow installs",
	move:              "changed addresses",
	reusedAddress:     "reused addresses",
	strikeMidPass:     "faults in the middle of a pass",
	idleCrash:         "crashes between passes",
	crashBeforeCommit: "crashes before a commit",
	crashAfterCommit:  "crashes after a commit",
	crashAfterCall:    "crashes after a call",
	freeze:            "freezes of muster",
	slowStep:          "slow commits and calls",
	storeOutage:       "outages of the store",
	failedCommit:      "failed commits",
	ambiguousCommit:   "commits whose answer was lost",
	lateCommit:        "commits that landed late",
	conflict:          "conflicts",
	reload:            "reloads",
	secondLeader:      "second leaders",
	fenced:            "refusals by the fence",
	deposedCall:       "calls of a past leader applied late",
	resize:            "resizes",
	retirement:        "retirements",
	lease:             "leases",
	reset:             "resets",
	suspension:        "suspensions of muster while it listens",
	slowObedience:     "orders that were obeyed late",
	overlap:           "commands that overlap",
	impostor:          "requests in a live member's name",
	firewall:          "firewalls in front of every member",
	lockout:           "refusals of muster's credentials",
	outage:            "outages in which no member of a group is heard",
	roaming:           "members that went on at another address",
	memberUpdate:      "member updates by hand",
	voterByHand:       "voters added by hand",
	removalByHand:     "removals by hand",
	forcedCluster:     "forced new clusters",
	lostStore:         "lost stores",
	restoredBackup:    "restored backups",
	drill:             "copies served beside the service",
	adoption:          "adoptions",
	secondName:        "tries to adopt under a second name",
	dependentLease:    "leases in a dependent",
	unknownToken:      "check-ins with an unknown boot token",
	rotation:          "old boot tokens given back",
	gaveWay:           "resets that gave way to a newer formation",
	restore:           "restores",
	deletion:          "deletes",
	refusedEnding:     "resets, restores and deletes that had to be refused",
	tidied:            "leftovers cleared by hand",
}

func (c Count) String() string { return countNames[c] }

// Counts says how often each was reached.
type Counts [kindsOfCount]int

// Add adds the counts of another simulator.
func (c *Counts) Add(other *Counts) {
	for what, n := range other {
		c[what] += n
	}
}

func (c *Counts) String() string {
	var text strings.Builder
	for what, n := range c {
		fmt.Fprintf(&text, "%12d %s\n", n, Count(what))
	}
	return text.String()
}
