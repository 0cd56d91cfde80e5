package cloudconfig

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/template/budget"
)

// go-yaml and PyYAML disagree on tabs and on \'. PyYAML takes a tab only in quotes, block scalars and comments,
// and go-yaml refuses one that starts a block scalar. So these are first read disguised as Unicode noncharacters,
// which makes them fail, or show up in a plain scalar, just where PyYAML refuses them.
const (
	tabMark        = "\uFDD0"
	escapedTabMark = "\uFDD1"
	escapeMark     = "\uFDD2"
)

var (
	disguise   = strings.NewReplacer("\\\t", `\t`+escapedTabMark, "\t", tabMark, `\'`, `\`+escapeMark+"'")
	undisguise = strings.NewReplacer("t"+escapedTabMark, "\t", tabMark, "\t", escapeMark, "")
)

// go-yaml lacks JSON's escape \/, so it is read as an escaped backslash and a mark.
const slashMark = "\uFDD3"

var hideSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, `\\`+slashMark)

func restoreSlashes(n *yaml.Node) {
	// Double quotes have taken one backslash, and anywhere else one rightly stays.
	n.Value = strings.ReplaceAll(n.Value, `\`+slashMark, "/")
	for _, child := range n.Content {
		restoreSlashes(child)
	}
}

const tabAdvice = "cloud-init takes a tab only inside quotes or a | block: use spaces"

// printable reports whether YAML allows a character unescaped.
func printable(c rune) bool {
	switch {
	case c < ' ':
		return c == '\t' || c == '\n' || c == '\r'
	case c >= 0x7F && c < 0xA0:
		return c == 0x85
	default:
		return c != 0xFFFE && c != 0xFFFF && (c < 0xFDD0 || c > 0xFDD3)
	}
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// readDocument parses the one YAML document below text's header. It returns nil for none.
func readDocument(b *budget.Budget, text string) (*yaml.Node, *Error) {
	text, err := belowHeader(text)
	if err != nil {
		return nil, err
	}
	for i, c := range text {
		if !printable(c) || c == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return nil, errorAt(lineAt(text, i), "a control character, or a byte that is not UTF-8: remove it, or use encoding: b64")
		}
	}
	document, err := readTabs(b, hideSlashes.Replace(text))
	if document != nil {
		restoreSlashes(document)
	}
	return document, err
}

func readTabs(b *budget.Budget, text string) (*yaml.Node, *Error) {
	disguised := disguise.Replace(text)
	document, err := decode(disguised)
	if err != nil {
		return nil, syntaxError(b, disguised, err)
	}
	if document == nil || disguised == text {
		return document, nil
	}
	exact := true
	if line := reveal(document, &exact); line > 0 {
		return nil, errorAt(line, tabAdvice)
	}
	if exact {
		return document, nil
	}
	if err := b.ReadYAML(text); err != nil {
		return nil, errorAt(0, "%v", err)
	}
	if document, err = decode(text); err != nil {
		return nil, syntaxError(b, text, err)
	}
	return document, nil
}

// reveal takes the disguise off, and returns the line of a tab in a plain scalar, or 0.
// It clears exact where a tab may have changed how lines fold.
func reveal(n *yaml.Node, exact *bool) int {
	if strings.ContainsAny(n.Value, tabMark+escapedTabMark+escapeMark) {
		hasTab := strings.ContainsAny(n.Value, tabMark+escapedTabMark)
		if hasTab && isPlain(n) {
			return n.Line
		}
		*exact = *exact && (n.Style&yaml.LiteralStyle != 0 || isPlain(n))
		n.Value = undisguise.Replace(n.Value)
	}
	for _, child := range n.Content {
		if line := reveal(child, exact); line > 0 {
			return line
		}
	}
	return 0
}

func isPlain(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0
}

func decode(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); err == nil {
		return nil, errorAt(second.Line, "cloud-init reads one YAML document only: remove this ---, or make the rest a template of its own")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// maxSearchBytes bounds the text that is parsed over and over to find a fault's line.
const maxSearchBytes = 256 << 10

func syntaxError(b *budget.Budget, text string, err error) *Error {
	if fault := new(Error); errors.As(err, &fault) {
		return fault
	}
	match := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	problem := match[2]
	if len(text) <= maxSearchBytes {
		// go-yaml often names the line where the enclosing map began. The fault is where the text first fails this way.
		lines := strings.SplitAfter(text, "\n")
		line = 1 + sort.Search(len(lines)-1, func(last int) bool {
			start := strings.Join(lines[:last+1], "")
			if b.ReadYAML(start) != nil {
				return true
			}
			_, same := decode(start)
			return same != nil && same.Error() == err.Error()
		})
		if b.Err() != nil {
			return errorAt(0, "%v", b.Err())
		}
		if strings.Contains(lines[line-1], tabMark) {
			return errorAt(line, "not valid YAML; %s", tabAdvice)
		}
	}
	if strings.HasPrefix(problem, "unknown anchor") {
		return errorAt(line, "an alias names no anchor above it: define the anchor, or quote a value that starts with *")
	}
	return errorAt(line, `not valid YAML (%s): check the indentation, and quote values that hold ": " or start with a symbol`, problem)
}
