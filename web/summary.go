package web

// The answers at the top of a cluster's page. They put the API's phase, counts and findings in words, and judge nothing anew.

import (
	"fmt"
	"slices"

	"github.com/muster-boot/muster/internal/api"
)

// usability answers whether clients can use a cluster.
type usability struct{ Answer, Why, Tone string }

func (c cluster) Usable() usability {
	switch {
	case !c.formed():
		return usability{"Not yet", "it has not formed", "busy"}
	case !c.HasDaemon():
		return c.usableAsGroup()
	case c.finds("split"):
		return usability{"No", "it has split in two", "bad"}
	case c.Phase == api.PhaseNoQuorum:
		return usability{"No", "muster finds no quorum", "bad"}
	case c.finds("quorum"):
		return usability{"Not just now", "it is electing a leader", "warn"}
	case c.finds("alarm"):
		return usability{"Partly", "under an alarm, writes fail", "bad"}
	default:
		return usability{"Yes", "it has quorum", "good"}
	}
}

// usableAsGroup goes by size, since muster does not know what a group's software needs.
func (c cluster) usableAsGroup() usability {
	switch healthy := c.Counts.Healthy; {
	case healthy >= c.Size:
		return usability{"Yes", "it has the healthy members that it wants", "good"}
	case c.finds("silence"):
		return usability{"Not known", "most members are silent, and muster may be cut off", "bad"}
	case healthy+c.Counts.Unknown >= c.Size:
		return usability{"Not known", "muster has yet to hear from some members", "warn"}
	case healthy == 0:
		return usability{"No", "no member is healthy", "bad"}
	default:
		return usability{"Partly", fmt.Sprintf("it has %s of the %s healthy members that it wants", number(healthy), number(c.Size)), "warn"}
	}
}

// Tolerance is how many more members can fail before quorum is lost, or before a group is below its size.
// It is -1 until the cluster has formed.
func (c cluster) Tolerance() int {
	switch {
	case c.FailureTolerance != nil:
		return *c.FailureTolerance
	case c.formed() && !c.HasDaemon():
		return max(c.Counts.Healthy-c.Size, 0)
	default:
		return -1
	}
}

func (c cluster) formed() bool { return c.Phase != api.PhaseGathering && c.Phase != api.PhaseForming }

func (c cluster) finds(check string) bool {
	return slices.ContainsFunc(c.Findings, func(f api.Finding) bool { return f.Check == check })
}

// Unhealthy counts the seats in each state but healthy, as the filter by state lists them.
func (c cluster) Unhealthy() map[api.MemberState]int {
	return map[api.MemberState]int{
		api.MemberStateDown: c.Counts.Down, api.MemberStateJoining: c.Counts.Joining + c.Counts.Newcomers,
		api.MemberStateNoQuorum: c.Counts.NoQuorum, api.MemberStateUnknown: c.Counts.Unknown,
	}
}
