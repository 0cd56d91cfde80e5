package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"io"
	"math/big"
	"time"
)

// DeriveAuthority returns the same CA, byte for byte, for the same secret.
// The service's own CA is pinned in user_data, so it must outlive the loss of the store, and every release.
func DeriveAuthority(secret []byte) *Authority {
	var key *ecdsa.PrivateKey
	for scalar := sha256.Sum256(secret); key == nil; scalar = sha256.Sum256(scalar[:]) {
		key, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]) // one scalar in four billion is out of range
	}
	template := authorityTemplate("muster", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2120, 1, 1, 0, 0, 0, 0, time.UTC))
	keyID := sha256.Sum256(must(key.PublicKey.Bytes()))
	template.SerialNumber, template.SubjectKeyId = big.NewInt(1), keyID[:20]
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), repeatable{key}))
	return &Authority{encode("CERTIFICATE", der), must(x509.ParseCertificate(der)), key}
}

// repeatable signs as RFC 6979 says, with no randomness.
type repeatable struct{ *ecdsa.PrivateKey }

func (r repeatable) Sign(_ io.Reader, digest []byte, options crypto.SignerOpts) ([]byte, error) {
	return r.PrivateKey.Sign(nil, digest, options)
}
