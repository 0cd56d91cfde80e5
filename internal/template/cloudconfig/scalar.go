package cloudconfig

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// YAML 1.1's types as PyYAML recognizes them. go-yaml follows YAML 1.2, so its own guess is never used.
const (
	decimal = `\d[\d_]*`
	base60  = `(:[0-5]?\d)+`
	power   = `([eE][-+]\d+)?`
)

var (
	intForm   = regexp.MustCompile(`^[-+]?(0[0-7_]*|0b[01_]+|0x[[:xdigit:]_]+|[1-9][\d_]*(` + base60 + `)?)$`)
	floatForm = regexp.MustCompile(`^([-+]?` + decimal + `(\.[\d_]*` + power + `|` + base60 + `\.[\d_]*)|\.` + decimal + power +
		`|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	dateForm     = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	dateTimeForm = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:[Tt]|[ \t]+)(\d\d?:\d\d:\d\d)(?:\.\d*)?(?:[ \t]*(?:Z|[-+](\d\d?)(?::(\d\d))?))?$`)
	// taggedFloatForm is what else may follow an explicit !!float.
	taggedFloatForm = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
)

var booleans = map[string]bool{"yes": true, "true": true, "on": true, "no": false, "false": false, "off": false}

// resolve returns the type of an unquoted scalar.
func resolve(text string) tag {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nullTag
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE", "on", "On", "ON", "off", "Off", "OFF":
		return boolTag
	case "<<":
		return mergeTag
	case "=":
		return valueTag
	}
	switch {
	case !mayBeNumber(text):
		return strTag
	case intForm.MatchString(text):
		return intTag
	case floatForm.MatchString(text):
		return floatTag
	case dateForm.MatchString(text) || dateTimeForm.MatchString(text):
		return timestampTag
	default:
		return strTag
	}
}

func mayBeNumber(text string) bool {
	return text != "" && strings.ContainsAny(text[:1], "0123456789+-.")
}

// maxDigits is the longest number that Python reads.
const maxDigits = 4300

// readable reports whether PyYAML can make a value of this type from text.
func readable(t tag, text string) bool {
	switch t {
	case strTag, nullTag:
		return true
	case boolTag:
		_, ok := booleans[strings.ToLower(text)]
		return ok
	case intTag:
		return len(text) <= maxDigits && intForm.MatchString(text) && integer(text) != nil
	case floatTag:
		return len(text) <= maxDigits && (floatForm.MatchString(text) || taggedFloatForm.MatchString(text))
	case timestampTag:
		return validTimestamp(text)
	case binaryTag:
		return validBase64(text)
	default:
		return false
	}
}

// integer returns the value of text, which has intForm, or nil if it has no digits.
func integer(text string) *big.Int {
	places := strings.Split(strings.ReplaceAll(text, "_", ""), ":")
	n, ok := new(big.Int).SetString(places[0], 0)
	if !ok {
		return nil
	}
	for _, place := range places[1:] {
		digit, _ := strconv.Atoi(place)
		n.Mul(n, big.NewInt(60)).Add(n, big.NewInt(int64(n.Sign()*digit)))
	}
	return n
}

// float returns the value of a readable !!float.
func float(text string) float64 {
	text = strings.NewReplacer("_", "", ".inf", "inf", ".nan", "nan").Replace(strings.ToLower(text))
	var total float64
	for place := range strings.SplitSeq(strings.TrimLeft(text, "+-"), ":") {
		digit, _ := strconv.ParseFloat(place, 64)
		total = total*60 + digit
	}
	if text[0] == '-' {
		return -total
	}
	return total
}

func validTimestamp(text string) bool {
	moment := text + " 0:00:00"
	if match := dateTimeForm.FindStringSubmatch(text); match != nil {
		moment = match[1] + " " + match[2]
		hours, _ := strconv.Atoi(match[3])
		minutes, _ := strconv.Atoi(match[4])
		if hours*60+minutes >= 24*60 {
			return false
		}
	}
	t, err := time.Parse("2006-1-2 15:04:05", moment)
	return err == nil && t.Year() > 0
}

// validBase64 is as lenient as Python, which skips stray ASCII and minds only the padding.
func validBase64(text string) bool {
	if strings.ContainsFunc(text, func(c rune) bool { return c > 0x7F }) {
		return false
	}
	digits, pads := 0, 0
	for _, c := range []byte(text) {
		switch {
		case c == '=':
			if pads++; digits >= 2 && digits+pads >= 4 {
				return true
			}
		case c == '+' || c == '/' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z':
			digits, pads = (digits+1)%4, 0
		}
	}
	return digits == 0
}

// identity is equal for keys that Python holds equal, such as yes, true, 1 and 1.0.
type identity struct {
	tag  tag
	text string
}

func identify(key *node) identity {
	switch key.tag {
	case nullTag:
		return identity{tag: nullTag}
	case boolTag:
		if booleans[strings.ToLower(key.text)] {
			return identity{intTag, "1"}
		}
		return identity{intTag, "0"}
	case intTag:
		return identity{intTag, integer(key.text).String()}
	case floatTag:
		f := float(key.text)
		if f == math.Trunc(f) && !math.IsInf(f, 0) {
			whole, _ := big.NewFloat(f).Int(nil)
			return identity{intTag, whole.String()}
		}
		return identity{floatTag, strconv.FormatFloat(f, 'g', -1, 64)}
	default:
		return identity{key.tag, key.text}
	}
}
