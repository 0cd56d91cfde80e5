package seal

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// The stub pins this CA, so a change here would replace every user's machines.
func TestServiceCAIsFrozen(t *testing.T) {
	ca := Key("0123456789abcdef0123456789abcdef").ServiceCA()
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(ca.PEM))); got != "4de384d31c6692bba464649d8b288c102d726dcd715116f3b117088633fd96b4" {
		t.Errorf("its SHA-256 is %s:\n%s", got, ca.PEM)
	}
}
