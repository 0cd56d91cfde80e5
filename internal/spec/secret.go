package spec

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// What is shown in place of a secret's value.
const (
	Mask        = "(secret)"
	ChangedMask = "(changed secret)"
)

// Public returns the spec as the API serves it: its JSON form, with Mask for the value of each secret.
func (s *Spec) Public() json.RawMessage { return s.masked(nil).JSON() }

// PublicWithoutBootToken is Public for a caller who may only read.
func (s *Spec) PublicWithoutBootToken() json.RawMessage {
	public := s.masked(nil)
	public.BootToken = ""
	return public.JSON()
}

// IsMask reports whether text stands for a secret that is not shown.
func IsMask(text string) bool { return text == Mask || text == ChangedMask }

type credential struct {
	field string
	value *string
}

// credentials are the fields that are write-only, as secrets are.
func (s *Spec) credentials() []credential {
	return []credential{
		{"certificates.ca_key", &s.Certificates.CAKey},
		{"certificates.client_key", &s.Certificates.ClientKey},
		{"auth.password", &s.Auth.Password},
		{"auth.token", &s.Auth.Token},
	}
}

func (s *Spec) masked(changed []string) *Spec {
	public := *s
	public.OldBootTokens = nil
	for _, c := range public.credentials() {
		if *c.value != "" {
			*c.value = Mask
		}
	}
	public.Secrets = make(map[string]Literal, len(s.Secrets))
	for name := range s.Secrets {
		public.Secrets[name] = encode(Mask)
	}
	for _, name := range changed {
		public.Secrets[name] = encode(ChangedMask)
	}
	return &public
}

// Unmasked returns the spec with each masked secret as it is in old, which is nil for a new cluster.
// So a spec that was read from the API can be applied again. Any error is an *Error.
func (s *Spec) Unmasked(old *Spec) (*Spec, error) {
	next := *s
	next.Secrets = maps.Clone(s.Secrets)
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		if given := s.Secrets[name]; !bytes.Equal(given, encode(Mask)) && !bytes.Equal(given, encode(ChangedMask)) {
			continue
		}
		if old == nil || old.Secrets[name] == nil {
			return nil, Fault("secrets."+name, "is the mask that stands for a stored secret, and none of this name is stored: give its value")
		}
		next.Secrets[name] = old.Secrets[name]
	}
	for i, c := range next.credentials() {
		if !IsMask(*c.value) {
			continue
		}
		if old == nil || *old.credentials()[i].value == "" {
			return nil, Fault(c.field, "is the mask that stands for a stored value, and none is stored: give the value")
		}
		*c.value = *old.credentials()[i].value
	}
	if err := next.checkKeys(); err != nil {
		return nil, err
	}
	return &next, nil
}

// ChangedSecrets names, in order, the secrets that have another value in old, which may be nil.
func (s *Spec) ChangedSecrets(old *Spec) (names []string) {
	for name, value := range s.Secrets {
		if old != nil && old.Secrets[name] != nil && !bytes.Equal(old.Secrets[name], value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Listing returns the spec as YAML for a diff, with no boot token and no secret's value.
// A secret that has another value in old, which may be nil, reads ChangedMask.
func (s *Spec) Listing(old *Spec) []byte {
	public := s.masked(s.ChangedSecrets(old))
	public.BootToken = ""
	for i, c := range public.credentials() {
		if old != nil && *c.value != "" && *old.credentials()[i].value != *s.credentials()[i].value {
			*c.value = ChangedMask
		}
	}
	return YAML(public.JSON())
}

// YAML returns a spec that is given as JSON in the form that people write.
func YAML(text json.RawMessage) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	root, err := readJSON(text)
	if err == nil {
		err = encoder.Encode(untagNumbers(root))
	}
	if err != nil {
		return append(slices.Clone(text), '\n')
	}
	return out.Bytes()
}

// untagNumbers keeps the encoder from writing 3 as `!!float 3`.
func untagNumbers(node *yaml.Node) *yaml.Node {
	if node.Tag == "!!float" {
		node.Tag = ""
	}
	for _, child := range node.Content {
		untagNumbers(child)
	}
	return node
}
