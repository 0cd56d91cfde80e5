// Package identity checks a cloud's proof of who an instance is.
package identity

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/smallstep/pkcs7"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/spec"
)

// CheckAWS takes the text of EC2's instance-identity/rsa2048, which holds the identity document and AWS's signature of it.
// The errors repeat nothing from a document whose signature has not passed.
func CheckAWS(settings spec.AWS, signed, id string, address netip.Addr) error {
	if signed == "" {
		return errors.New("is required, because the spec has `admission: aws`")
	}
	trusted, _, err := pki.Certificates(settings.Certificates)
	if err != nil {
		return fmt.Errorf("cannot be checked: aws.certificates %w", err)
	}
	message, err := parse(signed)
	if err != nil {
		return errors.New("is not a signed identity document in base64")
	}
	// The library looks for the signer among these, and the message may bring a certificate of the sender's own.
	message.Certificates = trusted
	if message.Verify() != nil {
		return errors.New("is not signed by any of the spec's aws.certificates; each region has an RSA-2048 certificate of its own")
	}
	var document struct {
		AccountID  string     `json:"accountId"`
		InstanceID string     `json:"instanceId"`
		PrivateIP  netip.Addr `json:"privateIp"`
	}
	switch {
	case json.Unmarshal(message.Content, &document) != nil:
		return errors.New("is signed, but is not an identity document")
	case !slices.Contains(settings.Accounts, document.AccountID):
		return fmt.Errorf("is from account %+.20q, which is not in the spec's aws.accounts", document.AccountID)
	case document.InstanceID != id || id == "":
		return fmt.Errorf("is of instance %+.40q, and id says otherwise", document.InstanceID)
	case document.PrivateIP != address:
		return fmt.Errorf("is of the instance at %s, not %s", document.PrivateIP, address)
	}
	return nil
}

func parse(signed string) (message *pkcs7.PKCS7, err error) {
	// It is a hand-written BER reader that a stranger's bytes go into.
	defer func() {
		if recover() != nil {
			err = errors.New("unreadable")
		}
	}()
	der, err := base64.StdEncoding.DecodeString(signed)
	if err != nil {
		return nil, err
	}
	return pkcs7.Parse(der)
}
