package spec

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxAdopt = 32
	// defaultKeep is a day of hourly snapshots.
	defaultKeep = 24
)

// The last label begins with a letter, so that no resolver takes the name for a number.
var dnsNamePattern = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_-]{0,62}\.)*[A-Za-z][A-Za-z0-9_-]{0,62}\.?$`)

// Endpoint is an IP address or a DNS name, with a port where one was given.
type Endpoint struct {
	Address netip.Addr
	Name    string
	Port    uint16
}

// ParseEndpoint reads HOST or HOST:PORT.
func ParseEndpoint(text string) (e Endpoint, _ error) {
	host := text
	if before, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return e, errors.New("has a port that is not from 1 to 65535")
		}
		host, e.Port = before, uint16(number)
	}
	switch address, err := netip.ParseAddr(host); {
	case err == nil:
		e.Address = address.Unmap()
	case len(host) <= 253 && dnsNamePattern.MatchString(host):
		e.Name = host
	default:
		return e, errors.New("is not an IP address or a DNS name, with or without a port")
	}
	return e, nil
}

// EndpointOf reads the endpoint of a URL that a cluster lists.
func EndpointOf(url string) (Endpoint, error) {
	_, rest, found := strings.Cut(url, "://")
	if !found {
		rest = url
	}
	return ParseEndpoint(rest)
}

func (e Endpoint) String() string {
	host := cmp.Or(e.Name, e.Address.String())
	if e.Port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(e.Port)))
}

// MarshalText implements encoding.TextMarshaler.
func (e Endpoint) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Endpoint) UnmarshalText(text []byte) (err error) {
	*e, err = ParseEndpoint(string(text))
	return err
}

// MayDial reports whether muster may call this address at all.
func (s *Spec) MayDial(address netip.Addr) bool {
	return address.Zone() == "" && (address.IsGlobalUnicast() || address.IsLoopback()) && (len(s.Networks) == 0 || s.InNetworks(address))
}

// Snapshots says when snapshots are taken, and how many of each origin are kept.
type Snapshots struct {
	Every Duration `json:"every,omitzero"`
	Keep  int      `json:"keep,omitempty"`
}

// Kept is Keep, or its default.
func (s Snapshots) Kept() int { return cmp.Or(s.Keep, defaultKeep) }

func (s *Spec) readSnapshots(v value) {
	v.fields(map[string]func(value){
		"every": func(v value) { s.Snapshots.Every = v.duration(time.Second) },
		"keep":  func(v value) { s.Snapshots.Keep = v.number(10_000) },
	})
}

func (s *Spec) readAdopt(v value) {
	e, err := ParseEndpoint(v.word())
	if err != nil {
		v.fail("%q %v", Shorten(v.word()), err)
	}
	if !slices.Contains(s.Adopt, e) {
		s.Adopt = append(s.Adopt, e)
	}
	if len(s.Adopt) > maxAdopt {
		v.fail("at most %d addresses may be given", maxAdopt)
	}
}

func (s *Spec) checkAdopt() *Error {
	for _, e := range s.Adopt {
		if s.Traits().Gossip() && e.Port != 0 && e.Port != s.Ports.Client {
			return Fault("adopt", "kind %s does not list its members' client ports, so all must use ports.client, which is %d", s.Kind, s.Ports.Client)
		}
		if e.Name == "" && !s.MayDial(e.Address) {
			return Fault("adopt", "%s is link-local, multicast or unspecified, or lies outside `networks`", e.Address.WithZone(""))
		}
	}
	if len(s.Adopt) > 0 && s.TLS == TLSManaged {
		s.notes = append(s.notes, "adopt: under `tls: managed` only a cluster that muster founded can be adopted; any other needs `tls: provided` or `tls: none`")
	}
	return nil
}
