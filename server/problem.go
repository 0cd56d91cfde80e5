package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

const retryAfterSeconds = 1

// fault is an error that the server itself finds in a request.
type fault struct {
	status       int
	code         string
	field, cause string
}

func (f *fault) Error() string {
	if f.field == "" {
		return f.cause
	}
	return f.field + ": " + f.cause
}

// badValue never repeats the value: it failed its pattern, so it is fit for no console or log.
func badValue(field, cause string) *fault {
	return &fault{http.StatusBadRequest, string(roster.BadValue), field, cause}
}

var refusalStatus = map[roster.Code]int{
	roster.NotYet:      http.StatusServiceUnavailable,
	roster.BadValue:    http.StatusBadRequest,
	roster.Forbidden:   http.StatusForbidden,
	roster.Gone:        http.StatusGone,
	roster.NoBootToken: http.StatusNotFound,
	roster.NoMember:    http.StatusNotFound,
}

// describe turns any error into what the caller is told.
func (h *handlers) describe(w http.ResponseWriter, err error) api.Problem {
	p := api.Problem{Detail: err.Error()}
	if f, is := errors.AsType[*fault](err); is {
		p.Status, p.Code, p.Field = f.status, f.code, f.field
	} else if no, is := errors.AsType[*roster.Refusal](err); is {
		p.Status, p.Code = cmp.Or(refusalStatus[no.Code], http.StatusConflict), string(no.Code)
	} else if bad, is := errors.AsType[*spec.Error](err); is {
		p.Status, p.Code, p.Field, p.Line = http.StatusUnprocessableEntity, "invalid_spec", bad.Field, bad.Line
	} else if large, is := errors.AsType[*http.MaxBytesError](err); is {
		p.Status, p.Code, p.Detail = http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is larger than the limit of %d KiB", large.Limit>>10)
	}
	switch {
	case p.Status != 0:
	case errors.Is(err, steward.ErrNotFound):
		p.Status, p.Code = http.StatusNotFound, "cluster_not_found"
	case errors.Is(err, snapshot.ErrNotFound):
		p.Status, p.Code = http.StatusNotFound, "snapshot_not_found"
	case errors.Is(err, steward.ErrSnapshot), errors.Is(err, snapshot.ErrBucket):
		p.Status, p.Code = http.StatusBadGateway, "snapshot_failed"
	case errors.Is(err, snapshot.ErrDamaged):
		p.Status, p.Code = http.StatusUnprocessableEntity, "bad_snapshot"
	case errors.Is(err, steward.ErrStale):
		p.Status, p.Code = http.StatusPreconditionFailed, "stale_revision"
	case errors.Is(err, steward.ErrDependents):
		p.Status, p.Code = http.StatusConflict, "has_dependents"
	case errors.Is(err, steward.ErrCluster):
		p.Status, p.Code = http.StatusServiceUnavailable, "cluster_failing"
	case errors.Is(err, steward.ErrStore):
		p.Status, p.Code, p.Detail = http.StatusServiceUnavailable, "store_failing", steward.ErrStore.Error()+"; the server's log says why"
	default:
		h.log.Error().Str("request_id", requestID(w)).Err(err).Msg("a request failed")
		p.Status, p.Code, p.Detail = http.StatusInternalServerError, "internal", "muster failed; the server's log says why, under request_id "+requestID(w)
	}
	p.Title = http.StatusText(p.Status)
	return p
}

// problem answers an operator's request with an error.
func (h *handlers) problem(w http.ResponseWriter, err error) {
	p := h.describe(w, err)
	writeJSON(w, p.Status, "application/problem+json", p)
}

// refuse answers an instance's request with an error, as one line that suits its console.
func (h *handlers) refuse(w http.ResponseWriter, err error) {
	p := h.describe(w, err)
	writeText(w, p.Status, []byte(p.Detail+"\n"))
}

func (h *handlers) badParameter(w http.ResponseWriter, _ *http.Request, err error) {
	if bad, is := errors.AsType[*api.InvalidParamFormatError](err); is {
		h.problem(w, badValue(bad.ParamName, "is given twice, or is not of the type that /openapi.yaml gives for it"))
		return
	}
	h.problem(w, badValue("", err.Error()))
}

// respond answers with value, unless the call that made it has failed. It returns that call's error.
func respond[T any](w http.ResponseWriter, status int, value T, err error) error {
	if err == nil {
		writeJSON(w, status, "application/json", value)
	}
	return err
}

func writeJSON[T any](w http.ResponseWriter, status int, contentType string, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // every answer is plain data
	}
	write(w, status, contentType, append(body, '\n'))
}

func writeText(w http.ResponseWriter, status int, body []byte) {
	write(w, status, "text/plain; charset=utf-8", body)
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store") // a cached `new` would found a second cluster
	header.Set("X-Content-Type-Options", "nosniff")
	if status == http.StatusServiceUnavailable {
		header.Set("Retry-After", strconv.Itoa(retryAfterSeconds))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone asks again
}
