package api

import (
	"errors"
	"fmt"
	"net/http"
)

// Error lets a problem that the service sent be returned as it is.
func (p *Problem) Error() string { return p.Detail }

// HasCode reports whether err holds a problem with this code.
func HasCode(err error, code string) bool {
	problem, answered := errors.AsType[*Problem](err)
	return answered && problem.Code == code
}

// Later is the service's own "not yet", for a client that finds by itself that it must wait.
func Later(format string, args ...any) error {
	return &Problem{Status: http.StatusServiceUnavailable, Code: "not_yet", Detail: fmt.Sprintf(format, args...)}
}
