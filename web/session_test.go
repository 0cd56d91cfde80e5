package web

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestCookieHidesTheTokenAndEnds(t *testing.T) {
	anybody := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	d, w := &dashboard{anybody, newSealer(make([]byte, 32))}, httptest.NewRecorder()
	r := httptest.NewRequest(http.MethodPost, "https://muster.example"+signInPath, strings.NewReader("token="+adminToken))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	d.signIn(w, r)
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	testenv.Must(t, err)
	if data, err := base64.RawURLEncoding.DecodeString(cookie.Value); err != nil || strings.Contains(string(data), adminToken) || !cookie.Secure {
		t.Errorf("the cookie is %s, which reads %q (%v)", cookie, data, err)
	}
	r.AddCookie(cookie)
	if s, valid := d.session(r, time.Now()); !valid || s.Token != adminToken {
		t.Error("the session is not honoured")
	}
	if _, valid := d.session(r, time.Now().Add(sessionLife+time.Minute)); valid {
		t.Error("the session outlives its end")
	}
	if _, valid := (&dashboard{sealer: newSealer([]byte(strings.Repeat("k", 32)))}).session(r, time.Now()); valid {
		t.Error("the cookie opens under another key")
	}
}
