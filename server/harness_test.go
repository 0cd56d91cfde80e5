package server

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/rs/zerolog"

	"github.com/muster-boot/muster"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	testAdminToken = "the-admin-token-of-the-tests"
	testBootToken  = "the-boot-token-of-the-tests"
	// Nothing listens on these ports, so the members of this cluster never answer.
	etcdSpec  = "name: prod\nkind: etcd\nsize: 1\ntls: none\nports: {client: 9, peer: 19}\nfound_after: 0s\nboot_token: " + testBootToken + "\n"
	groupSpec = "name: prod\nkind: group\nsize: 2\nfound_after: 0s\nboot_token: " + testBootToken + "\n"
	prodBoot  = "/boot/prod/" + testBootToken
)

var description = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(muster.OpenAPI))
	if err != nil {
		panic(err)
	}
	router, err := legacy.NewRouter(document) // it validates the document too
	if err != nil {
		panic(err)
	}
	return document, router
})

// harness is a real server on a loopback port. It checks every answer of the API against openapi.yaml.
type harness struct {
	t           *testing.T
	config      Config
	url, apiURL string
	client      http.Transport
	log         testenv.Transcript
	stop        func()
	server      *Server
}

func startHarness(t *testing.T, options ...func(*Config)) *harness {
	t.Helper()
	h := &harness{t: t}
	h.config = Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), AdminToken: testAdminToken, Log: zerolog.New(&h.log).Level(zerolog.DebugLevel)}
	for _, option := range options {
		option(&h.config)
	}
	h.start()
	t.Cleanup(func() {
		h.stop()
		testenv.Lacks(t, h.log.String(), testAdminToken, testBootToken)
	})
	return h
}

func (h *harness) start() {
	h.t.Helper()
	server, err := Open(h.t.Context(), h.config)
	h.must(err)
	h.server = server
	bootAddress, apiAddress := server.Addresses()
	h.url, h.apiURL = server.handlers.origins.scheme+"://"+bootAddress.String(), server.handlers.origins.scheme+"://"+apiAddress.String()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx) }()
	h.stop = sync.OnceFunc(func() {
		cancel()
		h.must(<-served)
		h.must(server.Close())
	})
}

func (h *harness) must(err error) {
	h.t.Helper()
	testenv.Must(h.t, err)
}

type reply struct {
	t      *testing.T
	asked  string
	status int
	header http.Header
	body   string
}

// is checks the status, and that the body holds each text.
func (r reply) is(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s gave %d, want %d: %.500s", r.asked, r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s gave %.500q, which lacks %q", r.asked, r.body, text)
		}
	}
	return r
}

func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	testenv.Lacks(r.t, r.body, texts...)
	return r
}

func parse[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.t.Fatalf("%s: %v in %s", r.asked, err, r.body)
	}
	return value
}

// send makes a request such as "GET /path" from a loopback address, with headers given as "Name: value".
func (h *harness) send(from, line, body string, headers ...string) reply {
	h.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, h.url+path, strings.NewReader(body))
	h.must(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	transport := h.client.Clone()
	transport.ExpectContinueTimeout = time.Minute // without it the body is sent at once, and a refusal resets the connection
	transport.DisableKeepAlives, transport.DialContext = true, (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext
	response, err := transport.RoundTrip(request)
	h.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	h.must(err)

	_, router := description()
	if route, parameters, err := router.FindRoute(request); err == nil && !bytes.Contains(text, []byte("no such route")) {
		input := &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route},
			Status:                 response.StatusCode, Header: response.Header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}
		if err := openapi3filter.ValidateResponse(context.Background(), input.SetBodyBytes(text)); err != nil {
			h.t.Errorf("%.200s: the answer %d breaks openapi.yaml: %v", line, response.StatusCode, err)
		}
	}
	return reply{h.t, line[:min(len(line), 200)], response.StatusCode, response.Header, string(text)}
}

func (h *harness) admin(line, body string, headers ...string) reply {
	h.t.Helper()
	return h.send("127.0.0.1", line, body, append(headers, "Authorization: Bearer "+testAdminToken)...)
}

func (h *harness) declare(spec string) {
	h.t.Helper()
	name, _, _ := strings.Cut(strings.TrimPrefix(spec, "name: "), "\n")
	if r := h.admin("PUT /v1/clusters/"+name, spec); r.status >= http.StatusMultipleChoices {
		h.t.Fatal(r.body)
	}
}

// boot calls a boot route of prod with GET, from 127.0.0.HOST.
func (h *harness) boot(host, route string) reply {
	h.t.Helper()
	return h.send("127.0.0."+host, "GET "+prodBoot+route, "")
}

// member seats an instance in the group prod, and has it check in.
func (h *harness) member(host string) {
	h.t.Helper()
	h.boot(host, "/cloud-config?id=i-"+host+"&disk=d"+host).is(http.StatusOK)
	h.boot(host, "/checkin").is(http.StatusOK, "ok")
}

func (h *harness) status() api.Cluster {
	h.t.Helper()
	return parse[api.Cluster](h.admin("GET /v1/clusters/prod", "").is(http.StatusOK))
}
