package hcltemplate

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/muster-boot/muster/internal/template/budget"
)

// What parsing costs for a token, and for a byte, of a ${...} or %{...}.
const (
	tokenSteps = 50
	tokenBytes = 300
	lexSteps   = 5
)

// Parse reads a template. It refuses bad syntax and calls that can never work. Any error is an *Error.
func Parse(b *budget.Budget, name, src string) (*Template, error) {
	p := &parser{budget: b, template: &Template{name: name, variables: map[string][]*reference{}}, rest: strings.TrimPrefix(src, "\uFEFF"), line: 1}
	if err := p.parse(); err != nil {
		err.Template = name
		return nil, err
	}
	return p.template, nil
}

type parser struct {
	budget   *budget.Budget
	template *Template
	rest     string
	line     int
	strip    bool // the last sequence ended in ~}
	tokens   int
	depth    int
}

// closer is the directive that ended a run of pieces. Its keyword is empty at the end of the template.
type closer struct {
	keyword string
	line    int
}

func (p *parser) parse() *Error {
	if len(p.rest) > MaxSourceBytes {
		return errorAt(0, "is larger than %d MiB: have the instance download large files", MaxSourceBytes>>20)
	}
	if !utf8.ValidString(p.rest) {
		return errorAt(0, "is not UTF-8 text: save it as UTF-8")
	}
	if err := p.charge(textSteps(len(p.rest)), len(p.rest)); err != nil {
		return err
	}
	body, end, err := p.pieces(scope{})
	if err == nil && end.keyword != "" {
		return errorAt(end.line, "%%{ %s } has no %%{ if } or %%{ for } before it: add one or remove it", end.keyword)
	}
	p.template.body = body
	return err
}

// charge is for work, and for what the Template keeps of it.
func (p *parser) charge(cost steps, bytes int) *Error {
	if err := cmp.Or(p.budget.Spend(cost), p.budget.Hold(bytes)); err != nil {
		return errorAt(p.line, "%v", err)
	}
	return nil
}

// pieces reads up to the next else, endif or endfor of this level.
func (p *parser) pieces(in scope) ([]piece, closer, *Error) {
	var body []piece
	for {
		text := p.literal()
		if p.rest == "" {
			return append(body, text), closer{}, nil
		}
		seq, err := p.sequence()
		if err != nil {
			return nil, closer{}, err
		}
		if seq.stripsBefore() {
			// Like HCL, strip no further than one line.
			lastLine := strings.LastIndexByte(strings.TrimSuffix(text.text, "\n"), '\n') + 1
			text.text = text.text[:lastLine] + strings.TrimRightFunc(text.text[lastLine:], unicode.IsSpace)
		}
		if text.text != "" {
			body = append(body, text)
		}
		in.source = seq.source

		var next piece
		switch words := seq.words(); {
		case seq.source[0] == '$':
			next, err = p.interpolation(seq, in)
		case len(words) == 1 && (words[0] == "else" || words[0] == "endif" || words[0] == "endfor"):
			return body, closer{words[0], seq.line}, nil
		case len(words) > 0 && words[0] == "if":
			next, err = p.branch(seq, in)
		case len(words) > 0 && words[0] == "for":
			next, err = p.loop(seq, in)
		default:
			err = errorAt(seq.line, "%s is not one of if, else, endif, for and endfor; %s", excerpt(seq.source), escapeAdvice(seq.source))
		}
		if err != nil {
			return nil, closer{}, err
		}
		body = append(body, next)
	}
}

func (p *parser) take(n int) string {
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	p.line += strings.Count(taken, "\n")
	return taken
}

func (p *parser) literal() literal {
	length := literalLength(p.rest)
	if p.strip {
		firstLine := p.rest[:length]
		if end := strings.IndexByte(firstLine, '\n'); end >= 0 {
			firstLine = firstLine[:end+1]
		}
		length -= len(p.take(len(firstLine) - len(strings.TrimLeftFunc(firstLine, unicode.IsSpace))))
	}
	line := p.line
	return literal{unescape.Replace(p.take(length)), line}
}

func (p *parser) sequence() (sequence, *Error) {
	seq, err := scanSequence(p.rest, p.line)
	if err != nil {
		return seq, cmp.Or(p.charge(lexSteps*steps(min(len(p.rest), maxSequenceBytes)), 0), err)
	}
	if err := p.charge(tokenSteps*steps(len(seq.tokens))+lexSteps*steps(len(seq.source)), tokenBytes*len(seq.tokens)); err != nil {
		return seq, err
	}
	if p.tokens += len(seq.tokens); p.tokens > maxTokens {
		return seq, errorAt(seq.line, "the expressions up to here have more than %d tokens: use a loop, or split the template", maxTokens)
	}
	for _, token := range seq.tokens {
		if token.Type == hclsyntax.TokenNumberLit && outsized(string(token.Bytes)) {
			return seq, errorAt(token.Range.Start.Line, "%s", numberLimit)
		}
	}
	p.take(len(seq.source))
	p.strip = seq.stripsAfter()
	return seq, nil
}

// expression has HCL parse a sequence, completed by the directive that closes it.
func (s sequence) expression(closing string) (hclsyntax.Expression, *Error) {
	expr, diags := hclsyntax.ParseTemplate([]byte(s.source+closing), "", hcl.Pos{Line: s.line, Column: 1})
	if diags.HasErrors() {
		if closing != "" {
			return nil, errorAt(s.line, "%s is not valid: %s", excerpt(s.source), diags[0].Detail)
		}
		return nil, errorAt(s.line, "%s is not a valid expression (%s); %s",
			excerpt(s.source), strings.ToLower(diags[0].Summary), escapeAdvice(s.source))
	}
	if wrapped, ok := expr.(*hclsyntax.TemplateWrapExpr); ok {
		return wrapped.Wrapped, nil
	}
	return expr.(*hclsyntax.TemplateExpr).Parts[0], nil
}

// positional matches the shell's ${1}, ${1-5} and ${1+5}, which are valid arithmetic too.
var positional = regexp.MustCompile(`^\$\{\d+([-+]\d+)?\}$`)

func (p *parser) interpolation(seq sequence, in scope) (piece, *Error) {
	expr, err := seq.expression("")
	if err != nil {
		return nil, err
	}
	if len(p.template.warnings) < maxWarnings && positional.MatchString(seq.source) {
		p.template.warnings = append(p.template.warnings, Error{
			p.template.name, seq.line, excerpt(seq.source) + " renders as a plain number; " + escapeAdvice(seq.source),
		})
	}
	c := compiler{template: p.template}
	return interpolation{c.compile(expr, in, asText), seq.source, seq.line}, c.err
}

func (p *parser) branch(seq sequence, in scope) (piece, *Error) {
	expr, err := seq.expression("%{endif}")
	if err != nil {
		return nil, err
	}
	c := compiler{template: p.template}
	b := branch{line: seq.line}
	b.condition, in = c.condition(expr.(*hclsyntax.ConditionalExpr).Condition, in)
	if c.err != nil {
		return nil, c.err
	}
	var end closer
	if b.then, end, err = p.nested(seq, in); err == nil && end.keyword == "else" {
		b.otherwise, end, err = p.nested(seq, in)
	}
	if err != nil {
		return nil, err
	}
	return b, end.expect("endif", seq)
}

func (p *parser) loop(seq sequence, in scope) (piece, *Error) {
	expr, err := seq.expression("%{endfor}")
	if err != nil {
		return nil, err
	}
	head := expr.(*hclsyntax.TemplateJoinExpr).Tuple.(*hclsyntax.ForExpr)
	c := compiler{template: p.template}
	in = c.loopHead(head, in)
	if c.err != nil {
		return nil, c.err
	}
	body, end, err := p.nested(seq, in)
	if err != nil {
		return nil, err
	}
	return loop{head.KeyVar, head.ValVar, head.CollExpr, body, seq.line}, end.expect("endfor", seq)
}

func (p *parser) nested(opener sequence, in scope) ([]piece, closer, *Error) {
	if p.depth++; p.depth > maxDepth {
		return nil, closer{}, errorAt(opener.line, "%s", depthLimit)
	}
	defer func() { p.depth-- }()
	return p.pieces(in)
}

func (c closer) expect(keyword string, opener sequence) *Error {
	switch c.keyword {
	case keyword:
		return nil
	case "":
		return errorAt(opener.line, "%s is never ended: add %%{ %s }", excerpt(opener.source), keyword)
	default:
		return errorAt(c.line, "found %%{ %s } where %s of line %d needs %%{ %s }", c.keyword, excerpt(opener.source), opener.line, keyword)
	}
}
