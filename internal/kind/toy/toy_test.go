// Package toy is the smallest kind there can be, run against the real server. It is only a test, so no program links it.
package toy

import (
	"context"
	"embed"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/kind/group"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/server"
)

//go:embed *.sh
var guest embed.FS

func init() {
	kind.Register(&driver.Kind{
		Name:      "toy",
		Traits:    spec.Traits{Membership: spec.KeptByMuster, MaxSize: 2, Foreign: []string{"settings", "keys", "adopt", "snapshots"}},
		NewDriver: func() driver.Driver { return toyDriver{} },
		Script:    driver.GuestFile(guest, "toy.sh"),
		Start:     func(_ *spec.Spec, f roster.Facts) string { return "TOY_NAME=" + f.Name + "\n" },
	})
}

// toyDriver dials nothing, and finds every member healthy. Like a group, it has no membership of its own to change.
type toyDriver struct{ group.Driver }

func (toyDriver) Probe(ctx context.Context, round roster.Round) map[netip.Addr]roster.Probe {
	return driver.ProbeAll(ctx, round.Addresses, func(context.Context, netip.Addr) roster.Probe { return roster.Probe{Answers: true, Serves: true} })
}

func TestToyIsDeclaredBootedAndProbed(t *testing.T) {
	const token = "the-token-of-the-toy-test"
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	service, err := server.Open(t.Context(), server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), AdminToken: token})
	must(err)
	served := make(chan error, 1)
	go func() { served <- service.Serve(t.Context()) }()
	t.Cleanup(func() { must(errors.Join(<-served, service.Close())) })
	address, _ := service.Addresses()

	// Nothing listens on the port of the check, so only the toy's driver can make the cluster healthy.
	const toys = "name: toys\nkind: toy\ncheck: {tcp: 9}\nfound_after: 0s\nboot_token: " + token
	for _, step := range []struct{ method, path, body, want string }{
		{"PUT", "/v1/clusters/toys", toys + "\nsize: 3", "is at most 2 for kind toy"},
		{"PUT", "/v1/clusters/toys", toys + "\nsize: 1", `"kind":"toy"`},
		{"GET", "/boot/toys/" + token + "/cloud-config?id=i-1&disk=d1", "", `say "playing as $(field TOY_NAME)"`},
		{"GET", "/boot/toys/" + token + "/start?id=i-1&disk=d1", "", "TOY_NAME=toys-0\n"},
		{"GET", "/v1/clusters/toys/ready?need=healthy&wait=30", "", `"phase":"healthy"`},
	} {
		request, err := http.NewRequest(step.method, "http://"+address.String()+step.path, strings.NewReader(step.body))
		must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		must(err)
		answer, err := io.ReadAll(response.Body)
		must(errors.Join(err, response.Body.Close()))
		if !strings.Contains(string(answer), step.want) {
			t.Fatalf("%s %s gave %s, which lacks %q", step.method, step.path, answer, step.want)
		}
	}
}
