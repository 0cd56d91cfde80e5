package hcltemplate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
)

// pattern is a regular expression with its price.
type pattern struct {
	*regexp.Regexp
	// resumed finds the next match from one character early, which ^ and \b need to see.
	resumed      *regexp.Regexp
	compileSteps steps
	runeSteps    steps
}

// wideFold finds a pattern that may fold the case of a range beyond ASCII, which is done a character at a time.
var wideFold = regexp.MustCompile(`(?s)\(\?[a-zA-Z]*i.*-(\\x\{|[^\x00-\x7f])`)

// pattern returns nil for an expression that is not valid.
func (r *run) pattern(source string) *pattern {
	if p, seen := r.patterns[source]; seen {
		return p
	}
	if len(source) > maxPatternBytes {
		r.stop(fmt.Sprintf("a regular expression is longer than %d bytes: split it", maxPatternBytes))
	}
	p := &pattern{compileSteps: steps(2*len(source) + 1000*strings.Count(strings.ToLower(source), `\p`))}
	if wideFold.MatchString(source) {
		p.compileSteps += 50_000 * steps(strings.Count(source, "-"))
	}
	r.charge(4 * p.compileSteps)
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil
	}
	size := programSize(tree)
	p.compileSteps += 4 * size
	p.runeSteps = (1 + size/4) * (1 + steps(tree.MaxCap())/16)
	r.charge(200 + 16*size)
	if p.Regexp, err = regexp.Compile(source); err != nil {
		return nil
	}
	// A pattern may end inside \Q, which would swallow the closing bracket.
	if p.resumed, err = regexp.Compile(`(?s:.)(` + source + `)`); err != nil {
		if p.resumed, err = regexp.Compile(`(?s:.)(` + source + `\E)`); err != nil {
			return nil
		}
	}
	if r.patterns == nil {
		r.patterns = map[string]*pattern{}
	}
	r.patterns[source] = p
	return p
}

// programSize estimates the instructions that a pattern compiles to.
func programSize(tree *syntax.Regexp) steps {
	size := steps(1)
	if tree.Op == syntax.OpLiteral {
		size = steps(len(tree.Rune))
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= steps(max(tree.Min, tree.Max, 1))
	}
	return size
}

// rehearse searches for up to limit matches, charging for each character read, and returns how many it found.
// One search is linear, but each of many may read to the end, as a*b|a does in "aaa...".
func (p *pattern) rehearse(r *run, text string, limit steps) steps {
	var found steps
	for at := 0; at <= len(text) && found != limit; found++ {
		r.charge(3 + p.runeSteps)
		search, from := p.Regexp, at
		if at > 0 {
			_, width := utf8.DecodeLastRuneInString(text[:at])
			search, from = p.resumed, at-width
		}
		match := search.FindReaderIndex(chargedReader{strings.NewReader(text[from:]), r, p.runeSteps})
		if match == nil {
			break
		}
		if end := from + match[1]; end > at {
			at = end
		} else {
			_, width := utf8.DecodeRuneInString(text[at:])
			at += max(width, 1)
		}
	}
	return found
}

type chargedReader struct {
	text  *strings.Reader
	run   *run
	price steps
}

func (c chargedReader) ReadRune() (rune, int, error) {
	c.run.charge(c.price)
	return c.text.ReadRune()
}

func regexCost(limit steps) cost {
	return func(r *run, args []cty.Value) {
		if p := r.pattern(args[0].AsString()); p != nil {
			r.charge(2*p.compileSteps + 10*p.rehearse(r, args[1].AsString(), limit)*steps(1+p.NumSubexp()))
			r.charge(steps(p.NumSubexp()) * textSteps(len(args[1].AsString())))
		}
	}
}
