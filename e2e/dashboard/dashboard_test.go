package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestWatchAClusterLive(t *testing.T) {
	t.Parallel()
	const secret = "marker-3e91c7"
	const fields = "size: 3\nreplace_after: 2s\ntls: managed\nsnapshots: {every: 1h}\nsecrets: {key: " + secret + "}\ntemplates: [{content: \"#!/bin/sh\\necho '<b>' ${key}\\n\"}]\n"
	s, b := rig.StartPlainService(t), openBrowser(t)
	b.signIn(s.URL, s.Token)
	b.see("#welcome", "No cluster is declared yet", "muster apply")
	b.inspect("welcome")

	c := s.NewCluster("prod", "3.7", fields)
	b.click("#cluster-prod a")
	b.see("#phase", "gathering")
	b.see("#usable", "Not yet")
	b.see("#snapshot", "None")
	b.value("window.notReloaded = true")
	founders := c.Boot(2, 3)
	b.see("#waiting", "i-2", "i-3", "2 of 3 founders")
	b.inspect("gathering")
	founders = append(founders, c.Boot(4)...)
	b.see("#phase", "healthy")
	b.see("#usable", "Yes")
	b.see("#findings", "nothing wrong")
	b.see("#tolerance", "1 more failure")
	b.see("#seats", "leader", "voter")
	if report := s.Run("doctor", "prod"); strings.Count("\n"+report, "\nok ") != 5 {
		t.Errorf("the doctor says of a healthy cluster:\n%s", report)
	}

	b.see("#snapshot", "s ago", "every 1h")
	testenv.Contains(t, s.Get("/metrics"), `tolerance{cluster="prod"} 1`, `snapshot_interval_seconds{cluster="prod"} 3600`, `snapshot_timestamp_seconds{cluster="prod"} 1.`)

	victim := founders[1]
	row := "#seat-" + strings.TrimPrefix(victim.Seen().Name, "prod-")
	victim.PowerOff()
	b.see(row, victim.ID, "down")
	b.see("#phase", "degraded")
	b.see("#tolerance", "0 more failures")
	b.see("#usable", "Yes", "quorum")
	b.see("#findings", "fault", victim.Seen().Name, "boot a replacement")
	b.inspect("degraded")
	if report, err := s.Try("", "doctor", "prod"); err == nil || !strings.Contains(report, victim.Address.String()+":23790 refuses") || !strings.Contains(report, "to mend: start etcd") {
		t.Errorf("the doctor says of a killed member: %v\n%s", err, report)
	}
	successor := c.Boot(5)[0]
	b.see(row, "i-5", "voter", "healthy")
	b.see("#phase", "healthy")
	b.see("#latest", "promoted")
	b.await("window.notReloaded", "true")
	b.inspect("healthy")

	b.click(row + " th a")
	b.see("#config", "#cloud-config", victim.Seen().Name, "<b>", "(secret)")
	testenv.Lacks(t, b.value("document.body.innerHTML"), secret, "BEGIN PRIVATE KEY")
	b.inspect("seat")
	c.Declare(fields + "max_size: 5")
	b.click(`.tabs a[href$="spec"]`)
	b.see("#revision-2", "-max_size: 3", "+max_size: 5", "by admin")
	b.inspect("spec")
	b.click(`.tabs a[href$="user-data"]`)
	b.see("#text", "#part-handler")
	b.value("navigator.clipboard.writeText = undefined") // as over plain HTTP
	b.click("[data-copy]")
	b.await("window.copied ||= document.querySelector('#toast').innerText", "Copied.")
	if got := b.value("document.querySelector('#text').textContent"); got != s.Run("user-data", "prod") {
		t.Errorf("the user_data to copy is %q", got)
	}
	b.inspect("user-data")

	s.Apply("name: api\nkind: group\nsize: 2\ndepends_on: [prod]")
	s.Apply("name: queue\nkind: group\nsize: 3\ndepends_on: [prod]")
	s.Apply("name: workers\nkind: group\nsize: 40\ndepends_on: [api, queue, prod]")
	b.click(".brand")
	b.await("document.querySelectorAll('#graph .edge').length", "5")
	b.inspect("clusters")

	b.click("#cluster-prod a")
	b.see(row, "i-5")
	b.click(row + " [data-confirm]")
	b.see("dialog[open]", "refuses if that would cost quorum")
	b.click("dialog [data-cancel]")

	// Members that do not check in get no order, so the update waits.
	members := []*machine.Machine{founders[0], founders[2], successor}
	for _, m := range members {
		m.Mute(true)
	}
	const changed = fields + "settings: {snapshot-count: 5000}\n"
	c.Declare(changed)
	b.see("#outdated", "3 members differ", "muster update prod")
	b.see(row, "outdated: settings")
	c.Declare(changed + "update: auto")
	waits := s.AwaitThat("prod", "a member's turn", func(c api.Cluster) bool { return c.Operation != nil && c.Operation.Member != "" }).Operation
	b.see("#operation", "update", "running", "0 of 3 members", "turn of "+waits.Member, "check", "muster cancel prod")
	b.is("document.querySelector('#operation progress').max", "3")
	b.inspect("operation")

	members[0].PowerOff()
	members[1].PowerOff()
	b.see("#usable", "No\n", "no quorum")
	b.see("#findings", "quorum", "bring the members back")
	b.click(row + " [data-confirm]")
	b.see("dialog[open]", "Retire")
	b.click("dialog button")
	b.see("dialog[open]", "Refused:", "Cancel")
	b.inspect("refused")
	b.click("dialog [data-cancel]")
	b.inspect("no-quorum")

	var reader api.Token
	b.must(json.Unmarshal([]byte(s.Run("token", "create", "viewer", "--role", "read-only", "-o", "json")), &reader))
	b.click(".bar button")
	b.see("h1", "Sign in")
	b.signIn(s.URL+"/ui/clusters/prod", reader.Token)
	b.see("#read-only", "viewer")
	s.Run("token", "revoke", "viewer")
	b.see("h1", "Sign in")
}

func TestActByKeyboardWhileThePageChanges(t *testing.T) {
	t.Parallel()
	s, b := rig.StartPlainService(t), openBrowser(t)
	const spec = "name: fleet\nkind: group\nsize: 60\nmax_size: 70\nreplace_after: 1h\n"
	bootURL := s.Apply(spec)
	ask := func(host int, route string) {
		_, _, err := (&machine.Machine{ID: fmt.Sprint("i-", host), Address: s.Address(host), BootURL: bootURL, Dir: t.TempDir()}).Ask(t.Context(), route, 0)
		b.must(err)
	}
	for host := 2; host < 62; host++ {
		ask(host, "cloud-config")
	}
	b.signIn(s.URL+"/ui/clusters/fleet", s.Token)
	b.see("#pager-seats", "1–50 of 60")

	// A card appears above the reader's place, behind an open confirmation.
	b.do(chromedp.Focus(chromedp.CSS("#seat-30 [data-confirm]")), chromedp.KeyEvent(kb.Enter))
	b.see("dialog[open]", "Retire fleet-30?")
	const place = "document.querySelector('#seat-30').getBoundingClientRect().top"
	before := b.value(place)
	s.Apply(spec + "admission: manual")
	waiter := &machine.Machine{ID: "i-late", Address: s.Address(100), BootURL: bootURL, Dir: t.TempDir()}
	configured := make(chan error, 1)
	go func() {
		for {
			if status, _, err := waiter.Ask(t.Context(), "cloud-config", 5); status != http.StatusServiceUnavailable {
				configured <- err
				return
			}
		}
	}()
	b.see("#waiting", "i-late", "must approve")
	// A card's height need not be whole pixels, as scrolling is.
	if b.value("Math.abs("+place+" - "+before+") <= 1") != "true" {
		t.Errorf("the row moved from %s to %s", before, b.value(place))
	}
	b.await("document.activeElement.closest('dialog[open]') && document.activeElement.innerText", "Cancel")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await("document.activeElement.ariaLabel", "Retire fleet-30")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("dialog[open]", "Retire fleet-30?")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.see("#latest", "fleet-30 (i-32", "by admin")
	b.inspect("group")

	b.click("#waiting [data-confirm]")
	b.see("dialog[open]", "Approve i-late?")
	b.click("dialog button")
	b.see("#seat-30", "i-late")
	b.must(<-configured)
	b.click(`#pager-seats [rel="next"]`)
	b.see("#pager-seats", "51–60 of 60")
	b.do(chromedp.SendKeys(chromedp.CSS(`[name="q"]`), "i-late"))
	b.await("[...document.querySelectorAll('#seats tbody tr')].map(row => row.id) == 'seat-30'", "true")
	b.await("document.activeElement.value", "i-late")

	s.Kill()
	b.see("#stale", "muster does not answer")
	s.Start()
	b.await("document.querySelector('#stale').innerText == '' && document.activeElement.value", "i-late")
}
