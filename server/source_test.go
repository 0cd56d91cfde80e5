package server

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
)

// Whatever the caller claims, the address that a trusted proxy appends is the source.
func FuzzForwardedFor(f *testing.F) {
	for _, seed := range []string{"", "10.0.0.2", "[::1]:80, a,,", "fe80::1%eth0"} {
		f.Add(seed)
	}
	h := &handlers{proxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	f.Fuzz(func(t *testing.T, claim string) {
		r := &http.Request{RemoteAddr: "10.0.0.1:1", Header: http.Header{"X-Forwarded-For": {claim + ", 192.0.2.7", "10.0.0.9"}}}
		var got netip.Addr
		h.resolveSource(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = source(r) })).ServeHTTP(httptest.NewRecorder(), r)
		if got.String() != "192.0.2.7" {
			t.Errorf("the source is %s", got)
		}
	})
}
