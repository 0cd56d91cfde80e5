package web

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

var (
	errNoPage = &api.Problem{Status: http.StatusNotFound, Detail: "there is no such page"}
	errForged = &api.Problem{Status: http.StatusForbidden, Detail: "this form is not from your session; load the page again"}
)

// visit is one request of somebody who has signed in.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	api    *api.Client
	caller api.Token
	csrf   string
}

// frame is what every page has around it.
type frame struct {
	Title  string
	Caller api.Token
	CSRF   string
	// Live has the script keep the page current.
	Live bool
}

func (v *visit) frame(title string) frame { return frame{title, v.caller, v.csrf, true} }

// MayAct reports whether the token may change things and read user_data. A page offers neither to one that may not.
func (f frame) MayAct() bool { return f.Caller.Role == api.TokenRoleAdmin }

// Reaches reports whether the token may open a cluster's page.
func (f frame) Reaches(cluster string) bool {
	return len(f.Caller.Clusters) == 0 || slices.Contains(f.Caller.Clusters, cluster)
}

type problemPage struct {
	frame
	Detail string
}

// signedIn puts the token to the API on every request, so revoking it ends the session at once.
func (d *dashboard) signedIn(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, valid := d.session(r, time.Now())
		if !valid {
			toSignIn(w, r)
			return
		}
		v := &visit{w: w, r: r, ctx: r.Context(), api: d.client(w, r, s.Token), csrf: s.CSRF}
		var err error
		switch v.caller, err = decode[api.Token](v.api.GetCaller(v.ctx)); {
		case err != nil:
		case r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(r.PostFormValue("csrf")), []byte(s.CSRF)) != 1:
			err = errForged
		default:
			err = serve(v)
		}
		if err == nil {
			return
		}
		problem := problemOf(err)
		if problem.Status == http.StatusUnauthorized {
			toSignIn(w, r)
			return
		}
		page := problemPage{v.frame(http.StatusText(problem.Status)), problem.Detail}
		// Only these may pass by themselves.
		page.Live = r.Method == http.MethodGet && (problem.Code == "cluster_not_found" || problem.Status == http.StatusServiceUnavailable)
		show(w, problem.Status, "problem", page)
	})
}

func toSignIn(w http.ResponseWriter, r *http.Request) {
	target := signInPath
	if r.Method == http.MethodGet && r.URL.Path != root {
		target += "?next=" + url.QueryEscape(r.URL.RequestURI())
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

func problemOf(err error) api.Problem {
	if problem, is := errors.AsType[*api.Problem](err); is {
		return *problem
	}
	return api.Problem{Status: http.StatusInternalServerError, Detail: err.Error()}
}
