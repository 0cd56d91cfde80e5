package main

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/spec"
)

// Scripts depend on these.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitNotFound     = 3
	exitNotYet       = 4
	exitUnreachable  = 5
	exitUnauthorized = 6
	exitInterrupted  = 130
)

const exitCodesHelp = `Exit codes:
  0  done
  1  refused, or failed
  2  bad usage, or a bad spec
  3  no such cluster or member
  4  not yet: the wait timed out
  5  the service cannot be reached
  6  the token is missing or wrong`

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

var statusExit = map[int]int{
	http.StatusBadRequest:            exitUsage,
	http.StatusRequestEntityTooLarge: exitUsage,
	http.StatusUnprocessableEntity:   exitUsage,
	http.StatusNotFound:              exitNotFound,
	http.StatusServiceUnavailable:    exitNotYet,
	http.StatusTooManyRequests:       exitNotYet,
	http.StatusUnauthorized:          exitUnauthorized,
	http.StatusForbidden:             exitUnauthorized,
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func exitCode(err error) int {
	problem, answered := errors.AsType[*api.Problem](err)
	switch {
	case answered && statusExit[problem.Status] != 0:
		return statusExit[problem.Status]
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case is[usageError](err), is[*spec.Error](err), errors.Is(err, api.ErrMaySpeakTLS):
		return exitUsage
	case is[*url.Error](err):
		return exitUnreachable
	default:
		return exitFailed
	}
}
