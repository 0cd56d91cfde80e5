package roster

// Which seats and waiters a status lists. A group may have 100,000, which nobody reads and which take 23 MB as JSON.

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Page chooses the seats and the waiters that a Status lists. The zero value lists none, and so gives a summary.
type Page struct {
	// Limit is for the seats, for the waiters and for each boot token's carriers. The offsets count those that match.
	Limit, Offset, WaiterOffset int
	// Member is a name, an index, an instance id or an address. It, State and Zone match exactly.
	Member string
	State  MemberState
	Zone   string
	// Outdated chooses only the members that are.
	Outdated bool
	// Search is words, each of which must be part of something that is shown of the instance.
	Search string
}

// Whole lists everything.
var Whole = Page{Limit: math.MaxInt}

// Counts are of the whole cluster, whatever the Page.
type Counts struct {
	// Members are by state. Newcomers are no members yet.
	Members                      map[MemberState]int
	Newcomers, Waiting, Outdated int
	// SeatsFound and WaitersFound match the Page, before its offsets and its limit.
	SeatsFound, WaitersFound int
}

// holds reports whether the one at this place among those that match is on the page.
func (p *Page) holds(place, offset int) bool { return place >= offset && place-offset < p.Limit }

// matches takes a function for the words, which cost too much to make for every seat if nobody searches.
func (p *Page) matches(who *instance, index int, state MemberState, words func() []string) bool {
	if p.Member != "" && !slices.Contains([]string{who.Name, who.ID, who.Address.String(), strconv.Itoa(index)}, p.Member) {
		return false
	}
	if (p.State != "" && p.State != state) || (p.Zone != "" && p.Zone != who.Zone) {
		return false
	}
	if p.Search == "" {
		return true
	}
	text := strings.ToLower(strings.Join(append(words(), who.Name, who.id(), who.Address.String(), who.Hostname, who.Zone, string(state)), " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(p.Search)), func(word string) bool { return !strings.Contains(text, word) })
}

// matchesSeat takes the state of the seat's member.
func (p *Page) matchesSeat(s *seat, state MemberState) bool {
	switch {
	case s.Member != nil && p.matches(&s.Member.instance, s.Index, state, func() []string { return []string{string(s.Member.Role), s.version()} }):
		return true
	case s.Newcomer != nil:
		return p.matches(s.Newcomer, s.Index, MemberJoining, func() []string { return []string{"newcomer"} })
	default:
		return s.vacant() && p.matches(&instance{Name: s.Name}, s.Index, "", func() []string { return []string{"vacant"} })
	}
}

func (p *Page) matchesWaiter(w *waiter, reason string) bool {
	who := w.instance()
	return !p.Outdated && p.matches(&who, noSeat, "", func() []string { return []string{reason} })
}
