package setting

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// Type is one of the constants below, a range of integers such as 1..10, or a choice of words such as json|console.
// A choice that ends in /i is taken in any case.
type Type string

// The named types.
const (
	Bool      Type = "bool"
	Integer   Type = "integer"
	Unsigned  Type = "unsigned"
	Number    Type = "number"
	Duration  Type = "duration"
	Retention Type = "retention"
	Text      Type = "text"
	List      Type = "list"
	Mapping   Type = "mapping"
)

// Choices returns the words of a choice, and nil for any other type.
func (t Type) Choices() []string {
	if !strings.Contains(string(t), "|") {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(t), "/i"), "|")
}

// Range returns the bounds of a range.
func (t Type) Range() (least, most int64, isRange bool) {
	_, err := fmt.Sscanf(string(t), "%d..%d", &least, &most)
	return least, most, err == nil
}

// Takes reports whether text is a value of the type, as Go's flag package reads it. No text is a list or a mapping.
func (t Type) Takes(text string) bool {
	var err error
	if least, most, isRange := t.Range(); isRange {
		n, err := strconv.ParseInt(text, 0, 64)
		return err == nil && least <= n && n <= most
	}
	switch t {
	case Text:
	case Bool:
		_, err = strconv.ParseBool(text)
	case Integer:
		_, err = strconv.ParseInt(text, 0, 64)
	case Unsigned:
		_, err = strconv.ParseUint(text, 0, 64)
	case Number:
		_, err = strconv.ParseFloat(text, 64)
	case Duration:
		_, err = time.ParseDuration(text)
	case Retention:
		n, err := strconv.Atoi(text)
		return (err == nil && n >= 0) || Duration.Takes(text)
	default:
		if strings.HasSuffix(string(t), "/i") {
			text = strings.ToLower(text)
		}
		return slices.Contains(t.Choices(), text)
	}
	return err == nil
}

var descriptions = map[Type]string{
	Bool:      "true or false",
	Integer:   "a whole number with no unit",
	Unsigned:  "a whole number with no sign or unit",
	Number:    "a number",
	Duration:  "a number with a unit of ms, s, m or h",
	Retention: "a whole number, or a number with a unit of s, m or h",
	Text:      "text",
	List:      "a list",
	Mapping:   "a mapping",
}

// Mismatch says what is wrong with a value that the type does not take.
func (t Type) Mismatch(value string) string {
	wanted := descriptions[t]
	if least, most, isRange := t.Range(); isRange {
		wanted = fmt.Sprintf("a whole number from %d to %d", least, most)
	} else if choices := t.Choices(); choices != nil {
		wanted = "one of " + strings.Join(choices, ", ")
	}
	return "must be " + wanted + ", not " + spec.Shorten(value)
}
