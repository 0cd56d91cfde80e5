package cloudconfig

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cache"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// Parsing YAML would be most of the cost of a boot, yet the configs of a cluster's instances mostly differ only in words such as
// a name or an address. A config's shape is its text with a mark in place of each such word, and is parsed once for them all.
//
// That is sound because, inside a scalar that is no key, YAML's scanner treats a mark and a word alike: neither holds a space, a quote
// or an indicator. Whatever depends on the word itself, such as its type, is decided by the builder after the word is back.
const (
	wordMark = "\uE000"
	// escapedMark is in every escape that could pass for a mark.
	escapedMark = "e000"

	maxShapeBytes = 64 << 10
	// shapeNodeBytes is a yaml.Node and the pointer to it.
	shapeNodeBytes = 176
)

// shapes are tried when they are seen for the second time: to parse one that never comes again would double the cost.
var shapes = cache.New[string, shape](16 << 20)

type shape struct {
	tried    bool
	document *yaml.Node // nil if the shape is of no use
}

// readShape returns the tree of text's shape and the words for its marks, or nil if text must be parsed itself.
func readShape(b *budget.Budget, text string, values []hcltemplate.Span) (*yaml.Node, []string) {
	if len(values) == 0 || len(text) > maxShapeBytes || strings.Contains(text, wordMark) {
		return nil, nil
	}
	marked, words := markWords(text, values)
	known, seen := shapes.Get(marked)
	if known.tried {
		return known.document, words
	}
	bytes := len(text)
	if known.tried = seen; seen && !strings.Contains(strings.ToLower(marked), escapedMark) {
		if document, _ := readDocument(b, marked); document != nil {
			if marks, nodes := measure(document); marks == len(words) {
				known.document, bytes = document, 3*len(text)+nodes*shapeNodeBytes
			}
		}
	}
	shapes.Put(marked, known, bytes+len(marked))
	return known.document, words
}

func markWords(text string, values []hcltemplate.Span) (string, []string) {
	var marked strings.Builder
	marked.Grow(len(text))
	words, done := make([]string, 0, len(values)), 0
	for _, v := range values {
		if word := text[v.Start:v.End]; isWord(word) {
			marked.WriteString(text[done:v.Start])
			marked.WriteString(wordMark)
			words, done = append(words, word), v.End
		}
	}
	marked.WriteString(text[done:])
	return marked.String(), words
}

func isWord(text string) bool {
	for i, c := range []byte(text) {
		alphanumeric := '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !alphanumeric && (i == 0 || strings.IndexByte("._-/", c) < 0) {
			return false
		}
	}
	return text != ""
}

// measure counts a tree's nodes, and the marks in those scalars that are no key's.
func measure(n *yaml.Node) (marks, nodes int) {
	if n.Kind == yaml.ScalarNode {
		return strings.Count(n.Value, wordMark), 1
	}
	for i, child := range n.Content {
		childMarks, childNodes := measure(child)
		if nodes += childNodes; n.Kind != yaml.MappingNode || i%2 == 1 {
			marks += childMarks
		}
	}
	return marks, nodes + 1
}

// fill puts the next words back. The builder meets the scalars in the order of the text.
func (b *builder) fill(text string) string {
	if len(b.words) == 0 || !strings.Contains(text, wordMark) {
		return text
	}
	var filled strings.Builder
	filled.Grow(2 * len(text))
	for {
		before, after, found := strings.Cut(text, wordMark)
		if filled.WriteString(before); !found {
			return filled.String()
		}
		filled.WriteString(b.words[0])
		text, b.words = after, b.words[1:]
	}
}
