package pki

import (
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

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
