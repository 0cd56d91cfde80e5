package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/internal/template/budget"
)

// MaxBytes is the size of the largest spec.
const MaxBytes = 4 << 20

// maxDepth bounds nesting, far beyond what any field needs.
const maxDepth = 64

// readDocument parses YAML or JSON into one tree that remembers lines and the spelling of scalars.
func readDocument(b *budget.Budget, data []byte) (*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, Fault("", "the spec is larger than %d MiB", MaxBytes>>20)
	}
	data = saved.Text(data)
	if !utf8.Valid(data) {
		return nil, Fault("", "the spec is not UTF-8 text: save it as UTF-8")
	}
	// YAML parsers refuse some valid JSON, such as an escaped surrogate pair.
	if json.Valid(data) {
		return readJSON(data)
	}
	if err := b.ReadYAML(string(data)); err != nil {
		return nil, Fault("", "%v; or give the spec as JSON, which takes less", err)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Fault("", "the spec is empty; it needs name, kind and size")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(data, err)
		case isNull(document.Content[0]):
		case root != nil:
			return nil, &Error{Line: document.Content[0].Line, Message: "a second document begins here; put each cluster in a file of its own"}
		default:
			root = document.Content[0]
		}
	}
}

func readJSON(data []byte) (*yaml.Node, error) {
	reader := jsonReader{data: data, decoder: json.NewDecoder(bytes.NewReader(data)), line: 1}
	reader.decoder.UseNumber()
	return reader.node(0)
}

var tabIndent = regexp.MustCompile(`(?m)^ *\t`)

func syntaxError(data []byte, err error) error {
	text := "the spec is neither YAML nor JSON: " + strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(text, "unknown anchor") {
		// The parser quotes the name, which may be a password.
		text = "the spec has an alias with no anchor above it: quote a value that starts with *"
	}
	if at := bytes.Index(data, []byte("\u00A0")); at >= 0 {
		text += "; line " + strconv.Itoa(1+bytes.Count(data[:at], []byte("\n"))) + " has a no-break space, which is not a space to YAML"
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		text += "; remove the ``` lines around it"
	}
	if tabIndent.Match(data) {
		text += "; YAML is indented with spaces, not tabs"
	}
	return &Error{Message: text}
}

type jsonReader struct {
	data    []byte
	decoder *json.Decoder
	offset  int64
	line    int
	values  int
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	if r.values++; r.values > maxValues {
		return nil, &Error{Line: r.line, Message: "the spec has more than " + strconv.Itoa(maxValues) + " values"}
	}
	token, err := r.decoder.Token()
	if err != nil {
		return nil, Fault("", "reading JSON: %v", err)
	}
	end := r.decoder.InputOffset()
	r.line += bytes.Count(r.data[r.offset:end], []byte("\n"))
	r.offset = end
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case string:
		node.Tag, node.Value = "!!str", token
	case json.Number:
		node.Tag, node.Value = "!!float", token.String()
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, r.children(node, depth+1)
	default:
		node.Tag = "!!null"
	}
	return node, nil
}

func (r *jsonReader) children(node *yaml.Node, depth int) error {
	if depth > maxDepth {
		return &Error{Line: node.Line, Message: "the spec is nested more than " + strconv.Itoa(maxDepth) + " deep"}
	}
	for r.decoder.More() {
		child, err := r.node(depth)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := r.decoder.Token()
	return err
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
