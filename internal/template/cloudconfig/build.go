package cloudconfig

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/template/budget"
)

// builder turns go-yaml's syntax tree into nodes, refusing what PyYAML would.
type builder struct {
	part    *Part
	anchors map[string]*anchor
	words   []string // still to be put in place of the marks, if the tree is a shape's
	// expanded is the size of all read so far, were each alias a copy of its anchor.
	expanded size
	deepest  int
}

type size struct {
	values, bytes int
	// numerals are those of the bytes that are in scalars which patterns must tell from numbers.
	numerals int
}

func (s size) plus(more size) size {
	return size{s.values + more.values, s.bytes + more.bytes, s.numerals + more.numerals}
}

func (s size) minus(less size) size { return s.plus(size{-less.values, -less.bytes, -less.numerals}) }

// steps is the cost of reading or writing so much.
func (s size) steps() budget.Steps {
	return budget.Steps(valueSteps*s.values + s.bytes/8 + numeralSteps*s.numerals)
}

func sizeOf(scalar string) size {
	if mayBeNumber(scalar) {
		return size{1, len(scalar), len(scalar)}
	}
	return size{1, len(scalar), 0}
}

// anchor is built once and shared by its aliases, so that reading never expands them.
type anchor struct {
	node   *node // nil while it is being read
	size   size
	height int
}

func build(part *Part, document *yaml.Node, words []string) (*node, *Error) {
	b := &builder{part: part, anchors: map[string]*anchor{}, words: words}
	root, err := b.value(document, 0, false)
	part.size = b.expanded
	return root, err
}

func (b *builder) grow(line int, by size, depth int) *Error {
	b.expanded = b.expanded.plus(by)
	b.deepest = max(b.deepest, depth)
	switch {
	case b.expanded.values > maxValues || b.expanded.bytes > MaxPartBytes:
		return errorAt(line, "with its aliases expanded, the part exceeds %d values or %d MiB: repeat less", maxValues, MaxPartBytes>>20)
	case depth > maxDepth:
		return errorAt(line, "nesting is deeper than %d levels: flatten it", maxDepth)
	default:
		return nil
	}
}

// value reads anything but a key.
func (b *builder) value(source *yaml.Node, depth int, inFlow bool) (*node, *Error) {
	n, err := b.node(source, depth, inFlow)
	if err == nil && (n.tag == mergeTag || n.tag == valueTag) {
		return nil, errorAt(source.Line, "cloud-init cannot read a bare = or << as a value: quote it")
	}
	return n, err
}

func (b *builder) node(source *yaml.Node, depth int, inFlow bool) (*node, *Error) {
	if source.Kind == yaml.AliasNode {
		a := b.anchors[source.Value]
		if a == nil || a.node == nil {
			return nil, errorAt(source.Line, "an alias is inside its own anchor, and so has no end: remove it")
		}
		return a.node, b.grow(source.Line, a.size, depth+a.height)
	}
	if source.Anchor == "" {
		return b.content(source, depth, inFlow)
	}
	if b.anchors[source.Anchor] != nil {
		return nil, errorAt(source.Line, "cloud-init refuses a second anchor of the same name: rename this one")
	}
	a := &anchor{}
	b.anchors[source.Anchor] = a
	before, deepest := b.expanded, b.deepest
	b.deepest = depth
	n, err := b.content(source, depth, inFlow)
	*a = anchor{n, b.expanded.minus(before), b.deepest - depth}
	b.deepest = max(b.deepest, deepest)
	return n, err
}

func (b *builder) content(source *yaml.Node, depth int, inFlow bool) (*node, *Error) {
	text := b.fill(source.Value)
	if err := b.grow(source.Line, sizeOf(text), depth); err != nil {
		return nil, err
	}
	inFlow = inFlow || source.Style&yaml.FlowStyle != 0
	if source.Kind == yaml.ScalarNode {
		return scalar(source, text, inFlow)
	}
	switch n := (&node{tag: tag(source.Tag), line: source.Line}); {
	case source.Kind == yaml.SequenceNode && n.isList():
		return n, b.fillList(n, source, depth+1, inFlow)
	case source.Kind == yaml.MappingNode && n.isMap():
		return n, b.fillMap(n, source, depth+1, inFlow)
	default:
		return nil, errorAt(source.Line, "cloud-init does not know this !tag on a list or map: remove it")
	}
}

func scalar(source *yaml.Node, text string, inFlow bool) (*node, *Error) {
	n := &node{tag: strTag, line: source.Line, text: text}
	if inFlow && isPlain(source) && (strings.Contains(n.text, "?") || strings.HasPrefix(n.text, ":") || strings.HasSuffix(n.text, ":")) {
		return nil, errorAt(n.line, "inside [ ] or { }, cloud-init ends a bare value at ? and at a first or last colon: quote it")
	}
	switch {
	case source.Style&yaml.TaggedStyle != 0:
		// cloud-init's own loader takes Python 2's name for a string.
		if source.Tag != "!!python/unicode" {
			n.tag = tag(source.Tag)
		}
	case isPlain(source):
		n.tag = resolve(n.text)
	}
	switch {
	case n.tag == mergeTag || n.tag == valueTag || readable(n.tag, n.text):
		return n, nil
	case n.tag == binaryTag:
		return nil, errorAt(n.line, "!!binary must be followed by whole base64: check its length and = padding")
	case source.Style&yaml.TaggedStyle != 0:
		return nil, errorAt(n.line, "cloud-init does not know this !tag, or the value does not fit it: quote a value that starts with !")
	default:
		return nil, errorAt(n.line, "cloud-init takes this for %s and then fails to read it: quote it", n.describe())
	}
}

func (b *builder) fillList(n *node, source *yaml.Node, depth int, inFlow bool) *Error {
	for _, child := range source.Content {
		item, err := b.value(child, depth, inFlow)
		if err != nil {
			return err
		}
		if n.tag != seqTag && (item.tag != mapTag || len(item.entries) != 1) {
			return errorAt(child.Line, "each item of %s must be a map with one key", n.tag)
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (b *builder) fillMap(n *node, source *yaml.Node, depth int, inFlow bool) *Error {
	var own entrySet
	var inherited []*node // the weakest first
	for pair := range slices.Chunk(source.Content, 2) {
		key, err := b.node(pair[0], depth, inFlow)
		if err != nil {
			return err
		}
		if !key.isScalar() {
			return errorAt(pair[0].Line, "a key cannot be a list or a map: quote a value that starts with {{")
		}
		value, err := b.value(pair[1], depth, inFlow)
		if err != nil {
			return err
		}
		if key.tag == mergeTag {
			sources := []*node{value}
			if value.isList() {
				sources = slices.Clone(value.items)
				slices.Reverse(sources)
			}
			if slices.ContainsFunc(sources, func(m *node) bool { return !m.isMap() }) {
				return errorAt(key.line, "<< takes a map or a list of maps, such as *name")
			}
			inherited = append(inherited, sources...)
			continue
		}
		if key.tag == valueTag {
			key = &node{tag: strTag, line: key.line, text: key.text}
		}
		place := own.place(key)
		if place.value != nil {
			b.part.warn(pair[0].Line, "the key %s is given again, so its value on line %d is lost: join the two", key.name(), place.key.line)
		}
		place.value = value
	}
	n.entries = own.entries
	if len(inherited) > 0 {
		var all entrySet
		for _, m := range append(inherited, n) {
			for _, e := range m.entries {
				all.place(e.key).value = e.value
			}
		}
		n.entries = all.entries
	}
	return nil
}
