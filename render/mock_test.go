package render

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const (
	bootToken = "s3cret-boot-token.~_"
	etcdSpec  = "kind: etcd\ntls: none\n"
	groupSpec = "kind: group\n"
)

func parse(t testing.TB, fields string) *spec.Spec {
	t.Helper()
	s, err := spec.Parse([]byte("name: prod\nsize: 3\nboot_token: " + bootToken + "\n" + fields))
	testenv.Must(t, err)
	return s
}

func founder() roster.Facts {
	own, other := netip.MustParseAddr("10.0.0.5"), netip.MustParseAddr("10.0.0.6")
	return roster.Facts{
		Cluster: "prod", Name: "prod-0", Address: own, InstanceID: "i-0a:b@c", Hostname: "own", Zone: "eu/1",
		State: roster.New, Size: 2, Token: "formation1",
		Peers:          []roster.Peer{{Name: "prod-0", Address: own}, {Name: "prod-1", Index: 1, Address: other}},
		InitialCluster: "prod-0=http://10.0.0.5:2380,prod-1=http://10.0.0.6:2380",
	}
}

// mock is a service that gives each route's answers in order, and repeats the last.
type mock struct {
	Origin
	mu      sync.Mutex
	answers map[string][]http.HandlerFunc
	forms   map[string][]url.Values
}

func newMock(t *testing.T, start func(*httptest.Server)) *mock {
	m := &mock{answers: map[string][]http.HandlerFunc{}, forms: map[string][]url.Values{}}
	server := httptest.NewUnstartedServer(m)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	m.URL = server.URL
	if certificate := server.Certificate(); certificate != nil {
		m.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := strings.TrimPrefix(r.URL.Path, "/boot/prod/"+bootToken)
	_ = r.ParseForm()
	m.mu.Lock()
	m.forms[route] = append(m.forms[route], r.PostForm)
	next := http.NotFound
	if queue := m.answers[route]; len(queue) > 0 {
		next, m.answers[route] = queue[0], queue[min(1, len(queue)-1):]
	}
	m.mu.Unlock()
	next(w, r)
}

func (m *mock) on(route string, answers ...http.HandlerFunc) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers[route] = answers
}

// asked returns the forms sent to route since the last call.
func (m *mock) asked(route string) []url.Values {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.forms, route)
	return m.forms[route]
}

// askedOnce is asked for a route that must have had exactly one request.
func (m *mock) askedOnce(t *testing.T, route string) url.Values {
	t.Helper()
	forms := m.asked(route)
	if len(forms) != 1 {
		t.Fatalf("%s was asked %d times, want once", route, len(forms))
	}
	return forms[0]
}

func reply[Body string | []byte](status int, body Body) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

// cutShort promises more than it sends.
func cutShort(body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000000")
		_, _ = w.Write(body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// echoURL is a proxy's error page.
func echoURL(w http.ResponseWriter, r *http.Request) {
	http.Error(w, "no route to "+r.URL.Path, http.StatusBadGateway)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	testenv.Equal(t, what, got, want)
}

var holds, lacks = testenv.Contains, testenv.Lacks
