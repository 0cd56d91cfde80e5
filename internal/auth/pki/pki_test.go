package pki

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

// The stub pins this CA, so a change here would replace every user's machines.
func TestDerivedAuthorityIsFrozen(t *testing.T) {
	ca := DeriveAuthority(seal.Key("0123456789abcdef0123456789abcdef").For("service CA"))
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(ca.PEM))); got != "4de384d31c6692bba464649d8b288c102d726dcd715116f3b117088633fd96b4" {
		t.Errorf("its SHA-256 is %s:\n%s", got, ca.PEM)
	}
}

func TestCertificatesEndWithTheirAuthority(t *testing.T) {
	now := time.Now()
	ca, err := ParseAuthority(NewAuthority("old", now.AddDate(-authorityYears, 0, 1)))
	testenv.Must(t, err)
	leaf, expires, err := ca.Issue(Subject{}, now, 1000*time.Hour)
	if err != nil || !expires.Equal(ca.certificate.NotAfter) {
		t.Errorf("it expires at %s (%v)", expires, err)
	}
	if _, _, err := ca.Issue(Subject{}, now.AddDate(0, 0, 2), time.Hour); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("an expired CA gave %v", err)
	}
	if _, err := ParseAuthority(leaf); err == nil {
		t.Error("a leaf passed for a CA")
	}
	if _, clean, _ := Certificates("a comment\n" + leaf.Key + leaf.Certificate); clean != leaf.Certificate {
		t.Errorf("the clean form is %s", clean)
	}
}
