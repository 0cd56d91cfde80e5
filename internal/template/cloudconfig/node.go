package cloudconfig

import (
	"slices"
	"strconv"
	"strings"
)

// tag is a YAML 1.1 type.
type tag string

const (
	strTag       tag = "!!str"
	intTag       tag = "!!int"
	floatTag     tag = "!!float"
	boolTag      tag = "!!bool"
	nullTag      tag = "!!null"
	timestampTag tag = "!!timestamp"
	binaryTag    tag = "!!binary"
	mergeTag     tag = "!!merge"
	valueTag     tag = "!!value"
	seqTag       tag = "!!seq"
	omapTag      tag = "!!omap"
	pairsTag     tag = "!!pairs"
	mapTag       tag = "!!map"
	setTag       tag = "!!set"
)

// node is a value as PyYAML reads it, with aliases and merge keys resolved. It never changes once built.
type node struct {
	tag     tag
	line    int
	text    string // a scalar as it was written, so that 0644 and 1.10 stay so
	items   []*node
	entries []entry
}

type entry struct {
	key, value *node
}

func (n *node) isList() bool { return n.tag == seqTag || n.tag == omapTag || n.tag == pairsTag }

func (n *node) isMap() bool { return n.tag == mapTag || n.tag == setTag }

func (n *node) isScalar() bool { return !n.isList() && !n.isMap() }

func str(text string) *node { return &node{tag: strTag, text: text} }

func listOf(items ...*node) *node { return &node{tag: seqTag, items: items} }

func mapOf(entries ...entry) *node { return &node{tag: mapTag, entries: entries} }

// get returns the value of a map's key, or nil.
func (n *node) get(key string) *node {
	i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key.text == key })
	if i < 0 {
		return nil
	}
	return n.entries[i].value
}

// name returns a key as messages show it.
func (n *node) name() string { return quoteKey(n.text) }

func quoteKey(key string) string {
	if len(key) > 40 {
		key = strings.ToValidUTF8(key[:40], "") + "..."
	}
	return strconv.Quote(key)
}

// describe names a node's kind, and nothing of its content.
func (n *node) describe() string {
	switch n.tag {
	case strTag:
		return "a string"
	case intTag, floatTag:
		return "a number"
	case boolTag:
		return "a boolean"
	case nullTag:
		return "empty"
	case timestampTag:
		return "a date"
	case seqTag:
		return "a list"
	case mapTag:
		return "a map"
	default:
		return "a " + string(n.tag)
	}
}

// entrySet gathers a map's entries as a Python dict does: a repeated key keeps its place and first spelling.
type entrySet struct {
	entries []entry
	places  map[identity]int
}

// place returns the entry for key, which has no value yet if it is new.
func (s *entrySet) place(key *node) *entry {
	id := identify(key)
	i, known := s.places[id]
	if !known {
		if s.places == nil {
			s.places = map[identity]int{}
		}
		i = len(s.entries)
		s.places[id], s.entries = i, append(s.entries, entry{key: key})
	}
	return &s.entries[i]
}
