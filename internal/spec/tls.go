package spec

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/auth/pki"
)

// The values of `tls`.
const (
	TLSManaged  = "managed"
	TLSProvided = "provided"
	TLSNone     = "none"
)

const (
	defaultLifetime = Duration(90 * 24 * time.Hour)
	// minLifetime leaves two check-ins between the time to renew and the end.
	minLifetime = 45 * time.Second

	maxCertificateNames = 32
)

// managedPaths keeps certificate and key in one file, so that one rename renews both.
var managedPaths = TLSPaths{
	CA: "/etc/muster/tls/ca.pem", Cert: "/etc/muster/tls/member.pem", Key: "/etc/muster/tls/member.pem",
	PeerCert: "/etc/muster/tls/member.pem", PeerKey: "/etc/muster/tls/member.pem",
}

// Certificates are what `tls` needs. Under managed, the roster fills in a CA where none is given.
type Certificates struct {
	CA string `json:"ca,omitempty"`

	// Managed only.
	CAKey    string   `json:"ca_key,omitempty"`
	Lifetime Duration `json:"lifetime,omitzero"`
	// Names are further DNS names and addresses for every member's certificate.
	Names []string `json:"names,omitempty"`

	// Provided only.
	ClientCert string   `json:"client_cert,omitempty"`
	ClientKey  string   `json:"client_key,omitempty"`
	Paths      TLSPaths `json:"paths,omitzero"`
}

// TLSPaths are where a member's daemon finds its certificates.
type TLSPaths struct {
	CA       string `json:"ca"`
	Cert     string `json:"cert"`
	Key      string `json:"key"`
	PeerCert string `json:"peer_cert"`
	PeerKey  string `json:"peer_key"`
}

// Auth is how muster logs in to a daemon that asks for it.
type Auth struct {
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`
}

// UsesTLS reports whether the daemon's ports speak TLS.
func (s *Spec) UsesTLS() bool { return s.TLS == TLSManaged || s.TLS == TLSProvided }

func (s *Spec) scheme() string {
	if s.UsesTLS() {
		return "https://"
	}
	return "http://"
}

// TLSPaths returns where the certificates are on a member.
func (s *Spec) TLSPaths() TLSPaths {
	if s.TLS == TLSManaged {
		return managedPaths
	}
	return s.Certificates.Paths
}

// Authority returns the CA of a cluster under managed TLS.
func (s *Spec) Authority() (*pki.Authority, error) {
	return pki.ParseAuthority(pki.Pair{Certificate: s.Certificates.CA, Key: s.Certificates.CAKey})
}

// PeerCommonName is on every member's certificate, and the peer port takes no other. So a client's certificate cannot speak raft.
func (s *Spec) PeerCommonName() string { return s.Name + " member" }

// ServerName is the name that the daemon wants on every member's certificate, if it wants one.
func (s *Spec) ServerName() string {
	if name := s.Traits().ServerName; name != nil {
		return name(s)
	}
	return ""
}

// MemberSubject is whom a member's certificate is for. etcd also checks it against a peer connection's source, which on loopback is 127.0.0.1.
func (s *Spec) MemberSubject(name string, address netip.Addr) pki.Subject {
	subject := pki.Subject{CommonName: s.PeerCommonName(), Addresses: []netip.Addr{address, netip.AddrFrom4([4]byte{127, 0, 0, 1})}}
	// A name that the instance chose is not one to vouch for.
	if !s.MemberName.UsesHostname() {
		subject.Names = []string{name}
	}
	if server := s.ServerName(); server != "" {
		subject.Names = append(subject.Names, server)
	}
	for _, name := range s.Certificates.Names {
		if address, err := netip.ParseAddr(name); err == nil {
			subject.Addresses = append(subject.Addresses, address)
		} else {
			subject.Names = append(subject.Names, name)
		}
	}
	return subject
}

// CertificateStamp says what a member's certificates were made from, for a check-in that has no tool to read them.
type CertificateStamp struct{ Bundle, Names string }

func (c CertificateStamp) String() string { return c.Bundle + "-" + c.Names }

// ParseCertificateStamp undoes String.
func ParseCertificateStamp(text string) (c CertificateStamp) {
	c.Bundle, c.Names, _ = strings.Cut(text, "-")
	return c
}

// CertificateStamp returns the stamp that the named member's certificates would get now.
func (s *Spec) CertificateStamp(member string) CertificateStamp {
	return CertificateStamp{s.BundleID(), shortDigest(strings.Join(append([]string{member}, s.Certificates.Names...), " "))}
}

// BundleID stands for the CAs that the members are to trust, in their order.
func (s *Spec) BundleID() string { return shortDigest(s.Certificates.CA) }

func shortDigest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (v value) certificateName() {
	if e, err := ParseEndpoint(strings.TrimPrefix(v.word(), "*.")); err != nil || e.Port != 0 || e.Address.Zone() != "" {
		v.fail("%q is not a DNS name or an IP address, with no port", Shorten(v.word()))
	}
}

// pem reads text that is given in place, or as {file: path}.
func (v value) pem() (text string) {
	if v.node.Kind == yaml.MappingNode {
		v.fields(map[string]func(value){"file": func(v value) { text = v.file() }})
	} else {
		text = v.text()
	}
	if text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")); IsMask(text) {
		return text
	}
	return text + "\n"
}

// certificates keeps only the certificates, so that a key in the same file is never shown.
func (v value) certificates() string {
	_, clean, err := pki.Certificates(v.pem())
	if err != nil {
		v.fail("%v", err)
	}
	return clean
}

func (v value) filePath() string {
	path := v.word()
	if !dataDirPattern.MatchString(path) || len(path) > 255 {
		v.fail("%q must be an absolute path of letters, digits and . _ -", Shorten(path))
	}
	return path
}

func (s *Spec) readCertificates(v value) {
	c := &s.Certificates
	v.fields(map[string]func(value){
		"ca":          func(v value) { c.CA = v.certificates() },
		"ca_key":      func(v value) { c.CAKey = v.pem() },
		"lifetime":    func(v value) { c.Lifetime = v.duration(minLifetime) },
		"names":       func(v value) { c.Names = v.words(maxCertificateNames, value.certificateName) },
		"client_cert": func(v value) { c.ClientCert = v.certificates() },
		"client_key":  func(v value) { c.ClientKey = v.pem() },
		"paths": func(v value) {
			v.fields(map[string]func(value){
				"ca":        func(v value) { c.Paths.CA = v.filePath() },
				"cert":      func(v value) { c.Paths.Cert = v.filePath() },
				"key":       func(v value) { c.Paths.Key = v.filePath() },
				"peer_cert": func(v value) { c.Paths.PeerCert = v.filePath() },
				"peer_key":  func(v value) { c.Paths.PeerKey = v.filePath() },
			})
		},
	})
}

func (s *Spec) readAuth(v value) {
	v.fields(map[string]func(value){
		"user":     func(v value) { s.Auth.User = v.word() },
		"password": func(v value) { s.Auth.Password = v.text() },
		"token":    func(v value) { s.Auth.Token = v.text() },
	})
	if s.Auth.Token != "" {
		return
	}
	if s.Auth.User = cmp.Or(s.Auth.User, "root"); s.Auth.Password == "" {
		v.fail("needs a password for etcd, or a token for Consul")
	}
}

func (s *Spec) completeTLS() *Error {
	c := &s.Certificates
	if s.Traits().Raft() {
		s.TLS = cmp.Or(s.TLS, TLSManaged)
	}
	switch s.TLS {
	case TLSManaged:
		if c.ClientCert+c.ClientKey != "" || c.Paths != (TLSPaths{}) {
			return Fault("certificates", "client_cert, client_key and paths are for `tls: provided`")
		}
		if (c.CA == "") != (c.CAKey == "") {
			return Fault("certificates", "give both ca and ca_key to use your own CA, or neither to have one made")
		}
		c.Lifetime = cmp.Or(c.Lifetime, defaultLifetime)
	case TLSProvided:
		if c.CAKey != "" || c.Lifetime != 0 || c.Names != nil {
			return Fault("certificates", "names, ca_key and lifetime are for `tls: managed`")
		}
		if c.CA == "" || c.ClientCert == "" || c.ClientKey == "" {
			return Fault("certificates", "`tls: provided` needs ca, client_cert and client_key, for muster to call the members with")
		}
		if s.Service == ServiceNone && c.Paths == (TLSPaths{}) {
			break
		}
		if c.Paths.CA == "" || c.Paths.Cert == "" || c.Paths.Key == "" || (c.Paths.PeerCert == "") != (c.Paths.PeerKey == "") {
			return Fault("certificates.paths", "must give the ca, cert and key that the templates put on each member, and both or neither of peer_cert and peer_key")
		}
		if s.Traits().Gossip() && c.Paths.PeerCert != "" && (c.Paths.PeerCert != c.Paths.Cert || c.Paths.PeerKey != c.Paths.Key) {
			return Fault("certificates.paths", "kind %s has one certificate for clients and peers: leave out peer_cert and peer_key", s.Kind)
		}
		c.Paths.PeerCert, c.Paths.PeerKey = cmp.Or(c.Paths.PeerCert, c.Paths.Cert), cmp.Or(c.Paths.PeerKey, c.Paths.Key)
	default:
		if !reflect.ValueOf(*c).IsZero() {
			return Fault("certificates", "have no effect without TLS")
		}
	}
	return s.checkKeys()
}

// checkKeys passes a key that is masked. It is asked again once that has been filled in.
func (s *Spec) checkKeys() *Error {
	c := s.Certificates
	if c.CAKey != "" && !IsMask(c.CAKey) {
		if _, err := s.Authority(); err != nil {
			return Fault("certificates.ca_key", "does not make a CA with certificates.ca: %v", err)
		}
	}
	if c.ClientKey != "" && !IsMask(c.ClientKey) {
		if _, err := (pki.Pair{Certificate: c.ClientCert, Key: c.ClientKey}).TLS(); err != nil {
			return Fault("certificates.client_key", "is not the key of certificates.client_cert: %v", err)
		}
	}
	return nil
}
