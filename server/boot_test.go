package server

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
)

const formType = "Content-Type: application/x-www-form-urlencoded"

func (h *harness) isUntouched() {
	h.t.Helper()
	if status := h.status(); len(status.Members)+len(status.Newcomers)+len(status.Waiting) > 0 {
		h.t.Errorf("the cluster has changed: %+v", status)
	}
}

func TestBadValuesAreNamedAndChangeNothing(t *testing.T) {
	h := startHarness(t)
	h.declare(etcdSpec)
	hostile := []string{"a b", "a\nb", "$(id)", "a'b", `a"b`, "a;b", "a\x00", "é", "-rf", "{{x}}", "<b>", strings.Repeat("a", 129)}
	for _, route := range []string{"/cloud-config", "/start", "/checkin", "/facts", "/ready"} {
		for _, field := range []string{"id", "disk", "address", "hostname", "zone", "version", "started", "wait", "formation"} {
			for _, value := range hostile {
				if value == "-rf" && (field == "disk" || field == "formation") {
					continue // URL-safe base64 can begin so, and these two are only ever compared
				}
				h.send("127.0.0.2", "POST "+prodBoot+route, url.Values{field: {value}}.Encode(), formType).is(http.StatusBadRequest, field+": must be").lacks(value)
			}
		}
	}
	h.boot("2", "/start?wait=56").is(http.StatusBadRequest, "wait: must be")
	h.boot("2", "/start?wait=-1").is(http.StatusBadRequest, "wait: must be")
	h.boot("2", "/start?id=a&id=b").is(http.StatusBadRequest, "id: is given twice")
	h.boot("2", "/start?id=%zz").is(http.StatusBadRequest, "URL-encoded")
	h.boot("2", "/start?address=127.0.0.3").is(http.StatusForbidden, "address:")
	h.boot("2", "/start?address=fe80::1%25eth0").is(http.StatusForbidden, "link-local")
	h.send("127.0.0.2", "POST "+prodBoot+"/start", `{"id": "a"}`, "Content-Type: application/json").is(http.StatusBadRequest, "Content-Type")
	h.send("127.0.0.2", "POST "+prodBoot+"/start", "x="+strings.Repeat("a", maxFormBytes), formType).is(http.StatusRequestEntityTooLarge, "16 KiB")
	h.send("127.0.0.2", "GET "+prodBoot+"/start", "", "X-Filler: "+strings.Repeat("a", 2*maxHeaderBytes)).is(http.StatusRequestHeaderFieldsTooLarge)
	h.send("127.0.0.2", "DELETE "+prodBoot+"/start", "").is(http.StatusMethodNotAllowed)
	h.isUntouched()
}

func TestUnknownClusterAndWrongTokenLookAlike(t *testing.T) {
	h := startHarness(t)
	h.declare(etcdSpec)
	wrong := h.send("127.0.0.2", "GET /boot/prod/"+testBootToken+"x/start", "").is(http.StatusNotFound)
	for _, path := range []string{"/boot/other/" + testBootToken + "/start", "/boot/" + testBootToken + "/prod/loader"} {
		h.send("127.0.0.2", "GET "+path, "").is(http.StatusNotFound, wrong.body)
	}
	h.boot("2", "/no-such-route").is(http.StatusNotFound)
	h.isUntouched()
}

func TestOnlyConfigAndStartTakeASeat(t *testing.T) {
	h := startHarness(t)
	h.declare(etcdSpec)
	h.boot("2", "/loader").is(http.StatusOK, "\n#end\n")
	h.boot("2", "/facts").is(http.StatusConflict, "no seat")
	h.boot("2", "/ready?wait=0").is(http.StatusServiceUnavailable, "no seat")
	h.boot("2", "/checkin").is(http.StatusOK, "ok")
	h.send("127.0.0.2", "HEAD "+prodBoot+"/cloud-config", "").is(http.StatusServiceUnavailable)
	h.send("127.0.0.2", "HEAD "+prodBoot+"/start", "").is(http.StatusServiceUnavailable)
	h.send("127.0.0.2", "HEAD "+prodBoot+"/checkin?formation=unknown", "").is(http.StatusOK)
	h.isUntouched()

	config := h.send("127.0.0.2", "POST "+prodBoot+"/cloud-config", "id=i-2&zone=eu-1a&hostname=", formType).is(http.StatusOK, "MUSTER_STATE=new")
	if config.header.Get("Cache-Control") != "no-store" {
		t.Error("an answer that says `new` may be cached")
	}
	h.send("127.0.0.2", "HEAD "+prodBoot+"/cloud-config", "").is(http.StatusOK)
	facts := parse[roster.Facts](h.boot("2", "/facts").is(http.StatusOK))
	if facts.InstanceID != "i-2" || facts.Zone != "eu-1a" || facts.InitialCluster != "prod-0=http://127.0.0.2:19" {
		t.Errorf("the facts are %+v", facts)
	}
}

func (h *harness) awaitWaiter() {
	h.t.Helper()
	testenv.Eventually(h.t, time.Minute, func() error {
		if len(h.status().Waiting) == 0 {
			return errors.New("nobody waits")
		}
		return nil
	})
}

func TestHeldRequestIsAnsweredWhenTheLastFounderComes(t *testing.T) {
	h := startHarness(t)
	h.declare(strings.Replace(etcdSpec, "size: 1", "size: 2", 1))
	held := make(chan reply, 1)
	go func() { held <- h.boot("2", "/start?wait=55") }()
	h.awaitWaiter()
	h.boot("3", "/start").is(http.StatusOK, "ETCD_NAME=prod-1")
	(<-held).is(http.StatusOK, "ETCD_NAME=prod-0", "STATE=new")
}

func TestFleetLockNeedsItsHeaderAndASeat(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	h.member("2")
	const body, header = `{"client_params": {"id": "c988d2509fdf", "group": "default"}}`, "fleet-lock-protocol: true"
	h.send("127.0.0.2", "POST "+prodBoot+"/v1/pre-reboot", body).is(http.StatusBadRequest, `"kind":"bad_request"`)
	h.send("127.0.0.2", "POST "+prodBoot+"/v1/pre-reboot", `{"client_params": {"id": "a b"}}`, header).is(http.StatusBadRequest, "client_params.id")
	h.send("127.0.0.9", "POST "+prodBoot+"/v1/pre-reboot", strings.Replace(body, "c988d2509fdf", "i-2", 1), header).is(http.StatusConflict, "no_seat")
	h.send("127.0.0.2", "POST "+prodBoot+"/v1/pre-reboot", body, header).is(http.StatusOK)
	if leases := h.status().Leases; len(leases) != 1 || leases[0].Holder != "fleetlock:c988d2509fdf" {
		t.Errorf("the leases are %+v", leases)
	}
}

func FuzzBootForm(f *testing.F) {
	for _, seed := range []string{"id=i-1&disk=abc&address=10.0.0.1&hostname=h&zone=a/b&version=v3.7.4-rc.1&started=1&wait=55", "id=%0a", "address=::ffff:1.2.3.4", "wait=1&wait=1", "id=a;b", "problem=a%0A%ff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		form, err := parseBootForm(encoded, netip.MustParseAddr("10.0.0.1"))
		if err != nil {
			return
		}
		text := form.ID + form.PreviousID + form.Disk + form.Hostname + form.Zone + form.Version + form.Formation
		if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > 'z' || strings.ContainsRune("\"'`$\\#&;<>()*?%=,![]", r) }) {
			t.Errorf("%q passed", text)
		}
		if len(form.Problem) > maxProblemBytes || strings.ContainsFunc(form.Problem, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("the problem %q passed", form.Problem)
		}
		if !form.Address.IsValid() || form.wait < 0 || form.wait > maxWaitSeconds*time.Second {
			t.Errorf("%+v passed", form)
		}
	})
}

func TestNoProblemMakesACheckInFail(t *testing.T) {
	for sent, want := range map[string]string{
		"":                                  "",
		"problem=etcd+failed%3A+%3Cb%3E&":   "etcd failed: <b>",
		"problem=a%0Ab%1B%FF%C3%BC&":        "a?b???",
		"problem=100%;full&problem=second&": "100%;full",
		"problem=" + strings.Repeat("x", 9000) + "&": strings.Repeat("x", 400),
	} {
		form, err := parseBootForm("id=i-1&"+sent+"zone=a", netip.MustParseAddr("10.0.0.1"))
		if err != nil || form.Problem != want || form.ID != "i-1" || form.Zone != "a" {
			t.Errorf("%.40q gave %+v, %v", sent, form, err)
		}
	}
}
