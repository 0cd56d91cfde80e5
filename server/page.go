package server

import (
	"cmp"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
)

const maxSearchBytes = 200

// pageOf lists everything where no limit is given.
func pageOf(params api.GetClusterParams) (roster.Page, error) {
	page := roster.Page{
		Limit: *cmp.Or(params.Limit, &roster.Whole.Limit), Offset: params.Offset, WaiterOffset: params.WaitingOffset,
		Member: params.Member, State: roster.MemberState(params.State), Zone: params.Zone, Search: params.Search, Outdated: params.Outdated,
	}
	switch {
	case page.Limit < 0:
		return page, badValue("limit", "must not be negative")
	case page.Offset < 0:
		return page, badValue("offset", "must not be negative")
	case page.WaiterOffset < 0:
		return page, badValue("waiting_offset", "must not be negative")
	case page.State != "" && !params.State.Valid():
		return page, badValue("state", "must be healthy, joining, down, no-quorum or unknown")
	case len(page.Search) > maxSearchBytes:
		return page, badValue("search", "must be at most 200 bytes")
	}
	return page, nil
}

func countsView(c roster.Counts) api.Counts {
	view := api.Counts{
		Healthy: c.Members[roster.MemberHealthy], Joining: c.Members[roster.MemberJoining], Down: c.Members[roster.MemberDown],
		NoQuorum: c.Members[roster.MemberNoQuorum], Unknown: c.Members[roster.MemberUnknown],
		Newcomers: c.Newcomers, Waiting: c.Waiting, Outdated: c.Outdated, SeatsFound: c.SeatsFound, WaitingFound: c.WaitersFound,
	}
	for _, count := range c.Members {
		view.Members += count
	}
	return view
}
