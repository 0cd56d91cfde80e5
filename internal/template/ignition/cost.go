package ignition

import (
	"encoding/base64"

	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cloudconfig"
)

// Ignition's library works by reflection and cannot be stopped. A pass is one parse or validation of a config, and these are its costs.
const (
	valueSteps = 60
	valueBytes = 2048
	// A line may be one of a unit's, which each pass parses.
	lineSteps = 4
	lineBytes = 64
	// parsePasses is for reading a config of the oldest version, which is translated to each later one in turn.
	parsePasses = 5
	// encodePasses is for finding the lowest version that holds the result.
	encodePasses = 12
)

type size struct{ values, lines, bytes int }

// builtinSize is about that of muster's own files and units.
var builtinSize = size{100, 100, 32 << 10}

// pass has a square in it, since each link is compared with each file.
func (s size) pass() budget.Steps {
	return budget.Steps(valueSteps*s.values + s.values*s.values/200 + lineSteps*s.lines + s.bytes/8)
}

func (s size) memory() int { return valueBytes*s.values + lineBytes*s.lines + 4*s.bytes }

// measure counts the values of JSON text. One that is nested deeper than any field counts for more, since each level walks it again.
func measure(text string) size {
	s, depth, inString := size{bytes: len(text)}, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i, s.lines = i+1, s.lines+1
		case inString:
		case c == '[' || c == '{':
			depth++
			fallthrough
		case c == ',':
			s.values += 1 + max(depth, 0)/16
		case c == ']' || c == '}':
			depth--
		}
	}
	return s
}

// ChargeMerge charges for merging the parts, after each of which the whole is validated. The scripts become files of the built-in part.
func ChargeMerge(b *budget.Budget, parts []*Part, scripts []*cloudconfig.Part) error {
	all := builtinSize
	for _, p := range scripts {
		_, text := p.Script(0)
		all.bytes += base64.StdEncoding.EncodedLen(len(text))
	}
	var cost budget.Steps
	for _, p := range parts {
		all = size{all.values + p.size.values, all.lines + p.size.lines, all.bytes + p.size.bytes}
		cost += all.pass()
	}
	return b.Borrow(cost+encodePasses*all.pass(), 2*all.memory())
}
