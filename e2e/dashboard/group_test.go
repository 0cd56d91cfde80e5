package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	fleetSpec = "name: fleet\nkind: group\nsize: 60\nmax_size: 70\nreplace_after: 1h\ncheck: {tcp: 16443}\n"
	fleetPage = "/ui/clusters/fleet"
	// filters is what the form shows, as a query.
	filters = "new URLSearchParams([...new FormData(document.querySelector('#filters'))].filter(([, value]) => value))"
)

// scene is a service and a browser, as one subtest uses them.
type scene struct {
	*browser
	s *rig.Service
}

func (b scene) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.s.URL + path))
}

// boot has an instance ask for its config and check in. It runs nothing.
func (b scene) boot(bootURL string, host int, zone string) *machine.Machine {
	b.t.Helper()
	m := &machine.Machine{ID: fmt.Sprint("i-", host), Address: b.s.Address(host), BootURL: bootURL, Dir: b.t.TempDir()}
	rig.AwaitAnswer(b.t, m, "cloud-config?zone="+zone, 5, http.StatusOK, "")
	rig.AwaitAnswer(b.t, m, "checkin", 0, http.StatusOK, "")
	return m
}

// seatFleet seats 60 members, the even ones in zone-1 and the odd ones in zone-10.
// fleet-2 and fleet-3 are down, fleet-4 is joining, and the rest are healthy.
func (b scene) seatFleet() {
	bootURL := b.s.Apply(fleetSpec)
	programs := map[int]net.Listener{}
	for index := range 60 {
		m := b.boot(bootURL, 2+index, []string{"zone-1", "zone-10"}[index%2])
		if index == 4 {
			continue
		}
		listener, err := net.Listen("tcp", m.Address.String()+":16443")
		b.must(err)
		b.t.Cleanup(func() { listener.Close() })
		programs[index] = listener
	}
	b.s.AwaitThat("fleet", "59 healthy", func(c api.Cluster) bool { return c.Counts.Healthy == 59 })
	b.must(programs[2].Close())
	b.must(programs[3].Close())
	b.s.AwaitThat("fleet", "2 down", func(c api.Cluster) bool { return c.Counts.Down == 2 })
}

// The subtests share one group and one browser, which take longer to start than any of them takes to run.
func TestGroup(t *testing.T) {
	t.Parallel()
	shared := scene{openBrowser(t), rig.StartPlainService(t)}
	shared.signIn(shared.s.URL, shared.s.Token)
	shared.seatFleet()
	run := func(name string, test func(scene)) {
		t.Run(name, func(t *testing.T) { test(scene{&browser{t, shared.ctx}, shared.s}) })
	}
	run("the top of the page says how it stands", topOfThePage)
	run("filters match exactly", exactFilters)
	run("the address holds the view", addressHoldsTheView)
	run("a member shows its time in state and its last check-in", timeInState)
	run("retiring promises no guard", retiringPromisesNoGuard)
	run("cancel is offered only while it cancels", cancelOnlyWhileItCancels)
	run("dependencies and published values", dependenciesAndValues)
	run("outdated members", outdatedMembers)
	run("a read-only token is offered nothing that fails", readOnlyToken) // last, as it signs the admin out
}

func topOfThePage(b scene) {
	b.open(fleetPage)
	b.see("#usable", "Partly", "57 of the 60")
	b.see("#tolerance", "0 more failures", "below its size")
	b.see("#findings", "What to do", "fleet-2", "fleet-3", "bring it back")
	b.is("document.querySelector('#snapshot')", "null")
	b.inspect("group-degraded")
	b.click(`#health a[href*="state=down"]`)
	b.seeSeats("fleet-2", "fleet-3")
	b.click(`#findings a[href*="member=fleet-3"]`)
	b.seeSeats("fleet-3")
	b.open("/ui/")
	b.see("#cluster-fleet", "Partly")
}

func exactFilters(b scene) {
	b.open(fleetPage)
	b.typeIn(`[name="zone"]`, "zone-1")
	b.typeIn(`[name="state"]`, "down")
	b.seeSeats("fleet-2")
	b.open(fleetPage)
	b.typeIn(`[name="member"]`, "fleet-1\r")
	b.seeSeats("fleet-1")

	b.open(fleetPage + "/events")
	b.typeIn(`[name="member"]`, "fleet-1")
	b.typeIn(`[name="type"]`, "seated")
	b.is("document.querySelectorAll('#timeline li').length", "1")
	b.see("#timeline", "i-3 at")
}

func addressHoldsTheView(b scene) {
	for _, list := range []struct{ path, pager, word string }{{fleetPage, "#pager-seats", "i-61"}, {fleetPage + "/events", "#pager-page", "fleet-59"}} {
		shows := func(query, rows string) {
			b.t.Helper()
			b.see(list.pager, rows)
			b.is(filters, query)
		}
		b.open(list.path + "?q=fleet")
		b.click(list.pager + ` [rel="next"]`)
		shows("q=fleet", "51–")
		b.typeIn(`[name="q"]`, " "+list.word)
		b.is(fmt.Sprintf("document.querySelector(%q)", list.pager), "null")
		searched := b.value(filters)

		b.value("history.back()")
		shows("q=fleet", "51–")
		b.value("history.back()")
		shows("q=fleet", "1–50")
		b.value("history.go(2)")
		b.is(filters, searched)
		b.do(chromedp.Reload())
		b.see("main", list.word)
		b.is(filters, searched)
		b.is(fmt.Sprintf("document.querySelector(%q)", list.pager), "null")
	}
}

func timeInState(b scene) {
	for index, state := range map[int]string{2: "down", 4: "joining"} {
		b.open(fleetPage)
		b.see(fmt.Sprintf("#seat-%d .state", index), state+" for ")
		b.see(fmt.Sprintf(`#seat-%d [data-label="Last check-in"]`, index), " ago")
		b.click(fmt.Sprintf("#seat-%d th a", index))
		b.see("#seat header", state+" for ")
		b.see("#last-checkin", " ago")
	}
}

func retiringPromisesNoGuard(b scene) {
	b.open(fleetPage)
	b.click("#seat-10 [data-confirm]")
	b.see("dialog[open]", "Retire fleet-10?", "does not check whether the group can spare it")
	testenv.Lacks(b.t, b.value("document.querySelector('dialog').innerText"), "refuses", "quorum")
	b.click("dialog [data-cancel]")
	b.is("document.querySelector('dialog').open", "false")
}

func cancelOnlyWhileItCancels(b scene) {
	// The service is frozen, so the action stays on its way for as long as the test likes.
	confirm := func() {
		b.s.Signal(syscall.SIGSTOP)
		defer b.s.Signal(syscall.SIGCONT)
		b.click("#confirm button")
		b.do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.Escape))
		b.is("document.querySelector('#confirm').checkVisibility()", "true")
		b.see("#confirm", "can no longer be cancelled")
		b.is("document.querySelector('[data-cancel]')", "null")
	}
	b.open(fleetPage)
	b.click("#seat-11 [data-confirm]")
	b.see("dialog[open]", "Retire fleet-11?")
	confirm()
	b.see("#latest", "fleet-11 (i-13", "was retired")
	b.click("#seat-12 [data-confirm]")
	b.see("dialog[open]", "Retire fleet-12?")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.is("document.querySelector('dialog').open", "false")

	// The same question as a page of its own, as in a new tab.
	b.open(fleetPage + "/do/retire?target=" + b.s.Address(15).String())
	confirm()
	b.see("#latest", "fleet-13 (i-15", "was retired")
	b.see("#seat-12", "i-14")
}

func dependenciesAndValues(b scene) {
	const value = "marker-77c1d0"
	bootURL := b.s.Apply("name: masters\nkind: group\nsize: 1\npublishes: [join_token]\nclients: [workers]")
	b.s.Apply("name: workers\nkind: group\nsize: 1\ndepends_on: [masters, fleet]")
	b.open("/ui/clusters/workers")
	b.see("#usable", "Not yet")
	b.see("#dependency-masters", "no quorum", "New instances wait", "yes")
	b.see("#dependency-fleet", "has quorum", "does not name workers")
	b.inspect("dependencies")

	founder := b.boot(bootURL, 100, "")
	b.click("#dependency-masters a")
	b.see("#published-join_token", "awaited")
	rig.AwaitAnswer(b.t, founder, "publish?name=join_token&seconds=7200&value="+value, 0, http.StatusOK, "")
	b.see("#published-join_token", "published", "masters-0", "in 1h 59m")
	b.see("#usable", "Yes")
	testenv.Lacks(b.t, b.value("document.documentElement.outerHTML"), value)
	b.inspect("published")
}

func outdatedMembers(b scene) {
	const spec = "name: dns\nkind: group\nsize: 2\n"
	b.boot(b.s.Apply(spec), 110, "")
	b.boot(b.s.Apply(spec+`templates: [{content: "#!/bin/sh\ntrue\n"}]`), 111, "")
	b.open("/ui/clusters/dns")
	b.see("#outdated", "1 member differs", "muster roll dns --outdated")
	testenv.Lacks(b.t, b.value("document.querySelector('#outdated').innerText"), "muster update")
	b.click("#outdated a")
	b.seeSeats("dns-0")
	b.see("#seat-0", "outdated")
	b.is(filters, "outdated=true")
}

func readOnlyToken(b scene) {
	b.boot(b.s.Apply("name: leased\nkind: group\nsize: 1"), 119, "")
	b.s.Run("lease", "leased", "leased-0", "--timeout", rig.Deadline.String())
	bootURL := b.s.Apply("name: gated\nkind: group\nsize: 1\nadmission: manual\ndepends_on: [fleet]")
	rig.AwaitAnswer(b.t, &machine.Machine{ID: "i-120", Address: b.s.Address(120), BootURL: bootURL, Dir: b.t.TempDir()}, "cloud-config", 0, http.StatusServiceUnavailable, "approve")
	b.s.Apply("name: edge\nkind: group\nsize: 1\ndepends_on: [gated]")
	signInAs := func(name, clusters string) {
		var reader api.Token
		b.must(json.Unmarshal([]byte(b.s.Run("token", "create", name, "--role", "read-only", "--cluster", clusters, "-o", "json")), &reader))
		b.open("/ui/")
		b.see("h1", "Clusters")
		b.click(".bar button")
		b.see("h1", "Sign in")
		b.signIn(b.s.URL, reader.Token)
	}
	signInAs("viewer", "fleet,leased,gated")
	for _, page := range []struct{ path, part, text string }{{"/ui/clusters/leased", "#leases", "leased-0"}, {"/ui/clusters/gated", "#waiting", "i-120"}} {
		b.open(page.path)
		b.see(page.part, page.text)
		b.is(`document.querySelectorAll('[data-confirm], a[href$="user-data"]').length`, "0")
		b.see("#read-only", "viewer is read-only")
	}
	b.inspect("read-only")
	b.open(fleetPage + "/do/retire?target=" + b.s.Address(2).String())
	b.see("#problem", "viewer is read-only")

	// Nor does it link to a cluster that the token does not reach.
	signInAs("team", "edge")
	b.open("/ui/clusters/edge")
	b.see("#dependency-gated", "gated")
	b.is(`document.querySelector('a[href$="gated"]')`, "null")
}

// seeSeats waits until exactly these seats are listed.
func (b *browser) seeSeats(names ...string) {
	b.t.Helper()
	b.is("[...document.querySelectorAll('#seats tbody th a')].map(link => link.innerText)", strings.Join(names, ","))
}
