package web

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func (s site) awaitRole(role string) {
	s.t.Helper()
	testenv.Eventually(s.t, 2*time.Minute, func() error {
		if r := s.get("/readyz"); r.status != http.StatusOK || r.header.Get("Muster-Role") != role {
			return fmt.Errorf("it is not a ready %s: %s", role, r.body)
		}
		return nil
	})
}

func TestSessionOutlivesItsLeader(t *testing.T) {
	store := storetest.Start(t, "etcd").URL("muster", "ttl=2m")
	leader, stop := serve(t, store)
	leader.awaitRole("leader")
	follower, _ := serve(t, store)
	follower.awaitRole("follower")
	leader.api("PUT /v1/clusters/prod", "name: prod\n"+groupSpec)
	leader.seat("2")

	origin := "Origin: " + follower.url
	browser := follower.signIn(adminToken, origin)
	if browser.cookie.Secure {
		t.Error("the TLS between replicas was taken for the browser's, which would drop this cookie")
	}
	const retire = "/ui/clusters/prod/do/retire"
	form := browser.get(retire + "?target=127.0.0.2").is(http.StatusOK).form().Encode()
	stop()
	follower.awaitRole("leader")
	browser.send("POST "+retire, form, origin).is(http.StatusSeeOther)
	browser.get("/ui/clusters/prod/events").is(http.StatusOK, "was retired")
}
