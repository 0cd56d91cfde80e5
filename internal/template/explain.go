package template

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/cloudconfig"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// explain moves a fault in the rendered text to the line of the template that wrote it.
func (t *template) explain(scope map[string]cty.Value, text string, err error) error {
	fault, is := errors.AsType[*cloudconfig.Error](err) // Ignition's faults are of this type too
	if !is {
		return err
	}
	line, message := fault.Line, fault.Message
	origin := t.origin(scope, line)
	if strings.HasPrefix(message, "not valid YAML") {
		// YAML may notice a stray line only on reaching the next.
		for _, suspect := range []hcltemplate.Origin{origin, t.origin(scope, line-1)} {
			if t.spills(suspect) {
				return t.spilled(suspect)
			}
		}
	}
	return t.fault(origin.Line, t.withoutSecrets(message, text))
}

func (t *template) fault(line int, message string) error {
	return &hcltemplate.Error{Template: t.name, Line: line, Message: message}
}

func (t *template) origin(scope map[string]cty.Value, line int) hcltemplate.Origin {
	if t.parsed == nil || line < 1 {
		return hcltemplate.Origin{Line: max(line, 0)}
	}
	origin, _ := t.parsed.Explain(scope, line)
	return origin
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
