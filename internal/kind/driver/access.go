package driver

import (
	"errors"
	"time"
)

// Access is less than full power over a cluster's keys.
type Access struct {
	// Prefix is empty for every key.
	Prefix   string
	Write    bool
	Lifetime time.Duration
	// EnableAuth allows the daemon's own checks to be turned on, where a call can do that.
	EnableAuth bool
}

// Login is how a client gets that access: by the common name of its certificate, or by a token.
type Login struct{ User, Token string }

// ErrUnenforced means that the cluster lets any client with a certificate do anything.
var ErrUnenforced = errors.New("the cluster would not hold the client to that")
