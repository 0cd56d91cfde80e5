package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/muster-boot/muster/internal/api"
)

var memberStates = []api.MemberState{api.MemberStateHealthy, api.MemberStateJoining, api.MemberStateDown, api.MemberStateNoQuorum, api.MemberStateUnknown}

// filter is what the address chooses of a page's lists. Search matches parts of words, and the rest match exactly.
type filter struct {
	Search, Member, Zone string
	State                api.MemberState
	Outdated             bool
	// Type is an event's.
	Type string
}

func filterOf(query url.Values) filter {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	return filter{
		Search: get("q"), Member: get("member"), Zone: get("zone"), Type: get("type"),
		State: api.MemberState(get("state")), Outdated: get("outdated") == "true",
	}
}

func (f filter) IsSet() bool { return f != filter{} }

// params has the API choose the seats and the waiters, which may be too many to read.
func (f filter) params() api.GetClusterParams {
	return api.GetClusterParams{Search: f.Search, Member: f.Member, Zone: f.Zone, State: f.State, Outdated: f.Outdated}
}

// leases have no state or zone of their own, so under an exact filter they follow the seats that are listed.
func (f filter) leases(all []api.Lease, listed []seat) []api.Lease {
	if onlySearches := f == (filter{Search: f.Search}); onlySearches {
		return matching(all, f.Search, func(l api.Lease) []string { return []string{l.Member, l.InstanceID, l.Holder} })
	}
	return slices.DeleteFunc(slices.Clone(all), func(l api.Lease) bool {
		return !slices.ContainsFunc(listed, func(s seat) bool { return s.Index == l.Index })
	})
}

func (f filter) events(all []api.Event) []api.Event {
	excludes := func(wanted, value string) bool { return wanted != "" && wanted != value }
	all = slices.DeleteFunc(slices.Clone(all), func(e api.Event) bool { return excludes(f.Member, e.Member) || excludes(f.Type, e.Type) })
	return matching(all, f.Search, func(e api.Event) []string { return []string{e.Type, e.Member, e.Message, e.Token} })
}

// matching keeps the items that have every word of search in one of their fields.
func matching[T any](all []T, search string, fields func(T) []string) []T {
	words := strings.Fields(strings.ToLower(search))
	if len(words) == 0 {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		text := strings.ToLower(strings.Join(fields(item), " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
}
