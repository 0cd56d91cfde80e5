// Package access keeps the API tokens, says what each may do, and keeps the events that belong to no cluster.
package access

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// Role is how much a token may do.
type Role string

// The roles.
const (
	ReadOnly Role = "read-only"
	Admin    Role = "admin"
)

// RootName names the token that the server is started with. It cannot be created or revoked through the API.
const RootName = "admin"

// Token is an API token, less its secret.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Clusters are the only ones that it reaches. With none it reaches all.
	Clusters []string  `json:"clusters,omitempty"`
	Created  time.Time `json:"created"`
	Digest   string    `json:"digest"`
}

// Reaches reports whether the token has any right to the named cluster.
func (t Token) Reaches(cluster string) bool {
	return len(t.Clusters) == 0 || slices.Contains(t.Clusters, cluster)
}

// RunsService reports whether the token may act on the service as a whole.
func (t Token) RunsService() bool { return t.Role == Admin && len(t.Clusters) == 0 }

// digest needs no salt or stretching: the secrets that muster makes are random, and that of RootName is never stored.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
