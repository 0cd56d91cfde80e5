package hcltemplate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Error is a fault in a template, or a warning. It may quote the template, never a value.
type Error struct {
	Template string
	Line     int // from 1; 0 where the fault is the whole template's
	Message  string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("template %s: %s", e.Template, e.Message)
	}
	return fmt.Sprintf("template %s, line %d: %s", e.Template, e.Line, e.Message)
}

func errorAt(line int, format string, args ...any) *Error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// wording makes a diagnostic's message on demand: try() and can() throw most diagnostics away.
type wording func() string

func failure(at hcl.Range, message wording) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Subject: &at, Extra: message}}
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// evaluationError words the first diagnostic. HCL's own quote map keys, which can be made from secrets.
func evaluationError(diags hcl.Diagnostics, line int) *Error {
	first := diags[0]
	if first.Subject != nil {
		line = first.Subject.Start.Line
	}
	if message, ok := first.Extra.(wording); ok {
		return errorAt(line, "%s", message())
	}
	return errorAt(line, "%s: %s", strings.ToLower(first.Summary), quoted.ReplaceAllString(first.Detail, "(hidden)"))
}

// excerpt returns the start of a ${...} or %{...}, short enough for a message.
func excerpt(source string) string {
	line, _, more := strings.Cut(source, "\n")
	if more || len(line) > 60 {
		return strings.TrimSpace(strings.ToValidUTF8(line[:min(len(line), 60)], "")) + "..."
	}
	return line
}

// escapeAdvice says how to pass the ${...} or %{...} that opens source through to the instance.
func escapeAdvice(source string) string {
	if end := strings.IndexByte(source, '}'); end >= 0 {
		source = source[:end+1]
	}
	reader := "the shell"
	if source[0] == '%' {
		reader = "a program such as curl"
	}
	return fmt.Sprintf("if it is meant for %s, write %c%s", reader, source[0], excerpt(source))
}
