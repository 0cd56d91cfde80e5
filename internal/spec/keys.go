package spec

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxKeys is how many keys one prefix may hold, declared or live.
	MaxKeys = 10_000
	// MaxKeyValueBytes fits, in base64, into one of Consul's transactions.
	MaxKeyValueBytes = 256 << 10
	maxKeyBlocks     = 64
)

// KeyBlock is what the cluster's own KV store is to hold under one prefix.
type KeyBlock struct {
	// Prefix ends with a slash, so that config/app never matches config/app2.
	Prefix string              `json:"prefix"`
	Values map[string]KeyValue `json:"values"`
	Adopt  bool                `json:"adopt,omitempty"`
	Prune  bool                `json:"prune,omitempty"`
}

// KeyValue is any bytes. In a spec it is text, or {base64: ...} where it is not UTF-8.
type KeyValue string

type binaryValue struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (v KeyValue) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(v)) {
		return json.Marshal(string(v))
	}
	return json.Marshal(binaryValue{[]byte(v)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *KeyValue) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(v))
	}
	var binary binaryValue
	err := json.Unmarshal(data, &binary)
	*v = KeyValue(binary.Base64)
	return err
}

// KeyPrefix returns a prefix as it is kept.
func KeyPrefix(typed string) string { return strings.TrimSuffix(typed, "/") + "/" }

// CheckKey reports whether key can be declared for the spec's kind. Consul drops a key with an empty or a dotted step without a word.
func (s *Spec) CheckKey(key string) error {
	switch {
	case key == "/":
		return errors.New("must not be empty")
	case len(key) > 512 || !utf8.ValidString(key) || strings.ContainsFunc(key, func(r rune) bool { return !strconv.IsPrint(r) }):
		return errors.New("must be at most 512 bytes of printable text")
	case !s.Traits().FlatKeys && slices.ContainsFunc(strings.Split(strings.TrimSuffix(key, "/"), "/"), func(step string) bool { return step == "" || step == "." || step == ".." }):
		return fmt.Errorf("must not begin with a slash or hold //, /./ or /../ for kind %s", s.Kind)
	}
	return nil
}

func (s *Spec) readKeyBlock(v value) {
	block := KeyBlock{Prefix: "/", Values: map[string]KeyValue{}}
	v.fields(map[string]func(value){
		"prefix": func(v value) { block.Prefix = KeyPrefix(v.word()) },
		"adopt":  func(v value) { block.Adopt = v.boolean() },
		"prune":  func(v value) { block.Prune = v.boolean() },
		"values": func(v value) { v.entries(func(key string, entry value) { block.Values[key] = entry.keyValue() }) },
	})
	if s.Keys = append(s.Keys, block); len(s.Keys) > maxKeyBlocks || len(block.Values) > MaxKeys {
		v.fail("at most %d prefixes may be given, with %d keys each", maxKeyBlocks, MaxKeys)
	}
}

func (v value) keyValue() KeyValue {
	text, encoded := v.node.Value, v.node.Tag == "!!binary"
	switch {
	case isNull(v.node):
		v.fail(`has no value; write "" for an empty one`)
	case v.node.Kind == yaml.MappingNode && len(v.node.Content) == 2 && v.node.Content[0].Value == "base64":
		text, encoded = v.child(v.node.Content[1], v.path).text(), true
	case v.node.Kind != yaml.ScalarNode:
		v.fail("must be a single value; put the slashes in the key's name, as in `db/host: a`, or quote a value that is JSON")
	}
	if encoded {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if text = string(data); err != nil {
			v.fail("is not base64")
		}
	}
	if len(text) > MaxKeyValueBytes {
		v.fail("is larger than %d KiB", MaxKeyValueBytes>>10)
	}
	return KeyValue(text)
}

func (s *Spec) checkKeyBlocks() *Error {
	for i, block := range s.Keys {
		field := fmt.Sprintf("keys[%d]", i)
		if err := s.CheckKey(block.Prefix); err != nil {
			return Fault(field+".prefix", "%v", err)
		}
		for _, other := range s.Keys[:i] {
			if strings.HasPrefix(block.Prefix, other.Prefix) || strings.HasPrefix(other.Prefix, block.Prefix) {
				return Fault(field+".prefix", "overlaps %q; each key can belong to one block only", other.Prefix)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(block.Values)) {
			if err := s.CheckKey(block.Prefix + name); err != nil {
				return Fault(field+".values."+Shorten(name), "the key %v", err)
			}
		}
	}
	return nil
}
