package web

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/server"
)

const (
	adminToken = "the-admin-token-of-the-tests"
	bootToken  = "the-boot-token-of-the-tests"
	groupSpec  = "kind: group\nsize: 2\nfound_after: 0s\nnetworks: [127.0.0.0/8]\nboot_token: " + bootToken + "\n"
)

// site is a real server, as one browser sees it.
type site struct {
	t            testing.TB
	url, bootURL string
	cookie       *http.Cookie
}

// serve starts a server, which is a replica if it is given a store.
func serve(t testing.TB, store string) (s site, stop func()) {
	t.Helper()
	config := server.Config{
		Listen: "127.0.0.1:0", APIListen: "127.0.0.1:0", DataDir: t.TempDir(), AdminToken: adminToken, Key: strings.Repeat("k", 32), Dashboard: New,
		Store: store, URL: "http://127.0.0.1:7480",
	}
	service, err := server.Open(t.Context(), config)
	testenv.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- service.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testenv.Must(t, <-served)
		testenv.Must(t, service.Close())
	})
	t.Cleanup(stop)
	boot, operators := service.Addresses()
	return site{t: t, url: "http://" + operators.String(), bootURL: "http://" + boot.String()}, stop
}

func startSite(t *testing.T) site {
	t.Helper()
	s, _ := serve(t, "")
	s.api("PUT /v1/clusters/prod", "name: prod\n"+groupSpec)
	s.seat("2")
	return s
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("got %d, want %d: %s", r.status, status, r.body)
	}
	testenv.Contains(r.t, r.body, texts...)
	return r
}

func (r reply) lacks(texts ...string) {
	r.t.Helper()
	testenv.Lacks(r.t, r.body, texts...)
}

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

func (r reply) form() url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(r.body, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	return form
}

func (s site) send(line, body string, headers ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	testenv.Must(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	if s.cookie != nil {
		request.AddCookie(s.cookie)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	testenv.Must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testenv.Must(s.t, err)
	return reply{s.t, response.StatusCode, response.Header, string(text)}
}

func (s site) get(path string) reply {
	s.t.Helper()
	return s.send("GET "+path, "")
}

func (s site) api(line, body string) reply {
	s.t.Helper()
	r := s.send(line, body, "Authorization: Bearer "+adminToken)
	if r.status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s: %s", line, r.body)
	}
	return r
}

func (s site) seat(host string) {
	s.t.Helper()
	s.url = s.bootURL
	for _, route := range []string{"cloud-config", "checkin"} {
		s.get(fmt.Sprintf("/boot/prod/%s/%s?id=i-%s&disk=d%[3]s&address=127.0.0.%[3]s", bootToken, route, host)).is(http.StatusOK)
	}
}

func (s site) token(request string) string {
	s.t.Helper()
	var token api.Token
	testenv.Must(s.t, json.Unmarshal([]byte(s.api("POST /v1/tokens", request).body), &token))
	return token.Token
}

func (s site) signIn(token string, headers ...string) site {
	s.t.Helper()
	cookie, err := http.ParseSetCookie(s.send("POST /ui/sign-in", "token="+token, headers...).is(http.StatusSeeOther).header.Get("Set-Cookie"))
	testenv.Must(s.t, err)
	s.cookie = cookie
	return s
}

var clusterPages = []string{"", "/events", "/spec", "/user-data", "/seats/0", "/do/retire?target=127.0.0.2"}

func TestSignIn(t *testing.T) {
	s := startSite(t)
	for _, page := range clusterPages {
		s.get("/ui/clusters/prod"+page).is(http.StatusSeeOther, "/ui/sign-in?next=")
	}
	s.send("POST /ui/sign-in", "token="+bootToken).is(http.StatusUnauthorized, "not an API token").lacks(bootToken)
	s.send("POST /ui/sign-in", "token="+adminToken, "Origin: https://elsewhere.example").is(http.StatusForbidden)

	admin := s.signIn(adminToken)
	if c := admin.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure || c.Path != root {
		t.Errorf("the cookie is %s", c)
	}
	if c := s.signIn(adminToken, "Origin: https"+strings.TrimPrefix(s.url, "http")).cookie; !c.Secure {
		t.Errorf("under TLS the cookie is %s", c)
	}
	admin.get("/v1/clusters").is(http.StatusUnauthorized)

	instances := admin
	instances.url = s.bootURL
	instances.get(root).is(http.StatusNotFound)

	if gone := admin.send("POST /ui/sign-out", admin.get(root).form().Encode()).header.Get("Set-Cookie"); !strings.Contains(gone, "Max-Age=0") {
		t.Errorf("signing out sets %q", gone)
	}
}

func TestSignInLeadsOnlyToOwnPages(t *testing.T) {
	for next, want := range map[string]string{
		"/ui/clusters/prod?q=a": "/ui/clusters/prod?q=a", "": root, "//elsewhere.example": root,
		"https://elsewhere.example/ui/clusters/x": "/ui/clusters/x", `/ui/clusters/../../\elsewhere.example`: root,
	} {
		if got := ownPage(next); got != want {
			t.Errorf("%q leads to %q, want %q", next, got, want)
		}
	}
}

func TestPagesObeyTheToken(t *testing.T) {
	s := startSite(t)
	s.api("PUT /v1/clusters/other", "name: other\ndepends_on: [prod]\n"+groupSpec)
	reader := s.signIn(s.token(`{"name": "reader", "role": "read-only"}`))
	limited := s.signIn(s.token(`{"name": "team", "role": "admin", "clusters": ["other"]}`))
	for _, page := range clusterPages {
		reader.get("/ui/clusters/prod"+page).lacks(bootToken, "part-handler")
		limited.get("/ui/clusters/prod" + page).is(http.StatusForbidden).lacks("i-2")
	}
	reader.get("/ui/clusters/prod/user-data").is(http.StatusForbidden, "read-only")
	reader.get("/ui/clusters/prod/seats/0").is(http.StatusOK, "#cloud-config")
	limited.get("/ui/clusters/other/user-data").is(http.StatusOK, bootToken)
	limited.get(root).is(http.StatusOK, `id="cluster-other"`, "not for this token").lacks(`id="cluster-prod"`)
	s.api("DELETE /v1/tokens/reader", "")
	reader.get(root).is(http.StatusSeeOther, signInPath)
}

func TestActionsNeedTheirConfirmation(t *testing.T) {
	s := startSite(t)
	ops := s.signIn(s.token(`{"name": "ops", "role": "admin"}`))
	const release, retire = "/ui/clusters/prod/do/release", "/ui/clusters/prod/do/retire"
	s.api("POST /v1/clusters/prod/leases", `{"member": "prod-0", "reason": "reboot", "holder": "<i>x</i>"}`)
	for _, page := range clusterPages {
		r := ops.get("/ui/clusters/prod" + page).is(http.StatusOK)
		r.lacks("<i>", "<script>", "<style", " style=")
		if r.header.Get("Content-Security-Policy") != policy {
			t.Errorf("%q has no policy", page)
		}
	}
	ops.get("/ui/clusters/prod").is(http.StatusOK, "&lt;i&gt;x&lt;/i&gt;")

	form := ops.get(release+"?target=0").is(http.StatusOK, "Release the lease on prod-0?").form().Encode()
	ops.send("POST "+release, form, "Sec-Fetch-Site: same-site").is(http.StatusForbidden)
	s.signIn(adminToken).send("POST "+release, form).is(http.StatusForbidden, "not from your session")
	ops.send("POST "+release, form).is(http.StatusSeeOther)
	s.api("GET /v1/clusters/prod", "").is(http.StatusOK, `"leases":[]`)
	s.api("GET /v1/clusters/prod/events", "").is(http.StatusOK, `"token":"ops"`)

	// Another instance takes the seat, at the same address, while the question is open.
	form = ops.get(retire + "?target=127.0.0.2").form().Encode()
	s.api("DELETE /v1/clusters/prod/members/prod-0", "")
	boot := s
	boot.url = s.bootURL
	boot.get("/boot/prod/" + bootToken + "/cloud-config?id=i-next&disk=next&address=127.0.0.2").is(http.StatusOK)
	ops.send("POST "+retire, form).is(http.StatusConflict, "Nothing was done")
	s.api("GET /v1/clusters/prod", "").is(http.StatusOK, "i-next")
}

func TestLargeGroupIsReadByThePage(t *testing.T) {
	s, _ := serve(t, "")
	s.api("PUT /v1/clusters/fleet", "name: fleet\n"+strings.Replace(groupSpec, "size: 2", "size: 120\nfounders: 120", 1))
	boot := site{t: t, url: s.bootURL}
	for i := range 120 {
		boot.get(fmt.Sprintf("/boot/fleet/%s/start?wait=0&id=i-%d&address=127.0.1.%[2]d&zone=zone-%d", bootToken, i, i%2))
	}
	boot.get("/boot/fleet/" + bootToken + "/checkin?address=127.0.1.77").is(http.StatusOK)
	s = s.signIn(adminToken)
	s.get("/ui/clusters/fleet").is(http.StatusOK, "1–50 of 120", "<b>1</b> of 120", ">fleet-49<").lacks(`id="seat-50"`)
	s.get("/ui/clusters/fleet?seats=999").is(http.StatusOK, "101–120 of 120", ">fleet-119<")
	s.get("/ui/clusters/fleet?q=zone-1").is(http.StatusOK, "of 60", "?q=zone-1&amp;seats=2")
	s.get("/ui/clusters/fleet?q=HEALTHY+zone-1").is(http.StatusOK, ">fleet-77<").lacks(`id="seat-1"`, "pager-seats")
	s.get("/ui/clusters/fleet/seats/119").is(http.StatusOK, "i-119")
}

func TestReaderSeesNoFormationToken(t *testing.T) {
	s := startSite(t)
	token := regexp.MustCompile(`formation"\n.*\n.*\n +(\w+)`).FindStringSubmatch(s.api("GET /v1/clusters/prod/members/0/cloud-config", "").body)[1]
	reader := s.signIn(s.token(`{"name": "reader", "role": "read-only"}`))
	reader.get("/ui/").lacks(token)
	for _, page := range clusterPages {
		reader.get("/ui/clusters/prod" + page).lacks(token)
	}
}
