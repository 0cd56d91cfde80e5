package identity

import (
	"encoding/base64"
	"net/netip"
	"testing"
	"time"

	"github.com/smallstep/pkcs7"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

func FuzzForgedIdentity(f *testing.F) {
	settings := spec.AWS{Accounts: []string{"123456789012"}, Certificates: pki.NewAuthority("AWS", time.Now()).Certificate}
	forger, err := pki.NewAuthority("AWS", time.Now()).TLS()
	testenv.Must(f, err)
	message, err := pkcs7.NewSignedData([]byte(`{"accountId": "123456789012", "instanceId": "i-1", "privateIp": "10.0.0.1"}`))
	testenv.Must(f, err)
	testenv.Must(f, message.AddSigner(forger.Leaf, forger.PrivateKey, pkcs7.SignerInfoConfig{}))
	forged, err := message.Finish()
	testenv.Must(f, err)
	f.Add(forged)
	f.Add([]byte("\x30\x80\x30\x84\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, der []byte) {
		if CheckAWS(settings, base64.StdEncoding.EncodeToString(der), "i-1", netip.MustParseAddr("10.0.0.1")) == nil {
			t.Error("it passed, and nobody has the key")
		}
	})
}
