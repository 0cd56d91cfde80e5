// Package ignition checks Ignition v3 configs and merges them with muster's own files and units.
package ignition

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	ignerrors "github.com/coreos/ignition/v2/config/shared/errors"
	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/coreos/vcontext/report"

	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

// MaxPartBytes bounds one part.
const MaxPartBytes = 4 << 20

// Error is a fault in a part, or a warning. It holds no file's content and no URL.
type Error = cloudconfig.Error

// Part is a valid Ignition config. It never changes, so any number of merges can share it.
type Part struct {
	name     string
	config   types.Config
	size     size
	warnings []Error
}

// Warnings returns what Ignition would accept, but is probably not meant, such as an unknown key.
func (p *Part) Warnings() []Error {
	return slices.Clone(p.warnings)
}

// Writes reports whether the part has a file at path.
func (p *Part) Writes(path string) bool {
	return slices.ContainsFunc(p.config.Storage.Files, func(f types.File) bool { return f.Path == path })
}

var ignitionKey = regexp.MustCompile(`"ignition"\s*:`)

// Is reports whether text is meant as Ignition JSON. It need not be valid, so a template will do.
func Is(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, "\uFEFF \t\r\n"), "{") && ignitionKey.MatchString(text)
}

// Parse reads a config of spec 3.0.0 to 3.5.0, which b then holds. Any error is an *Error.
func Parse(b *budget.Budget, name, text string) (*Part, error) {
	if len(text) > MaxPartBytes {
		return nil, &Error{Part: name, Message: fmt.Sprintf("is larger than %d MiB: give large files a URL as their source", MaxPartBytes>>20)}
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	size := measure(text)
	if err := cmp.Or(b.Spend(parsePasses*size.pass()), b.Hold(size.memory())); err != nil {
		return nil, &Error{Part: name, Message: err.Error()}
	}
	// Ignition's own report of these quotes the text.
	if err := json.Unmarshal([]byte(text), new(types.Config)); err != nil {
		return nil, jsonError(name, text, err)
	}
	config, findings, err := v3_5.ParseCompatibleVersion([]byte(text))
	faults, warnings := sortFindings(name, findings)
	switch {
	case len(faults) > 0:
		return nil, &faults[0]
	case err != nil:
		return nil, &Error{Part: name, Line: lineOfKey(text, "version"), Message: fmt.Sprintf("ignition.version must be one of 3.0.0 to %s", types.MaxVersion)}
	case config.Ignition.Config.Replace.Source != nil:
		return nil, &Error{Part: name, Line: lineOfKey(text, "replace"), Message: "ignition.config.replace would discard every other part: use ignition.config.merge"}
	}
	return &Part{name, config, size, warnings}, nil
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:max(offset, 0)], "\n")
}

func lineOfKey(text, key string) int {
	return lineAt(text, strings.Index(text, `"`+key+`"`))
}

func jsonError(name, text string, err error) *Error {
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		message := "the config must be a JSON object"
		if mismatch.Field != "" {
			message = fmt.Sprintf("%s must be %s", embedded.ReplaceAllString(mismatch.Field, ""), jsonKinds[mismatch.Type.Kind().String()])
		}
		return &Error{Part: name, Line: lineAt(text, int(mismatch.Offset)-1), Message: message}
	}
	fault := &Error{Part: name, Message: "not valid JSON: check commas and quotes, and insert values with ${jsonencode(...)}"}
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		fault.Line = lineAt(text, int(syntax.Offset)-1)
	}
	return fault
}

var (
	jsonKinds = map[string]string{
		"string": "a string", "bool": "true or false", "slice": "a list", "struct": "an object",
		"int": "a whole decimal number (the mode 0644 is 420)",
	}
	// embedded matches the names of Go structs that encoding/json puts in a field's path.
	embedded = regexp.MustCompile(`\b[A-Z]\w*\.`)
	quoted   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// sortFindings words Ignition's report, in order of line.
func sortFindings(name string, findings report.Report) (faults, warnings []Error) {
	for _, entry := range findings.Entries {
		line, _ := entry.Marker.Start()
		path := strings.TrimPrefix(entry.Context.String(), "$.")
		finding := Error{Part: name, Line: int(line), Message: path + ": " + withoutValues(path, entry.Message)}
		if entry.Kind.IsFatal() {
			faults = append(faults, finding)
		} else {
			warnings = append(warnings, finding)
		}
	}
	byLine := func(a, b Error) int { return a.Line - b.Line }
	slices.SortStableFunc(faults, byLine)
	slices.SortStableFunc(warnings, byLine)
	return faults, warnings
}

// withoutValues rewords the messages that Ignition passes on from other parsers, which quote their input.
func withoutValues(path, message string) string {
	switch {
	case strings.HasPrefix(message, "invalid unit content"):
		return "not a valid systemd unit: give it [Section] headers and Key=value lines of at most 2048 bytes"
	case strings.HasSuffix(path, ".source") && !slices.ContainsFunc(sourceErrors, func(err error) bool { return err.Error() == message }):
		return `not a valid source: for text, write "data:;base64,${base64encode(...)}"`
	default:
		return quoted.ReplaceAllString(message, "(hidden)")
	}
}

var sourceErrors = []error{
	ignerrors.ErrInvalidScheme, ignerrors.ErrSourceRequired, ignerrors.ErrInvalidS3ARN, ignerrors.ErrInvalidS3ObjectVersionId,
}
