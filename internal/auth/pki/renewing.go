package pki

import (
	"crypto/tls"
	"sync"
	"time"
)

const renewingLifetime = 90 * 24 * time.Hour

// Renewing returns a source of certificates for a tls.Config. It issues the next when half of a certificate's life is over.
func (a *Authority) Renewing(subject Subject) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	var (
		mu      sync.Mutex
		current *tls.Certificate
	)
	return func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if current != nil && time.Until(current.Leaf.NotAfter) > renewingLifetime/2 {
			return current, nil
		}
		pair, _, err := a.Issue(subject, time.Now(), renewingLifetime)
		if err != nil {
			return nil, err
		}
		renewed, err := pair.TLS()
		if err == nil {
			current = &renewed
		}
		return current, err
	}
}
