package hcltemplate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parser takes time quadratic in the lines of literal text, and forgets which line each came
// from. So the text is cut up here, and HCL is given one ${...} or %{...} at a time.

// sequence is one ${...} or %{...}.
type sequence struct {
	source string
	line   int
	tokens hclsyntax.Tokens
}

func (s sequence) stripsBefore() bool { return s.source[2] == '~' }

func (s sequence) stripsAfter() bool { return s.tokens[len(s.tokens)-1].Bytes[0] == '~' }

// words returns the tokens between the braces, without comments and line ends.
func (s sequence) words() []string {
	var words []string
	for _, token := range s.tokens[1 : len(s.tokens)-1] {
		if token.Type != hclsyntax.TokenNewline && token.Type != hclsyntax.TokenComment {
			words = append(words, string(token.Bytes))
		}
	}
	return words
}

var unescape = strings.NewReplacer("$${", "${", "%%{", "%{")

// literalLength returns the length of the text before the first sequence.
func literalLength(src string) int {
	for i := 1; i < len(src); i++ {
		if mark := src[i-1]; src[i] == '{' && (mark == '$' || mark == '%') && (i < 2 || src[i-2] != mark) {
			return i - 1
		}
	}
	return len(src)
}

// scanSequence reads the sequence that opens src. The lexer cannot be stopped, so it gets a growing window.
func scanSequence(src string, line int) (sequence, *Error) {
	for window := 32; ; window *= 2 {
		tokens, _ := hclsyntax.LexTemplate([]byte(src[:min(window, len(src))]), "", hcl.Pos{Line: line, Column: 1})
		if last := closingToken(tokens); last >= 0 && last < maxSequenceTokens {
			return sequence{src[:tokens[last].Range.End.Byte], line, tokens[:last+1]}, nil
		}
		if window >= maxSequenceBytes {
			return sequence{}, errorAt(line, "%s{ is not closed within %d KiB and %d tokens: close or shorten it; %s",
				src[:1], maxSequenceBytes>>10, maxSequenceTokens, escapeAdvice(src))
		}
		if window >= len(src) {
			return sequence{}, errorAt(line, "%s{ is not closed within %d tokens: close it with }; %s",
				src[:1], maxSequenceTokens, escapeAdvice(src))
		}
	}
}

// closingToken returns the index of the token that closes the first, or -1.
func closingToken(tokens hclsyntax.Tokens) int {
	depth := 0
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			depth++
		case hclsyntax.TokenTemplateSeqEnd:
			if depth--; depth == 0 {
				return i
			}
		case hclsyntax.TokenStar:
			if tokens[i-1].Type == hclsyntax.TokenSlash {
				return -1 // a /* comment that the window cuts short
			}
		default:
		}
	}
	return -1
}
