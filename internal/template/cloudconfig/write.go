package cloudconfig

import (
	"strconv"
	"strings"
)

// writer writes nodes as block YAML. go-yaml's encoder will not do: it quotes by YAML 1.2's types,
// and picks the block style for some strings that do not survive it.
type writer struct {
	out []byte
}

func (w *writer) full() bool { return len(w.out) > MaxMergedBytes }

func (w *writer) add(texts ...string) {
	for _, text := range texts {
		if !w.full() {
			w.out = append(w.out, text...)
		}
	}
}

var spaces = strings.Repeat("  ", maxDepth+2)

func margin(level int) string { return spaces[:2*level] }

// maxKeyBytes is safely under the 1024 characters within which a key's colon must come, unless ? announces it.
const maxKeyBytes = 1000

// entries writes a map. With begun, the margin of its first line is written already.
func (w *writer) entries(entries []entry, level int, begun bool) {
	for i, e := range entries {
		if i > 0 || !begun {
			w.add(margin(level))
		}
		if key := inline(e.key); len(key) > maxKeyBytes {
			w.add("? ", key, "\n", margin(level), ":")
		} else {
			w.add(key, ":")
		}
		w.value(e.value, level+1)
	}
}

// value writes what follows a colon or a dash, to the end of its last line.
func (w *writer) value(n *node, level int) {
	if !n.isScalar() && n.tag != mapTag && n.tag != seqTag {
		w.add(" ", string(n.tag))
	}
	switch {
	case n.isMap() && len(n.entries) == 0:
		w.add(" {}\n")
	case n.isMap():
		w.add("\n")
		w.entries(n.entries, level, false)
	case n.isList() && len(n.items) == 0:
		w.add(" []\n")
	case n.isList():
		w.add("\n")
		w.items(n.items, level)
	case n.tag == strTag && fitsBlock(n.text):
		w.block(n.text, level)
	default:
		w.add(" ", inline(n), "\n")
	}
}

func (w *writer) items(items []*node, level int) {
	for _, item := range items {
		w.add(margin(level), "-")
		if item.tag == mapTag && len(item.entries) > 0 {
			w.add(" ")
			w.entries(item.entries, level+1, true)
		} else {
			w.value(item, level+1)
		}
	}
}

func (w *writer) block(text string, level int) {
	switch {
	case strings.HasSuffix(text, "\n\n"):
		w.add(" |+\n")
	case strings.HasSuffix(text, "\n"):
		w.add(" |\n")
	default:
		w.add(" |-\n")
	}
	for line := range strings.Lines(text) {
		if w.full() {
			return
		}
		if line != "\n" {
			w.out = append(w.out, margin(level)...)
		}
		w.out = append(w.out, line...)
	}
	if !strings.HasSuffix(text, "\n") {
		w.add("\n")
	}
}

// fitsBlock reports whether a string has several lines, and reads back exactly from a | block.
func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && text[0] > ' ' && (IsASCIIText(text) || !strings.ContainsFunc(text, func(c rune) bool {
		return c != '\n' && c != '\t' && !strconv.IsPrint(c)
	}))
}

// IsASCIIText reports whether text is only printable ASCII, tabs and line feeds. Every boot asks that of the built-in scripts.
func IsASCIIText(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-' ' > '~'-' ' && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// fitsPlain reports whether a string reads back exactly without quotes.
func fitsPlain(text string) bool {
	return resolve(text) == strTag && text[0] > ' ' && !strings.ContainsAny(text[:1], "-?:,[]{}#&*!|>'\"%@`.") &&
		!strings.ContainsAny(text[len(text)-1:], ": ") && !strings.Contains(text, ": ") && !strings.Contains(text, " #") &&
		!strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' })
}

// inline writes a scalar on one line. Every escape that Go makes in valid UTF-8 means the same in YAML.
func inline(n *node) string {
	switch {
	case n.tag == nullTag:
		return "null"
	case n.tag == strTag && fitsPlain(n.text):
		return n.text
	case n.tag == strTag:
		return strconv.Quote(n.text)
	case resolve(n.text) == n.tag && !strings.Contains(n.text, "\t"):
		return n.text
	default:
		return string(n.tag) + " " + strconv.Quote(n.text)
	}
}
