// Package spec reads and checks a cluster's spec. It knows the kinds only in a program that imports package kind.
package spec

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Spec is a checked spec with its defaults filled in. Nothing changes it once it is in use.
type Spec struct {
	Name              string             `json:"name"`
	Kind              Kind               `json:"kind"`
	Size              int                `json:"size"`
	MaxSize           int                `json:"max_size"`
	Founders          int                `json:"founders"`
	MemberName        NamePattern        `json:"member_name"`
	BootToken         string             `json:"boot_token,omitempty"`
	OldBootTokens     []string           `json:"old_boot_tokens,omitempty"` // digests; only the roster sets them
	Networks          []netip.Prefix     `json:"networks,omitempty"`
	DependsOn         []string           `json:"depends_on,omitempty"`
	FoundAfter        *Duration          `json:"found_after,omitempty"` // nil until the roster knows where the token came from
	ReplaceAfter      Duration           `json:"replace_after"`
	JoinTimeout       Duration           `json:"join_timeout"`
	Service           Service            `json:"service"`
	Install           Install            `json:"install,omitzero"`
	DataDir           string             `json:"data_dir,omitempty"`
	PersistentData    bool               `json:"persistent_data,omitempty"`
	Datacenter        string             `json:"datacenter,omitempty"`
	Settings          map[string]Literal `json:"settings,omitempty"`
	UncheckedSettings []string           `json:"unchecked_settings,omitempty"`
	Ports             Ports              `json:"ports,omitzero"`
	TLS               string             `json:"tls,omitempty"`
	Certificates      Certificates       `json:"certificates,omitzero"`
	Auth              Auth               `json:"auth,omitzero"`
	Admission         string             `json:"admission"`
	AWS               *AWS               `json:"aws,omitempty"`
	Adopt             []Endpoint         `json:"adopt,omitempty"`
	Snapshots         Snapshots          `json:"snapshots,omitzero"`
	Check             Check              `json:"check,omitzero"`
	MaxUnavailable    int                `json:"max_unavailable,omitempty"`
	MaxJoining        int                `json:"max_joining,omitempty"`
	Publishes         []string           `json:"publishes,omitempty"`
	Clients           []string           `json:"clients,omitempty"`
	Update            string             `json:"update,omitempty"`
	Maintenance       Maintenance        `json:"maintenance,omitzero"`
	Vars              map[string]Literal `json:"vars,omitempty"`
	Bind              map[string]string  `json:"bind,omitempty"`
	Secrets           map[string]Literal `json:"secrets,omitempty"`
	Templates         []Template         `json:"templates,omitempty"`
	Keys              []KeyBlock         `json:"keys,omitempty"`

	// DNSName is set only in the copy by which one adopted member is called. Its certificate is checked against it.
	DNSName string `json:"-"`

	notes []string // warnings about how it was typed
}

// Check is how a group's members are probed. The zero value means by their check-ins.
type Check struct {
	TCP  uint16 `json:"tcp,omitempty"`
	HTTP string `json:"http,omitempty"` // ":port/path"
}

var httpCheckPattern = regexp.MustCompile(`^:([0-9]{1,5})(/[A-Za-z0-9._~/?=&-]{0,200})?$`)

// Port returns the port that is probed, or 0 if there is none.
func (c Check) Port() uint16 {
	if match := httpCheckPattern.FindStringSubmatch(c.HTTP); match != nil {
		if port, err := strconv.ParseUint(match[1], 10, 16); err == nil {
			return uint16(port)
		}
	}
	return c.TCP
}

// Probed reports whether muster learns the members' health by calling them.
func (s *Spec) Probed() bool { return s.Traits().Raft() || s.Check != Check{} }

// Guarded reports whether a start guard asks /start before the daemon runs.
func (s *Spec) Guarded() bool { return s.Traits().Raft() && s.Service != ServiceNone }

// FixedFieldChanged names the first field that differs in next and that running members depend on, or returns "".
func (s *Spec) FixedFieldChanged(next *Spec) string {
	switch {
	case s.Kind != next.Kind:
		return "kind"
	case s.Ports != next.Ports:
		return "ports"
	case s.Datacenter != next.Datacenter:
		return "datacenter"
	case s.TLS != next.TLS:
		return "tls"
	case s.TLS == TLSManaged && s.Certificates.CA != next.Certificates.CA:
		return "certificates.ca"
	}
	return ""
}

// Service says how much of the daemon's set-up muster writes.
type Service string

// The values of `service`.
const (
	ServiceBuiltin Service = "builtin"
	ServiceGuard   Service = "guard"
	ServiceNone    Service = "none"
)

// Install says where an instance gets the daemon. The zero value means that the image has it.
type Install struct {
	URL     string `json:"url,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Package string `json:"package,omitempty"`
}

var releasePattern = regexp.MustCompile(`[v_](\d+\.\d+\.\d+)[-_][^/]*$`)

// Version returns the one that the archive's name has, as the makers of etcd and Consul name theirs, or "".
func (in Install) Version() string {
	if match := releasePattern.FindStringSubmatch(in.URL); match != nil {
		return match[1]
	}
	return ""
}

// Ports are the daemon's, the same on every member.
type Ports struct {
	Client uint16 `json:"client"`
	Peer   uint16 `json:"peer"`
	Gossip uint16 `json:"gossip,omitempty"`
}

// ClientURL is where the member at address serves clients.
func (s *Spec) ClientURL(address netip.Addr) string {
	return s.scheme() + netip.AddrPortFrom(address, s.Ports.Client).String()
}

// Endpoint is where clients find the member at address. For a group it goes by the check, and without one is the bare address.
func (s *Spec) Endpoint(address netip.Addr) string {
	checked := netip.AddrPortFrom(address, s.Check.Port())
	switch {
	case s.Traits().Raft():
		return s.ClientURL(address)
	case s.Check.HTTP != "":
		return "http://" + checked.String()
	case s.Check.TCP != 0:
		return checked.String()
	default:
		return address.String()
	}
}

// PeerURL is where the member at address serves its peers. etcd compares these by spelling, so all come from here.
func (s *Spec) PeerURL(address netip.Addr) string {
	return s.scheme() + netip.AddrPortFrom(address, s.Ports.Peer).String()
}

// GossipAddress is where the member at address is joined.
func (s *Spec) GossipAddress(address netip.Addr) string {
	return netip.AddrPortFrom(address, s.Ports.Gossip).String()
}

// Setting returns the text of one of `settings`, for a kind whose settings are not nested.
func (s *Spec) Setting(name string) (text string) {
	_ = json.Unmarshal(s.Settings[name], &text) // readSettings wrote it as text
	return text
}

// Unchecked reports whether one of `settings` goes to the daemon even if muster does not know its name or its value.
func (s *Spec) Unchecked(name string) bool { return slices.Contains(s.UncheckedSettings, name) }

// InNetworks reports whether address lies inside one of `networks`.
func (s *Spec) InNetworks(address netip.Addr) bool {
	return slices.ContainsFunc(s.Networks, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Duration is a time.Duration that reads and writes as text such as "2m".
type Duration time.Duration

// String leaves out the zero units that time.Duration prints.
func (d Duration) String() string {
	switch t := time.Duration(d); {
	case t == 0:
		return "0s"
	case t%time.Hour == 0:
		return fmt.Sprintf("%dh", t/time.Hour)
	case t%time.Minute == 0:
		return fmt.Sprintf("%dm", t/time.Minute)
	default:
		return t.String()
	}
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	t, err := time.ParseDuration(string(text))
	*d = Duration(t)
	return err
}

// JSON returns the spec in the form that is stored. It holds the secrets; Public does not.
func (s *Spec) JSON() json.RawMessage { return encode(s) }

// Error is a fault in a spec.
type Error struct {
	Field   string // empty where the document as a whole is at fault
	Line    int    // 0 where unknown
	Message string
}

func (e *Error) Error() string {
	text := e.Message
	if e.Field != "" {
		text = e.Field + ": " + text
	}
	if e.Line > 0 {
		text += fmt.Sprintf(" (line %d)", e.Line)
	}
	return text
}

// Fault returns the Error of a field.
func Fault(field, format string, args ...any) *Error {
	return &Error{Field: field, Message: fmt.Sprintf(format, args...)}
}
