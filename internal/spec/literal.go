package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"
)

// Literal is a value of `vars` or `secrets`, as JSON with its keys in order.
type Literal = json.RawMessage

var (
	decimalPattern = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	// respelledPattern matches the numbers that a template does not print as they were typed.
	respelledPattern = regexp.MustCompile(`[eE]|\.[0-9]*0$`)
)

const (
	maxDigits = 400
	maxNotes  = 20
)

// literal keeps as text whatever is not true, false, null or a decimal number, so that `no` and `0644` stay as typed.
func (v value) literal() Literal {
	var out bytes.Buffer
	v.writeLiteral(&out)
	return out.Bytes()
}

func (v value) tag() string {
	if v.settingTag == nil || v.node.Kind != yaml.ScalarNode || isNull(v.node) {
		return v.node.ShortTag()
	}
	return cmp.Or(v.settingTag(v.path, v.node.Value), v.node.ShortTag())
}

func (v value) writeLiteral(out *bytes.Buffer) {
	switch tag, text := v.tag(), v.node.Value; {
	case v.err != nil:
	case tag == "!!map":
		entries := map[string]value{}
		v.entries(func(key string, entry value) { entries[key] = entry })
		out.WriteByte('{')
		for i, key := range slices.Sorted(maps.Keys(entries)) {
			if i > 0 {
				out.WriteByte(',')
			}
			out.Write(append(encode(key), ':'))
			entries[key].writeLiteral(out)
		}
		out.WriteByte('}')
	case tag == "!!seq":
		out.WriteByte('[')
		empty := out.Len()
		v.items(func(item value) {
			if out.Len() > empty {
				out.WriteByte(',')
			}
			item.writeLiteral(out)
		})
		out.WriteByte(']')
	case tag == "!!null":
		out.WriteString("null")
	case tag == "!!bool":
		out.WriteString(strconv.FormatBool(v.boolean()))
	case (tag == "!!int" || tag == "!!float") && decimalPattern.MatchString(text):
		if _, err := strconv.ParseFloat(text, 64); err != nil || len(text) > maxDigits {
			v.fail("is too large for a number: quote it")
		}
		if respelledPattern.MatchString(text) && len(v.notes) < maxNotes {
			v.notes = append(v.notes, v.path+": is a number, so templates do not print it as it is typed (1.10 gives 1.1): quote it if it is text")
		}
		out.WriteString(text)
	case slices.Contains([]string{"!!str", "!!int", "!!float", "!!timestamp", "!!merge"}, tag):
		out.Write(encode(v.text()))
	default:
		v.fail("has a YAML tag, which a template's value cannot have: remove it, or quote a value that starts with !")
	}
}

// encode escapes as the store does, so that a Literal reads back with the same bytes.
func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a spec is plain data
	}
	return data
}

// Values returns literals as Terraform types them: a list is a tuple, and a map an object.
func Values(literals map[string]Literal) map[string]cty.Value {
	values := make(map[string]cty.Value, len(literals))
	for name, literal := range literals {
		decoder := json.NewDecoder(bytes.NewReader(literal))
		decoder.UseNumber()
		values[name] = nextValue(decoder)
	}
	return values
}

// nextValue ignores errors: a Literal is valid JSON.
func nextValue(decoder *json.Decoder) cty.Value {
	token, _ := decoder.Token()
	switch token := token.(type) {
	case string:
		return cty.StringVal(token)
	case bool:
		return cty.BoolVal(token)
	case json.Number:
		if number, err := cty.ParseNumberVal(token.String()); err == nil {
			return number
		}
		return cty.Zero // an exponent so far below zero that it overflows
	case json.Delim:
		var items []cty.Value
		for decoder.More() {
			items = append(items, nextValue(decoder))
		}
		_, _ = decoder.Token()
		if token == '[' {
			return cty.TupleVal(items)
		}
		attributes := map[string]cty.Value{}
		for pair := range slices.Chunk(items, 2) {
			attributes[pair[0].AsString()] = pair[1]
		}
		return cty.ObjectVal(attributes)
	default:
		return cty.NullVal(cty.DynamicPseudoType)
	}
}

func (v value) literals() map[string]Literal {
	literals := map[string]Literal{}
	v.names(func(name string, entry value) { literals[name] = entry.literal() })
	return literals
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,99}$`)

// names is entries for `vars`, `bind` and `secrets`, whose keys are all names in the same templates.
func (v value) names(each func(name string, entry value)) {
	v.entries(func(name string, entry value) {
		switch other := v.variables[name]; {
		case !variablePattern.MatchString(name):
			entry.fail("is not a name that a template can use: start with a letter, and go on with letters, digits, _ and -")
		case slices.Contains(strings.Fields("muster true false null"), name):
			entry.fail("is a name that templates already have: choose another")
		case other != "":
			entry.fail("is also given in %s: keep one of the two", other)
		}
		v.variables[name] = v.path
		each(name, entry)
	})
}
