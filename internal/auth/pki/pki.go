// Package pki makes certificate authorities, and the certificates that members, clients and the service get from them.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
)

const (
	// skew is how far behind the clock of a machine that has just booted may be.
	skew = time.Hour
	// authorityYears is long because to replace a CA takes two restarts of every member, and new files for every client.
	authorityYears = 30
)

// Pair is a certificate and its key, in PEM.
type Pair struct{ Certificate, Key string }

// TLS returns the pair as crypto/tls takes it.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key))
}

// Authority signs certificates.
type Authority struct {
	// PEM is what others must trust.
	PEM         string
	certificate *x509.Certificate
	key         crypto.Signer
}

// NewAuthority makes a CA.
func NewAuthority(name string, now time.Time) Pair {
	key := newKey()
	template := authorityTemplate(name, now.Add(-skew), now.AddDate(authorityYears, 0, 0))
	return Pair{encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))), encodeKey(key)}
}

func authorityTemplate(name string, from, until time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

// ParseAuthority reads a CA. Its own certificate comes first; any others are only trusted beside it.
func ParseAuthority(p Pair) (*Authority, error) {
	pair, err := p.TLS()
	if err != nil {
		return nil, err
	}
	key, signs := pair.PrivateKey.(crypto.Signer)
	if leaf := pair.Leaf; !signs || !leaf.IsCA || (leaf.KeyUsage != 0 && leaf.KeyUsage&x509.KeyUsageCertSign == 0) {
		return nil, errors.New("the certificate is not a CA's: it may not sign others")
	}
	return &Authority{p.Certificate, pair.Leaf, key}, nil
}

// CheckAuthority reports whether a pair can sign today.
func CheckAuthority(p Pair) error {
	authority, err := ParseAuthority(p)
	if err == nil {
		_, _, err = authority.Issue(Subject{}, time.Now(), time.Minute)
	}
	return err
}

// Subject is whom a certificate is for. One with addresses or names is good for a server as well as a client.
type Subject struct {
	CommonName string
	Addresses  []netip.Addr
	Names      []string
}

// Issue makes a key and its certificate, and returns when that expires, which is never after the CA does.
func (a *Authority) Issue(subject Subject, now time.Time, lifetime time.Duration) (Pair, time.Time, error) {
	expires := now.Add(lifetime).Truncate(time.Second)
	if a.certificate.NotAfter.Before(expires) {
		expires = a.certificate.NotAfter
	}
	if !expires.After(now) {
		return Pair{}, expires, fmt.Errorf("the CA expired on %s", expires.Format(time.DateOnly))
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: subject.CommonName}, DNSNames: subject.Names, NotBefore: now.Add(-skew), NotAfter: expires,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, address := range subject.Addresses {
		template.IPAddresses = append(template.IPAddresses, address.AsSlice())
	}
	if len(subject.Addresses)+len(subject.Names) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	key := newKey()
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	if err != nil {
		return Pair{}, expires, fmt.Errorf("signing a certificate: %w", err)
	}
	return Pair{encode("CERTIFICATE", der), encodeKey(key)}, expires, nil
}

// Certificates reads every certificate in text, and returns them with their PEM, less whatever stood between them.
func Certificates(text string) (certificates []*x509.Certificate, clean string, err error) {
	var blocks []string
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, "", err
		}
		certificates, blocks = append(certificates, certificate), append(blocks, encode(block.Type, block.Bytes))
	}
	if certificates == nil {
		return nil, "", errors.New("holds no certificate in PEM, which begins -----BEGIN CERTIFICATE-----")
	}
	return certificates, strings.Join(blocks, ""), nil
}

// Pool returns the certificates in text as the only ones to trust. With none in it, nothing is trusted.
func Pool(text string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(text))
	return pool
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func encodeKey(key *ecdsa.PrivateKey) string {
	return encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// must is for calls whose every input is made here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
