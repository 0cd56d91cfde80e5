package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"slices"

	"github.com/muster-boot/muster/internal/api"
)

// How many rows a page of each list has.
const (
	seatRows, eventRows = 50, 50
	shortRows           = 10
	latestEvents        = 6
)

// clusterPage is what every tab of a cluster has.
type clusterPage struct {
	frame
	Cluster cluster
	Tab     string
	Filter  filter
}

// open reads a summary of the cluster.
func (v *visit) open(tab string) (clusterPage, error) {
	return v.openWith(tab, api.GetClusterParams{Limit: new(0)})
}

// openWith never reads more than one page of seats, whatever params ask for.
func (v *visit) openWith(tab string, params api.GetClusterParams) (clusterPage, error) {
	params.Limit = cmp.Or(params.Limit, new(seatRows))
	found, err := decode[api.Cluster](v.api.GetCluster(v.ctx, v.r.PathValue("name"), &params))
	if err != nil {
		return clusterPage{}, err
	}
	c, err := clusterOf(found)
	return clusterPage{v.frame(c.Name), c, tab, filterOf(v.r.URL.Query())}, err
}

// timeline returns a cluster's events, the newest first.
func (v *visit) timeline(c cluster) (api.EventList, error) {
	list, err := decode[api.EventList](v.api.ListEvents(v.ctx, c.Name, &api.ListEventsParams{}))
	slices.Reverse(list.Events)
	for i := range list.Events {
		if list.Events[i].Type == "stray" { // the API's word means nothing to a new reader
			list.Events[i].Type = "unknown-instance"
		}
	}
	return list, err
}

type overviewPage struct {
	clusterPage
	Findings paged[api.Finding]
	Seats    paged[seat]
	Waiting  paged[api.Waiter]
	Leases   paged[api.Lease]
	Events   []api.Event
	// Filterable is set where the lists are filtered, or too long to take in at a glance.
	Filterable bool
	States     []api.MemberState
}

func (v *visit) overview() (err error) {
	page, query := overviewPage{States: memberStates}, v.r.URL.Query()
	params := filterOf(query).params()
	// The first reading takes the pages that are asked for to exist. Where one does not, the second has the nearest.
	found := api.Counts{SeatsFound: math.MaxInt32, WaitingFound: math.MaxInt32}
	for again := true; again; {
		params.Offset, params.WaitingOffset = pagerOf(found.SeatsFound, query, "seats", seatRows).First-1, pagerOf(found.WaitingFound, query, "waiting", shortRows).First-1
		if page.clusterPage, err = v.openWith("overview", params); err != nil {
			return err
		}
		found = page.Cluster.Counts
		page.Seats.Pager, page.Waiting.Pager = pagerOf(found.SeatsFound, query, "seats", seatRows), pagerOf(found.WaitingFound, query, "waiting", shortRows)
		again = page.Seats.Pager.First <= params.Offset || page.Waiting.Pager.First <= params.WaitingOffset
	}
	c := page.Cluster
	list, err := v.timeline(c)
	if err != nil {
		return err
	}
	page.Events = list.Events[:min(len(list.Events), latestEvents)]
	page.Filterable = page.Filter.IsSet() || found.SeatsFound+found.WaitingFound > shortRows
	page.Findings = paginate(c.Findings, query, "findings", shortRows)
	page.Seats.Items, page.Waiting.Items = seatsOf(c), c.Waiting[:min(len(c.Waiting), shortRows)]
	page.Leases = paginate(page.Filter.leases(c.Leases, page.Seats.Items), query, "leases", shortRows)
	show(v.w, http.StatusOK, "overview", page)
	return nil
}

type eventsPage struct {
	clusterPage
	Events paged[api.Event]
	Missed int
	Types  []string
}

func (v *visit) events() error {
	page, err := v.open("events")
	if err != nil {
		return err
	}
	list, err := v.timeline(page.Cluster)
	if err != nil {
		return err
	}
	types := []string{page.Filter.Type} // it stays a choice, also once its events are no longer kept
	for _, e := range list.Events {
		types = append(types, e.Type)
	}
	slices.Sort(types)
	events := paginate(page.Filter.events(list.Events), v.r.URL.Query(), "page", eventRows)
	show(v.w, http.StatusOK, "events", eventsPage{page, events, int(list.Missed), slices.Compact(types)})
	return nil
}

type specPage struct {
	clusterPage
	InForce   string
	Revisions []revision
}

type revision struct {
	api.Revision
	Changes string
}

func (v *visit) spec() (err error) {
	var page specPage
	if page.clusterPage, err = v.open("spec"); err != nil {
		return err
	}
	list, err := decode[api.RevisionList](v.api.ListRevisions(v.ctx, page.Cluster.Name))
	if err != nil {
		return err
	}
	for _, r := range slices.Backward(list.Revisions) {
		page.Revisions = append(page.Revisions, revision{r, *cmp.Or(r.Diff, new(""))})
		if r.Number == page.Cluster.Revision {
			page.InForce = r.Spec
		}
	}
	if page.InForce == "" {
		page.InForce = indented(page.Cluster.Spec) // it was too large to keep as YAML
	}
	show(v.w, http.StatusOK, "spec", page)
	return nil
}

// indented leaves anything but JSON as it is.
func indented(text []byte) string {
	var out bytes.Buffer
	if json.Indent(&out, text, "", "  ") != nil {
		return string(text)
	}
	return out.String()
}

// document is a text that the API served, or why it did not. Either way the page around it is shown.
type document struct{ Text, Refusal string }

func documentOf(text []byte, err error) (document, int) {
	if err != nil {
		return document{Refusal: problemOf(err).Detail}, problemOf(err).Status
	}
	return document{Text: string(text)}, http.StatusOK
}

type userDataPage struct {
	clusterPage
	document
	Format string
}

func (v *visit) userData() error {
	page, err := v.open("user-data")
	if err != nil {
		return err
	}
	format := cmp.Or(api.UserDataFormat(v.r.URL.Query().Get("format")), api.UserDataFormatStub)
	text, status := documentOf(read(v.api.GetUserData(v.ctx, page.Cluster.Name, &api.GetUserDataParams{Format: format})))
	page.Live = status == http.StatusOK // asking again would only fill the log with refusals
	show(v.w, status, "user-data", userDataPage{page, text, string(format)})
	return nil
}
