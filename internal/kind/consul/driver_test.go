package consul

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// mock returns the spec and the address of an agent that is played by handler.
func mock(t *testing.T, fields string, handler http.HandlerFunc) (*spec.Spec, netip.Addr) {
	t.Helper()
	agent := httptest.NewServer(handler)
	t.Cleanup(agent.Close)
	at := netip.MustParseAddrPort(agent.Listener.Addr().String())
	s, err := spec.Parse(fmt.Appendf(nil, "name: a\nkind: consul\nsize: 1\ntls: none\nports: {client: %d}\n%s", at.Port(), fields))
	testenv.Must(t, err)
	return s, at.Addr()
}

func TestClientTakesNothingFromTheEnvironment(t *testing.T) {
	for _, name := range []string{"HTTP_TOKEN", "HTTP_TOKEN_FILE", "HTTP_AUTH", "NAMESPACE", "PARTITION", "CACERT"} {
		t.Setenv("CONSUL_"+name, t.TempDir()+"/absent")
	}
	t.Setenv("CONSUL_HTTP_SSL", "true")
	for fields, want := range map[string]string{"": "", "auth: {token: 0123456789abcdef}": "0123456789abcdef"} {
		client, err := Client(mock(t, fields, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, "%q", r.URL.RawQuery+r.Header.Get("Authorization")+r.Header.Get(tokenHeader))
		}))
		testenv.Must(t, err)
		if sent, err := client.Status().Leader(); err != nil || sent != want {
			t.Errorf("the request carried %q, not %q: %v", sent, want, err)
		}
	}
}

func TestRemovalLeavesAnotherServerAtTheAddressAlone(t *testing.T) {
	s, address := mock(t, "", func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/agent/members":
			fmt.Fprint(w, `[{"Name": "a-0-old", "Status": 1, "Tags": {"id": "old"}}]`)
		case "/v1/agent/self":
			fmt.Fprint(w, `{"Config": {"NodeID": "successor"}}`)
		default:
			t.Errorf("it calls %s %s", r.Method, r.URL)
		}
	})
	var d Driver
	defer d.Close()
	outcome := d.Do(t.Context(), s, roster.Action{Kind: roster.Remove, MemberID: "old", Via: address, Leaver: address})
	if !outcome.Refused || !strings.Contains(outcome.Error, "gossip still has a-0-old alive") {
		t.Errorf("the outcome is %+v", outcome)
	}
}
