package template

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/template/cloudconfig"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// explain moves a fault in the rendered text to the line of the template that wrote it.
func (t *template) explain(in scope, text string, err error) error {
	fault, is := errors.AsType[*cloudconfig.Error](err) // Ignition's faults are of this type too
	if !is {
		return err
	}
	line, message := fault.Line, fault.Message
	origins := t.origins(in, line, line-1)
	if strings.HasPrefix(message, "not valid YAML") {
		// YAML may notice a stray line only on reaching the next.
		for _, suspect := range origins {
			if t.spills(suspect) {
				return t.spilled(suspect)
			}
		}
	}
	return t.fault(origins[0].Line, t.withoutSecrets(message, text))
}

func (t *template) fault(line int, message string) error {
	return &hcltemplate.Error{Template: t.name, Line: line, Message: message}
}

// origins places lines of the rendered text. Line 0 stands for the whole.
func (t *template) origins(in scope, lines ...int) []hcltemplate.Origin {
	if t.parsed != nil && slices.ContainsFunc(lines, func(line int) bool { return line > 0 }) {
		return t.parsed.Explain(in.budget, in.names, lines...)
	}
	origins := make([]hcltemplate.Origin, len(lines))
	for i, line := range lines {
		origins[i].Line = max(line, 0)
	}
	return origins
}

// spills reports whether a line is part of a value of several lines that was put in the middle of a line,
// with nothing to keep its later lines from starting at the margin.
func (t *template) spills(origin hcltemplate.Origin) bool {
	source := origin.Interpolation
	return source != "" && !strings.HasPrefix(source, "${indent(") &&
		!strings.HasPrefix(t.line(origin.Line), strings.TrimSuffix(source, "..."))
}

func (t *template) spilled(origin hcltemplate.Origin) error {
	line := t.line(origin.Line)
	margin := strconv.Itoa(len(line) - len(strings.TrimLeft(line, " ")))
	value := strings.Trim(strings.TrimSuffix(strings.TrimPrefix(origin.Interpolation, "${"), "}"), " ~")
	return t.fault(origin.Line, origin.Interpolation+" has several lines, which breaks the YAML: inside a | block write ${indent("+
		margin+", "+value+")}, and elsewhere ${jsonencode("+value+")}")
}

func (t *template) line(number int) string {
	for line := range strings.Lines(t.source) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// withoutSecrets hides the keys that a message quotes from a value: a line of a secret can be read as a key.
func (t *template) withoutSecrets(message, text string) string {
	if !t.secret {
		return message
	}
	return quoted.ReplaceAllStringFunc(message, func(word string) string {
		bare := strings.TrimSuffix(word[1:len(word)-1], "...")
		if !strings.Contains(t.source, bare) && (strings.Contains(text, bare) || strings.Contains(bare, `\`)) {
			return "(hidden)"
		}
		return word
	})
}
