package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// strictClient sets the two flags that are the default from Python 3.13 on, so that an older Python does as well.
const strictClient = `import ssl, sys, http.client
trust = ssl.create_default_context(cafile=sys.argv[1])
trust.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
try:
    http.client.HTTPSConnection(sys.argv[2], context=trust).connect()
    print("accepted", end="")
except ssl.SSLCertVerificationError as error:
    print("refused:", error.verify_message)`

func (h *harness) askStrictPython(t *testing.T, caFile string) string {
	return testenv.Run(t, exec.Command(testenv.Program(t, "python3", "python3"), "-c", strictClient, caFile, strings.TrimPrefix(h.url, "https://")))
}

func TestStrictPythonAcceptsTheServicesOwnCA(t *testing.T) {
	h := startHarness(t, func(c *Config) { c.TLSAuto = true })
	testenv.Equal(t, "Python's verdict", h.askStrictPython(t, filepath.Join(h.config.DataDir, CAFile)), "accepted")
}

func TestCertificatesThatStrictPythonRefusesAreNamed(t *testing.T) {
	// With IsCA, crypto/x509 would make the constraints critical and add a key identifier.
	constraintsByHand := func(critical bool, keyID []byte) func(*x509.Certificate) {
		return func(ca *x509.Certificate) {
			ca.IsCA, ca.BasicConstraintsValid, ca.SubjectKeyId = false, false, keyID
			ca.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 19}, Critical: critical, Value: []byte{0x30, 3, 1, 1, 0xff}}}
		}
	}
	noKeyUsage := func(ca *x509.Certificate) { ca.KeyUsage = 0 }
	for name, c := range map[string]struct {
		spoil      func(ca *x509.Certificate)
		selfSigned bool
		want       []string
	}{
		"sound":             {spoil: func(*x509.Certificate) {}},
		"no key usage":      {spoil: noKeyUsage, want: []string{"CN=the CA", "keyUsage"}},
		"loose constraints": {spoil: constraintsByHand(false, []byte{1}), want: []string{"CN=the CA", "critical basicConstraints"}},
		"no key identifier": {spoil: constraintsByHand(true, nil), want: []string{"subjectKeyIdentifier", "CN=the service", "authorityKeyIdentifier"}},
		"pinned itself":     {spoil: noKeyUsage, selfSigned: true},
	} {
		t.Run(name, func(t *testing.T) {
			template := func(name string) *x509.Certificate {
				return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
			}
			ca := template("the CA")
			ca.IsCA, ca.BasicConstraintsValid, ca.KeyUsage = true, true, x509.KeyUsageCertSign
			c.spoil(ca)
			files := writeChain(t, ca, template("the service"))
			if c.selfSigned {
				files.TLSCert = files.TLSCA
			}
			h := startHarness(t, func(c *Config) { c.TLSCert, c.TLSKey, c.TLSCA = files.TLSCert, files.TLSKey, files.TLSCA })
			verdict := h.askStrictPython(t, files.TLSCA)
			h.stop()
			testenv.Equal(t, "whether Python has "+verdict, verdict != "accepted", c.want != nil)
			testenv.Equal(t, "whether the log warns", strings.Contains(h.log.String(), "Python 3.13"), c.want != nil)
			testenv.Contains(t, h.log.String(), c.want...)
		})
	}
}

// writeChain signs ca and leaf, which share one key, and returns their files.
func writeChain(t *testing.T, ca, leaf *x509.Certificate) Config {
	write := func(kind string, der []byte, err error) string {
		testenv.Must(t, err)
		path := filepath.Join(t.TempDir(), "pem")
		testenv.Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testenv.Must(t, err)
	var files Config
	der, err := x509.CreateCertificate(rand.Reader, ca, ca, key.Public(), key)
	files.TLSCA = write("CERTIFICATE", der, err)
	ca, err = x509.ParseCertificate(der)
	testenv.Must(t, err)
	der, err = x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), key)
	files.TLSCert = write("CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	files.TLSKey = write("PRIVATE KEY", der, err)
	return files
}
